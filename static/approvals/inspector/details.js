// All that belongs to one checkpoint.

import { h } from "../dom.js";
import { parse } from "../exactjson.js";
import { execution, request, timeline } from "../inbox/record.js";
import { callPill, pills, questionOf, runPill, title } from "../states.js";
import { block, name } from "../text.js";
import { age } from "../time.js";
import { fields, result } from "../values.js";
import { count, part } from "./labels.js";
import { conversation, exact, folding, split } from "./state.js";

const ACTS = {
  BRANCHED: "started it as a branch",
  EDITED_STATE: "edited its state",
  RETRIED: "retried it",
  CANCELLED: "cancelled it",
};
const STRATEGIES = { APPEND: " (added to)", MERGE: " (merged into)" };

export function details(checkpoint) {
  const { run, interruption, executions, config, parentConfig } = checkpoint;
  const { messages, rest } = split(checkpoint.state);
  const calls = messages.findLast((each) => each.role === "assistant")?.toolCalls ?? [];
  return [
    run.error && failure(run),
    checkpoint.earlierFailures.map(earlierFailure),
    changes(checkpoint.changes),
    interruption && pause(interruption),
    executions.length > 0 &&
      part(
        "Calls that needed no approval",
        executions.map((each) => ungated(each, calls)),
      ),
    rest.size > 0 && part("State", folding(rest)),
    messages.length > 0 && part(`Conversation (${count(messages.length, "message")})`, conversation(messages)),
    part("Run", about(run, checkpoint.acts)),
    part(
      "Config",
      folding(exact({ ...config, parentCheckpointId: parentConfig?.checkpointId, metadata: run.metadata })),
    ),
  ];
}

function failure({ error, rawTexts = [] }) {
  return h(
    "div",
    { class: "banner bad stack tight" },
    h("strong", {}, `This run failed (${error.code})`),
    block(error.message),
    rawTexts.map((text, index) => h("details", {}, h("summary", {}, `Answer ${index + 1}`), block(text, "code"))),
  );
}

const earlierFailure = ({ code, message }, index) =>
  h(
    "div",
    { class: "banner" },
    h("strong", {}, `Attempt ${index + 1} failed (${code}), and was retried`),
    block(message),
  );

function changes(made) {
  const isAdded = ({ key, strategy, value }) =>
    key === "messages" && (strategy === "APPEND" || value?.length) && !split({ messages: value }).rest.size;
  const said = made.filter(isAdded).flatMap((change) => change.value);
  const label = ({ key, strategy }) => key + (STRATEGIES[strategy] ?? "");
  const set = new Map(made.filter((each) => !isAdded(each)).map((each) => [label(each), exact(each.value)]));
  if (!said.length && !set.size) return h("p", { class: "muted" }, "This step changed nothing.");
  return part("What this step changed", set.size > 0 && folding(set), said.length > 0 && conversation(said));
}

const card = (heading, aside, body, foot) =>
  h(
    "div",
    { class: "card" },
    h("header", { class: "line" }, h("h4", { class: "code" }, name(heading)), aside),
    body && h("div", { class: "body" }, body),
    foot,
  );

export function pause(interruption, heading = "The run paused here") {
  const calls = interruption.toolFeedbacks;
  return part(
    heading,
    calls.map((call) =>
      card(
        call.name,
        callPill(call, interruption),
        [call.isQuestion && block(questionOf(call), "asked"), request(call, interruption)],
        timeline(call, interruption),
      ),
    ),
    !calls.length && card(title(interruption), pills(interruption)),
    h("p", {}, h("a", { href: `/interruptions/${interruption.id}` }, "Open it in the inbox")),
  );
}

function ungated(outcome, calls) {
  const call = calls.find((each) => each.id === outcome.callId);
  const given = parse(call?.argumentsJson ?? "{}");
  const told = h("ol", { class: "timeline" }, execution(outcome, { isGated: false }).element);
  return card(call?.name ?? outcome.callId, null, given.size > 0 && fields(given), told);
}

function about(run, acts) {
  const row = (label, value) => h("div", {}, h("dt", {}, label), h("dd", {}, value));
  const { promptTokens, completionTokens } = run.tokenUsage;
  const act = ({ action, actor, at }) => h("p", {}, h("strong", {}, name(actor)), ` ${ACTS[action]} `, age(at));
  return h(
    "dl",
    { class: "fields" },
    row("Status", runPill(run)),
    run.result !== null && row("Result", result(run.result)),
    row("Tokens", `${promptTokens.toLocaleString()} prompt, ${completionTokens.toLocaleString()} completion`),
    run.requestedBy && row("Requested by", name(run.requestedBy)),
    acts.length > 0 && row("Audit log", acts.map(act)),
    row("Id", h("code", {}, run.id)),
  );
}
