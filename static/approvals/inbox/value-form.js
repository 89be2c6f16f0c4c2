// One value being typed, in a form or as JSON. Going from one to the other loses nothing.

import { fill, h, newId } from "../dom.js";
import { hasManyParts, parse, stringify } from "../exactjson.js";
import { controlsFor, Reading } from "./controls.js";
import { jsonInput } from "./inputs.js";

export const INVALID = Symbol("invalid");

export class ValueForm {
  element = h("div");
  switcher = h("button", { type: "button", class: "small", onclick: () => this.#switch() });
  #controls;
  #reading;
  #isRaw;
  /** As last read. A field that could not be read has the value that it started with, or a placeholder. */
  #value;

  /** It holds a call's arguments, unless `isAnswer`. `typed` is an earlier `.typed`, to go on from. */
  constructor(schema, value, { typed, isAnswer = false }) {
    this.schema = schema;
    this.isAnswer = isAnswer;
    this.switcher.hidden = hasManyParts(value);
    this.#isRaw = this.switcher.hidden || Boolean(typed?.isRaw);
    this.#show(typed?.json ? parse(typed.json) : value);
    for (const [path, text] of typed?.unread ?? []) this.#reading.fields.get(path)?.type(text);
  }

  /** Gives INVALID if a field cannot be read, and that field says why. */
  read() {
    this.#reading = new Reading();
    this.#value = this.#controls.read([], this.#reading);
    return this.#reading.unread.size ? INVALID : this.#value;
  }

  /** All that was in it at the last `read`, valid or not, as plain JSON. */
  get typed() {
    return { json: stringify(this.#value), isRaw: this.#isRaw, unread: [...this.#reading.unread] };
  }

  /** Shows each of the server's faults at the nearest field, and gives back those that have none. */
  showFaults(faults) {
    const { fields } = this.#reading;
    for (const field of fields.values()) field.showFault?.("");
    return Object.entries(faults).flatMap(([path, fault]) => {
      const parts = path.split(".");
      while (parts.length && !fields.has(parts.join("."))) parts.pop();
      const [nearest, described] = [parts.join("."), path ? `${path}: ${fault}` : fault];
      if (this.#isRaw || !fields.has(nearest)) return [described];
      fields.get(nearest).showFault(nearest === path ? fault : described);
      return [];
    });
  }

  #switch() {
    const value = this.read();
    if (value === INVALID) return this.element.querySelector("[aria-invalid=true]")?.focus();
    this.#isRaw = !this.#isRaw;
    this.#show(value);
    this.element.dispatchEvent(new Event("input", { bubbles: true }));
  }

  #show(value) {
    this.#controls = this.#isRaw ? rawControl(value, this) : controlsFor(this.schema, value, this);
    this.switcher.textContent = this.#isRaw ? "Edit as form" : "Edit as JSON";
    fill(this.element, this.#controls.element);
    this.read();
  }
}

function rawControl(value, { isAnswer }) {
  const { input, read } = jsonInput(value);
  const fault = h("p", { class: "fault", id: newId() });
  input.setAttribute("aria-label", isAnswer ? "Answer as JSON" : "Arguments as JSON");
  input.setAttribute("aria-describedby", fault.id);
  return {
    element: h("div", { class: "field" }, input, fault),
    read(path, reading) {
      let edited;
      reading.fields.set("", { type: (text) => (input.value = text) });
      try {
        edited = read();
        const isFit = isAnswer || edited instanceof Map;
        fault.textContent = isFit ? "" : "The arguments must be one JSON object, in braces.";
      } catch (error) {
        fault.textContent = error.message;
      }
      input.ariaInvalid = String(Boolean(fault.textContent));
      if (!fault.textContent) return edited;
      reading.unread.set("", input.value);
      return value;
    },
  };
}
