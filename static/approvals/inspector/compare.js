// The difference between two states.

import { h } from "../dom.js";
import { diff, differences } from "../inbox/diff.js";
import { count, part } from "./labels.js";
import { conversation, split } from "./state.js";

/** Each side is `{state, called}`. Conversations share their beginning, so only what follows that is shown. */
export function comparison(before, after) {
  const [old, changed] = [split(before.state), split(after.state)];
  const isSame = (each, index) => JSON.stringify(each) === JSON.stringify(changed.messages[index]);
  const parted = old.messages.findIndex((each, index) => !isSame(each, index));
  const shared = parted < 0 ? old.messages.length : parted;
  const only = (tone, { called }, messages) =>
    messages.length > shared &&
    h("div", { class: `only ${tone}` }, h("h4", {}, `Only in ${called}`), conversation(messages.slice(shared)));
  const sides = [only("bad", before, old.messages), only("good", after, changed.messages)].filter(Boolean);
  const changes = differences(old.rest, changed.rest);
  if (!changes.length && !sides.length) return h("p", { class: "banner" }, "The two states are the same.");
  return [
    changes.length > 0 && part("State", diff(changes)),
    sides.length > 0 &&
      part("Conversation", h("p", { class: "hint" }, `${count(shared, "message")} in common.`), sides),
  ];
}
