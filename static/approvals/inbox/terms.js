// Why a call is here, who has approved it, who still can, and the time that is left.

import { account } from "../api.js";
import { h } from "../dom.js";
import { block, name } from "../text.js";
import { remaining } from "../time.js";
import { allows, isUnclaimed, isUndecided, standingAnswers } from "../states.js";

const MAX_NAMES = 12;
const NO_RULE = { groups: [], approvedBy: [], barred: [] };
const THEN = { reject: "then it is rejected", cancel: "then its run is cancelled", escalate: "then it is escalated" };

function listed(names, separator = ", ") {
  const shown = names.slice(0, MAX_NAMES).flatMap((each, index) => [index > 0 && separator, name(each)]);
  return [shown, names.length > MAX_NAMES && ` and ${names.length - MAX_NAMES} more`];
}

/** Why this account may not decide a waiting call, or null. The server has the last word. */
export function obstacle({ review = NO_RULE }) {
  if (review.barred.includes(account.name)) return "You had a hand in asking for this, so someone else must decide it.";
  const isIn = !review.stillCan || [...review.stillCan, ...review.approvedBy].includes(account.name);
  return isIn ? null : `This is for ${review.groups.join(" or ")} to decide.`;
}

export const hasApproved = ({ review = NO_RULE }) => review.approvedBy.includes(account.name);

export const hasAnswered = (call) => standingAnswers(call).some(({ by }) => by === account.name);

export function terms(call, interruption) {
  const { rule, review = NO_RULE, approvalsNeeded, expiresAt } = call;
  const waits = isUndecided(call, interruption);
  const row = (label, ...value) => h("div", {}, h("dt", {}, label), h("dd", {}, value));
  const rows = [
    rule && row("Rule", h("strong", {}, name(rule)), review.when && block(review.when, "code muted")),
    call.overBudget?.length > 0 &&
      row(
        "Budget",
        call.overBudget.map((each) => block(each)),
      ),
    waits &&
      review.groups.length > 0 &&
      row(review.isEscalated ? "Escalated: for" : "For", listed(review.groups, " or ")),
    waits &&
      approvalsNeeded > 1 &&
      !call.isQuestion &&
      row(
        "Approvals",
        `${review.approvedBy.length} of ${approvalsNeeded}`,
        review.approvedBy.length > 0 && [": ", listed(review.approvedBy)],
      ),
    waits &&
      approvalsNeeded > 1 &&
      allows(call, "ANSWERED") &&
      row("Answers", `${approvalsNeeded} reviewers must give the same one`),
    waits && review.stillCan && row("Who still can", review.stillCan.length ? listed(review.stillCan) : "Nobody"),
    waits && review.barred.length > 0 && row("Not, by four-eyes", listed(review.barred)),
    waits && expiresAt && row("Time left", remaining(expiresAt), `, ${THEN[review.onExpiry]}`),
    review.useBy &&
      isUnclaimed(call, interruption) &&
      row("Time to use it", remaining(review.useBy), ", then it is asked anew"),
  ].filter(Boolean);
  const lead = call.version > 1 ? "Asked anew. " : "Take care. ";
  return [
    waits && review.askedAnew && h("p", { class: "banner warn" }, h("strong", {}, lead), review.askedAnew),
    waits && review.isStuck && stuck(),
    rows.length > 0 && h("dl", { class: "terms" }, rows),
  ];
}

function stuck() {
  const remedy =
    account.role === "admin"
      ? [
          "Add to ",
          h("a", { href: "/settings/groups" }, "the group"),
          ", or change ",
          h("a", { href: "/settings/rules" }, "the rule"),
          ".",
        ]
      : "Tell an admin.";
  return h(
    "p",
    { class: "banner bad" },
    h("strong", {}, "This cannot be decided: "),
    "too few people may approve it. ",
    remedy,
  );
}
