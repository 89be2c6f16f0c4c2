// Arguments and other JSON as labelled fields.

import { h } from "./dom.js";
import { exact, hasManyParts, parse, stringify } from "./exactjson.js";
import { counted, folded, ROOM } from "./folding.js";
import { formatOf, formatted } from "./formats.js";
import { lineDiff } from "./line-diff.js";
import { passage } from "./lines.js";
import { Place } from "./marks.js";
import { block, name, unambiguous, visible } from "./text.js";

/** Up to this many of a call's own fields are never folded. */
const MAX_FIELDS = 30;
/** A value that takes more rows comes after the others, so that it cannot push them off the screen. */
const MAX_SHORT_ROWS = 6;
const MAX_PLAIN_NAME = 100;

/** How coding agents name the old side of a change to a file. */
const OLD_SIDE = /^old(_(string|str|text|content|code)|String|Str|Text|Content|Code)?$/;
/** In the order of an email's head. Any other field comes before the subject. */
const ADDRESSES = [/^(from|sender)$/i, /^(to|recipients?|to_?(address(es)?|emails?))$/i, /^cc$/i, /^bcc$/i];
const SUBJECT = /^subject$/i;
const BODY = /^(body|message|text|content|html|(text|html)_?body|body_?(text|html))$/i;

/** A value from `exactjson.parse`. A text is in quotes if it could be taken for something else, so 40 and "40" differ. */
export function value(given, place = Place.NONE, format = null) {
  if (typeof given === "string") return text(given, place, format);
  if (!place.hasWarning && hasManyParts(given)) return place.around(asJson(given));
  if (given instanceof Map && given.size) return place.around(fields(given, place, ROOM));
  if (Array.isArray(given) && given.length) return place.around(list(given, place));
  const spelt = stringify(given);
  const marks = place.marksIn(spelt);
  return place.around(passage(spelt, "literal", marks), marks);
}

function text(given, place, format) {
  const shown = format ? given : unambiguous(given);
  const marks = place.marksIn(given, shown === given ? 0 : 1);
  return place.around(format ? formatted(format, given, marks) : passage(shown, "code", marks), marks);
}

const asJson = (given) => passage(stringify(given), "code");

/** About how many rows of the screen it takes, up to the room that it gets. */
function rowsOf(given) {
  if (typeof given === "string") return Math.min(ROOM, given.slice(0, 2000).match(/[^\n]{1,100}\n?|\n/g)?.length ?? 1);
  if (!(given instanceof Map) && !Array.isArray(given)) return 1;
  let rows = 0;
  for (const member of given.values()) if ((rows += rowsOf(member)) >= ROOM) return ROOM;
  return rows || 1;
}

function list(members, place) {
  const draw = (indexes) => {
    const some = indexes.map((index) => members[index]);
    if (some.length > ROOM && hasManyParts(some)) return h("li", {}, asJson(some));
    return indexes.map((index) => h("li", {}, value(members[index], place.at(index))));
  };
  const items = folded([...members.keys()], {
    draw,
    rowsOf: (index) => rowsOf(members[index]),
    isWarned: (index) => place.at(index).hasWarning,
    label: (indexes) => `${counted(indexes.length, "more item")}, of ${members.length.toLocaleString()}`,
    wrap: (button) => h("li", { class: "fold-row" }, button),
  });
  return h("ul", { class: "members" }, items);
}

/** A name is the model's choice too, and may be as long as any value. */
const labelOf = (key) => (key.length > MAX_PLAIN_NAME || key.includes("\n") ? passage(key) : name(key));

const row = (label, shown, kind) => h("div", { class: kind }, h("dt", {}, label), h("dd", {}, shown));

/** A fold among the rows of a `dl`. */
export const foldedRow = (button) => row("More", button, "unlabelled");

/** A Map as a list of names and values. */
export function fields(object, place = Place.NONE, room = MAX_FIELDS) {
  const isLarge = object.size > MAX_FIELDS && hasManyParts(object);
  if (isLarge && !place.hasWarning) return h("div", {}, asJson(object));
  const isEmail = looksLikeEmail(object);
  const changes = changesIn(object);
  const newSides = new Set(changes.values());

  function field(key) {
    if (changes.has(key)) return change(object, key, changes.get(key), place);
    const member = object.get(key);
    const isText = typeof member === "string";
    if (isEmail && isText && BODY.test(key) && member.trim())
      return row(labelOf(key), value(member, place.at(key), "letter"), "email-body");
    const shown = value(member, place.at(key), isText && formatOf(key, member));
    return row(labelOf(key), shown, isEmail && SUBJECT.test(key) && "email-subject");
  }

  function draw(keys) {
    const some = new Map(keys.map((key) => [key, object.get(key)]));
    return some.size > MAX_FIELDS && hasManyParts(some) ? foldedRow(asJson(some)) : keys.map(field);
  }

  const rank = isEmail ? placeInEmail : (key) => Number(rowsOf(object.get(key)) > MAX_SHORT_ROWS);
  const keys = [...object.keys()].filter((key) => !newSides.has(key)).sort((a, b) => rank(a) - rank(b));
  const rows = folded(keys, {
    draw,
    room,
    isWarned: (key) => place.at(key).hasWarning || (changes.has(key) && place.at(changes.get(key)).hasWarning),
    label: (some) => counted(some.length, "more field"),
    wrap: foldedRow,
  });
  return h("dl", { class: `fields ${isEmail ? "email" : ""}` }, rows);
}

function looksLikeEmail(object) {
  const find = (pattern) => [...object.keys()].find((key) => pattern.test(key));
  const to = find(ADDRESSES[1]);
  return Boolean(to && find(BODY) && (find(SUBJECT) || stringify(object.get(to)).includes("@")));
}

function placeInEmail(key) {
  const address = ADDRESSES.findIndex((pattern) => pattern.test(key));
  if (address >= 0) return address;
  if (BODY.test(key)) return ADDRESSES.length + 2;
  return ADDRESSES.length + Number(SUBJECT.test(key));
}

/** The key of each old text that has a new one, with that one's key. */
function changesIn(object) {
  const pairs = [...object.keys()].filter((key) => OLD_SIDE.test(key)).map((key) => [key, `new${key.slice(3)}`]);
  const isText = (key) => typeof object.get(key) === "string";
  const isChange = ([old, changed]) => isText(old) && isText(changed) && object.get(old) !== object.get(changed);
  return new Map(pairs.filter(isChange));
}

function change(object, oldKey, newKey, place) {
  const [before, after] = [object.get(oldKey), object.get(newKey)];
  const [oldPlace, newPlace] = [place.at(oldKey), place.at(newKey)];
  const [oldMarks, newMarks] = [oldPlace.marksIn(before), newPlace.marksIn(after)];
  const shown = oldPlace.around(newPlace.around(lineDiff(before, after, oldMarks, newMarks), newMarks), oldMarks);
  return row(`${oldKey} → ${newKey}`, shown);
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
