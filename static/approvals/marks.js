// Puts a call's findings at their places in its arguments. A warning's mark has its number in the list of warnings.

import { h } from "./dom.js";
import { name } from "./text.js";

const ORIGINS = { FROM_USER: "from the user", FROM_TOOL: "from a tool", FROM_NOWHERE: "not in the conversation" };
/** A longer text that is warned of as a whole gets a frame, as a list does. */
const MAX_MARKED_WHOLE = 200;

export const warningsIn = (findings = []) => findings.filter(({ level }) => level === "warning");

/** A summary has no findings, and says so itself. */
export const isWarned = (call) => call.isWarned ?? warningsIn(call.findings).length > 0;

/** One value in the arguments, with the findings on it and on all that it holds. */
export class Place {
  static NONE = new Place([], null);

  /** The place of the arguments as a whole. */
  static of(findings = []) {
    const warnings = warningsIn(findings);
    const numbered = findings.map((each) => ({ ...each, number: warnings.indexOf(each) + 1 }));
    const onValues = numbered.filter(({ field }) => field);
    return new Place(onValues, null);
  }

  constructor(findings, field) {
    this.findings = findings;
    this.field = field;
    this.own = findings.filter((each) => each.field === field);
    this.hasWarning = warningsIn(findings).length > 0;
  }

  /** `step` is a key or an index. */
  at(step) {
    if (!this.findings.length) return Place.NONE;
    const field = this.field === null ? String(step) : `${this.field}.${step}`;
    const inside = this.findings.filter((each) => each.field === field || each.field.startsWith(`${field}.`));
    return new Place(inside, field);
  }

  /** Its warnings that have a place in this text, each as `{start, end, number, message}`. */
  marksIn(text, shift = 0) {
    return warningsIn(this.own).flatMap(({ span, number, message }) => {
      if (!span && text.length > MAX_MARKED_WHOLE) return [];
      const [start, end] = span ? span.map((points) => unitsIn(text, points)) : [0, text.length];
      return start < end ? [{ start: start + shift, end: end + shift, number, message }] : [];
    });
  }

  /** The value with a frame for any warning that `marks` leaves out, and with what else is known of it. */
  around(shown, marks = []) {
    if (!this.own.length) return shown;
    const unplaced = warningsIn(this.own).filter(({ number }) => !marks.some((mark) => mark.number === number));
    const infos = this.own.filter(({ level }) => level === "info");
    const origin = infos.find(({ code }) => Object.hasOwn(ORIGINS, code));
    return h(
      "div",
      { class: "found" },
      h("div", unplaced.length ? { class: "framed", ...markAttributes(unplaced, unplaced) } : {}, shown),
      origin && h("span", { class: "origin", title: origin.message }, ORIGINS[origin.code]),
      infos.filter((each) => each !== origin).map(remark),
    );
  }
}

/** A finding that is no cause for alarm. */
export const remark = ({ message }) => h("p", { class: "hint remark" }, name(message));

/** `starting` are those of the warnings whose mark begins here. */
export function markAttributes(warnings, starting) {
  return {
    title: warnings.map(({ message }) => message).join("\n"),
    "data-warnings": starting.map(({ number }) => number).join(" ") || null,
  };
}

/** The server counts code points, and JavaScript counts an emoji as two. */
function unitsIn(text, points) {
  let units = 0;
  for (; points > 0 && units < text.length; points--) units += text.codePointAt(units) > 0xffff ? 2 : 1;
  return units;
}
