// Edits a call's arguments, and shows the difference as it is typed.

import { fill, h } from "../dom.js";
import { parse, stringify } from "../exactjson.js";
import { allows } from "../states.js";
import { diff, differences } from "./diff.js";
import { INVALID, ValueForm } from "./value-form.js";

export class Editor {
  #changes = h("div", { class: "changes" });
  /** Null while a field is not valid. */
  #differences = [];

  /**
   * `typed` is an earlier edit to go on from, as `onType` got it. `onChange` gets a valid edit as JSON text, or null
   * if there is none.
   */
  constructor(call, typed, { onType, onChange }) {
    this.call = call;
    this.onType = onType;
    this.onChange = onChange;
    this.original = parse(call.argumentsJson);
    this.values = new ValueForm(call.schema, this.original, { typed });
    this.element = h(
      "div",
      { class: "stack", oninput: () => this.#changed() },
      h("div", { class: "line" }, h("h4", {}, "Edit the arguments"), this.values.switcher),
      this.values.element,
      this.#changes,
    );
    if (typed) this.#changed();
    else this.#preview();
  }

  #changed() {
    const edited = this.#preview();
    this.onType(this.hasChanges ? this.values.typed : null);
    if (edited !== INVALID) this.onChange(this.hasChanges ? stringify(edited) : null);
  }

  /** A field that cannot be read counts as changed. */
  get hasChanges() {
    return this.#differences === null || this.#differences.length > 0;
  }

  /** The changes, for the card while the form is put away. */
  summary() {
    return this.#differences ? diff(this.#differences) : h("p", {}, "One of its fields is not valid.");
  }

  /** The edited arguments as JSON text. Throws an Error if there is nothing that can be sent. */
  text() {
    const edited = this.#preview();
    if (edited === INVALID) throw new Error("Correct the marked fields first.");
    if (this.hasChanges) return stringify(edited);
    const advice = allows(this.call, "APPROVED") ? "To let it run as it is, approve it." : "It may not run as it is.";
    throw new Error(`Nothing is changed. ${advice}`);
  }

  #preview() {
    const edited = this.values.read();
    this.#differences = edited === INVALID ? null : differences(this.original, edited);
    const changes = this.#differences ?? [];
    const note = edited === INVALID ? "Shown when every field is valid." : "None yet.";
    fill(this.#changes, h("h4", {}, "Changes"), changes.length ? diff(changes) : h("p", { class: "hint" }, note));
    return edited;
  }
}
