// The options of an answer, as buttons. A click sends one. Its number key only chooses it, and the chord then sends it.

import { h, toast } from "../dom.js";
import { parse } from "../exactjson.js";
import { keep, recall } from "../kept.js";
import { name } from "../text.js";
import { approvingButton, CHORD } from "./keys.js";

const NUMBER_KEYS = 9;

export class Options {
  #buttons;
  #chosen = null;

  /** `choices` come from `choicesOf`. The chosen one is kept under `key`. */
  constructor(choices, key, onSend) {
    this.choices = choices;
    this.key = key;
    this.#buttons = choices.map(({ label, description }, index) => {
      const content = [name(label), description && h("span", { class: "hint" }, name(description))];
      const button = approvingButton(content, () => (this.mark(index), onSend()));
      button.className = "option";
      // The chord presses the button that has the focus, so that is the one which must look chosen.
      button.addEventListener("focus", () => this.mark(index));
      if (index < NUMBER_KEYS) button.prepend(h("kbd", { class: "number", "aria-hidden": "true" }, `${index + 1}`));
      return button;
    });
    const isShort = choices.length <= 4 && choices.every((each) => each.label.length <= 12 && !each.description);
    const group = { class: `options ${isShort ? "short" : ""}`, role: "group", "aria-label": "Options", tabindex: -1 };
    const keys = h("span", { class: "wide-only" }, ` Or choose it by its number, and press ${CHORD}.`);
    this.element = h("div", group, this.#buttons, h("p", { class: "hint" }, "A click sends that answer.", keys));
    this.mark(choices.findIndex(({ json }) => json === recall(key)));
  }

  /** The chosen option's value, or undefined. */
  get value() {
    return this.#chosen ? parse(this.#chosen.json) : undefined;
  }

  /** For a number key. */
  choose(number) {
    const button = this.#buttons[number - 1];
    if (button) button.focus();
    else toast(`There is no option ${number}.`);
  }

  /** With -1, none is chosen. */
  mark(index) {
    this.#chosen = this.choices[index] ?? null;
    this.#buttons.forEach((button, each) => (button.ariaCurrent = each === index ? "true" : null));
    keep(this.key, this.#chosen?.json ?? null);
  }
}
