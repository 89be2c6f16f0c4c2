// One gated call or question, with its buttons and any form that the reviewer has open on it.

import { h, refill, toast } from "../dom.js";
import { amount } from "../inspector/labels.js";
import { forget, keep, recall } from "../kept.js";
import { warningsIn } from "../marks.js";
import { Draft } from "./draft.js";
import { hasKeptEdit } from "./forms.js";
import { approvingButton, remindOfChord } from "./keys.js";
import { callHeading, request, timeline } from "./record.js";
import { drawNote, noteBox } from "./risk-note.js";
import { confirmWarnings } from "./second-step.js";
import { askToRemember } from "../standing/form.js";
import { allows, callPill, callState, callWords, isUndecided, isUnknown } from "../states.js";
import { hasAnswered, hasApproved, obstacle, terms } from "./terms.js";
import { warningCount } from "./warnings.js";

/** Under which all that is typed on a call is kept. */
export const keyOf = (call, interruption) => `call ${interruption.id} ${JSON.stringify(call.id)}`;

export class Card {
  #heading = h("header", { class: "line" });
  #terms = h("div", { class: "stack tight why" });
  #request = h("div", { class: "body" });
  #note = noteBox();
  #timeline = h("div");
  #buttons = h("div", { class: "actions" });
  #fault = h("p", { class: "banner bad", role: "alert" });
  #formSlot = h("div");
  #drafts = new Map();
  #open = null;
  #isFaultOfConnection = false;
  /** Aborted when the call changes, which ends a second step that is open. */
  #unchanged = new AbortController();
  isSending = false;

  /** `pane` is its `CardGroup`. */
  constructor(pane) {
    this.pane = pane;
    const parts = [
      this.#heading,
      this.#terms,
      this.#request,
      this.#timeline,
      this.#formSlot,
      this.#fault,
      this.#buttons,
      this.#note,
    ];
    this.element = h("article", { class: "card call", tabindex: "-1" }, parts);
  }

