// What an edit would come to, as it is typed: its warnings, its facts, and the rule for it if that is another.

import { query } from "../api.js";
import { fill, h, refill } from "../dom.js";
import { parse } from "../exactjson.js";
import { isWarned, Place, warningsIn } from "../marks.js";
import { name } from "../text.js";
import { fields } from "../values.js";
import { factsPart } from "./facts.js";
import { warningCount, warningList } from "./warnings.js";

const TYPING_MS = 200;
const UNCHECKED = { code: "UNCHECKED", level: "warning", field: "", message: "Your edit could not be checked." };

export class EditPreview {
  #ruling = h("p", { class: "banner warn ruling", role: "status" });
  #facts = h("div", { class: "stack" });
  #findings = h("div", { class: "stack tight", role: "status" });
  /** Its classes tell the card which of its own parts the edit has outdated. */
  element = h("div", { class: "edit-preview" }, this.#findings, this.#facts, this.#ruling);
  /** For beside the form's buttons. */
  count = h("span", { class: "warning-count" });
  #timer;
  #latest = null;
  /** The arguments that the page is about. */
  #shownFor = null;

  constructor(call, interruption) {
    this.call = call;
    this.interruption = interruption;
  }

  /** `text` is the edited arguments, or null while there are none. */
  follow(text) {
    clearTimeout(this.#timer);
    this.#latest = text;
    if (text === null) this.#show(null, null);
    else this.#timer = setTimeout(() => this.#ask(text), TYPING_MS);
  }

  /**
   * Asks afresh, since the last keystroke may not have been checked, and another call may have come since.
   * `needsFewerApprovals` is set if the reviewer has only now been told so.
   */
  async beforeSending(text) {
    const [wasShown, before] = [text === this.#shownFor, this.#ruling.textContent];
    const preview = await this.#ask(text);
    const isNews = !wasShown && this.#ruling.textContent !== before;
    return {
      findings: preview?.effect === "deny" ? [] : preview?.findings,
      needsFewerApprovals: isNews && preview?.approvalsNeeded < this.call.approvalsNeeded,
    };
  }

  /** Null for arguments that are not valid: the edit's own answer will say what is wrong with them. */
  async #ask(text) {
    clearTimeout(this.#timer);
    this.#latest = text;
    const edit = { id: this.call.id, result: "EDITED", arguments: text };
    const preview = await query(`/interruptions/${this.interruption.id}/rulings`, edit).catch((error) =>
      error.code === "INVALID_ARGUMENTS" ? null : { findings: [UNCHECKED] },
    );
    if (text === this.#latest) this.#show(text, preview);
    return preview;
  }

  #show(text, preview) {
    this.#shownFor = preview?.effect ? text : null;
    fill(this.#ruling, preview?.effect && this.#sentence(preview));
    const areFactsSame = JSON.stringify(preview?.facts) === JSON.stringify(this.call.facts);
    const newFacts = (!areFactsSame && preview?.facts) || [];
    refill(this.#facts, newFacts, () => factsPart(newFacts, this.interruption, { heading: "Facts, with your edit" }));
    // Drawn again, the same warnings would be read out again after each keystroke.
    refill(this.#findings, [preview?.findings, preview?.argumentsJson], () => preview && this.#warnings(preview));
    fill(this.count, warningCount(preview?.findings, this.#findings));
    this.element.classList.toggle("outdates-warnings", Boolean(preview?.effect));
    this.element.classList.toggle("outdates-facts", text !== null && !areFactsSame);
  }

  #warnings({ findings, argumentsJson = "{}" }) {
    if (!warningsIn(findings).length) return isWarned(this.call) && h("p", {}, "Your edit has no warnings.");
    const place = Place.of(findings);
    const warned = new Map([...parse(argumentsJson)].filter(([key]) => place.at(key).hasWarning));
    const shown = h("div", {}, warned.size > 0 && fields(warned, place));
    return [h("h4", {}, "With your edit"), warningList(findings, shown), shown];
  }

  #sentence({ effect, rule, reason, approvalsNeeded, groups }) {
    if (effect === "deny") return [name(reason), " This edit cannot be sent."];
    if (rule === this.call.rule) return null;
    const applies = rule ? ["the rule “", name(rule), "” applies"] : "no rule applies";
    const insteadOf = this.call.rule && [", in place of “", name(this.call.rule), "”"];
    const isAlone = approvalsNeeded === 1 && !groups.length;
    const from = groups.length > 0 && [" from ", name(groups.join(" or "))];
    const needs = [`It needs ${approvalsNeeded} approval${approvalsNeeded === 1 ? "" : "s"}`, from, "."];
    return ["With this edit ", applies, insteadOf, ". ", isAlone ? "It will run on your approval alone." : needs];
  }
}
