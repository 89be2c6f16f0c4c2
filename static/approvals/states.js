// How a call or a run stands. The words come from the server's one table, so that every page and notice agrees.

import { byId, pill } from "./dom.js";

const TABLE = JSON.parse(byId("states").textContent);

/** A state's tone and words. */
export const callWords = (state) => TABLE.calls[state];

export const isApproved = (call) => ["APPROVED", "EDITED"].includes(call.result);

export const allows = (call, result) => call.allowedResults.includes(result);

/** The tool under whose name Sayso's own questions are asked. */
export const QUESTION_TOOL = "ask_person";

/** A summary has no description, and only the start of the arguments, which usually open with the question. */
export function questionOf(call) {
  if (call.description?.trim()) return call.description;
  const json = (call.argumentsJson ?? call.argumentsStart).slice(0, 2000);
  const start = json.match(/^\{"question": ?"((?:[^"\\]|\\[^u]|\\u\w{4})+)(")?/);
  return start ? JSON.parse(`"${start[1]}"`) + (start[2] ? "" : "…") : call.name;
}

/** The answers that count towards a quorum. A summary has none, and only reviewers are told their responses. */
export const standingAnswers = ({ decisions = [], version }) =>
  decisions.filter((each) => each.result === "ANSWERED" && !each.isVoid && each.version === version);

export const isUnknown = (call) => call.execution?.status === "UNKNOWN";

/** A run that is cancelled while an outcome is unknown keeps its interruption pending, but takes no decisions. */
export const isUndecided = (call, interruption) =>
  !call.result && interruption.status === "PENDING" && interruption.runEnd?.status !== "CANCELLED";

/** Its agent runs elsewhere, so all that came with it is that agent's own word. */
export const isExternal = (interruption) => interruption.runId === null;

/** What follows an agent's name. */
export function whereItRuns(interruption) {
  if (interruption.isGateway) return " (MCP server)";
  return isExternal(interruption) ? " (external)" : "";
}

/** An approval that an external agent could use now, and has not. */
export const isUnclaimed = (call, interruption) =>
  isExternal(interruption) &&
  isApproved(call) &&
  !call.execution &&
  ["DECIDED", "RESUMED"].includes(interruption.status);

export const needsPerson = (call, interruption) => isUndecided(call, interruption) || isUnknown(call);

export function callState(call, interruption) {
  if (isUnknown(call)) return "UNKNOWN";
  if (isUndecided(call, interruption)) return waitingState(call);
  if (isUnclaimed(call, interruption)) return "UNCLAIMED";
  if (call.execution?.status === "FAILED") return "FAILED";
  if (call.execution?.status === "CLAIMED") return "RUNNING";
  const wouldNotHaveRun = ["REJECTED", "ANSWERED"].includes(call.result);
  if (interruption.status === "CANCELLED" && !call.execution && !wouldNotHaveRun) return "CANCELLED";
  if (call.source === "EXPIRY") return "EXPIRED";
  if (call.source === "RULE") return isApproved(call) ? "ALLOWED" : "DENIED";
  return resultState(call.result, call) ?? "CANCELLED";
}

export const resultState = (result, { isQuestion }) => (isQuestion && result === "REJECTED" ? "DECLINED" : result);

function waitingState({ review, isQuestion }) {
  if (review?.isStuck) return "STUCK";
  if (review?.isEscalated) return "ESCALATED";
  return isQuestion ? "QUESTION" : "WAITING";
}

function standing(call, interruption) {
  const state = callState(call, interruption);
  const answers = standingAnswers(call).length;
  if (state === "QUESTION" && answers) return ["info", `${answers} answer${answers > 1 ? "s" : ""} so far`];
  const hasQuorum = state === "WAITING" && call.review && call.approvalsNeeded > 1;
  return hasQuorum ? ["info", `${call.review.approvedBy.length} of ${call.approvalsNeeded}`] : callWords(state);
}

export const resultPill = (result) => pill(...callWords(result));

export const callPill = (call, interruption) => pill(...standing(call, interruption));

/** One pill for each way in which its calls stand. While only some are decided, it says how many. */
export function pills(interruption) {
  const calls = interruption.toolFeedbacks;
  if (!calls.length) {
    return [resultPill({ PENDING: "WAITING", CANCELLED: "CANCELLED" }[interruption.status] ?? "CONTINUED")];
  }
  const decided = calls.filter((call) => !isUndecided(call, interruption)).length;
  const isPartly = decided > 0 && decided < calls.length;
  const shown = isPartly ? calls.filter((call) => needsPerson(call, interruption)) : calls;
  const standings = shown.map((call) => standing(call, interruption));
  if (isPartly) standings.unshift(["info", `${decided} of ${calls.length} decided`]);
  return [...new Map(standings.map(([tone, text]) => [text, tone]))].map(([text, tone]) => pill(tone, text));
}

export const isFinished = (run) => ["COMPLETED", "FAILED", "CANCELLED"].includes(run.status);

export const runWords = (run) => TABLE.runs[run.cancelRequested && !isFinished(run) ? "STOPPING" : run.status];

export const runPill = (run) => pill(...runWords(run));

export function title({ toolFeedbacks, node }) {
  if (!toolFeedbacks.length) return `Breakpoint at ${node}`;
  const names = toolFeedbacks.map((call) => (call.isQuestion && call.name === QUESTION_TOOL ? "Question" : call.name));
  const counted = (name) => names.filter((each) => each === name).length;
  return [...new Set(names)].map((name) => (counted(name) > 1 ? `${name} ×${counted(name)}` : name)).join(", ");
}
