// Arguments and other JSON as labelled fields.

import { h } from "./dom.js";
import { exact, hasManyParts, parse, stringify } from "./exactjson.js";
import { extent, formatted } from "./formats.js";
import { block, name, unambiguous, visible } from "./text.js";
import { sides } from "./word-diff.js";

/** A value from `exactjson.parse`. Text is shown as it is; anything else is set apart, so 40 and "40" differ. */
export function value(given, key = "", siblings = new Map()) {
  if (hasManyParts(given)) return asJson(given);
  if (given instanceof Map && given.size) return fields(given);
  if (Array.isArray(given) && given.length) {
    return h(
      "ul",
      { class: "members" },
      given.map((member) => h("li", {}, value(member))),
    );
  }
  if (typeof given !== "string") return h("span", { class: "literal" }, stringify(given));
  return [extent(given), formatted(key, given, siblings) ?? block(unambiguous(given), "code")];
}

function asJson(given) {
  const text = stringify(given);
  return [extent(text), block(text, "code")];
}

/** How coding agents name the two sides of a change to a file. */
const [OLD, NEW] = ["old_string", "new_string"];

/** Up to this many keep their own rows, however large their values are. */
const MAX_FIELDS = 20;

/** A Map as a list of names and values. */
export function fields(object) {
  if (object.size > MAX_FIELDS && hasManyParts(object)) return h("div", {}, asJson(object));
  const isChange = [OLD, NEW].every((key) => typeof object.get(key) === "string");
  const row = (label, shown) => h("div", {}, h("dt", {}, label), h("dd", {}, shown));
  const field = ([key, member]) => {
    if (!isChange || (key !== OLD && key !== NEW)) return row(name(key), value(member, key, object));
    const heading = h("dt", { class: "unseen" }, "Change");
    return key === OLD && row(`${OLD} → ${NEW}`, h("dl", { class: "diff" }, heading, sides(member, object.get(NEW))));
  };
  return h("dl", { class: "fields" }, [...object].map(field));
}

/** The start of a call's arguments, for one line. A call's summary has no more than that. */
export function gist(call) {
  let given;
  try {
    given = parse(call.argumentsJson ?? call.argumentsStart);
  } catch {
    return visible(`${call.argumentsStart}…`);
  }
  return oneLine(given);
}

/** The start of a person's answer, for one line. */
export const responseGist = (response) => oneLine(exact(response));

function oneLine(given) {
  const spelt = (member) => (typeof member === "string" ? member : stringify(member));
  const part = ([key, member]) => `${key}: ${spelt(member)}`;
  const text = given instanceof Map ? [...given].map(part).join(" · ") : spelt(given);
  return visible(shortened(text).replace(/[\r\n\t]+/g, " "));
}

export const shortened = (text, length = 200) => (text.length > length ? `${text.slice(0, length)}…` : text);

/** A run's result: a text, or an object. */
export function result(given) {
  return typeof given === "string" ? block(given) : value(exact(given));
}
