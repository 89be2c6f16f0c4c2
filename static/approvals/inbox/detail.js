// Which interruption is open. Only the reviewer changes that: no push ever does.

import { get } from "../api.js";
import { byId, fill, h, toast } from "../dom.js";
import { forget } from "../kept.js";
import { remark } from "./forms.js";
import { Pane } from "./pane.js";

const RETRY_MS = 2000;

export class Detail {
  id = null;
  pane = null;
  /** Panes in which something was typed, kept while the reviewer looks elsewhere. */
  #withDrafts = new Map();
  /** The form that was asked for while the interruption was loading, with a field that takes the typing meanwhile. */
  #early = null;
  #retry;
  #reading;
  /** Whether the open interruption has changed and is not yet read, or could not be read. */
  isBehind = false;

  /** `onChange` is called when `isBehind` may have changed. */
  constructor(paneOptions, onChange) {
    this.paneOptions = paneOptions;
    this.onChange = onChange;
  }

  /** The calls of an interruption in which the reviewer has made an edit, and not sent it. */
  withUnsentEdits(id) {
    const pane = id === this.id ? this.pane : this.#withDrafts.get(id);
    return (pane?.cards ?? []).filter((card) => card.unsentEdit).map((card) => card.call.id);
  }

  openForm(action) {
    if (this.pane) return this.pane.openForm(action);
    if (this.id === null || this.#early || action === "answer") return;
    const { input, element } = remark("Reason", "The call is loading. Its form will take this.");
    this.#early = { action, input };
    byId("detail").append(h("div", { class: "pane early-reason" }, element));
    input.focus();
  }

  /** `known` is the list's copy, which is shown at once unless it is a summary. */
  open(id, known) {
    if (id === this.id && this.pane) return;
    if (this.pane?.hasDraft) this.#withDrafts.set(this.id, this.pane);
    [this.id, this.pane] = [id, this.#withDrafts.get(id) ?? null];
    this.#withDrafts.delete(id);
    [this.#early, this.isBehind] = [null, false];
    this.onChange();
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
    if (known && !known.isSummary) this.take(known);
    this.refresh();
  }

  take(interruption) {
    if (interruption.isSummary) return this.#takeSummary(interruption);
    const drafted = this.#withDrafts.get(interruption.id);
    if (drafted?.canShow(interruption)) drafted.update(interruption);
    else this.#withDrafts.delete(interruption.id);
    if (interruption.id !== this.id) return;
    if (this.pane?.canShow(interruption)) return this.pane.update(interruption);
    this.pane = new Pane(interruption, this.paneOptions);
    this.#show();
    if (this.#early) this.pane.openForm(this.#early.action, this.#early.input.value);
    this.#early = null;
  }

  #takeSummary({ id, revision }) {
    if (id !== this.id || revision <= this.pane?.interruption.revision) return;
    this.isBehind = true;
    this.onChange();
    this.refresh();
  }

  remove(id) {
    forget(`call ${id}`);
    this.#withDrafts.delete(id);
    if (id !== this.id) return;
    // An answer that is still on its way would draw it again.
    this.#reading?.abort();
    [this.pane, this.#early, this.isBehind] = [null, null, false];
    this.onChange();
    this.#note(
      "This is not here for you. An edit or a rule may have sent it to other reviewers, or an admin may have erased its thread.",
    );
  }

  /** Reads the open interruption again: it may have changed while the socket was down, or be too large for a push. */
  async refresh() {
    const id = this.id;
    if (id === null) return;
    this.#reading?.abort();
    const reading = (this.#reading = new AbortController());
    clearTimeout(this.#retry);
    try {
      this.take(await get(`/interruptions/${id}`, {}, reading.signal));
      if (id === this.id) this.isBehind = false;
    } catch (error) {
      if (reading.signal.aborted || id !== this.id) return;
      if (error.code === "NOT_FOUND") return this.remove(id);
      if (!this.pane) this.#note(error.message);
      // Left as it is, a call that was decided meanwhile would go on looking as if it waited.
      this.isBehind = true;
      this.#retry = setTimeout(() => this.refresh(), RETRY_MS);
    }
    this.onChange();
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
    const typing = this.#early?.input.closest(".early-reason");
    // Replaced, the field would lose the focus.
    if (typing) fill(typing.previousElementSibling, content);
    else fill(byId("detail"), h("p", { class: "empty" }, content));
  }
}
