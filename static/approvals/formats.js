// Commands, SQL, diffs, code and letters, each in a layout that suits it. None has a colour: that is for findings.

import { h } from "./dom.js";
import { ROOM } from "./folding.js";
import { markChangedWords } from "./line-diff.js";
import { drawLines, linesOf } from "./lines.js";

const STATEMENT = /^\s*(select|insert|update|delete|drop|alter|create|truncate|grant|revoke|with|merge)\s/i;
const CHANGES = { "+": "ins", "-": "del", "@": "hunk" };
const KIND_OF_LINE = { patch: ({ text, start }) => CHANGES[text[start]] ?? "same", source: () => "numbered" };

/** The layout for an argument, or null if it has none. */
export function formatOf(key, text) {
  if (!text.trim()) return null;
  if (/^(command|cmd|shell|bash)$/i.test(key)) return "command";
  if (/sql/i.test(key) || (/^(query|statement)$/i.test(key) && STATEMENT.test(text))) return "sql";
  if (/^(diff|patch)$/i.test(key) || /^@@ -\d/m.test(text)) return "patch";
  return /^(code|source|script|content)$/i.test(key) && text.includes("\n") ? "source" : null;
}

export function formatted(format, text, marks) {
  const lines = linesOf(text, marks);
  for (const line of lines) line.kind = KIND_OF_LINE[format]?.(line);
  if (format === "patch") markChangedWords(lines, 1);
  // A letter is meant to be read through, and comes after all the other fields.
  if (format === "letter") return h("div", { class: "text format letter" }, drawLines(lines, 2 * ROOM));
  return h("div", { class: `text format ${format} code` }, drawLines(lines));
}