  get #key() {
    return keyOf(this.call, this.interruption);
  }

  /** Opens again the form that was open when the page was left, and takes up an edit that was put away. */
  restoreDraft() {
    if (this.#allows("edit") && hasKeptEdit(this.call, this.#key)) {
      this.#draftFor("edit");
      this.#drawControls();
    }
    const action = recall(`${this.#key} open`);
    if (action && this.#allows(action)) this.#showDraft(action);
  }

  reconnected() {
    if (this.#isFaultOfConnection) this.#say("");
  }

  get hasDraft() {
    return [...this.#drafts.values()].some((draft) => !this.#isOnlyAsking(draft));
  }

  get hasOpenForm() {
    return Boolean(this.#open) && !this.#isOnlyAsking(this.#open);
  }

  /** A question's form opens by itself, so until it is typed into there is nothing in it to lose. */
  #isOnlyAsking(draft) {
    return this.call.isQuestion && draft.action === "answer" && !draft.isTouched;
  }

  /** The editor in which this version's arguments have been changed, if there is one. */
  get unsentEdit() {
    const editor = this.#drafts.get(`edit ${this.call.version}`)?.form.editor;
    return editor?.hasChanges && this.#allows("edit") ? editor : null;
  }

  /** Gives whether anything moved. An open form is never redrawn, whatever has happened to its call. */
  update(call, interruption) {
    [this.call, this.interruption] = [call, interruption];
    const standing = [
      call.version,
      call.result,
      call.execution,
      interruption.status,
      interruption.runEnd?.status,
      call.review,
      call.expiresAt,
      call.rule,
      call.allowedResults,
      call.decisions,
      call.overBudget,
    ];
    this.element.ariaLabel = call.isQuestion ? "Question" : call.name;
    this.element.classList.toggle("question", call.isQuestion);
    refill(this.#heading, standing, () => [callHeading(call), callPill(call, interruption)]);
    refill(this.#terms, standing, () => terms(call, interruption));
    refill(this.#request, call.version, () => request(call, interruption));
    drawNote(this.#note, call);
    const onSame = this.#allows("answer") && ((response) => this.#giveSame(response));
    const hasMoved = refill(this.#timeline, standing, () => timeline(call, interruption, onSame));
    if (hasMoved && !this.isSending) this.#say("");
    if (hasMoved) this.#unchanged.abort();
    this.#drawControls();
    return hasMoved;
  }

  #allows(action) {
    if (action === "settle") return isUnknown(this.call);
    return (
      isUndecided(this.call, this.interruption) &&
      allows(this.call, BUTTONS[action].result) &&
      !obstacle(this.call) &&
      !(action === "approve" && hasApproved(this.call))
    );
  }

  /** Why a call that waits takes no approval from this reviewer. */
  get #hindrance() {
    if (!isUndecided(this.call, this.interruption)) return null;
    if (obstacle(this.call)) return obstacle(this.call);
    if (hasAnswered(this.call)) return "You have answered. It waits for someone else to give the same answer.";
    return hasApproved(this.call) ? "You have approved this. It waits for someone else." : null;
  }

  #drawControls() {
    const isAsking = this.call.isQuestion && this.#allows("answer");
    if (!this.#open && isAsking) this.#mount("answer");
    else if (this.#open && !isAsking && this.#isOnlyAsking(this.#open)) this.#unmount();
    if (this.#open) return this.#drawOpenDraft();
    const unsent = this.unsentEdit;
    if (unsent) return refill(this.#buttons, "unsent", () => this.#unsentControls(unsent));
    const offered = Object.keys(BUTTONS).filter((action) => this.#allows(action));
    const canRemember = amount(this.call.rememberSeconds ?? 0) > 0;
    refill(this.#buttons, [offered, canRemember, this.#hindrance, this.call.version], () => [
      this.#hindrance && h("p", { class: "muted" }, this.#hindrance),
      offered.map((action) => [this.#button(action), action === "approve" && canRemember && this.#rememberButton()]),
      offered.includes("approve") && warningCount(this.call.findings, this.#request),
    ]);
  }

  #drawOpenDraft() {
    const { action, version, button } = this.#open;
    const isAllowed = this.#allows(action);
    const isOutdated = isAllowed && version !== this.call.version;
    refill(this.#buttons, ["open", this.#hindrance, isOutdated], () => [
      this.#hindrance && h("p", { class: "muted" }, this.#hindrance),
      isOutdated && h("button", { onclick: () => this.#openDraft(action, "") }, "Go on with the new version"),
    ]);
    this.#open.isDisabled = isOutdated || !isAllowed;
    if (!button.disabled || this.isSending) return;
    const [, state] = callWords(callState(this.call, this.interruption));
    let happened = `is now “${state}”`;
    if (isOutdated) happened = "was changed while you were typing, and still waits";
    else if (isUndecided(this.call, this.interruption)) happened = "no longer allows you that";
    this.#say(`This ${this.call.isQuestion ? "question" : "call"} ${happened}. Nothing of yours was sent.`);
  }

  /** In place of Approve, which would run the arguments that the reviewer believes they have changed. */
  #unsentControls(editor) {
    const discard = () => {
      this.#drafts.delete(`edit ${this.call.version}`);
      forget(`${this.#key} arguments`);
      this.#drawControls();
      this.pane.unsettle();
      this.element.focus({ preventScroll: true });
    };
    return [
      h("div", { class: "banner warn unsent", role: "status" }, h("strong", {}, UNSENT_EDIT), editor.summary()),
      this.#button("edit", "Go on editing"),
      h("button", { onclick: discard }, "Discard the edit"),
      this.#button("reject"),
    ];
  }

  #button(action, label = BUTTONS[action].label) {
    const onclick = () => this.act(action);
    if (action === "approve") return approvingButton(label, onclick);
    const key = h("kbd", { "aria-hidden": "true" }, action[0]);
    const attributes = { type: "button", class: BUTTONS[action].tone, "aria-keyshortcuts": action[0], onclick };
    return h("button", attributes, label, key);
  }

  /** The version is the one that was shown when the dialog opened, so a call that changes behind it is refused. */
  #rememberButton() {
    const approveAhead = async () => {
      const { id, version } = this.call;
      const approve = (remember) => this.pane.decide({ id, version, result: "APPROVED", remember });
      return (await askToRemember(this.interruption, this.call, approve)) ? REMEMBERED : BACKED_OUT;
    };
    const attributes = { type: "button", title: "Approve this call, and later calls like it" };
    return h("button", { ...attributes, onclick: () => this.#send(approveAhead) }, "And calls like it…");
  }

  /** For a number key. Gives whether options are shown, which then take all the numbers. */
  choose(number) {
    const options = this.#allows("answer") && this.#open?.form.options;
    if (!options) return false;
    this.#say("");
    options.choose(number);
    return true;
  }

  /** What the approving chord means here: it sends an open answer, edit or finding, and else approves the call. */
  confirm() {
    if (this.#open && this.#open.action !== "reject") this.#open.button.click();
    else this.act("approve");
  }

  /** "approve", "answer", "edit", "reject" or "settle". `text` is what was typed for the form before it could open. */
  act(action, text = "") {
    // Whoever presses "a" on an ordinary call means to approve it.
    if (action === "answer" && !this.#allows(action) && this.#allows("approve")) return remindOfChord("Approve");
    if (!this.#allows(action)) return toast(this.#whyNot(action));
    // A form decides nothing, so it opens at once. Were its key dropped, the words that follow would be shortcuts.
    if (action !== "approve") return this.#openDraft(action, text);
    if (this.#open) return toast("Send or cancel the open form first.");
    if (this.unsentEdit) return toast(`${UNSENT_EDIT} Send or discard it first.`);
    const { id, version, findings } = this.call;
    this.#send(() => this.#decideOnceSure({ id, version, result: "APPROVED" }, findings));
  }

  /** Every answer that lets a call run goes through here, so that none with a warning skips the second step. */
  async #decideOnceSure(answer, findings) {
    const warnings = warningsIn(findings);
    if (warnings.length) {
      // The reviewer has gone on to another call while the edit was being checked.
      if (!this.element.isConnected) throw new Error("Your edit has a warning, so it was not sent.");
      const { signal } = (this.#unchanged = new AbortController());
      const isSure = await confirmWarnings([{ name: this.call.name, warnings }], signal);
      if (signal.aborted) throw new Error("This call changed meanwhile, so nothing was sent.");
      if (!isSure) return BACKED_OUT;
    }
    return this.pane.decide(answer);
  }

  #whyNot(action) {
    if (action === "settle") return "This call has no unknown outcome.";
    if (!isUndecided(this.call, this.interruption)) return "This call is no longer waiting for a decision.";
    const { result } = BUTTONS[action];
    if (allows(this.call, result)) return this.#hindrance;
    return this.call.isQuestion
      ? "Answer this question, or decline it."
      : `This call cannot be ${result.toLowerCase()}.`;
  }

  #giveSame(response) {
    this.#send(() => this.pane.decide({ id: this.call.id, version: this.call.version, result: "ANSWERED", response }));
  }

  #openDraft(action, text) {
    this.#showDraft(action);
    this.#open.focus(text);
  }

  #draftFor(action) {
    const id = `${action} ${this.call.version}`;
    const options = { key: this.#key, onSend: () => this.#sendDraft(), onPutAway: () => this.#putAway() };
    if (this.call.isQuestion && action === "answer") options.decline = this.#button("reject", "Decline");
    if (!this.#drafts.has(id)) this.#drafts.set(id, new Draft(action, this.call, this.interruption, options));
    return this.#drafts.get(id);
  }

  #mount(action) {
    this.#open = this.#draftFor(action);
    this.#formSlot.replaceChildren(this.#open.element);
  }

  #unmount() {
    const hadFocus = this.#formSlot.contains(document.activeElement);
    this.#open = null;
    this.#formSlot.replaceChildren();
    if (hadFocus) this.element.focus({ preventScroll: true });
  }

  #showDraft(action) {
    this.#mount(action);
    keep(`${this.#key} open`, action);
    this.#say("");
    this.#drawControls();
    this.pane.markButtons();
  }

  #sendDraft() {
    const { action, version, form } = this.#open;
    this.#send(async () => {
      const answer = { id: this.call.id, version, ...form.answer() };
      if (action === "settle") return this.pane.settle(answer);
      if (action !== "edit") return this.pane.decide(answer);
      const { findings, needsFewerApprovals } = await form.preview.beforeSending(answer.arguments);
      if (needsFewerApprovals) {
        this.pane.unsettle();
        throw new Error("Another rule applies to this edit, so nothing was sent yet. Read it, then send again.");
      }
      return this.#decideOnceSure(answer, findings);
    });
  }

  #putAway() {
    // The reviewer may have gone on to another call while this one's answer was on its way.
    const hasFocus = this.element.contains(document.activeElement) || document.activeElement === document.body;
    this.#unmount();
    forget(`${this.#key} open`);
    this.#say("");
    this.#drawControls();
    this.pane.markButtons();
    if (hasFocus) this.element.focus({ preventScroll: true });
  }

  async #send(send) {
    if (this.isSending || !this.pane.isSteady()) return;
    const draft = this.#open;
    this.isSending = true;
    this.#say("");
    try {
      const outcome = await send();
      if (outcome === BACKED_OUT) return;
      this.#drafts.clear();
      forget(this.#key);
      this.#putAway();
      this.pane.done(this);
      if (outcome === REMEMBERED) toast("Recorded, with a standing approval. You can revoke it under Standing.");
    } catch (error) {
      this.#say(draft?.explain(error) ?? error.message);
      this.#isFaultOfConnection = error.code === "OFFLINE";
      this.element.querySelector("[aria-invalid=true]")?.focus();
    } finally {
      this.isSending = false;
    }
  }

  #say(text) {
    this.#isFaultOfConnection = false;
    this.#fault.textContent = "";
    (this.#open?.fault ?? this.#fault).textContent = text;
  }
}

const BACKED_OUT = Symbol("backed out");
const REMEMBERED = Symbol("remembered");

export const UNSENT_EDIT = "You have an edit that is not sent.";

const BUTTONS = {
  approve: { label: "Approve", result: "APPROVED" },
  edit: { label: "Edit", tone: "", result: "EDITED" },
  answer: { label: "Answer", tone: "", result: "ANSWERED" },
  reject: { label: "Reject", tone: "wary", result: "REJECTED" },
  settle: { label: "Settle", tone: "primary" },
};
