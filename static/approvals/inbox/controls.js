// A form built from a JSON schema: labelled fields, inside objects and lists.

import { fill, h, newId } from "../dom.js";
import { Digits, exact } from "../exactjson.js";
import { name } from "../text.js";
import { choiceInput, jsonInput, momentInput, numberInput, textInput, wordsInput } from "./inputs.js";
import { choicesOf, labelOf, propertiesOf, resolved, typeToAskFor } from "./schema.js";

const MAX_DEPTH = 6;
/** A small schema from outside can describe millions of fields. Past this many, they are edited as JSON. */
const MAX_PARTS = 300;

/** Holds the place of a new value that cannot be read. Without it, a kept list's later items would move up. */
const PLACEHOLDER = new Digits("0");

/** What one reading of a form found, by dotted path. */
export class Reading {
  /** Each field, as `{showFault(text), type(text)}`. */
  fields = new Map();
  /** The text of each field that could not be read. Such a field shows its own fault. */
  unread = new Map();
}

/**
 * Gives `{element, read(path, reading)}`. An answer's form starts from the schema's defaults, and leaves a blank field
 * out. That for a call's arguments adds and drops nothing by itself.
 */
export function controlsFor(root, value, { isAnswer }) {
  const { schema } = resolved(root, root);
  const form = { root, isAnswer, fillsDefaults: isAnswer && value === undefined, room: MAX_PARTS };
  const hasFields = !isAnswer || (schema.properties && (value === undefined || value instanceof Map));
  const place = { form, depth: 0, isRequired: true };
  const made = hasFields ? objectControl(schema, value, place) : field({ label: "Your answer" }, root, value, place);
  // From here on, only the items that a person adds are made.
  form.fillsDefaults = isAnswer;
  return made;
}

function control(schema, value, place) {
  const { form, depth, isRequired } = place;
  const fits = (test) => value == null || test;
  const choices = choicesOf(schema, form.root);
  const type = form.isAnswer ? typeToAskFor(schema, value) : schema.type;
  if (choices && choices.length <= MAX_PARTS)
    return choiceInput(choices, value, { mayBeBlank: form.isAnswer && !isRequired && schema.default == null });
  if (type === "string" && fits(typeof value === "string")) return momentInput(schema.format, value) ?? text();
  if (["integer", "number"].includes(type) && fits(value instanceof Digits)) return numberInput(value);
  if (depth < MAX_DEPTH) {
    const inner = { ...place, depth: depth + 1 };
    if (schema.properties && fits(value instanceof Map)) return objectControl(schema, value, inner);
    if (schema.items && fits(Array.isArray(value) && value.length <= MAX_PARTS))
      return listControl(schema.items, value, inner);
  }
  return !type && typeof value === "string" ? text() : jsonInput(value);

  function text() {
    return form.isAnswer ? wordsInput(value, { isLong: place.isWhole, format: schema.format }) : textInput(value);
  }
}

/** An object or a list with nothing in it is left out, unless it was there or an answer must have it. */
const staysWhenEmpty = (value, { form, isRequired }) => value !== undefined || (form.isAnswer && isRequired);

function objectControl(schema, value, place) {
  const { form } = place;
  const properties = propertiesOf(schema);
  const required = new Set(Array.isArray(schema.required) ? schema.required : []);
  const absent = Object.keys(form.room ? properties : {})
    .filter((key) => !value?.has(key))
    .slice(0, form.room);
  form.room -= absent.length;
  const keys = [...(value?.keys() ?? []), ...absent];
  const member = (key) => {
    const described = Object.hasOwn(properties, key) ? properties[key] : {};
    const isRequired = required.has(key);
    const naming = { key, label: labelOf(key, described), isMarked: isRequired };
    return [key, field(naming, described, value?.get(key), { ...place, isRequired })];
  };
  const members = new Map(keys.map(member));
  // Arguments keep their own order. A half-filled answer must not come back with its fields shuffled.
  const order = form.isAnswer ? new Set([...Object.keys(properties).filter((key) => members.has(key)), ...keys]) : keys;
  return {
    element: h(
      "div",
      { class: "stack" },
      [...order].map((key) => members.get(key).element),
    ),
    read(path, reading) {
      const entries = [...order].map((key) => [key, members.get(key).read([...path, key], reading)]);
      const given = new Map(entries.filter(([, read]) => read !== undefined));
      return given.size || staysWhenEmpty(value, place) ? given : undefined;
    },
  };
}

