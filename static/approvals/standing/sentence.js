// Says in one sentence what a standing approval covers. The form and the page must agree on that.

import { h } from "../dom.js";
import { name, visible } from "../text.js";

const MAX_VALUE_CHARACTERS = 80;

function shown(value) {
  const characters = [...JSON.stringify(value)];
  const rest = characters.length > MAX_VALUE_CHARACTERS ? "…" : "";
  return h("code", {}, h("bdi", {}, visible(characters.slice(0, MAX_VALUE_CHARACTERS).join("") + rest)));
}

const joined = (items) =>
  items.flatMap((item, index) => [index > 0 && (index === items.length - 1 ? " and " : ", "), item]);

function whichArguments({ sameFields, arguments: given }) {
  if (sameFields === null) return "with exactly the same arguments";
  if (sameFields.length === 0) return h("strong", {}, "whatever their arguments");
  const equal = sameFields.map((field) => [name(field), " is ", shown(given[field])]);
  return ["whose ", joined(equal), ", ", h("strong", {}, "whatever their other arguments")];
}

/** `standing` is as the API lists one. `period` ends the sentence, if there is one. */
export function sentence(standing, period) {
  const { uses, tool, agent, owner, scope, threadId, when } = standing;
  const howMany = { null: "all later calls", 1: "one later call" }[uses] ?? `up to ${uses} later calls`;
  const where = scope === "THREAD" ? ["in the thread ", name(threadId)] : ["in any thread of ", name(owner)];
  return [
    [`Approves ${howMany} to `, h("strong", {}, name(tool)), " by ", name(agent), " ", where, ", "],
    whichArguments(standing),
    when && [", if ", h("code", {}, name(when))],
    period && [", ", period],
    ".",
  ];
}
