// The list of threads and runs. The address holds the filters, so that a search can be shared and gone back to.

import { fillFromAddress, writeToAddress } from "../address.js";
import { get } from "../api.js";
import { byId, h, refill } from "../dom.js";
import { threadAddress } from "../links.js";
import { resultPill, runPill } from "../states.js";
import { name } from "../text.js";
import { age } from "../time.js";
import { isHosted } from "./labels.js";
import { poll } from "./polling.js";

const PAGE = 50;
const REFRESH_MS = 2000;
const TYPING_MS = 200;

const form = byId("filters");
const SEARCHED = form.elements.q.placeholder;
const rows = new Map();
let wanted = PAGE;

/** Midnight in UTC, so that an address means the same to every reader, on that day or some days after. */
function midnight(day, daysLater = 0) {
  if (!day) return "";
  const moment = new Date(`${day}T00:00Z`);
  moment.setUTCDate(moment.getUTCDate() + daysLater);
  return moment.toJSON();
}

async function load(signal) {
  const { view, from, to, ...filters } = Object.fromEntries(new FormData(form));
  const query = { ...filters, latest: view !== "runs", since: midnight(from), until: midnight(to, 1), limit: PAGE };
  const isLangGraph = view === "langgraph";
  const runs = [];
  let cursor = null;
  try {
    do {
      const page = await get(isLangGraph ? "/inspector/langgraph/threads" : "/runs", { ...query, external: true, cursor }, signal);
      runs.push(...page.items);
      cursor = page.nextCursor;
    } while (cursor && runs.length < wanted);
  } catch (error) {
    if (!signal.aborted) byId("fault").textContent = error.message;
    return;
  }
  byId("fault").textContent = "";
  byId("langgraph-columns").hidden = !isLangGraph;
  byId("run-columns").hidden = isLangGraph;
  draw(runs, view);
  const isFiltered = from || to || Object.values(filters).some(Boolean);
  const none = isLangGraph ? "No graph has stored a checkpoint with SaysoCheckpointer yet." : "No agent has run yet.";
  byId("note").textContent = runs.length ? "" : isFiltered ? "Nothing matches." : none;
  byId("more").hidden = !cursor;
}

/** Rows stay in place where they can, so that focus does. */
function draw(runs, view) {
  const opensRun = view === "runs";
  const shown = new Set(runs.map((run) => run.id));
  for (const [id, row] of rows) if (!shown.has(id) && rows.delete(id)) row.remove();
  let following = byId("rows").firstElementChild;
  for (const run of runs) {
    const row = rows.get(run.id) ?? rows.set(run.id, h("tr")).get(run.id);
    if (row === following) following = row.nextElementSibling;
    else byId("rows").insertBefore(row, following);
    if (view === "langgraph") refill(row, run, () => langGraphCells(run));
    else refill(row, [run.status, run.cancelRequested, run.tokenUsage, opensRun], () => cells(run, opensRun));
  }
}

function cells(run, opensRun) {
  const href = threadAddress(run.owner, run.threadId, opensRun ? { run: run.id } : {});
  return [
    h(
      "td",
      {},
      h(
        "a",
        { href },
        h("strong", { class: "clip" }, name(run.title || run.threadId)),
        h("span", { class: "clip hint" }, name(run.error?.message ?? run.threadId)),
      ),
    ),
    h("td", {}, name(run.agent), !isHosted(run) && h("span", { class: "hint" }, " external")),
    h("td", { class: "wide-only" }, name(run.owner)),
    h("td", {}, runPill(run)),
    h("td", { class: "wide-only number" }, run.tokenUsage.totalTokens.toLocaleString()),
    h("td", { class: "wide-only" }, age(run.createdAt)),
  ];
}

function langGraphCells({ owner, threadId, size, approvalCount, waitingCount, writtenAt }) {
  const href = threadAddress(owner, threadId, { kind: "langgraph" });
  return [
    h("td", {}, h("a", { href }, h("strong", { class: "clip" }, name(threadId)))),
    h("td", { class: "wide-only" }, name(owner)),
    h("td", {}, `${approvalCount.toLocaleString()} `, waitingCount > 0 && resultPill("WAITING")),
    h("td", { class: "number" }, size.toLocaleString()),
    h("td", { class: "wide-only" }, age(writtenAt)),
  ];
}

/** A thread of LangGraph's has no agent and no status, and only its id is searched. */
function offerFilters() {
  const isLangGraph = form.elements.view.value === "langgraph";
  for (const field of [form.elements.agent, form.elements.status]) field.hidden = field.disabled = isLangGraph;
  form.elements.q.placeholder = isLangGraph ? "Search thread ids" : SEARCHED;
}

byId("filter-note").textContent = fillFromAddress(form);
offerFilters();
const reload = poll(load, REFRESH_MS);

let typing;
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", () => {
  wanted = PAGE;
  offerFilters();
  writeToAddress(form);
  byId("filter-note").textContent = "";
  clearTimeout(typing);
  typing = setTimeout(reload, TYPING_MS);
});
byId("more").addEventListener("click", () => ((wanted += PAGE), reload()));