function listControl(schema, values, place) {
  const members = new Set();
  const list = h("div", { class: "stack tight" });
  const changed = () => list.dispatchEvent(new Event("input", { bubbles: true }));
  const adder = h(
    "button",
    {
      type: "button",
      class: "small",
      onclick() {
        place.form.room = MAX_PARTS;
        add().querySelector("input, textarea, select")?.focus();
        changed();
      },
    },
    "Add item",
  );
  let count = 0;

  function add(value) {
    const label = `Item ${++count}`;
    const member = field({ label }, schema, value, { ...place, isRequired: true });
    const remove = () => (members.delete(member), row.remove(), adder.focus(), changed());
    const row = h(
      "div",
      { class: "member" },
      member.element,
      h("button", { type: "button", class: "small", "aria-label": `Remove ${label}`, onclick: remove }, "Remove"),
    );
    members.add(member);
    list.append(row);
    return row;
  }

  values?.forEach((value) => add(value));
  return {
    element: h("div", { class: "stack tight" }, list, h("div", {}, adder)),
    read(path, reading) {
      const items = [];
      for (const member of members) {
        const read = member.read([...path, items.length], reading);
        if (read !== undefined) items.push(read);
      }
      return items.length || staysWhenEmpty(values, place) ? items : undefined;
    },
  };
}

/** A control with its label, its description, a place for its fault, and a way to say null if that is allowed. */
function field({ key, label, isMarked }, given, stored, place) {
  const { form, depth, isRequired } = place;
  const { schema, isNullable } = resolved(given, form.root);
  const takesDefault = stored === undefined && form.fillsDefaults && schema.default != null;
  const value = takesDefault ? exact(schema.default) : stored;
  const isWhole = depth === 0 && key === undefined;
  const mayBeNull = (isNullable || value === null) && !isWhole;
  // In an answer, a single input says null by being blank.
  const hasNullBox = mayBeNull && (!form.isAnswer || Boolean(schema.properties));
  const startsNull = form.isAnswer ? value == null : value === null;
  const none = hasNullBox && h("input", { type: "checkbox", checked: startsNull, oninput: () => reveal() });
  const [id, holder, hint] = [newId(), h("div"), h("span", { class: "hint", id: newId() })];
  const fault = h("p", { class: "fault", id: newId() });
  const description = typeof schema.description === "string" && schema.description;
  let made;
  /** The server's fault stays while other fields are put right. */
  let refusal = "";
  holder.addEventListener("input", () => (refusal = ""));

  // Made only when shown, since a schema that refers to itself has no end.
  function reveal() {
    holder.hidden = none && none.checked;
    if (holder.hidden || made) return;
    made = control(schema, value, { ...place, isWhole, isRequired: isRequired || (form.isAnswer && hasNullBox) });
    hint.textContent = [description, made.hint].filter(Boolean).join(" · ");
    made.input?.setAttribute("id", id);
    made.input?.setAttribute("aria-describedby", `${hint.id} ${fault.id}`);
    if (isMarked && !mayBeNull) made.input?.setAttribute("aria-required", "true");
    fill(holder, made.input ?? h("div", { class: "nested", role: "group", "aria-label": label }, made.element));
  }

  function showFault(text) {
    fault.textContent = text;
    made?.input?.setAttribute("aria-invalid", String(Boolean(text)));
  }

  function readValue(path, reading) {
    const nothing = mayBeNull && (isRequired || value === null) ? null : undefined;
    if (holder.hidden) return form.isAnswer ? nothing : null;
    if (made.input?.validity.badInput) throw new Error("Fill in all of its parts, with a day that exists.");
    const isBlank = form.isAnswer && made.input?.value.trim() === "" && made.input.value !== value;
    return isBlank ? nothing : made.read(path, reading);
  }

  hint.textContent = description || "";
  reveal();
  // A title is its schema's own word, and the card and the list of changes go by the key.
  const showsKey = !form.isAnswer && key !== undefined && label.toLowerCase() !== key.toLowerCase();
  const heading = h(
    "div",
    { class: "line" },
    h("label", { for: id }, name(label)),
    isMarked && !mayBeNull && h("span", { class: "required", title: "Required", "aria-hidden": "true" }, "*"),
    showsKey && h("code", { class: "hint" }, name(key)),
    hint,
    none && h("label", { class: "check" }, none, form.isAnswer ? "None" : "null"),
  );
  return {
    element: h("div", { class: "field" }, heading, holder, fault),
    read(path, reading) {
      reading.fields.set(path.join("."), {
        showFault: (text) => showFault((refusal = text)),
        type: (text) => made?.input && (made.input.value = text),
      });
      showFault(holder.hidden ? "" : refusal);
      try {
        return readValue(path, reading);
      } catch (error) {
        showFault(error.message);
        reading.unread.set(path.join("."), made.input.value);
        return isRequired && value === undefined && made.input.value ? PLACEHOLDER : value;
      }
    },
  };
}
