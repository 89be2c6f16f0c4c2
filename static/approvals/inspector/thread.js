// One thread in the inspector. The address says what is open. With no checkpoint in it, the page follows the head.

import { byId, fill, h, refill, toast } from "../dom.js";
import { forget } from "../kept.js";
import { threadAddress } from "../links.js";
import { runPill } from "../states.js";
import { name } from "../text.js";
import { branch, cancel, download, erase, retry } from "./actions.js";
import { drawFault, drawHead, drawTab, isTab } from "./checkpoint.js";
import { details } from "./details.js";
import { edit } from "./editing.js";
import { count, detail, isHosted } from "./labels.js";
import * as langGraph from "./langgraph.js";
import { ThreadSource } from "./source.js";
import { drawTree, treeLink } from "./tree.js";

const CONNECTION = { live: "Live", reconnecting: "Reconnecting…", "signed-out": "Not live" };

const address = () => Object.fromEntries(new URLSearchParams(location.search));
const source = new ThreadSource(address().owner, address().id, address().kind);
const view = source.isLangGraph ? langGraph : { headId, drawThread, drawHead, details };
let open = null;
let showing = new AbortController();

/** Changes what is open. A value that is null leaves the address. */
function go(changes) {
  const { owner, id, ...at } = { ...address(), ...changes };
  const kept = Object.entries(at).filter(([, value]) => value !== null);
  history.replaceState(null, "", threadAddress(owner, id, Object.fromEntries(kept)));
  return show();
}

const select = (checkpoint) => go({ checkpoint, run: null });

/** Where the run waits or, failing that, its newest checkpoint. */
function headId() {
  const { run } = source.standing;
  return run.interruptions[0]?.config.checkpointId ?? source.entries.at(-1).id;
}

async function show() {
  showing.abort();
  const { signal } = (showing = new AbortController());
  const { checkpoint: named, run: runId, tab: wanted, against: comparedId } = address();
  const tab = isTab(wanted) ? wanted : "details";
  try {
    const checkpointId = named ?? (runId ? null : view.headId(source));
    const checkpoint = await source.read("checkpoint", { checkpointId, runId }, signal);
    await source.earlier(checkpoint.sequence);
    if (signal.aborted) return;
    const hasMoved = checkpoint.id !== open?.id;
    open = checkpoint;
    drawOpenTree();
    view.drawHead(checkpoint, { onEdit, onBranch });
    if (hasMoved) treeLink(checkpoint.id)?.scrollIntoView({ block: "nearest" });
    if (hasMoved && tab !== "graph") byId("detail").scrollTop = 0;
    await drawTab(tab, { source, checkpoint, comparedId, onCompare, signal, details: view.details });
  } catch (error) {
    if (!signal.aborted) drawFault(error);
  }
}

function drawOpenTree() {
  const { tab, against } = address();
  drawTree(source, { selectedId: open?.id, comparedId: tab === "compare" && (against ?? open?.parentId) });
}

function drawThread() {
  const { run, size, canGoOn, langGraphSize } = source.standing;
  const action = (label, act, tone = "") => h("button", { class: `small ${tone}`, onclick: act }, label);
  document.title = `${run.title || run.threadId} · Sayso`;
  refill(byId("title"), document.title, () => name(run.title || run.threadId));
  refill(byId("about"), [run.id, run.status, run.cancelRequested, size, langGraphSize], () => [
    runPill(run),
    detail("Agent", name(run.agent), !isHosted(run) && " (external)"),
    detail("Owner", name(run.owner)),
    detail("Thread", name(run.threadId)),
    h("span", { class: "muted" }, count(size, "checkpoint")),
    langGraphSize > 0 &&
      h(
        "a",
        { href: threadAddress(run.owner, run.threadId, { kind: "langgraph" }) },
        count(langGraphSize, "LangGraph checkpoint"),
      ),
  ]);
  refill(byId("thread-actions"), [canGoOn, run.status === "FAILED", run.cancelRequested], () => [
    canGoOn &&
      isHosted(run) &&
      run.status === "FAILED" &&
      action("Retry", () => retry(source, open).then((done) => done && select(null))),
    canGoOn && !run.cancelRequested && action("Cancel the run", () => cancel(source, open)),
    action("Download", () => download(source)),
    action("Erase", () => erase(source).then((done) => done && location.assign("/inspector")), "wary"),
  ]);
}

async function onEdit() {
  // The run may move on behind the dialog, and the edit is of what was open.
  const snapshot = await edit(source, open);
  if (!snapshot) return;
  await source.refresh();
  await select(snapshot.config.checkpointId);
  toast("The edit was saved.");
}

async function onBranch() {
  if (await branch(source, open)) select(null);
}

async function onCompare(sequence) {
  const entry = sequence <= source.standing.size && (await source.numbered(sequence));
  if (entry) go({ against: entry.id });
  else toast(`This thread's checkpoints go from 1 to ${source.standing.size}.`);
}

function setConnection(state) {
  byId("connection").dataset.state = state;
  refill(byId("connection"), state, () => CONNECTION[state]);
}

byId("tree").addEventListener("click", (event) => {
  const id = event.target.closest("a")?.dataset.id;
  if (!id || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (event.shiftKey) go({ checkpoint: open?.id ?? null, tab: "compare", against: id });
  else select(id);
});
byId("tree").addEventListener("keydown", (event) => {
  const row = event.target.closest("li");
  const [down, up] = [row.nextElementSibling, row.previousElementSibling];
  const ends = { Home: row.parentNode.firstElementChild, End: row.parentNode.lastElementChild };
  const link = { ArrowDown: down, j: down, ArrowUp: up, k: up, ...ends }[event.key]?.firstChild;
  if (!link || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  link.focus();
  select(link.dataset.id);
});
byId("tabs").addEventListener("change", (event) => go({ tab: event.target.value }));
byId("earlier").addEventListener("click", async () => {
  const pane = byId("tree-pane");
  await source.earlier().catch((error) => toast(error.message));
  const fromTheEnd = pane.scrollHeight - pane.scrollTop;
  drawOpenTree();
  pane.scrollTop = pane.scrollHeight - fromTheEnd;
});

source.follow({
  onChange() {
    byId("panes").hidden = false;
    byId("fault").textContent = "";
    setConnection("live");
    view.drawThread(source);
    drawOpenTree();
    return show();
  },
  onFault(error) {
    setConnection(error.isPassing ? "reconnecting" : "signed-out");
    if (error.code === "NOT_FOUND") forgetThread();
    else if (source.standing && (error.isPassing || error.isOfSession)) return;
    byId("panes").hidden = true;
    refill(byId("thread-actions"), null, () => []);
    byId("fault").textContent = error.message;
  },
});

/** Nothing of an erased thread stays in the tab. */
function forgetThread() {
  for (const id of ["about", "tree", "checkpoint-head", "tab"]) fill(byId(id));
  fill(byId("title"), "Thread");
  document.title = "Thread · Sayso";
  document.querySelector("dialog[open]:not(:has([aria-disabled]))")?.close();
  forget(`thread ${source.key}`);
}
