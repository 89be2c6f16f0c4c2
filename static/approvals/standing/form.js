// The dialog of "Approve, and calls like it". It starts at the narrowest choice.

import { ask } from "../dialog.js";
import { fill, h } from "../dom.js";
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
const USES = [1, 5, 10, 25, 100, null];

const options = (pairs) => pairs.map(([value, label]) => h("option", { value: String(value) }, label));
const field = (label, control) => h("label", { class: "field" }, label, control);

function periods(longest) {
  const offered = PERIODS.filter(([seconds]) => seconds <= longest);
  return offered.length > 0 ? offered : [[longest, `${longest} seconds`]];
}

/** `approve(remember)` sends the decision, and may throw a refusal. Resolves to undefined if the person backed out. */
export function askToRemember(interruption, call, approve) {
  const given = call.arguments;
  const scopes = [
    ...(interruption.isGateway ? [] : [["THREAD", "This thread"]]),
    ["OWNER", `Any thread of ${interruption.owner}`],
  ];
  const scope = h("select", {}, options(scopes));
  const period = h("select", {}, options(periods(Number(JSON.stringify(call.rememberSeconds)))));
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
    { class: "stack standing-form", oninput: describe },
    h("div", { class: "standing-limits" }, field("Where", scope), field("For", period), field("Calls", uses)),
    ticks.length > 0 && h("fieldset", {}, h("legend", {}, "Must be the same"), ticks),
    field("Only if (optional, as in a rule)", when),
    covered,
  );
  describe();
  return ask({
    title: "Approve this call, and calls like it",
    effects: [
      "Later calls are approved in your name, and nobody sees them first.",
      "A call with a warning, such as a repeated payment, is still asked.",
    ],
    body,
    verb: "Approve",
    act: () => approve(chosen()),
  });
}
