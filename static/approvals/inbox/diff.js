// What an edit changes.

import { h } from "../dom.js";
import { stringify } from "../exactjson.js";
import { name, visible } from "../text.js";
import { unambiguous } from "../values.js";

/** Each difference as [path, before, after]. A side is undefined where the field is absent. */
export function differences(before, after, path = []) {
  if (before instanceof Map && after instanceof Map) {
    const keys = new Set([...before.keys(), ...after.keys()]);
    return [...keys].flatMap((key) => differences(before.get(key), after.get(key), [...path, key]));
  }
  if (Array.isArray(before) && Array.isArray(after) && before.length === after.length) {
    return before.flatMap((member, index) => differences(member, after[index], [...path, `item ${index + 1}`]));
  }
  return stringify(before) === stringify(after) ? [] : [[path.join("."), before, after]];
}

export function diff(changes) {
  return h(
    "dl",
    { class: "diff" },
    changes.map(([path, before, after]) => h("div", {}, h("dt", {}, name(path)), sides(before, after))),
  );
}

function sides(before, after) {
  const areTexts = typeof before === "string" && typeof after === "string";
  const [old, changed] = [before, after].map((side) => (areTexts ? unambiguous(side) : stringify(side, "")));
  // Whole words are marked, so that 40 to 400 does not look like one added zero.
  const [oldWords, newWords] = [old, changed].map((side) => side?.match(/\S+|\s/g) ?? []);
  const limit = Math.min(oldWords.length, newWords.length);
  let [start, end] = [0, 0];
  while (start < limit && oldWords[start] === newWords[start]) start++;
  while (start + end < limit && oldWords.at(-1 - end) === newWords.at(-1 - end)) end++;

  const side = (tag, label, words) => {
    const part = (from, to) => visible(words.slice(from, to).join(""));
    const last = words.length - end;
    const text = h("div", { class: "text code" }, part(0, start), h(tag, {}, part(start, last)), part(last));
    return h("dd", { class: tag }, h("span", { class: "unseen" }, label), text);
  };
  return [
    old !== undefined && side("del", "Before:", oldWords),
    changed !== undefined && side("ins", "After:", newWords),
  ];
}
