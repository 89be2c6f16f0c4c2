// The parts of the thread page that differ for a thread of LangGraph's. It can be read and erased, and nothing else.

import { byId, h, refill } from "../dom.js";
import { threadAddress } from "../links.js";
import { name, path } from "../text.js";
import { age } from "../time.js";
import { erase } from "./actions.js";
import { pause } from "./details.js";
import { count, detail, heading, part } from "./labels.js";
import { conversation, exact, folding, split } from "./state.js";

export const headId = ({ standing }) => standing.places.at(-1);

export function drawThread(source) {
  const { owner, threadId, size, approvalCount } = source.standing;
  const onErase = () => erase(source).then((done) => done && location.assign("/inspector?view=langgraph"));
  document.title = `${threadId} · Sayso`;
  refill(byId("title"), threadId, () => name(threadId));
  refill(byId("about"), [size, approvalCount], () => [
    detail("Stored by", "LangGraph"),
    detail("Owner", name(owner)),
    h("span", { class: "muted" }, count(size, "checkpoint")),
    approvalCount > 0 && h("a", { href: threadAddress(owner, threadId) }, count(approvalCount, "approval request")),
  ]);
  refill(byId("thread-actions"), true, () => h("button", { class: "small wary", onclick: onErase }, "Erase"));
}

export function drawHead(checkpoint) {
  const { id, sequence, nextLabels, createdAt } = checkpoint;
  byId("tabs").querySelector("[value=graph]").parentNode.hidden = true;
  refill(byId("checkpoint-head"), [id, heading(checkpoint)], () => [
    h("div", { class: "line" }, h("h2", {}, h("span", { class: "muted" }, `${sequence} `), name(heading(checkpoint)))),
    h(
      "p",
      { class: "meta" },
      checkpoint.subGraph && detail("Subgraph", path(checkpoint.path)),
      detail("Next", name(nextLabels.join(", ") || "nothing")),
      detail("Stored", age(createdAt)),
    ),
  ]);
}

export function details(checkpoint) {
  const { approvals, approvalCount, input, state, rebuilt, writes, writeCount, config, metadata } = checkpoint;
  return [
    approvals.filter((each) => !each.isSummary).map((each) => approval(each, checkpoint)),
    approvalCount > approvals.length && leftOut(approvalCount - approvals.length, "approval request"),
    input && part("Input", keys(input)),
    rebuilt.map(deltaNote),
    Object.keys(state).length > 0 && part("State", keys(state)),
    writes.length > 0 && part("Written by the next step", writes.map(write)),
    writeCount > writes.length && leftOut(writeCount - writes.length, "write"),
    part("Config", folding(exact({ ...config, metadata }))),
  ];
}

function approval(interruption, checkpoint) {
  const isEarlier = new Date(interruption.createdAt) < new Date(checkpoint.createdAt);
  return pause(interruption, `Asked ${isEarlier ? "before" : "after"} this checkpoint`);
}

const leftOut = (number, noun) => h("p", { class: "hint" }, `Not shown: ${count(number, `more ${noun}`)}.`);

const deltaNote = (key) =>
  h(
    "p",
    { class: "banner" },
    h("code", {}, name(key)),
    " is a DeltaChannel. It is put together here from its updates, without the graph's reducer, so it may differ.",
  );

/** An object's keys. Each that holds messages is drawn as a conversation. */
function keys(object, prefix = "") {
  const messagesIn = (value) => split({ messages: value }).messages;
  const entries = Object.entries(object).map(([key, value]) => [prefix + key, value]);
  const plain = entries.filter(([, value]) => !messagesIn(value).length);
  return [
    plain.length > 0 && folding(exact(Object.fromEntries(plain))),
    entries
      .filter((entry) => !plain.includes(entry))
      .map(([key, value]) => [h("h4", { class: "hint" }, name(key)), conversation(value)]),
  ];
}

const write = ({ node, key, value }) => keys({ [key]: value }, node ? `${node} › ` : "");
