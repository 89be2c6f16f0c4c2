// A call's warnings, numbered as their marks are.

import { h } from "../dom.js";
import { counted } from "../folding.js";
import { warningsIn } from "../marks.js";
import { name } from "../text.js";
import { shortened } from "../values.js";

const MAX_FIELD_CHARACTERS = 60;

/** `marked` is the element that shows the arguments. Where it has a warning's mark, the warning leads there. */
export function warningList(findings, marked) {
  const warnings = warningsIn(findings);
  if (!warnings.length) return null;
  const heading = counted(warnings.length, "warning");
  return h(
    "div",
    { class: "warnings", role: "note", "aria-label": heading },
    h("p", { class: "warned" }, h("strong", {}, heading), h("span", { class: "before-edit" }, ", before your edit")),
    h(
      "ol",
      {},
      warnings.map((warning, index) => item(warning, marked?.querySelector(`[data-warnings~="${index + 1}"]`))),
    ),
  );
}

function item({ field, message }, mark) {
  const label = h("code", {}, name(shortened(field, MAX_FIELD_CHARACTERS)));
  const goToMark = () => {
    mark.tabIndex = -1;
    mark.focus({ preventScroll: true });
    mark.scrollIntoView({ block: "center" });
  };
  const where = mark
    ? h("button", { type: "button", class: "link", title: "Go to it", onclick: goToMark }, label)
    : label;
  return h("li", {}, h("span", {}, field && [where, " "], name(message)));
}

/** For beside the buttons, which stay in sight when the warnings do not. It leads to the list in `holder`. */
export function warningCount(findings, holder) {
  const { length } = warningsIn(findings);
  const onclick = () => holder.querySelector(".warnings").scrollIntoView({ block: "center" });
  return length > 0 && h("button", { type: "button", class: "link warned", onclick }, counted(length, "warning"));
}
