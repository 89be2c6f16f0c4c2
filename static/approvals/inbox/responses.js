// The ways to give an answer, by its schema: options, a form, or any value at all.
//
// Each gives `{element, read(), options, values, isOptionsOnly}`. `read` gives the response, or throws an Error that
// says why there is none. What is typed is kept under `key`.

import { fill, h, newId } from "../dom.js";
import { Digits, stringify } from "../exactjson.js";
import { keep, keeping, recall } from "../kept.js";
import { name } from "../text.js";
import { shortened } from "../values.js";
import { readJson, readNumber } from "./inputs.js";
import { Options } from "./options.js";
import { choicesOf, resolved, takesAnything } from "./schema.js";
import { INVALID, ValueForm } from "./value-form.js";

/** More are chosen from a list. */
const MAX_BUTTONS = 50;

/** A form starts with the value `start`, if there is one. */
export function responseControl(root, { key, start, onSend }) {
  const { schema } = resolved(root, root);
  const choices = choicesOf(schema, root)?.filter(({ json }) => json !== "null");
  if (choices?.length && choices.length <= MAX_BUTTONS) return oneOption(choices, key, onSend);
  return takesAnything(schema) ? anyValue(key, onSend) : filledForm(root, schema, key, start);
}

function oneOption(choices, key, onSend) {
  const options = new Options(choices, `${key} option`, onSend);
  return {
    element: options.element,
    options,
    isOptionsOnly: true,
    read() {
      if (options.value === undefined) throw new Error("Choose an option first.");
      return options.value;
    },
  };
}

function filledForm(root, schema, key, start) {
  const values = new ValueForm(root, start, { typed: recall(`${key} form`), isAnswer: true });
  const isSingle = ["string", "integer", "number"].includes(schema.type);
  const about = schema.properties && typeof schema.description === "string" && name(schema.description);
  const oninput = () => {
    values.read();
    keep(`${key} form`, values.typed);
  };
  values.read();
  return {
    element: h(
      "div",
      { class: "stack", oninput },
      !isSingle && h("div", { class: "line" }, h("p", { class: "muted" }, about), values.switcher),
      values.element,
    ),
    values,
    read() {
      const response = values.read();
      if (response === INVALID) throw new Error("Correct the marked fields first.");
      if (response === undefined) throw new Error("Give an answer first.");
      return response;
    },
  };
}

const KINDS = new Map([
  ["Text", (text) => text.trim()],
  ["Number", readNumber],
  ["JSON", readJson],
]);

/** The agent has not said what it expects, so the person says what they send. */
function anyValue(key, onSend) {
  const described = (choice) => ({ ...choice, description: `Sends ${choice.json}` });
  const options = new Options(choicesOf({ type: "boolean" }).map(described), `${key} option`, onSend);
  const preview = h("p", { class: "hint text", id: newId() });
  const input = keeping(h("textarea", { id: newId(), rows: 2, "aria-describedby": preview.id }), `${key} text`);
  const [group, keptKind] = [newId(), recall(`${key} kind`) ?? "Text"];
  const radio = (kind) => h("input", { type: "radio", name: group, value: kind, checked: kind === keptKind });
  const kinds = h(
    "div",
    { class: "kinds", role: "radiogroup", "aria-label": "Send it as" },
    [...KINDS.keys()].map((kind) => h("label", { class: "check" }, radio(kind), kind)),
  );
  const kind = () => kinds.querySelector(":checked").value;

  function readTyped() {
    if (!input.value.trim()) throw new Error("Choose Yes or No, or type an answer.");
    return KINDS.get(kind())(input.value);
  }

  const read = () => options.value ?? readTyped();

  function showPreview() {
    try {
      fill(preview, input.value.trim() && name(whatIsSent(read())));
    } catch (error) {
      fill(preview, error.message);
    }
  }

  function oninput() {
    options.mark(-1);
    keep(`${key} kind`, kind());
    showPreview();
  }

  showPreview();
  const heading = h("div", { class: "line" }, h("label", { for: input.id }, "Or another answer"), kinds);
  const typing = h("div", { class: "field", oninput, onfocusin: () => options.mark(-1) }, heading, input, preview);
  return {
    element: h("div", { class: "stack", onfocusin: showPreview }, options.element, typing),
    options,
    read,
  };
}

function whatIsSent(response) {
  const json = shortened(stringify(response));
  if (response instanceof Digits) return `Sends the number ${json}.`;
  if (typeof response !== "string") return `Sends the JSON value ${json}.`;
  const isNo = /^(no?|false|0)[.!]?$/i.test(response);
  return `Sends the text ${json}.${isNo ? " An agent that expects yes or no takes any text for yes: use No." : ""}`;
}
