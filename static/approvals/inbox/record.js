// What is recorded of a call: what it asks for, and what has happened to it.

import { attachmentList } from "../attachments.js";
import { account } from "../api.js";
import { h } from "../dom.js";
import { exact, parse, stringify } from "../exactjson.js";
import { foldNote } from "../folding.js";
import { passage } from "../lines.js";
import { Place, remark } from "../marks.js";
import { block, name } from "../text.js";
import { age } from "../time.js";
import { fields, value } from "../values.js";
import { diff, differences } from "./diff.js";
import { claimantOf, factsPart } from "./facts.js";
import { approvingButton } from "./keys.js";
import { choicesOf, leftOut, resolved } from "./schema.js";
import { warningList } from "./warnings.js";
import {
  isApproved,
  isExternal,
  isUnclaimed,
  QUESTION_TOOL,
  questionOf,
  resultState,
  standingAnswers,
} from "../states.js";

const section = (heading, ...content) => h("div", { class: "part" }, h("h4", {}, heading), content);

/** The label of the fact with which a node asks again. */
export const REFUSED = "The last answer was refused";
const LONG_QUESTION = 300;
const SPELT_OUT =
  "A character that is invisible, or that only looks like a Latin letter, is spelt out in a dashed box.";

/** A question's text, or a call's tool. */
export function callHeading(call) {
  if (!call.isQuestion) return h("h3", {}, name(call.name));
  const text = questionOf(call);
  return h("h3", { class: `text asked ${text.length > LONG_QUESTION ? "long" : ""}` }, name(text));
}

/** What comes with a question, other than its text and its options. */
function questionContext(call, interruption) {
  const context = parse(call.argumentsJson);
  const options = JSON.stringify(call.responseSchema?.enum);
  if (context.get("question") === questionOf(call)) context.delete("question");
  if (stringify(context.get("options") ?? null) === options || context.get("options") === null)
    context.delete("options");
  const shown = h("div", {}, context.size > 0 && fields(context, Place.of(call.findings)));
  const refusal = call.facts.find(({ label }) => label === REFUSED);
  const facts = call.facts.filter((each) => each !== refusal);
  return [
    refusal && h("div", { class: "banner warn" }, h("strong", {}, REFUSED), block(refusal.value)),
    call.name !== QUESTION_TOOL &&
      h(
        "p",
        { class: "hint" },
        "An answer takes the place of ",
        h("code", {}, name(call.name)),
        ", which does not run.",
      ),
    context.size > 0 && argumentsPart("With the question", shown, call.findings),
    warningList(call.findings, shown),
    factsPart(facts, interruption),
  ];
}

/** A response in the words of its option, if it is one. */
function response(given, schema) {
  const choices = schema && choicesOf(resolved(schema, schema).schema, schema);
  const chosen = choices?.find(({ json }) => json === JSON.stringify(given));
  return chosen ? block(chosen.label) : value(exact(given));
}

/** The warnings come straight after the arguments, so that no long fact can push them away. */
export function request(call, interruption) {
  if (call.isQuestion) return questionContext(call, interruption);
  const given = parse(call.argumentsJson);
  const isEdited = call.originalArgumentsJson !== call.argumentsJson;
  const changes = isEdited ? differences(parse(call.originalArgumentsJson), given) : [];
  const shown = given.size ? fields(given, Place.of(call.findings)) : h("p", { class: "hint" }, "None.");
  return [
    call.description && description(call.description, interruption),
    argumentsPart("What the tool will get", shown, call.findings),
    warningList(call.findings, shown),
    defaults(leftOut(call.schema, given)),
    call.schemaFlaw && h("p", { class: "banner", role: "note" }, name(call.schemaFlaw)),
    changes.length > 0 && section("Changed from what the agent asked for", diff(changes)),
    factsPart(call.facts, interruption, { isStale: call.areFactsStale }),
  ];
}

function description(text, interruption) {
  const shown = passage(text, "description");
  if (!isExternal(interruption)) return shown;
  return h("div", { class: "claimed" }, section(`The ${claimantOf(interruption)}'s description`, shown));
}

function argumentsPart(heading, shown, findings = []) {
  const onWholeCall = findings.filter(({ level, field }) => level === "info" && !field);
  const top = h("div", { class: "line" }, h("h4", {}, heading), foldNote(shown));
  const spelling = shown.querySelector(".escape") && h("p", { class: "hint" }, SPELT_OUT);
  return h("div", { class: "part arguments" }, top, shown, spelling, onWholeCall.map(remark));
}

/** A tool can tell a field that was left out from one that was sent, so these are not among its arguments. */
function defaults(absent) {
  const shown = (schema) =>
    "default" in schema ? value(exact(schema.default)) : h("span", { class: "muted" }, "Up to the tool");
  const row = ({ path, schema }) => h("div", {}, h("dt", {}, name(path)), h("dd", {}, shown(schema)));
  return (
    absent.length > 0 &&
    section("Not sent, so left at their defaults", h("dl", { class: "fields facts defaults" }, absent.map(row)))
  );
}

const entry = (tone, at, heading, ...content) => ({
  at,
  element: h("li", { class: tone }, h("div", { class: "line" }, h("span", {}, heading), at && age(at)), content),
});
const who = (account) => h("strong", {}, name(account));
const quoted = (label, text) => text && h("div", { class: "quote" }, h("span", { class: "hint" }, label), block(text));

