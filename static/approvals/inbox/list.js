// Draws the list. Rows are kept and updated in place, so focus and scrolling stay where they are.

import { byId, h, refill } from "../dom.js";
import { isWarned, warningsIn } from "../marks.js";
import { name, path } from "../text.js";
import { age } from "../time.js";
import { gist, responseGist, shortened } from "../values.js";
import { isUndecided, pills, questionOf, title } from "../states.js";

const EMPTY = {
  waiting: "Nothing is waiting. New calls appear here by themselves.",
  unknown: "No outcome is in doubt. A call that is cut off while it runs comes here, for a person to settle.",
  unclaimed: "No approval is unused. One that an external agent has not come back for is listed here.",
  history: "Nothing has been decided yet.",
};

const rows = new Map();
export const canTick = (interruption) => interruption.toolFeedbacks.some((call) => isUndecided(call, interruption));

export function drawList(listing, selectedId, ticked) {
  const list = byId("list");
  const items = listing.items;
  const shown = new Set(items.map((each) => each.id));
  for (const [id, row] of rows) {
    if (shown.has(id)) continue;
    row.remove();
    rows.delete(id);
  }
  let following = list.firstElementChild;
  for (const item of items) {
    if (!rows.has(item.id))
      rows.set(
        item.id,
        h(
          "li",
          {},
          h("a", { href: `/interruptions/${item.id}`, "data-id": item.id }),
          h("input", { type: "checkbox", value: item.id, "aria-label": `Select ${title(item)}` }),
        ),
      );
    const row = rows.get(item.id);
    if (row === following) following = row.nextElementSibling;
    else list.insertBefore(row, following);
    refill(row.firstChild, [item.revision, item.toolFeedbacks.map((call) => call.review)], () => summary(item));
    row.lastChild.hidden = !canTick(item);
    row.lastChild.checked = ticked.has(item.id);
    row.firstChild.ariaCurrent = item.id === selectedId ? "true" : null;
  }
  byId("list-note").textContent = listing.error ?? (items.length ? "" : emptyNote(listing));
  byId("ticked").hidden = !ticked.size;
  const unseen = [...ticked].filter((id) => !shown.has(id)).length;
  byId("ticked-count").textContent = `${ticked.size} selected${unseen ? `, ${unseen} not in this list` : ""}`;
  byId("more").hidden = !listing.hasMore;
}

function emptyNote(listing) {
  if (!listing.isLoaded) return "Loading…";
  return listing.isFiltered ? "No call matches." : EMPTY[listing.filters.view];
}

function summary(interruption) {
  const calls = interruption.toolFeedbacks;
  // A node's questions come one after another, and the row is about the one that waits.
  const isAllQuestions = calls.every((call) => call.isQuestion);
  const first = (isAllQuestions && calls.find((call) => isUndecided(call, interruption))) || calls[0];
  const asked = first?.isQuestion && shortened(questionOf(first));
  const question = isAllQuestions && asked;
  return [
    h(
      "span",
      { class: "line" },
      h("strong", { class: question ? "asked" : "clip" }, name(question || title(interruption))),
      age(interruption.decidedAt ?? interruption.createdAt),
    ),
    first && !question && h("span", { class: "clip gist" }, first.isQuestion ? name(asked) : gist(first)),
    first?.response != null && h("span", { class: "clip gist" }, "Answer: ", responseGist(first.response)),
    warningLine(calls),
    h(
      "span",
      { class: "line" },
      h("span", { class: "clip muted" }, path(interruption.path), " for ", name(interruption.owner)),
      pills(interruption),
    ),
    interruption.decidedAt && whoAndWhy(interruption.toolFeedbacks),
  ];
}

function warningLine(calls) {
  if (!calls.some(isWarned)) return null;
  const warnings = calls.flatMap((call) => warningsIn(call.findings));
  const label = warnings.length > 1 ? `${warnings.length} warnings` : "Warning";
  const first = warnings[0] && [": ", name(warnings[0].message)];
  return h("span", { class: "clip warned" }, h("strong", {}, label), first);
}

function whoAndWhy(calls) {
  const deciders = calls.flatMap((call) => call.decisions?.map((each) => each.by) ?? call.decidedBy ?? []);
  const who = [...new Set(deciders)].join(", ");
  const why = shortened(calls.find((call) => call.reason)?.reason ?? "");
  return (who || why) && h("span", { class: "clip muted decider" }, name(who), who && why && ": ", name(why));
}

export const rowLink = (id) => rows.get(id)?.firstChild;
