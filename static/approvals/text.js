// Shows text so that nothing in it can hide.

import { h } from "./dom.js";

// Control and format characters, but for line breaks, tabs, and the joiners of emoji and of scripts that need them.
const HIDDEN =
  /((?![\n\t\u200c\u200d]|\r\n)[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]|(?<![\p{Extended_Pictographic}\p{Emoji_Modifier}\p{sc=Arabic}\p{M}])[\u200c\u200d])/u;

/** The text as nodes, with each invisible character spelt as an escape. */
export function visible(text) {
  return text.split(HIDDEN).map((part, index) => {
    if (index % 2 === 0) return part;
    const code = part.codePointAt(0).toString(16).toUpperCase();
    const escape = code.length > 4 ? `\\u{${code}}` : `\\u${code.padStart(4, "0")}`;
    return h("span", { class: "escape", title: "An invisible character" }, escape);
  });
}

/** Text is quoted if it is blank, padded, spelt like another type, or in quotes of its own. */
export function unambiguous(text) {
  return /^(|true|false|null|-?[\d.]+|\[\]|\{\})$|^[\s"]|\s$/.test(text) ? `"${text}"` : text;
}

/** A name within a line. It cannot change the direction of the text around it. */
export const name = (text) => h("bdi", {}, visible(text));

/** The agents that something is inside, outermost first. */
export const path = (agents) => agents.flatMap((agent, index) => [index > 0 && " › ", name(agent)]);

/** Text of any length, whole and wrapped. */
export const block = (text, kind = "") => h("div", { class: `text ${kind}` }, visible(text));
