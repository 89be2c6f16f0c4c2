// Draws the checkpoints, oldest first. Rows are kept and updated in place, so focus and scrolling stay where they are.

import { byId, h, pill, refill } from "../dom.js";
import { pills, runPill } from "../states.js";
import { name, visible } from "../text.js";
import { amount, count, duration, heading } from "./labels.js";
import { lineage, rails } from "./tree-lines.js";

const links = new Map();

export function drawTree(source, { selectedId, comparedId }) {
  const { entries, standing } = source;
  const live = lineage(entries, standing.places);
  const numbers = new Map(entries.map((entry) => [entry.id, entry.sequence]));
  const hosts = new Set(entries.filter((entry) => standing.places.includes(entry.id)).map((entry) => entry.hostId));
  let following = byId("tree").firstElementChild;
  for (const entry of entries) {
    if (!links.has(entry.id)) {
      const href = source.addressOf(entry.id);
      links.set(entry.id, h("li", {}, h("a", { href, "data-id": entry.id })).firstChild);
    }
    const link = links.get(entry.id);
    if (link.parentNode === following) following = following.nextElementSibling;
    else byId("tree").insertBefore(link.parentNode, following);
    const isLast = standing.places.includes(entry.id) && !hosts.has(entry.id) && entry.next !== "__END__";
    const facts = { from: numbers.get(entry.parentId), status: isLast && entry.next && standing.run?.status };
    facts.hasFailed = entry.id === standing.failedAt;
    refill(link, [entry.interruption?.id, entry.interruption?.revision, entry.label, entry.gist, facts], () => summary(entry, facts));
    link.ariaCurrent = entry.id === selectedId ? "true" : null;
    link.tabIndex = entry.id === selectedId ? 0 : -1;
    link.classList.toggle("compared", entry.id === comparedId);
    link.classList.toggle("behind", !live.has(entry.id));
    link.classList.toggle("slight", ["ENTRY", "CARRIED"].includes(entry.origin));
    link.classList.toggle("begins", !entry.hostId && (entry.origin !== "NODE" || entry.node === "__START__"));
  }
  refill(byId("rails"), [entries.length, standing.size], () => rails(entries, standing.places, live));
  byId("earlier").hidden = !source.hasEarlier;
}

function summary(entry, { from, status, hasFailed }) {
  const isCopy = !["NODE", "ENTRY"].includes(entry.origin);
  const costs = [
    entry.tokenUsage && count(entry.tokenUsage.totalTokens, "token"),
    entry.durationMs !== null && duration(amount(entry.durationMs)),
  ];
  const isOpen = ["PENDING", "DECIDED"].includes(entry.interruption?.status);
  return [
    h(
      "span",
      { class: "line" },
      h(
        "span",
        { class: "clip" },
        h("span", { class: "hint" }, `${entry.sequence} `),
        entry.subGraph && entry.origin !== "ENTRY" && h("span", { class: "muted" }, name(entry.agent), " › "),
        h("strong", {}, name(heading(entry))),
        isCopy && from && h("span", { class: "muted" }, ` from ${from}`),
      ),
      entry.interruption && pills(entry.interruption).slice(0, 2),
      hasFailed && pill("bad", "Failed after this"),
      ["RUNNING", "VALIDATING"].includes(status) && !isOpen && runPill({ status }),
      h("span", { class: "hint costs" }, costs.filter(Boolean).join(" · ")),
    ),
    entry.gist && h("span", { class: "clip hint" }, visible(entry.gist)),
  ];
}

export const treeLink = (id) => links.get(id);
