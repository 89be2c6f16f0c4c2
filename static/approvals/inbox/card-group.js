// The cards of one interruption, and the safeguards that they share in the inbox and in Chat.

import { post } from "../api.js";
import { h, toast } from "../dom.js";
import { needsPerson } from "../states.js";
import { Card } from "./card.js";
import { STEADY_MS } from "./keys.js";
import { noteOpened } from "./opened.js";

/** A subclass gives `decide(answer)`, and an `element` that holds `cardList`. */
export class CardGroup {
  cards = [];
  cardList = h("div", { class: "stack cards" });
  #steadyTimer = null;
  #active;

  get hasDraft() {
    return this.cards.some((card) => card.hasDraft);
  }

  /** A node's next question comes as one more call. */
  update(interruption) {
    this.interruption = interruption;
    const added = interruption.toolFeedbacks.slice(this.cards.length).map(() => this.#addCard());
    const moved = this.cards.map((card, index) => card.update(interruption.toolFeedbacks[index], interruption));
    this.element.classList.toggle("several", this.cards.length > 1);
    for (const card of added) card.restoreDraft();
    if (added.length) this.#goOnToAdded();
    if (moved.includes(true)) this.unsettle();
  }

  #addCard() {
    const card = new Card(this);
    card.element.addEventListener("focusin", () => this.#activate(card));
    this.cards.push(card);
    this.cardList.append(card.element);
    return card;
  }

  /** The keys stay with a call that still waits, or that has a form open. */
  #goOnToAdded() {
    const before = this.#active;
    if (before && !before.isSending && (before.hasOpenForm || needsPerson(before.call, this.interruption))) return;
    this.#activate(this.#firstInNeed() ?? before ?? this.cards[0]);
    if (before?.element.contains(document.activeElement)) this.#active.element.focus();
  }

  reconnected() {
    for (const card of this.cards) card.reconnected();
  }

  /** Holds decisions back for a moment. */
  unsettle() {
    clearTimeout(this.#steadyTimer);
    this.#steadyTimer = setTimeout(() => {
      this.#steadyTimer = null;
      this.markButtons();
      if (this.element.isConnected) noteOpened(this.interruption);
    }, STEADY_MS);
    this.markButtons();
  }

  /** Shows whether decisions are held back, also on buttons that have been drawn since. */
  markButtons() {
    const isHeld = this.#steadyTimer !== null;
    this.element.classList.toggle("steady", !isHeld);
    for (const button of this.element.querySelectorAll("[data-decides]")) button.ariaDisabled = isHeld ? "true" : null;
  }

  isSteady() {
    if (this.#steadyTimer !== null) toast("This has only just changed, so nothing was done. Look, then try again.");
    return this.#steadyTimer === null;
  }

  settle(outcome) {
    return post(`/interruptions/${this.interruption.id}/outcomes`, outcome);
  }

  /** Only the reviewer's own decision moves the keys on to another call. */
  done(card) {
    toast("Recorded.");
    this.unsettle();
    if (this.#active === card) this.#firstInNeed(card)?.element.focus();
  }

  #firstInNeed(except) {
    return this.cards.find((card) => card !== except && needsPerson(card.call, this.interruption));
  }

  #activate(card) {
    this.#active = card;
    for (const each of this.cards) each.element.classList.toggle("active", each === card);
  }

  /** The card that the keys act on. */
  get active() {
    return this.#active;
  }

  /** "answer", "edit", "reject" or "settle". `text` is what was typed for the form before it could open. */
  openForm(action, text) {
    // The reviewer has answered that one, so the key is for the next.
    if (this.#active?.isSending) this.#firstInNeed(this.#active)?.element.focus();
    this.#active?.act(action, text);
  }

  moveToCall(step) {
    this.cards[this.cards.indexOf(this.#active) + step]?.element.focus();
  }
}
