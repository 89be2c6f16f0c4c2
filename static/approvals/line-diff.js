// Two versions of a text as one list of lines: those that stay, those that go and those that come.

import { h } from "./dom.js";
import { stretches } from "./folding.js";
import { contentOf, drawLines, linesOf } from "./lines.js";
import { changedParts } from "./word-diff.js";

const CONTEXT_LINES = 2;
/** Past this many pairs of lines, all between the first change and the last counts as changed. */
const MAX_COMPARED = 1_000_000;

export function lineDiff(before, after, marksBefore = [], marksAfter = []) {
  const lines = aligned(linesOf(before, marksBefore), linesOf(after, marksAfter));
  for (const [isSame, stretch] of stretches(lines, (line) => line.kind === "same")) {
    if (isSame) for (const line of stretch.slice(CONTEXT_LINES, -CONTEXT_LINES)) line.isFar = true;
  }
  markChangedWords(lines);
  return h("div", { class: "text code format patch compared" }, drawLines(lines));
}

function aligned(old, changed) {
  const [a, b] = [old.map(contentOf), changed.map(contentOf)];
  const limit = Math.min(a.length, b.length);
  let [start, end] = [0, 0];
  while (start < limit && a[start] === b[start]) start++;
  while (start + end < limit && a.at(-1 - end) === b.at(-1 - end)) end++;
  const [lastA, lastB] = [a.length - end, b.length - end];
  const inCommon = commonLengths(a.slice(start, lastA), b.slice(start, lastB));

  const lines = [];
  const take = (line, kind) => lines.push(Object.assign(line, { kind }));
  changed.slice(0, start).forEach((line) => take(line, "same"));
  for (let [i, j] = [start, start]; i < lastA || j < lastB;) {
    const [x, y] = [i - start, j - start];
    if (i === lastA) take(changed[j++], "ins");
    else if (j === lastB || !inCommon) take(old[i++], "del");
    else if (a[i] === b[j]) (take(changed[j++], "same"), i++);
    else if (inCommon[x + 1][y] >= inCommon[x][y + 1]) take(old[i++], "del");
    else take(changed[j++], "ins");
  }
  changed.slice(lastB).forEach((line) => take(line, "same"));
  return lines;
}

/** At [x][y], the length of the longest sequence that `a` from x and `b` from y have in common. */
function commonLengths(a, b) {
  if ((a.length + 1) * (b.length + 1) > MAX_COMPARED) return null;
  const lengths = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let x = a.length - 1; x >= 0; x--) {
    for (let y = b.length - 1; y >= 0; y--)
      lengths[x][y] = a[x] === b[y] ? lengths[x + 1][y + 1] + 1 : Math.max(lengths[x + 1][y], lengths[x][y + 1]);
  }
  return lengths;
}

/** Where as many lines come as go, each is taken to be the other's new form. `skip` is for a patch's signs. */
export function markChangedWords(lines, skip = 0) {
  for (const [, stretch] of stretches(lines, ({ kind }) => kind === "del" || kind === "ins")) {
    const [gone, come] = ["del", "ins"].map((kind) => stretch.filter((line) => line.kind === kind));
    if (gone.length !== come.length) continue;
    gone.forEach((old, index) => {
      const pair = [old, come[index]];
      const parts = changedParts(...pair.map((line) => contentOf(line).slice(skip)));
      pair.forEach((line, side) => (line.changed = parts[side].map((at) => line.start + skip + at)));
    });
  }
}
