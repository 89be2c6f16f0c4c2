// What an edit changes.

import { h } from "../dom.js";
import { stringify } from "../exactjson.js";
import { lineDiff } from "../line-diff.js";
import { name } from "../text.js";
import { sides } from "../word-diff.js";

/** Each difference as [path, before, after]. A side is undefined where the field is absent. */
export function differences(before, after) {
  const found = compare(before, after, []);
  return found.length > MAX_LISTED ? [["All of the arguments", before, after]] : found;
}

const MAX_LISTED = 500;

function compare(before, after, path) {
  if (before instanceof Map && after instanceof Map) {
    const keys = new Set([...before.keys(), ...after.keys()]);
    return [...keys].flatMap((key) => compare(before.get(key), after.get(key), [...path, key]));
  }
  if (Array.isArray(before) && Array.isArray(after) && before.length === after.length) {
    return before.flatMap((member, index) => compare(member, after[index], [...path, `item ${index + 1}`]));
  }
  return stringify(before) === stringify(after) ? [] : [[path.join("."), before, after]];
}

const hasLines = (side) => typeof side === "string" && side.includes("\n");

function compared(before, after) {
  return hasLines(before) && hasLines(after) ? h("dd", {}, lineDiff(before, after)) : sides(before, after);
}

export function diff(changes) {
  return h(
    "dl",
    { class: "diff" },
    changes.map(([path, before, after]) => h("div", {}, h("dt", {}, name(path)), compared(before, after))),
  );
}
