// One gated call, with its buttons and any form that the reviewer has open on it.

import { h, refill, toast } from "../dom.js";
import { name } from "../text.js";
import { FORMS } from "./forms.js";
import { drawNote, noteBox } from "./note.js";
import { request, timeline } from "./record.js";
import { callPill, isUndecided, isUnknown } from "./status.js";
import { hasApproved, obstacle, terms } from "./terms.js";

export class Card {
  #heading = h("header", { class: "line" });
  #terms = h("div", { class: "stack tight why" });
  #request = h("div", { class: "body" });
  #note = noteBox();
  #timeline = h("div");
  #buttons = h("div", { class: "actions" });
  #fault = h("p", { class: "banner bad", role: "alert" });
  #formSlot = h("div");
  /** Forms are kept, open or not, so that nothing typed is lost. */
  #forms = new Map();
  #open = null;
  #isSending = false;

  /** `pane` gives `isSteady()`, `decide(answer)`, `settle(outcome)` and `done(card)`. */
  constructor(pane) {
    this.pane = pane;
    const parts = [
      this.#heading,
      this.#terms,
      this.#request,
      this.#note,
      this.#timeline,
      this.#formSlot,
      this.#fault,
      this.#buttons,
    ];
    this.element = h("article", { class: "card call", tabindex: "-1" }, parts);
  }

  get hasDraft() {
    return this.#forms.size > 0;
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
    ];
    this.element.ariaLabel = call.name;
    refill(this.#heading, standing, () => [h("h3", {}, name(call.name)), callPill(call, interruption)]);
    refill(this.#terms, standing, () => terms(call, interruption));
    refill(this.#request, call.version, () => request(call, interruption));
    drawNote(this.#note, call);
    const hasMoved = refill(this.#timeline, standing, () => timeline(call, interruption));
    if (hasMoved && !this.#isSending) this.#say("");
    this.#drawControls();
    return hasMoved;
  }

  #allows(action) {
    if (action === "settle") return isUnknown(this.call);
    return (
      isUndecided(this.call, this.interruption) &&
      !obstacle(this.call) &&
      !(action === "approve" && hasApproved(this.call))
    );
  }

  /** Why a call that waits takes no approval from this reviewer. */
  get #hindrance() {
    if (!isUndecided(this.call, this.interruption)) return null;
    return (
      obstacle(this.call) ?? (hasApproved(this.call) ? "You have approved this. It waits for someone else." : null)
    );
  }

  #drawControls() {
    const offered = this.#open ? [] : BUTTONS.filter(([action]) => this.#allows(action));
    refill(this.#buttons, [offered, this.#hindrance], () => [
      this.#hindrance && h("p", { class: "muted" }, this.#hindrance),
      offered.map(([action, label, tone]) =>
        h(
          "button",
          { class: tone, "data-decides": true, "aria-keyshortcuts": action[0], onclick: () => this.act(action) },
          label,
          h("kbd", { "aria-hidden": "true" }, action[0]),
        ),
      ),
    ]);
    if (!this.#open) return;
    const isStale = !this.#allows(this.#open.action) || this.#open.version !== this.call.version;
    this.#open.button.disabled = isStale;
    if (isStale && !this.#isSending)
      this.#say("This call was dealt with while you were typing. Nothing of yours was sent.");
  }

  /** "approve", "edit", "reject" or "settle". */
  act(action) {
    if (!this.#allows(action))
      return toast(
        action === "settle"
          ? "This call has no unknown outcome."
          : (this.#hindrance ?? "This call is no longer waiting for a decision."),
      );
    if (this.#isSending || !this.pane.isSteady()) return;
    if (action !== "approve") return this.#openForm(action);
    // A stray key must not approve the very arguments that the reviewer is changing or rejecting.
    if (this.#open) return toast("Send or cancel the open form first.");
    this.#send(() => this.pane.decide({ id: this.call.id, version: this.call.version, result: "APPROVED" }));
  }

  #openForm(action) {
    const key = `${action} ${this.call.version}`;
    if (!this.#forms.has(key)) this.#forms.set(key, this.#makeForm(action));
    this.#open = this.#forms.get(key);
    this.#formSlot.replaceChildren(this.#open.element);
    this.#say("");
    this.#drawControls();
    this.#open.element.scrollIntoView({ block: "nearest" });
    this.#open.element.querySelector("input, textarea, select")?.focus();
  }

  #makeForm(action) {
    const { id, version } = this.call;
    const form = FORMS[action](this.call);
    const button = h("button", { class: form.tone, "data-decides": true }, form.submit);
    const onsubmit = (event) => {
      event.preventDefault();
      if (this.#isSending || button.disabled || !this.pane.isSteady()) return;
      this.#send(() => this.pane[action === "settle" ? "settle" : "decide"]({ id, version, ...form.answer() }), form);
    };
    const onkeydown = (event) => {
      if (event.isComposing) return;
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) onsubmit(event);
      // A browser would send the form, and so run the call, on Enter in a number field.
      else if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
      if (event.key === "Escape") this.#closeForm();
    };
    const fault = h("p", { class: "banner bad", role: "alert" });
    const cancel = h("button", { type: "button", onclick: () => this.#closeForm() }, "Cancel");
    const element = h(
      "form",
      { class: "stack draft", onsubmit, onkeydown },
      form.body,
      fault,
      h("div", { class: "actions" }, button, cancel),
    );
    return { action, version, element, button, fault };
  }

  #closeForm() {
    this.#open = null;
    this.#formSlot.replaceChildren();
    this.#say("");
    this.#drawControls();
    this.element.focus({ preventScroll: true });
  }

  async #send(send, form) {
    this.#isSending = true;
    this.#say("");
    try {
      await send();
      this.#forms.clear();
      this.#closeForm();
      this.pane.done(this);
    } catch (error) {
      const hasFields = form?.showFaults && Object.keys(error.fields ?? {}).length > 0;
      this.#say(
        hasFields ? form.showFaults(error.fields).join(" ") || "Correct the marked fields first." : error.message,
      );
      this.element.querySelector("[aria-invalid=true]")?.focus();
    } finally {
      this.#isSending = false;
    }
  }

  #say(text) {
    this.#fault.textContent = "";
    (this.#open?.fault ?? this.#fault).textContent = text;
  }
}

const BUTTONS = [
  ["approve", "Approve", "primary"],
  ["edit", "Edit", ""],
  ["reject", "Reject", "wary"],
  ["settle", "Settle", "primary"],
];
