// Decides the calls of several interruptions at once. Each is shown whole, and answered at the version that was shown.

import { byId, fill, h, toast } from "../dom.js";
import { forget, keeping } from "../kept.js";
import { isWarned, warningsIn } from "../marks.js";
import { name, path } from "../text.js";
import { keyOf, UNSENT_EDIT } from "./card.js";
import { hasKeptEdit } from "./forms.js";
import { approvingButton, STEADY_MS } from "./keys.js";
import { wasOpened } from "./opened.js";
import { callHeading, request } from "./record.js";
import { confirmWarnings } from "./second-step.js";
import { allows, isUndecided, whereItRuns } from "../states.js";
import { hasApproved, obstacle, terms } from "./terms.js";
import { userRequest } from "./user-request.js";

export const MAX_TOGETHER = 50;

/** `onDone` gets the id of each interruption whose answers were recorded. `withUnsentEdits` gives its calls that have one. */
export function decideTogether(interruptions, { socket, onDone, withUnsentEdits }) {
  const groups = interruptions.map((interruption) => ({
    interruption,
    entries: interruption.toolFeedbacks
      .filter((call) => isUndecided(call, interruption))
      .map((call) => entry(call, interruption, withUnsentEdits(interruption.id).includes(call.id))),
  }));
  const chosen = (entries, result) => entries.filter(({ box, call }) => box.checked && allows(call, result));
  const reason = keeping(h("textarea", { id: "shared-reason", rows: 1, maxlength: 10000 }), "together");
  const approve = approvingButton("Approve", approveOnceSure);
  const reject = h("button", { class: "wary", disabled: true, onclick: () => send("REJECTED") });
  const summary = h("p", { role: "status" });
  let isBusy = true;

  function count() {
    const all = groups.flatMap(({ entries }) => entries);
    const [approving, rejecting] = [chosen(all, "APPROVED").length, chosen(all, "REJECTED").length];
    const calls = (number) => `${number} call${number === 1 ? "" : "s"}`;
    approve.firstChild.textContent = `Approve ${calls(approving)}`;
    reject.textContent = `Reject ${calls(rejecting)}`;
    reject.hidden = !rejecting && Boolean(summary.textContent);
    approve.hidden = reject.hidden || !all.some(({ call }) => allows(call, "APPROVED"));
    approve.disabled = isBusy || !approving;
    reject.disabled = isBusy || !rejecting;
  }

  async function approveOnceSure() {
    const calls = groups.flatMap(({ entries }) => chosen(entries, "APPROVED")).map(({ call }) => call);
    const warned = calls.filter(isWarned).map(({ name, findings }) => ({ name, warnings: warningsIn(findings) }));
    if (!warned.length || (await confirmWarnings(warned))) await send("APPROVED");
  }

  async function send(result) {
    const sending = groups
      .map((group) => ({ ...group, entries: chosen(group.entries, result) }))
      .filter(({ entries }) => entries.length);
    let refused = 0;
    isBusy = true;
    count();
    for (const [index, { interruption, entries }] of sending.entries()) {
      if (!(byId("together").open && reason.isConnected)) {
        return toast(`Stopped. ${index} of ${sending.length} were sent, and the rest still wait.`);
      }
      const answers = entries.map(({ call }) => ({
        id: call.id,
        version: call.version,
        result,
        reason: result === "REJECTED" ? reason.value : null,
      }));
      const fault = await socket.decide(interruption.id, answers).then(
        () => onDone(interruption.id),
        (error) => error,
      );
      for (const each of entries) each.finish(fault instanceof Error ? fault.message : null);
      if (fault instanceof Error) refused += entries.length;
    }
    if (!refused) {
      forget("together");
      if (reason.isConnected) byId("together").close();
      return;
    }
    summary.textContent = `${refused} could not be recorded, and each says why. The others were.`;
    close.textContent = "Close";
    isBusy = false;
    count();
  }

  const close = h("button", { onclick: () => byId("together").close() }, "Cancel");
  const heading = h("h2", { id: "together-title", tabindex: "-1", autofocus: true }, "Decide together");
  const why = h(
    "div",
    { class: "field" },
    h(
      "label",
      { for: reason.id },
      "Reason for rejecting ",
      h("span", { class: "hint" }, "Optional. Each model is told this."),
    ),
    reason,
  );
  const cards = groups.flatMap(({ entries }) => entries.map((each) => each.element));
  fill(
    byId("together"),
    h(
      "div",
      { class: "stack", onchange: count },
      heading,
      cards,
      why,
      summary,
      h("div", { class: "actions" }, approve, reject, close),
    ),
  ).showModal();
  byId("together").scrollTop = 0;
  count();
  setTimeout(() => ((isBusy = false), count()), STEADY_MS);
}

function hindranceTo(call, interruption, hasUnsentEdit) {
  // After a reload, an edit has no card until its call is opened.
  const isEditKept = allows(call, "EDITED") && hasKeptEdit(call, keyOf(call, interruption));
  if (hasUnsentEdit || isEditKept) return `${UNSENT_EDIT} Open the call, and send or discard it.`;
  if (obstacle(call)) return obstacle(call);
  if (hasApproved(call)) return "You have approved this already.";
  const isUnread = isWarned(call) && !wasOpened(call, interruption);
  return isUnread ? "Left out, because it has a warning and you have not opened it." : null;
}

function limitOf(call) {
  if (call.isQuestion) return "Here this question can only be declined. To answer it, open it.";
  return allows(call, "APPROVED") ? null : "This call cannot be approved as it is, so here it can only be rejected.";
}

function entry(call, interruption, hasUnsentEdit) {
  const hindrance = hindranceTo(call, interruption, hasUnsentEdit);
  const box = h("input", { type: "checkbox", checked: !hindrance, disabled: Boolean(hindrance) });
  const note = h("p", { class: "banner" }, hindrance ?? limitOf(call));
  const about = h(
    "span",
    { class: "hint" },
    path(interruption.path),
    whereItRuns(interruption),
    " for ",
    name(interruption.owner),
  );
  const header = h("header", { class: "line" }, h("label", { class: "check" }, box, callHeading(call)), about);
  const onremoved = (event) => {
    box.checked = false;
    event.target.dispatchEvent(new Event("change", { bubbles: true }));
    fill(event.target, h("p", { class: "banner" }, "This call was erased, or has gone to other reviewers."));
  };
  return {
    call,
    box,
    element: h(
      "article",
      { class: "card", "data-id": interruption.id, onremoved },
      header,
      note,
      h("div", { class: "body" }, userRequest(interruption), terms(call, interruption), request(call, interruption)),
    ),
    finish(fault) {
      [box.checked, box.disabled] = [false, true];
      [note.className, note.textContent] = [`banner ${fault ? "bad" : "good"}`, fault ?? "Your decision was recorded."];
    },
  };
}
