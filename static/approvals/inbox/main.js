// Joins the socket, the list, the open interruption and the address bar.

import { fillFromAddress } from "../address.js";
import { get } from "../api.js";
import { keepFocusInside } from "../dialog.js";
import { byId, refill, toast } from "../dom.js";
import { alertOf, offerAlerts } from "./alerts.js";
import { decideTogether, MAX_TOGETHER } from "./bulk.js";
import { Detail } from "./detail.js";
import { CHORD, listenForKeys, numberKeys, offerSingleKeys } from "./keys.js";
import { canTick, drawList, rowLink } from "./list.js";
import { Listing } from "./listing.js";
import { drawElsewhere } from "./rerouted.js";
import { Socket } from "./socket.js";
import { title } from "../states.js";

const CONNECTION = {
  connecting: "Connecting",
  live: "Live",
  reconnecting: "Reconnecting…",
  behind: "Catching up…",
  "signed-out": "Signed out",
};

const form = byId("filters");
const ticked = new Set();
let connection = "connecting";
const listing = new Listing(draw);
const socket = new Socket({ onMessage, onState });
const detail = new Detail({ socket, onBack: close, onNext: () => move(1) }, drawConnection);

function draw() {
  drawList(listing, detail.id, ticked);
  drawConnection();
}

function onMessage(message) {
  if (message.type === "snapshot") {
    listing.takeSnapshot(message);
    detail.refresh();
    detail.sayWhere();
    untickDecided(message);
  } else if (message.type === "interruption") {
    const { interruption } = message;
    const isNew = !listing.isWaiting(interruption) && interruption.status === "PENDING";
    if (!canTick(interruption)) ticked.delete(interruption.id);
    listing.takeChange(interruption);
    detail.take(interruption);
    if (isNew) byId("arrivals").textContent = `New: ${title(interruption)}. ${message.pending} waiting.`;
    if (isNew) alertOf(interruption, open);
  } else if (message.type === "removed") {
    ticked.delete(message.id);
    forgetRemoved(message.id);
    listing.takeChange({ ...message, status: "REMOVED" });
    detail.remove(message.id);
    drawElsewhere(listing.filters.view === "history");
  } else {
    if (message.type === "viewers" && message.id === detail.id) detail.pane?.showCompany(message.names);
    return;
  }
  byId("pending").textContent = message.pending.toLocaleString();
  byId("unknown").textContent = message.unknown ? message.unknown.toLocaleString() : "";
  document.title = `${message.pending ? `(${message.pending}) ` : ""}Inbox · Sayso`;
}

/** They may have been decided while the connection was away. Only a whole snapshot can tell. */
function untickDecided({ interruptions, pending }) {
  if (pending > interruptions.length) return;
  for (const id of ticked) if (!interruptions.some((each) => each.id === id && canTick(each))) ticked.delete(id);
  draw();
}

/** An erased call may also be on the page as a precedent, or among those being decided together. */
function forgetRemoved(id) {
  for (const link of document.querySelectorAll(`.precedents a[data-id="${id}"]`)) link.parentNode.remove();
  for (const card of byId("together").querySelectorAll(`[data-id="${id}"]`)) card.dispatchEvent(new Event("removed"));
}

function onState(state) {
  connection = state;
  if (state === "live") detail.pane?.reconnected();
  drawConnection();
}

/** A tab that has missed something never says "Live". */
function drawConnection() {
  const state = connection === "live" && (listing.isBehind || detail.isBehind) ? "behind" : connection;
  refill(byId("connection"), state, () => CONNECTION[state]);
  byId("connection").dataset.state = state;
}

function address(id) {
  const isSet = ([name, value]) => value && !(name === "view" && value === "waiting");
  const query = String(new URLSearchParams(Object.entries(listing.filters).filter(isSet)));
  return `${id ? `/interruptions/${id}` : "/"}${query && `?${query}`}`;
}

function show(id) {
  detail.open(
    id,
    listing.items.find((each) => each.id === id),
  );
  draw();
}

