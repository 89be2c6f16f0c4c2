// A conversation with a hosted agent. The address names the thread, so a reload finds it again.

import { account, get, post } from "../api.js";
import { byId, fill, h, toast } from "../dom.js";
import { ThreadView } from "./thread.js";

const [agent, input, threads] = ["agent", "message", "threads"].map(byId);
let view;
let attempt = null;

function openThread(threadId) {
  view?.close();
  view = new ThreadView(threadId, onRun);
  threads.value = threadId ?? "";
}

function onRun(run, isBusy) {
  if (run && [...agent.options].some((option) => option.value === run.agent)) agent.value = run.agent;
  byId("about").textContent = run
    ? ""
    : agent.selectedOptions[0].dataset.description || `Say something to ${agent.value}.`;
  byId("send").hidden = isBusy;
  byId("stop").hidden = !isBusy;
}

function go(threadId) {
  history.pushState(null, "", threadId ? `?${new URLSearchParams({ thread: threadId })}` : location.pathname);
  openThread(threadId);
}

const randomId = () =>
  [...crypto.getRandomValues(new Uint8Array(8))].map((byte) => byte.toString(16).padStart(2, "0")).join("");

async function send() {
  const text = input.value.trim();
  if (!text || attempt?.isSending) return;
  if (view.isBusy) return toast("The agent has not finished. Wait for it, or stop it.");
  const request = JSON.stringify([agent.value, view.threadId, text]);
  // Sending the same again after a lost answer keeps its key, so it cannot start a second run.
  if (attempt?.request !== request)
    attempt = { request, key: randomId(), threadId: view.threadId ?? `chat-${randomId()}` };
  attempt.isSending = true;
  try {
    const body = { agent: agent.value, input: text, threadId: attempt.threadId };
    const run = await post("/runs", body, { "Idempotency-Key": attempt.key });
    attempt = null;
    if (input.value.trim() === text) input.value = "";
    if (view.threadId === run.threadId) view.follow();
    else go(run.threadId);
    listThreads();
  } catch (error) {
    attempt.isSending = false;
    toast(error.message);
  }
}

async function listThreads() {
  const { items } = await get("/threads", { owner: account.name, limit: 30 }).catch(() => ({ items: [] }));
  const when = (thread) => new Date(thread.createdAt).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
  const option = (thread) => h("option", { value: thread.id }, `${thread.agent}, ${when(thread)}`);
  fill(threads, h("option", { value: "" }, "Earlier conversations"), items.map(option)).hidden = !items.length;
  threads.value = view.threadId ?? "";
}

byId("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  send();
});
input.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  send();
});
byId("stop").addEventListener("click", () => view.cancel());
byId("new").addEventListener("click", () => (go(null), input.focus()));
agent.addEventListener("change", () => go(null));
threads.addEventListener("change", () => go(threads.value || null));

const followAddress = () => openThread(new URLSearchParams(location.search).get("thread"));
addEventListener("popstate", followAddress);
followAddress();
listThreads();
// Until now, sending would have reloaded the page and lost the text.
input.disabled = byId("send").disabled = false;
input.focus();
