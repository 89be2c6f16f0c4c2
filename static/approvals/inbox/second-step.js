// The second step in approving a call that has a warning. Nothing that follows from the first step can pass it: not
// the rest of a double click, not a key that is held down, and not a run of clicks or keys with no pause.

import { showUntilClosed } from "../dialog.js";
import { h, newId } from "../dom.js";
import { counted } from "../folding.js";
import { name } from "../text.js";
import { approvingButton, STEADY_MS } from "./keys.js";
import { warningList } from "./warnings.js";

/** Each call is `{name, warnings}`. Resolves to whether the reviewer still approves. `signal` closes it, as a no. */
export async function confirmWarnings(calls, signal) {
  const [titleId, listId] = [newId(), newId()];
  const approve = approvingButton("Approve anyway", onApprove);
  const back = h("button", { autofocus: true, onclick: (event) => event.detail > 1 || dialog.close() }, "Go back");
  let [isSure, timer] = [false, null];

  function holdBack() {
    clearTimeout(timer);
    approve.ariaDisabled = "true";
    timer = setTimeout(() => (approve.ariaDisabled = null), STEADY_MS);
  }

  function onApprove(event) {
    if (approve.ariaDisabled || event.detail > 1) return holdBack();
    isSure = true;
    dialog.close();
  }

  const isOne = calls.length === 1;
  const subject = isOne ? h("code", {}, name(calls[0].name)) : counted(calls.length, "call");
  const count = calls.flatMap(({ warnings }) => warnings).length;
  const lists = calls.map((call) => [
    !isOne && h("h3", { class: "code" }, name(call.name)),
    warningList(call.warnings),
  ]);
  const naming = { role: "alertdialog", "aria-labelledby": titleId, "aria-describedby": listId };
  const dialog = h(
    "dialog",
    { class: "second-step", ...naming },
    h("h2", { id: titleId }, "Approve ", subject, ` despite ${count === 1 ? "this warning" : "these warnings"}?`),
    h("div", { id: listId, class: "stack tight", tabindex: "0", role: "group", "aria-label": "Warnings" }, lists),
    h("div", { class: "actions" }, back, approve),
  );
  holdBack();
  signal?.addEventListener("abort", () => dialog.close());
  await showUntilClosed(dialog);
  return isSure;
}
