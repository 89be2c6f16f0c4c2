// Which interruption is open. Only the reviewer changes that: no push ever does.

import { get } from "../api.js";
import { byId, fill, h, toast } from "../dom.js";
import { Pane } from "./pane.js";

const RETRY_MS = 2000;

export class Detail {
  id = null;
  pane = null;
  /** Panes in which something was typed, kept while the reviewer looks elsewhere. */
  #withDrafts = new Map();
  #retry;

  constructor(paneOptions) {
    this.paneOptions = paneOptions;
  }

  /** `known` is the list's copy, which is shown at once. */
  open(id, known) {
    if (id === this.id && this.pane) return;
    if (this.pane?.hasDraft) this.#withDrafts.set(this.id, this.pane);
    [this.id, this.pane] = [id, this.#withDrafts.get(id) ?? null];
    this.#withDrafts.delete(id);
    toast("");
    byId("inbox").classList.toggle("has-open", id !== null);
    if (this.pane) this.#show();
    else if (id === null)
      this.#note(
        "Choose a call to review it",
        h("span", { class: "wide-only" }, ", or press ", h("kbd", {}, "j")),
        ".",
      );
    else this.#note("Loading…");
    if (!this.pane) this.paneOptions.socket.view(null);
    if (known) this.take(known);
    this.refresh();
  }

  take(interruption) {
    const drafted = this.#withDrafts.get(interruption.id);
    if (drafted?.cards.length >= interruption.toolFeedbacks.length) drafted.update(interruption);
    else this.#withDrafts.delete(interruption.id);
    if (interruption.id !== this.id) return;
    // A change of rules can add a call to it.
    if (this.pane?.cards.length >= interruption.toolFeedbacks.length) return this.pane.update(interruption);
    this.pane = new Pane(interruption, this.paneOptions);
    this.#show();
  }

  remove(id) {
    this.#withDrafts.delete(id);
    if (id !== this.id) return;
    this.pane = null;
    this.#note(
      "This is not here for you. An edit or a rule may have sent it to other reviewers, or an admin may have erased its thread.",
    );
  }

  /** Reads the open interruption again, as it may have changed while the socket was down. */
  async refresh() {
    const id = this.id;
    if (id === null) return;
    try {
      this.take(await get(`/interruptions/${id}`));
    } catch (error) {
      if (id !== this.id) return;
      if (error.code === "NOT_FOUND") return this.remove(id);
      if (!this.pane) this.#note(error.message);
      // Left as it is, a call that was decided meanwhile would go on looking as if it waited.
      clearTimeout(this.#retry);
      this.#retry = setTimeout(() => this.refresh(), RETRY_MS);
    }
  }

  /** Lets colleagues see that this is open. */
  sayWhere() {
    if (this.pane) this.paneOptions.socket.view(this.id);
  }

  #show() {
    fill(byId("detail"), this.pane.element).scrollTop = 0;
    this.pane.unsettle();
    this.pane.showCompany([]);
    this.sayWhere();
  }

  #note(...content) {
    fill(byId("detail"), h("p", { class: "empty" }, content));
  }
}
