// Folds what is long, so that it cannot push anything else off the screen. Each fold says what it holds, and opens.

import { h } from "./dom.js";

/** The rows of the screen that one value may fill. */
export const ROOM = 16;
const END_ROWS = 3;
/** A fold takes a row itself, so one that hid less would gain nothing. */
const MIN_FOLDED_ROWS = 3;

export const counted = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

/** A button that gives way to what `draw` makes. `wrap` fits it into a list or a table. */
export function fold(label, draw, wrap = (button) => button) {
  function open() {
    const holder = element.parentNode;
    // With the button gone, the focus would leave the card, and Chat's keys with it.
    if (document.activeElement === button) element.closest("[tabindex]")?.focus({ preventScroll: true });
    element.replaceWith(...h("div", {}, draw()).childNodes);
    holder.dispatchEvent(new Event("unfolded", { bubbles: true }));
  }
  const button = h("button", { type: "button", class: "unfold", title: "Folded. Click to show", onclick: open }, label);
  const element = wrap(button);
  return element;
}

/**
 * All the items if they fit. Otherwise the first, the last and each that is warned of, with folds between.
 * `draw` and `label` each get a stretch of the items.
 */
export function folded(items, { draw, label, wrap, isWarned, rowsOf = () => 1, room = ROOM }) {
  if (howManyFit(items, rowsOf, room) === items.length) return draw(items);
  const first = Math.max(1, howManyFit(items, rowsOf, room / 2));
  const last = Math.max(1, howManyFit(items.slice(-END_ROWS).reverse(), rowsOf, END_ROWS));
  const isShown = (item, index) => index < first || index >= items.length - last || Boolean(isWarned?.(item));
  return stretches(items, isShown).map(([shows, stretch]) => {
    if (shows || howManyFit(stretch, rowsOf, MIN_FOLDED_ROWS - 1) === stretch.length) return draw(stretch);
    return fold(label(stretch), () => draw(stretch), wrap);
  });
}

function howManyFit(items, rowsOf, room) {
  let count = 0;
  while (count < items.length && (room -= rowsOf(items[count])) >= 0) count++;
  return count;
}

/** Neighbours that have the same key, each as `[key, items]`. */
export function stretches(items, keyOf) {
  const found = [];
  items.forEach((item, index) => {
    const key = keyOf(item, index);
    if (found.length && found.at(-1)[0] === key) found.at(-1)[1].push(item);
    else found.push([key, [item]]);
  });
  return found;
}

/** Says whether any of `element` is folded, and offers to open it all. Null if nothing in it ever was. */
export function foldNote(element) {
  const isFolded = () => Boolean(element.querySelector(".unfold"));
  if (!isFolded()) return null;
  function openAll() {
    element.closest("[tabindex]")?.focus({ preventScroll: true });
    while (isFolded()) for (const button of element.querySelectorAll(".unfold")) button.click();
  }
  const opener = h("button", { type: "button", class: "link", onclick: openAll }, "Show all");
  const note = h("span", { class: "hint fold-note", role: "status" }, "Part of this is folded. ", opener);
  element.addEventListener("unfolded", () => isFolded() || note.replaceChildren("All shown."));
  return note;
}
