// Arguments and other JSON as labelled fields.

import { h } from "./dom.js";
import { parse, stringify } from "./exactjson.js";
import { block, name, visible } from "./text.js";

/** A value from `exactjson.parse`. Text is shown as it is; anything else is set apart, so 40 and "40" differ. */
export function value(given) {
  if (given instanceof Map && given.size) return fields(given);
  if (Array.isArray(given) && given.length) {
    return h(
      "ul",
      { class: "members" },
      given.map((member) => h("li", {}, value(member))),
    );
  }
  if (typeof given !== "string") return h("span", { class: "literal" }, stringify(given));
  return block(unambiguous(given), "code");
}

/** Text is quoted if it is blank, padded, spelt like another type, or in quotes of its own. */
export function unambiguous(text) {
  return /^(|true|false|null|-?[\d.]+|\[\]|\{\})$|^[\s"]|\s$/.test(text) ? `"${text}"` : text;
}

/** A Map as a list of names and values. */
export function fields(object) {
  const row = ([key, member]) => h("div", {}, h("dt", {}, name(key)), h("dd", {}, value(member)));
  return h("dl", { class: "fields" }, [...object].map(row));
}

/** The start of a call's arguments, for one line. */
export function gist(call) {
  const part = ([key, member]) => `${key}: ${typeof member === "string" ? member : stringify(member)}`;
  return visible(
    [...parse(call.argumentsJson)]
      .map(part)
      .join(" · ")
      .slice(0, 200)
      .replace(/[\r\n\t]+/g, " "),
  );
}

/** A run's result: a text, or an object. */
export function result(given) {
  return typeof given === "string" ? block(given) : value(parse(JSON.stringify(given)));
}
