// A text as lines, with its warnings marked, and with blank space and the middle of a long one folded.
//
// A line is `{text, start, end, marks, number}`: a part of `text`. It may also have a `kind`, which is its class, a
// `changed` part as `[start, end]`, and `isFar` if it is far from any change.

import { oddities } from "./confusables.js";
import { h } from "./dom.js";
import { counted, fold, folded, ROOM, stretches } from "./folding.js";
import { markAttributes } from "./marks.js";
import { visible } from "./text.js";

/** About what fits in a row of the screen. */
const ROW_CHARACTERS = 100;
const MIN_FOLDED_LINES = 4;
/** Past this many, lines are drawn as one piece, so that the page stays quick. */
const MAX_PIECES = 2000;

const GAP = String.raw`[\p{Zs}\t]{60}|\t{15}`;
const PIECE = new RegExp(String.raw`(?<gap>(?:${GAP})[\p{Zs}\t]*)|(?:(?!${GAP})[^]){1,${ROW_CHARACTERS}}`, "gu");

export const contentOf = ({ text, start, end }) => text.slice(start, end);

export function linesOf(text, marks = []) {
  const lines = [];
  for (let start = 0, end; start < text.length; start = end) {
    end = text.indexOf("\n", start) + 1 || text.length;
    lines.push({ text, start, end, marks, number: lines.length + 1 });
  }
  return lines;
}

/** Any text, whole or folded. */
export const passage = (text, kind = "", marks = []) =>
  h("div", { class: `text ${kind}` }, drawLines(linesOf(text, marks)));

export function drawLines(lines, room = ROOM) {
  // Each item is one line, or a stretch that folds by itself.
  const items = stretches(lines, reasonToFold).flatMap(([reason, stretch]) =>
    reason && stretch.length >= MIN_FOLDED_LINES ? [{ reason, stretch }] : stretch,
  );
  const linesIn = (some) => some.flatMap((item) => item.stretch ?? item);
  return folded(items, {
    room,
    rowsOf: (item) => (item.stretch ? 1 : rowsOf(item)),
    isWarned: (item) => !item.stretch && startsMark(item),
    label: (some) => counted(linesIn(some).length, "more line"),
    wrap: onItsOwnRow,
    draw: (some) => (some.length > MAX_PIECES ? drawJoined(linesIn(some)) : some.map((item) => drawItem(item, room))),
  });
}

const onItsOwnRow = (button) => h("span", { class: "fold-row" }, button);

const rowsOf = ({ start, end }) => Math.min(ROOM, Math.ceil((end - start) / ROW_CHARACTERS));

/** With `margin`, also one that starts that near. */
const startsMark = ({ start, end, marks }, margin = 0) =>
  marks.some((mark) => mark.start >= start - margin && mark.start < end + margin);

function reasonToFold(line) {
  if (startsMark(line)) return null;
  if (line.isFar) return "unchanged line";
  return contentOf(line).trim() ? null : "blank line";
}

function drawItem(item, room) {
  const { reason, stretch } = item;
  if (!stretch) return inLine(item, drawPieces(item, room));
  const draw = () => (stretch.length > MAX_PIECES ? drawJoined(stretch) : stretch.map((line) => drawItem(line, room)));
  return fold(counted(stretch.length, reason), draw, onItsOwnRow);
}

const inLine = ({ kind, number }, content) =>
  kind ? h("span", { class: `row ${kind}`, "data-line": number }, content) : content;

const joined = (parts) => ({ ...parts[0], end: parts.at(-1).end });

const drawJoined = (lines) =>
  stretches(lines, (line) => line.kind).map(([, same]) => inLine(same[0], drawPart(joined(same))));

/** One line, which may itself be long, or have long gaps. */
function drawPieces(line, room) {
  const pieces = Array.from(contentOf(line).matchAll(PIECE), ({ 0: piece, index, groups }) => {
    const start = line.start + index;
    return { ...line, start, end: start + piece.length, isGap: Boolean(groups.gap) };
  });
  const length = (part) => part.end - part.start;
  const drawStretch = ([isGap, some]) => {
    const part = joined(some);
    return isGap ? fold(counted(length(part), "space"), () => drawPart(part)) : drawPart(part);
  };
  const isFoldedGap = (piece) => piece.isGap && !startsMark(piece);
  const hasChange = ({ start, end, changed }) => changed && changed[0] >= start && changed[0] < end;
  return folded(pieces, {
    room,
    isWarned: (piece) => startsMark(piece, ROW_CHARACTERS / 2) || hasChange(piece),
    label: (some) => counted(length(joined(some)), "more character"),
    draw: (some) => (some.length > MAX_PIECES ? drawPart(joined(some)) : stretches(some, isFoldedGap).map(drawStretch)),
  });
}

/** Every character from `start` to `end`, cut wherever a mark or the changed part begins or ends. */
function drawPart(part) {
  const { text, start, end, marks, changed = [], kind } = part;
  // Found before the cutting, after which an address would no longer be known for one.
  const odd = oddities(contentOf(part));
  const inner = [...marks.flatMap((mark) => [mark.start, mark.end]), ...changed].filter((at) => at > start && at < end);
  const cuts = [...new Set([start, ...inner, end])].sort((a, b) => a - b);
  return cuts.slice(1).map((to, index) => {
    const from = cuts[index];
    let shown = visible(text.slice(from, to), within(odd, from - start, to - start));
    if (from >= changed[0] && to <= changed[1]) shown = h(kind, {}, shown);
    const over = marks.filter((mark) => mark.start <= from && mark.end >= to);
    const starting = over.filter((mark) => mark.start === from);
    return over.length ? h("mark", markAttributes(over, starting), shown) : shown;
  });
}

function within(odd, from, to) {
  const overlapping = odd.filter(({ at, text }) => at < to && at + text.length > from);
  return overlapping.map(({ kind, at, text }) => ({
    kind,
    at: Math.max(0, at - from),
    text: text.slice(Math.max(0, from - at), to - at),
  }));
}
