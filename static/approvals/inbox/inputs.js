// The input for one text, number, choice or date. One that was not touched gives its value back as it came.
//
// Each is `{input, read, hint}`. `read` throws an Error whose message says what is wrong with what was typed.

import { h } from "../dom.js";
import { Digits, hasManyParts, parse, stringify } from "../exactjson.js";

const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

function typed(input, text, value, convert) {
  input.value = text;
  const untouched = input.value;
  return { input, read: () => (input.value === untouched && value !== null ? value : convert(input.value)) };
}

const textarea = (text, kind) =>
  h("textarea", {
    class: kind,
    rows: Math.min(12, text.split("\n", 12).length + Math.floor(text.length / 500)),
    spellcheck: kind === "code" && "false",
  });

/** In an id or an address, Enter is a slip that would add an unseen line break. Shift and Enter still adds one. */
function ignoreEnter(input, unlessItHas) {
  input.addEventListener("keydown", (event) => {
    const isEnter = event.key === "Enter" && !event.shiftKey && !event.isComposing;
    if (isEnter && !unlessItHas.test(input.value)) event.preventDefault();
  });
}

/** For an argument, in which every space counts. */
export function textInput(value) {
  // A textarea turns every line end into \n.
  const usesReturns = value?.includes("\r\n") && !/(?<!\r)\n/.test(value);
  const input = textarea(value ?? "", "code");
  ignoreEnter(input, /\s/);
  return typed(input, value ?? "", value, (text) => (usesReturns ? text.replaceAll("\n", "\r\n") : text));
}

/** For a person's own words, without the spaces around them. */
export function wordsInput(value, { isLong, format }) {
  const input = textarea(value ?? "", "words");
  if (isLong) input.rows = 2;
  else ignoreEnter(input, /\n/);
  if (format === "email") input.inputMode = "email";
  return typed(input, value ?? "", value, (text) => text.trim());
}

export function readNumber(text) {
  const digits = text.normalize("NFKC").trim();
  if (!NUMBER.test(digits))
    throw new Error("Write a number such as 40 or 0.5, with no commas, symbols or leading zeros.");
  return new Digits(digits);
}

export function numberInput(value) {
  const input = h("input", { class: "code", inputmode: "decimal", autocomplete: "off" });
  return typed(input, value?.text ?? "", value, readNumber);
}

/** `choices` come from `choicesOf`. */
export function choiceInput(choices, value, { mayBeBlank }) {
  const current = value == null ? "" : stringify(value);
  const labels = new Map(choices.map(({ json, label }) => [json, label]));
  const others = [mayBeBlank ? "" : current, current].filter((json) => !labels.has(json));
  const option = (json) => h("option", { value: json }, labels.get(json) ?? json);
  const select = h("select", {}, [...new Set([...others, ...labels.keys()])].map(option));
  return typed(select, current, value, (json) => {
    if (!json) throw new Error("Choose one.");
    return parse(json);
  });
}

const MOMENTS = new Map([
  ["date", { type: "date", pattern: /^(\d{4}-\d\d-\d\d)$/ }],
  ["time", { type: "time", pattern: /^(\d\d:\d\d(?::00)?)(Z|[+-]\d\d:\d\d)?$/ }],
  ["date-time", { type: "datetime-local", pattern: /^(\d{4}-\d\d-\d\dT\d\d:\d\d(?::00)?)(Z|[+-]\d\d:\d\d)?$/ }],
]);

/** A date, a time or both. Null for another format, or for a value that the browser's picker could not show whole. */
export function momentInput(format, value) {
  if (!MOMENTS.has(format)) return null;
  const { type, pattern } = MOMENTS.get(format);
  const [, local = "", zone = ""] = value?.match(pattern) ?? [];
  // Without a limit, a browser takes six digits for the year.
  const max = { date: "9999-12-31", "datetime-local": "9999-12-31T23:59" }[type];
  const input = h("input", { type, max });
  const isInOwnZone = format === "date-time" && value == null;
  const made = typed(input, local.replace(/(:\d\d):00$/, "$1"), value, (text) => {
    if (!text) throw new Error("Fill in all of its parts.");
    return format === "date" ? text : `${text}:00${isInOwnZone ? ownOffset(text) : zone}`;
  });
  if (value != null && !input.value) return null;
  if (isInOwnZone) return { ...made, hint: `In your time zone, ${Intl.DateTimeFormat().resolvedOptions().timeZone}` };
  return { ...made, hint: zone && `In UTC${zone.replace("Z", "")}` };
}

function ownOffset(local) {
  const minutes = -new Date(local).getTimezoneOffset();
  const padded = (number) => String(Math.floor(number)).padStart(2, "0");
  return `${minutes < 0 ? "-" : "+"}${padded(Math.abs(minutes) / 60)}:${padded(Math.abs(minutes) % 60)}`;
}

export function readJson(text) {
  try {
    return parse(text.trim());
  } catch (error) {
    throw new Error(`This is not JSON. ${error.message}.`);
  }
}

export function jsonInput(value) {
  const text = (hasManyParts(value) ? stringify(value) : stringify(value, "")) ?? "";
  return { ...typed(textarea(text, "code"), text, value, readJson), hint: "As JSON" };
}
