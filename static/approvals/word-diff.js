// Two versions of one value, with the part that differs marked.

import { h } from "./dom.js";
import { hasManyParts, stringify } from "./exactjson.js";
import { unambiguous, visible } from "./text.js";

/** For each of two texts, `[start, end]` of what differs. It is whole words, so that 40 to 400 is not one added zero. */
export function changedParts(before, after) {
  const [oldWords, newWords] = [before, after].map((side) => side.match(/\S+|\s/g) ?? []);
  const limit = Math.min(oldWords.length, newWords.length);
  let [start, end] = [0, 0];
  while (start < limit && oldWords[start] === newWords[start]) start++;
  while (start + end < limit && oldWords.at(-1 - end) === newWords.at(-1 - end)) end++;
  return [oldWords, newWords].map((words) => [start, words.length - end].map((n) => words.slice(0, n).join("").length));
}

/** The `dd` elements of a `dl.diff`. A side is undefined where there is no value. */
export function sides(before, after) {
  const areTexts = typeof before === "string" && typeof after === "string";
  const indent = [before, after].some(hasManyParts) ? undefined : "";
  const [old, changed] = [before, after].map((side) => (areTexts ? unambiguous(side) : stringify(side, indent)));
  const [oldPart, newPart] = changedParts(old ?? "", changed ?? "");

  const side = (tag, label, whole, [start, end]) => {
    const part = (from, to) => visible(whole.slice(from, to));
    const text = h("div", { class: "text code" }, part(0, start), h(tag, {}, part(start, end)), part(end));
    return h("dd", { class: tag }, h("span", { class: "unseen" }, label), text);
  };
  return [
    old !== undefined && side("del", "Before:", old, oldPart),
    changed !== undefined && side("ins", "After:", changed, newPart),
  ];
}
