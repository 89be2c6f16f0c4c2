// A conversation with a hosted agent. The address names the thread, so a reload finds it again.

import { account, get, post, randomId } from "../api.js";
import { byId, fill, h, toast } from "../dom.js";
import { keeping } from "../kept.js";
import { shortened } from "../values.js";
import * as attaching from "./attaching.js";
import { listenForCardKeys } from "./cards.js";
import { ThreadView } from "./thread.js";

const [agent, input, threads] = ["agent", "message", "threads"].map(byId);
let view;
let shownRunId;
let isSending = false;
/** It stays until a run has started in it, so that sending again after a lost answer is the same request. */
let newThreadId = `chat-${randomId()}`;

function openThread(threadId) {
  view?.close();
  view = new ThreadView(threadId, { onRun, onGone: listThreads, onTakenBack });
  threads.value = threadId ?? "";
}

function onTakenBack(text, attachments) {
  attaching.putBack(attachments);
  input.value = [input.value, text].filter(Boolean).join("\n");
  input.dispatchEvent(new Event("input"));
  input.focus();
}

function onRun(run, { isBusy, queued }) {
  const isNew = run?.id !== shownRunId;
  shownRunId = run?.id;
  if (run && isNew && [...agent.options].some((option) => option.value === run.agent)) agent.value = run.agent;
  byId("about").textContent = run
    ? ""
    : agent.selectedOptions[0].dataset.description || `Say something to ${agent.value}.`;
  const mustWait = isBusy || queued > 0;
  byId("send").hidden = mustWait;
  for (const id of ["afterwards", "replace", "ways"]) byId(id).hidden = !mustWait;
  byId("drops-queue").hidden = !queued;
  byId("stop").hidden = !isBusy;
}

function go(threadId) {
  history.pushState(null, "", threadId ? `?${new URLSearchParams({ thread: threadId })}` : location.pathname);
  openThread(threadId);
}

/** `onBusy` is "queue" or "supersede". It counts too if another tab has only just started a run. */
async function send(onBusy) {
  const [typed, sentFrom] = [input.value, view];
  const text = typed.trim();
  if (isSending) return;
  isSending = true;
  try {
    const attachments = await attaching.pending();
    if (!text && !attachments.length) return input.focus();
    const threadId = sentFrom.threadId ?? newThreadId;
    const run = await post("/runs", { agent: agent.value, input: text, attachments, threadId, onBusy });
    attaching.remove(attachments);
    newThreadId = `chat-${randomId()}`;
    removeFromBox(typed);
    if (view.threadId === run.threadId) view.look().then(scrollToEnd);
    else if (view === sentFrom) go(run.threadId);
    listThreads();
  } catch (error) {
    toast(error.message);
  } finally {
    isSending = false;
  }
}

/** The person may have begun their next message while this one was on its way. */
function removeFromBox(sent) {
  if (!input.value.startsWith(sent)) return;
  input.setRangeText("", 0, sent.length);
  input.dispatchEvent(new Event("input"));
}

const scrollToEnd = () => (byId("transcript").scrollTop = byId("transcript").scrollHeight);

async function listThreads() {
  const { items } = await get("/runs", { owner: account.name, latest: true, limit: 30 }).catch(() => ({ items: [] }));
  const when = (run) => new Date(run.createdAt).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const label = (run) => [shortened(run.title, 40), run.agent, when(run)].filter(Boolean).join(" · ");
  const option = (run) => h("option", { value: run.threadId }, label(run));
  fill(threads, h("option", { value: "" }, "Earlier conversations"), items.map(option)).hidden = !items.length;
  threads.value = view.threadId ?? "";
}

byId("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  send("queue");
});
input.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  send("queue");
});
byId("replace").addEventListener("click", () => send("supersede"));
byId("stop").addEventListener("click", () => view.cancel());
byId("new").addEventListener("click", () => (go(null), input.focus()));
agent.addEventListener("change", () => go(null));
threads.addEventListener("change", () => go(threads.value || null));

const followAddress = () => openThread(new URLSearchParams(location.search).get("thread"));
addEventListener("popstate", followAddress);
followAddress();
listThreads();
listenForCardKeys();
attaching.listenForFiles();
keeping(input, "chat");
// Until now, sending would have reloaded the page and lost the text.
input.disabled = byId("send").disabled = false;
input.focus();
