// The turns before a thread's latest run. Its state has their messages, and only their runs say how they ended.

import { message } from "../conversation.js";
import { h } from "../dom.js";

const ENDINGS = {
  CANCELLED: "This turn was stopped before the agent had finished it.",
  FAILED: "This turn failed before the agent had finished it.",
};

const isTyped = (each) => each.role === "user" && !each.byAgent && !each.supplied;
const squeezed = (text) => text.replace(/[\s\0]+/g, "");

/**
 * The messages, with `{ending}` after each turn that was cut short. `runs` have begun, and the newest is first. Past a
 * run whose input is not the message at its place, as in a thread that has branched, nothing is said.
 */
export function withEndings(messages, runs) {
  const lines = [...messages];
  let end = messages.length;
  for (const [age, run] of runs.entries()) {
    const start = messages.slice(0, end).findLastIndex(isTyped);
    if (start < 0 || !run.title || !squeezed(messages[start].text).startsWith(squeezed(run.title))) break;
    if (age > 0 && ENDINGS[run.status]) lines.splice(end, 0, { ending: ENDINGS[run.status] });
    end = start;
  }
  return lines;
}

export const drawLine = (line) =>
  line.ending ? h("li", { class: "aside" }, h("p", { class: "banner" }, line.ending)) : message(line);