const DECISIONS = {
  APPROVED: ["good", " approved"],
  EDITED: ["info", " edited and approved"],
  REJECTED: ["bad", " rejected"],
  ANSWERED: ["info", " answered"],
  DECLINED: ["bad", " declined"],
};
const OUTCOMES = {
  CLAIMED: ["info", "The tool is running…"],
  SUCCEEDED: ["good", "It was carried out", " found that it took effect"],
  FAILED: ["bad", "The tool failed, and may have had an effect", " found that it failed"],
  UNKNOWN: ["warn", "Nobody knows whether this took effect"],
  NOT_RUN: ["", "The agent did not run it", " found that it was cut off and never ran"],
};

function decision(made, call, onSame) {
  const { by, result, reason, note, at, version, isVoid } = made;
  const [tone, said] = DECISIONS[resultState(result, call)];
  const isOutdated = result !== "REJECTED" && version + (result === "EDITED") < call.version;
  const isOnlyEdit = result === "EDITED" && (isOutdated || !(call.review?.approvedBy.includes(by) ?? true));
  let verb = made.standingApprovalId ? `${said} ahead, by a standing approval` : said;
  if (isOnlyEdit) verb = " edited";
  else if (isVoid) verb = `${said}, which no longer counts`;
  else if (isOutdated) verb = `${said} an earlier version`;
  const remarks = [quoted("Reason, for the model", reason), quoted("Note", note)];
  return entry(isVoid || isOutdated ? "" : tone, at, [who(by), verb], givenAnswer(made, call, onSame), remarks);
}

function givenAnswer(made, call, onSame) {
  if (made.response === undefined) return null;
  const standing = standingAnswers(call);
  const isSame = (other) => JSON.stringify(other.response) === JSON.stringify(made.response);
  const isOwn = standing.some((other) => other.by === account.name && isSame(other));
  const offersSame = onSame && !isOwn && standing.find(isSame) === made;
  const same = offersSame && approvingButton("Give the same answer", () => onSame(exact(made.response)));
  return [
    h("div", { class: "quote" }, response(made.response, call.responseSchema)),
    same && h("div", { class: "same" }, same),
  ];
}

/** How an answered call ended. Its decisions show the response only to reviewers. */
function answered(call) {
  const isShown = call.decisions.some((each) => each.response !== undefined);
  const heading = call.isQuestion ? "The answer that stands" : "The tool did not run. The answer took its place.";
  if (isShown && call.isQuestion && call.decisions.length === 1) return [];
  const isRepeated = !isShown || call.decisions.length > 1;
  const shown = isRepeated && h("div", { class: "quote" }, response(call.response, call.responseSchema));
  return [entry("info", null, heading, shown)];
}

/** Only a gated call's unknown outcome goes to a person. */
export function execution(outcome, { isGated }) {
  const { status, output, stillRunning, settledBy, claimedAt, finishedAt, lateOutcome } = outcome;
  const [tone, reported, found] = OUTCOMES[status];
  const advice = stillRunning
    ? "It is still running. If it finishes, its outcome settles this."
    : "It will not be run again by itself. Check the system that it acts on, then settle it.";
  const heading = settledBy ? [who(settledBy), found] : reported;
  return entry(
    tone,
    finishedAt ?? claimedAt,
    heading,
    output && block(output, "code output"),
    attachmentList(outcome.attachments),
    isGated && status === "UNKNOWN" && h("p", {}, advice),
    lateOutcome && late(lateOutcome, status),
  );
}

function late({ status, output }, settled) {
  // After NOT_RUN the call may be open still, and then that report becomes its outcome.
  const heading = `Afterwards the tool itself reported ${status}.${settled === "NOT_RUN" ? "" : " The finding stands."}`;
  return h("div", { class: `banner ${status === settled ? "" : "warn"}` }, heading, block(output, "code"));
}

/** With `onSame`, each answer that waits for its quorum has a button that calls it with the response. */
export function timeline(call, interruption, onSame) {
  const executions = [...call.voidedExecutions, call.execution].filter(Boolean);
  const entries = [
    ...call.decisions.map((each) => decision(each, call, onSame)),
    ...executions.map((each) => execution(each, { isGated: true })),
  ];
  entries.sort((a, b) => new Date(a.at) - new Date(b.at));
  if (call.result === "ANSWERED") entries.push(...answered(call));
  if (call.source === "EXPIRY")
    entries.push(entry("bad", null, `Its time ran out before it was ${call.isQuestion ? "answered" : "approved"}.`));
  if (call.source === "RULE")
    entries.push(call.reason ? entry("bad", null, name(call.reason)) : entry("good", null, "The rule allowed it."));
  if (isApproved(call) && !call.execution) entries.push(entry("", null, whyNotRun(call, interruption)));
  return (
    entries.length > 0 &&
    h(
      "ol",
      { class: "timeline" },
      entries.map((each) => each.element),
    )
  );
}

function whyNotRun(call, interruption) {
  const { status, runEnd } = interruption;
  if (isUnclaimed(call, interruption))
    return "It has not run. The approval stands until the agent claims it, or it is cancelled.";
  if (runEnd || status === "CANCELLED") return "It has not run.";
  if (status === "PENDING") return "It runs once the other calls here are dealt with.";
  return status === "DECIDED" ? "It runs when its owner resumes the run." : "It has not started.";
}
