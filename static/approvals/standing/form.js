// The dialog of "Approve, and calls like it". It starts at the narrowest choice.

import { showUntilClosed } from "../dialog.js";
import { fill, h, newId } from "../dom.js";
import { approvingButton } from "../inbox/keys.js";
import { amount } from "../inspector/labels.js";
import { name } from "../text.js";
import { sentence } from "./sentence.js";

const PERIODS = [
  [900, "15 minutes"],
  [3600, "1 hour"],
  [4 * 3600, "4 hours"],
  [86_400, "1 day"],
  [7 * 86_400, "7 days"],
  [30 * 86_400, "30 days"],
];
const EFFECT =
  "They are approved in your name, and nobody sees them first. One with a warning, such as a repeated payment, is still asked.";
const USES = [1, 5, 10, 25, 100, null];

const options = (pairs) => pairs.map(([value, label]) => h("option", { value: String(value) }, label));

function field(label, control) {
  control.id = newId();
  return h("div", { class: "field" }, h("label", { for: control.id }, label), control);
}

function periods(longest) {
  const offered = PERIODS.filter(([seconds]) => seconds <= longest);
  return offered.length > 0 ? offered : [[longest, `${longest} seconds`]];
}

/** Its fields, with `chosen()`, which gives them as `remember`. */
function choices(interruption, call) {
  const given = call.arguments;
  const scopeLabels = { THREAD: "This thread", OWNER: `Any thread of ${interruption.owner}` };
  const scope = h("select", {}, options(call.rememberScopes.map((each) => [each, scopeLabels[each]])));
  const period = h("select", {}, options(periods(amount(call.rememberSeconds))));
  const uses = h("select", {}, options(USES.map((each) => [each, each === null ? "No limit" : `At most ${each}`])));
  const when = h("input", { class: "code", placeholder: "args.amount <= 50", maxlength: 2000, spellcheck: "false" });
  const boxes = Object.keys(given).map((value) => h("input", { type: "checkbox", value, checked: true }));
  const covered = h("p", { class: "banner text", role: "status" });

  function chosen() {
    const ticked = boxes.filter((box) => box.checked).map((box) => box.value);
    return {
      scope: scope.value,
      sameFields: ticked.length === boxes.length ? null : ticked,
      when: when.value.trim() || null,
      seconds: Number(period.value),
      uses: JSON.parse(uses.value),
    };
  }

  function describe() {
    const { agent, owner, threadId } = interruption;
    const standing = { ...chosen(), tool: call.name, arguments: given, agent, owner, threadId };
    fill(covered, sentence(standing, `for ${period.selectedOptions[0].textContent}`));
  }

  const ticks = boxes.map((box) => h("label", { class: "check" }, box, name(box.value)));
  const body = h(
    "div",
    { class: "stack", oninput: describe },
    h("div", { class: "standing-limits" }, field("Where", scope), field("For", period), field("Calls", uses)),
    ticks.length > 0 && h("fieldset", {}, h("legend", {}, "Must be the same"), ticks),
    field("Only if (optional, as in a rule)", when),
    covered,
  );
  describe();
  return { element: body, chosen };
}

/** `approve(remember)` sends the decision, and may throw a refusal. Resolves to whether it was recorded. */
export async function askToRemember(interruption, call, approve) {
  const form = choices(interruption, call);
  const fault = h("p", { class: "banner bad text", role: "alert" });
  const confirm = approvingButton("Approve", onApprove);
  const back = h("button", { onclick: (event) => event.detail > 1 || dialog.close() }, "Cancel");
  let isRecorded = false;

  async function onApprove(event) {
    // The second half of a double click was meant for the button that opened this.
    if (confirm.ariaDisabled || event.detail > 1) return;
    [confirm.ariaDisabled, fault.textContent] = ["true", ""];
    try {
      await approve(form.chosen());
      isRecorded = true;
      dialog.close();
    } catch (error) {
      fault.textContent = error.message;
    }
    confirm.ariaDisabled = null;
  }

  form.element.addEventListener("input", () => (fault.textContent = ""));
  const titleId = newId();
  const content = h(
    "div",
    { class: "stack" },
    h("h2", { id: titleId }, "Approve this call, and calls like it"),
    h("p", { class: "muted" }, EFFECT),
    form.element,
    fault,
    h("div", { class: "actions" }, back, confirm),
  );
  const dialog = h("dialog", { class: "standing-form", "aria-labelledby": titleId }, content);
  await showUntilClosed(dialog);
  return isRecorded;
}
