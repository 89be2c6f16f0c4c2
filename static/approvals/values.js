// Arguments and other JSON as labelled fields.

import { h } from "./dom.js";
import { parse, stringify } from "./exactjson.js";
import { extent, formatted } from "./formats.js";
import { sides } from "./sides.js";
import { block, name, unambiguous, visible } from "./text.js";

/** A value from `exactjson.parse`. Text is shown as it is; anything else is set apart, so 40 and "40" differ. */
export function value(given, key = "", siblings = new Map()) {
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

/** How coding agents name the two sides of a change to a file. */
const [OLD, NEW] = ["old_string", "new_string"];

/** A Map as a list of names and values. */
export function fields(object) {
  const isChange = [OLD, NEW].every((key) => typeof object.get(key) === "string");
  const row = (label, shown) => h("div", {}, h("dt", {}, label), h("dd", {}, shown));
  const field = ([key, member]) => {
    if (!isChange || (key !== OLD && key !== NEW)) return row(name(key), value(member, key, object));
    const heading = h("dt", { class: "unseen" }, "Change");
    return key === OLD && row(`${OLD} → ${NEW}`, h("dl", { class: "diff" }, heading, sides(member, object.get(NEW))));
  };
  return h("dl", { class: "fields" }, [...object].map(field));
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
