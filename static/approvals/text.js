// Shows text so that nothing in it can hide.

import { oddities } from "./confusables.js";
import { h } from "./dom.js";

/** Past this many, an escape has no outline, so that the page stays quick. */
const MAX_MARKS = 1000;
const TITLES = { hidden: "An invisible character", alike: "A letter that looks like another" };

function spelt(character) {
  const code = character.codePointAt(0).toString(16).toUpperCase();
  return code.length > 4 ? `\\u{${code}}` : `\\u${code.padStart(4, "0")}`;
}

/** The text as nodes, with each character that could mislead spelt as an escape. */
export function visible(text, found = oddities(text)) {
  const [parts, rest, marks] = [[], [], { hidden: 0, alike: 0 }];
  let end = 0;
  const flush = () => parts.push(rest.splice(0).join(""));
  for (const odd of found) {
    const escapes = [...odd.text].map(spelt).join("");
    rest.push(text.slice(end, odd.at));
    end = odd.at + odd.text.length;
    if (marks[odd.kind]++ >= MAX_MARKS) rest.push(escapes);
    else (flush(), parts.push(h("span", { class: `escape ${odd.kind}`, title: TITLES[odd.kind] }, escapes)));
  }
  return [...parts, rest.join("") + text.slice(end)];
}

/** Text is quoted if it is blank, padded, spelt like another type, or in quotes of its own. */
export function unambiguous(text) {
  return /^(|true|false|null|-?[\d.]+([eE][+-]?\d+)?|\[\]|\{\})$|^[\s"]|\s$/.test(text) ? `"${text}"` : text;
}

/** A name within a line. It cannot change the direction of the text around it. */
export const name = (text) => h("bdi", {}, visible(text));

/** The agents that something is inside, outermost first. */
export const path = (agents) => agents.flatMap((agent, index) => [index > 0 && " › ", name(agent)]);

/** Text of any length, whole and wrapped. */
export const block = (text, kind = "") => h("div", { class: `text ${kind}` }, visible(text));