function open(id) {
  // Going from call to call replaces the entry, so that Back always leads to the list.
  history[detail.id ? "replaceState" : "pushState"](null, "", address(id));
  show(id);
  rowLink(id)?.scrollIntoView({ block: "nearest" });
  byId("detail").querySelector("h2")?.focus({ preventScroll: true });
}

function close() {
  const link = rowLink(detail.id);
  history.pushState(null, "", address(null));
  show(null);
  link?.focus();
}

function move(step) {
  const current = detail.pane?.interruption;
  // From a call that has left the end of the list, the next is the first that is still there.
  const next = listing.beside(current, step) ?? (rowLink(detail.id) ? null : listing.items[0]);
  if (next) open(next.id);
  else if (step > 0 && listing.hasMore) listing.more();
  else toast(listing.items.length ? "There is no other call that way." : "There are no more calls here.");
}

function applyFilters() {
  byId("filter-note").textContent = "";
  listing.filter(Object.fromEntries(new FormData(form)));
  history.replaceState(null, "", address(detail.id));
  drawElsewhere(listing.filters.view === "history");
}

function tick(id) {
  if (!ticked.delete(id) && id)
    ticked.size < MAX_TOGETHER ? ticked.add(id) : toast(`Up to ${MAX_TOGETHER} can be decided together.`);
  draw();
}

async function reviewTicked() {
  if (!ticked.size) return;
  const whole = [];
  try {
    for (const id of ticked) {
      const listed = listing.items.find((each) => each.id === id && !each.isSummary);
      whole.push(listed ?? (await get(`/interruptions/${id}`)));
    }
  } catch (error) {
    return toast(error.message);
  }
  whole.sort((a, b) => a.number - b.number);
  const onDone = (id) => (ticked.delete(id), draw());
  decideTogether(whole, { socket, onDone, withUnsentEdits: (id) => detail.withUnsentEdits(id) });
}

function showView(view) {
  form.elements.view.value = view;
  applyFilters();
}

function onNumber(number) {
  if (detail.pane?.active?.choose(number)) return;
  const view = ["waiting", "unknown", "unclaimed", "history"][number - 1];
  if (view) showView(view);
}

function followAddress() {
  form.reset();
  byId("filter-note").textContent = fillFromAddress(form);
  listing.filter({ agent: "", tool: "", ...Object.fromEntries(new FormData(form)) });
  drawElsewhere(listing.filters.view === "history");
  show(location.pathname.match(/^\/interruptions\/([\w-]+)/)?.[1] ?? null);
}

form.addEventListener("input", applyFilters);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  byId("list").querySelector("a")?.focus();
});
form.elements.q.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  event.target.value = "";
  event.target.blur();
  applyFilters();
});
byId("inbox").addEventListener("click", (event) => {
  const link = event.target.closest("a[data-id]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  // Back leads from a precedent to the call that it was shown for.
  if (link.closest(".precedents")) history.pushState(null, "", location.href);
  open(link.dataset.id);
});
for (const dialog of document.querySelectorAll("dialog")) dialog.addEventListener("keydown", keepFocusInside);
byId("list").addEventListener("change", (event) => tick(event.target.value));
byId("review-ticked").addEventListener("click", reviewTicked);
byId("clear-ticked").addEventListener("click", () => (ticked.clear(), draw()));
byId("more").addEventListener("click", () => listing.more());
byId("show-help").addEventListener("click", () => byId("help").showModal());
addEventListener("popstate", followAddress);

const shortcuts = {
  j: () => move(1),
  k: () => move(-1),
  n: () => detail.pane?.moveToCall(1),
  p: () => detail.pane?.moveToCall(-1),
  a: () => detail.openForm("answer"),
  e: () => detail.openForm("edit"),
  r: () => detail.openForm("reject"),
  s: () => detail.openForm("settle"),
  x: () => tick(detail.id),
  t: reviewTicked,
  l: () => detail.pane?.copyLink(),
  ...numberKeys(onNumber),
  "/": () => form.elements.q.select(),
  "?": () => byId("help").showModal(),
};
listenForKeys(shortcuts, () => detail.pane?.confirm());
offerSingleKeys(byId("use-keys"));
byId("chord").textContent = CHORD;
offerAlerts();
followAddress();
