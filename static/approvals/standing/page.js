// The page that lists the standing approvals in force, and revokes them.

import { account, get, send } from "../api.js";
import { byId, h, pill, refill, toast } from "../dom.js";
import { poll } from "../inspector/polling.js";
import { name } from "../text.js";
import { age, remaining } from "../time.js";
import { sentence } from "./sentence.js";

const REFRESH_MS = 5000;
const opened = new Set();

const linkTo = (interruptionId, ...text) => h("a", { href: `/interruptions/${interruptionId}` }, text);

async function revoke(standing) {
  try {
    await send("DELETE", `/standing-approvals/${standing.id}`, {});
    toast("Revoked. Calls that it approved, and that had not started, are asked anew.");
    byId("heading").focus();
  } catch (error) {
    toast(error.message);
  }
  reload();
}

function letThrough({ id, used, uses, latestUses }) {
  if (used === 0) return h("p", { class: "hint" }, "It has let nothing through yet.");
  const rows = latestUses.map((use) =>
    h(
      "li",
      { class: "line" },
      h("code", { class: "clip" }, linkTo(use.interruptionId, name(use.argumentsStart))),
      age(use.at),
    ),
  );
  const ontoggle = (event) => (event.target.open ? opened.add(id) : opened.delete(id));
  return h(
    "details",
    { open: opened.has(id), ontoggle },
    h("summary", {}, `It has let ${used}${uses ? ` of ${uses}` : ""} through`),
    h("ul", { class: "standing-uses" }, rows),
    rows.length < used && h("p", { class: "hint" }, `These are the latest ${rows.length} that can still be seen.`),
  );
}

function item(standing, hasEnded) {
  const period = !hasEnded && ["for another ", remaining(standing.expiresAt)];
  const giver = standing.by === account.name ? "you" : name(standing.by);
  return h(
    "li",
    { class: "box stack tight" },
    h(
      "div",
      { class: "line" },
      h("p", { class: "text" }, sentence(standing, period)),
      standing.revokedAt
        ? pill("", "Revoked")
        : h("button", { class: "danger", onclick: () => revoke(standing) }, "Revoke"),
    ),
    h(
      "p",
      { class: "hint" },
      "Given by ",
      giver,
      " on ",
      linkTo(standing.interruptionId, "this call"),
      ", ",
      age(standing.createdAt),
    ),
    letThrough(standing),
  );
}

async function listed(ended, signal) {
  const all = [];
  let cursor = null;
  do {
    const page = await get("/standing-approvals", { cursor, ended }, signal);
    all.push(...page.items);
    cursor = page.nextCursor;
  } while (cursor);
  return all;
}

async function load(signal) {
  try {
    const [inForce, ended] = await Promise.all([listed(false, signal), listed(true, signal)]);
    refill(byId("standing"), inForce, () => inForce.map((each) => item(each, false)));
    refill(byId("ended"), ended, () => ended.map((each) => item(each, true)));
    byId("none").hidden = inForce.length > 0;
    byId("lately").hidden = ended.length === 0;
    byId("fault").textContent = "";
  } catch (error) {
    if (!signal.aborted) byId("fault").textContent = error.message;
  }
}

const reload = poll(load, REFRESH_MS);
