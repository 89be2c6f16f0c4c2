// The facts beside a call, each as its kind asks. All are made from text, and none loads anything from elsewhere.

import { h } from "../dom.js";
import { counted, folded } from "../folding.js";
import { formatted } from "../formats.js";
import { passage } from "../lines.js";
import { isExternal } from "../states.js";
import { block, name } from "../text.js";
import { foldedRow } from "../values.js";

/** A longer fact has a row to itself. */
const MAX_SHORT_CHARACTERS = 28;
const MAX_LINK_CHARACTERS = 300;
/** A larger table stays CSV, so that the page stays quick. */
const MAX_CELLS = 10_000;

const IMAGE = /^data:image\/(png|jpeg|gif|webp);base64,[\w+/=]+$/;
const CELL = /(?:"(?<quoted>[^"]*(?:""[^"]*)*)"|(?<bare>[^,\r\n]*))(?<end>,|\r\n?|\n|$)/gy;

export const claimantOf = (interruption) => (interruption.isGateway ? "MCP server" : "agent");

/** `isStale` is for facts that an edit may have outdated. */
export function factsPart(facts, interruption, { isStale = false, heading = headingFor(interruption) } = {}) {
  if (!facts.length) return null;
  const rows = folded(facts, {
    draw: (some) => some.map(fact),
    label: (some) => counted(some.length, "more fact"),
    wrap: foldedRow,
  });
  const staleness = isStale
    ? h("span", { class: "staleness" }, "Stale: from before the edit")
    : h("span", { class: "staleness before-edit" }, "From before your edit");
  return h(
    "div",
    { class: `part facts-part ${isStale ? "stale" : ""}` },
    h("div", { class: "line" }, h("h4", {}, heading), staleness),
    h("dl", { class: `fields ${isExternal(interruption) ? "claimed" : ""} facts paired` }, rows),
  );
}

const headingFor = (interruption) =>
  isExternal(interruption) ? `Facts, as the ${claimantOf(interruption)} states them` : "Facts from your systems";

function fact({ label, value, url, kind }) {
  const isLink = /^https?:\/\//i.test(url ?? "");
  const link = (content) => h("a", { href: url, title: url, target: "_blank", rel: "noreferrer" }, content);
  const special = Object.hasOwn(KINDS, kind) && KINDS[kind](value, label);
  const isShort = !special && value.length <= MAX_SHORT_CHARACTERS;
  const row = (term, shown) =>
    h("div", { class: !isShort && (special ? "across stacked" : "across") }, h("dt", {}, term), h("dd", {}, shown));
  if (isLink && !special && value.length <= MAX_LINK_CHARACTERS) return row(name(label), link(block(value)));
  return row(isLink ? link(name(label)) : name(label), special || passage(value));
}

/** Each gives null for a value that is not of its kind, which is then shown as the text that it is. */
const KINDS = {
  diff: (text) => (text ? formatted("patch", text) : h("p", { class: "muted" }, "No change.")),
  code: (text) => formatted(text.includes("\n") ? "source" : "plain", text),
  table,
  image,
};

function table(text, label) {
  const [headings, ...records] = recordsIn(text.replace(/^\ufeff/, ""));
  if (!headings) return null;
  if (!records.length && !headings.join("")) return h("p", { class: "muted" }, "No rows.");
  const rows = folded(records, {
    draw: (some) =>
      some.map((cells) =>
        h(
          "tr",
          {},
          cells.map((cell) => h("td", {}, passage(cell))),
        ),
      ),
    label: (some) => `${counted(some.length, "more row")}, of ${records.length.toLocaleString()}`,
    wrap: (button) => h("tr", {}, h("td", { colspan: headings.length }, button)),
  });
  const head = h(
    "tr",
    {},
    headings.map((heading) => h("th", { scope: "col" }, passage(heading))),
  );
  const frame = { class: "fact-table", role: "group", "aria-label": label, tabindex: "0" };
  return h("div", frame, h("table", {}, h("thead", {}, head), h("tbody", {}, rows)));
}

/** The rows of a CSV text. There are none if it has too many cells. */
function recordsIn(text) {
  const records = [[]];
  let count = 0;
  for (const { groups } of text.replace(/\r?\n$/, "").matchAll(CELL)) {
    if (++count > MAX_CELLS) return [];
    records.at(-1).push(groups.quoted?.replaceAll('""', '"') ?? groups.bare);
    if (!groups.end) break;
    if (groups.end !== ",") records.push([]);
  }
  return records;
}

/** Its frame has one height until it is clicked, so that no button moves as it is decoded. */
function image(address, label) {
  if (!IMAGE.test(address)) return null;
  const onerror = () => frame.replaceWith(h("p", { class: "fact-image muted" }, "This image cannot be shown."));
  const onclick = () => (frame.ariaPressed = String(frame.ariaPressed !== "true"));
  const attributes = {
    type: "button",
    class: "fact-image",
    title: "Show at full size",
    "aria-pressed": "false",
    onclick,
  };
  const frame = h("button", attributes, h("img", { src: address, alt: label, onerror }));
  return frame;
}
