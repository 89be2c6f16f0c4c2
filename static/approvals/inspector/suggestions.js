// The overview's suggested rules. Each only links to the editor: nothing is adopted here.

import { get } from "../api.js";
import { byId, fill, h } from "../dom.js";
import { block, name } from "../text.js";
import { count } from "./labels.js";

function openInEditor(suggestions, label) {
  const query = new URLSearchParams(suggestions.map((each) => ["suggestion", each.id]));
  return h("a", { href: `/settings/rules?${query}` }, label);
}

function item(suggestion) {
  const { saved, asked, kept, free, before } = suggestion;
  const harmless = kept
    ? `It allows none of the ${count(kept, "call")} that had a warning, an edit, an answer or a rejection.`
    : "None of the tool's calls was rejected, edited or warned.";
  const open = free.flatMap((each, index) => [index > 0 && ", ", h("code", {}, name(each))]);
  return h(
    "li",
    { class: "box stack tight" },
    h("div", { class: "line" }, h("h3", {}, name(suggestion.name)), openInEditor([suggestion], "Open in the editor")),
    h(
      "p",
      {},
      "It would have saved ",
      h("strong", {}, `${saved} of ${count(asked, "question")}`),
      ` about this tool. ${harmless}`,
    ),
    block(suggestion.text, "code suggested"),
    free.length > 0 && h("p", { class: "hint" }, "It allows any value of ", open, ", unless the call has a warning."),
    before && h("p", { class: "hint" }, "It goes before the rule “", name(before), "”."),
  );
}

async function load() {
  const { items } = await get("/inspector/suggested-rules");
  fill(byId("suggested"), items.map(item));
  fill(byId("all-suggested"), items.length > 1 && openInEditor(items, `Open all ${items.length} in the editor`));
  byId("suggested-note").textContent = items.length
    ? "People have always approved these calls unchanged. A rule applies only once you put it in force."
    : "There are none yet. One appears when people have approved five calls of a kind unchanged.";
}

load().catch((error) => (byId("suggested-note").textContent = error.message));
