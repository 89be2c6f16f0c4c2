"""An interruption's calls under the rules: asking, asking anew, deadlines, and whether an approval still stands."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import timedelta
from functools import cached_property, partial
from itertools import chain
from typing import Any

from django.utils import timezone

from approvals.accounts import visibility
from approvals.accounts.reviewers import Reviewers
from approvals.audit import audit_log
from approvals.db.writing import create, insert, update
from approvals.findings.examination import Examined
from approvals.models import (
    OPEN,
    Account,
    AuditAction,
    Decision,
    Feedback,
    Interruption,
    RunKind,
    StandingApproval,
    Topic,
)
from approvals.notifications import outbox
from approvals.review import loaders, review_spans, standing_approvals
from approvals.review.cards import RESTORED, explain, note_findings, show, take_results
from approvals.rules import budgets, judging, rulebook, spending
from approvals.rules.judging import Ruling
from sayso import DecisionSource, FeedbackResult, ToolFeedback
from sayso.feedback import APPROVING

READ_ONLY_RULE = "allowReadOnly"
# No admin has set this one: it is the word of whoever holds the key, and the record must say so.
OWN_READ_ONLY_RULE = "its own --allow-read-only"
READ_ONLY_RULES = (READ_ONLY_RULE, OWN_READ_ONLY_RULE)
_CHANGED = "The rules, or who may approve it, have changed since it was approved."


class CallBatch:
    """Changes are made to the rows in memory, inside one transaction, and `interruptions.follow` then saves them."""

    def __init__(self, interruption: Interruption, *, is_new: bool = False, is_sweep: bool = False) -> None:
        self.interruption = interruption
        self.rows = {} if is_new else {row.call_id: row for row in loaders.feedbacks_of([interruption.pk])}
        self.executions = loaders.claims_on(self.rows.values(), interruption.checkpoint_id)
        self.must_cancel = False
        self._is_sweep = is_sweep
        self._is_new = is_new
        self._now = timezone.now()
        self._changed: dict[str, Feedback] = {}
        self._charged: set[str] = set()
        self._news: defaultdict[Topic, dict[str, Feedback]] = defaultdict(dict)

    @property
    def calls(self) -> tuple[ToolFeedback, ...]:
        return tuple(loaders.call(row, self.interruption, self.executions.get(key)) for key, row in self.rows.items())

    @property
    def is_at_rest(self) -> bool:
        """Whether its calls can be asked anew from outside. Once its run has gone on, the run's own claims do that."""
        interruption = self.interruption
        if interruption.cancelled_at:
            return False
        return interruption.status in OPEN or interruption.run.kind == RunKind.SUBMITTED

    @property
    def has_changed(self) -> bool:
        return bool(self._changed)

    @property
    def unstarted(self) -> list[Feedback]:
        """The calls on which no claim stands."""
        return [row for row in self.rows.values() if row.call_id not in self.executions]

    @cached_property
    def _book(self) -> rulebook.Rulebook:
        return rulebook.current()

    def judge(self, row: Feedback) -> Ruling:
        """What today's rules make of a call as it now stands."""
        run, call = self.interruption.run, judging.Call.of_row(row, self.interruption)
        is_unasked = row.pk is None or row.source == DecisionSource.RULE
        ruling = self._book.judge(call, self._ledger(row) if is_unasked else budgets.no_budgets)
        # Only an MCP server's read-only tool is submitted ungated. Once it is put to a person, it stays theirs.
        is_read_only = run.kind == RunKind.SUBMITTED and not row.is_gated
        if is_read_only and is_unasked and call.is_approvable and not (ruling.rule or ruling.over_budget):
            return Ruling("allow", READ_ONLY_RULE if run.is_gateway else OWN_READ_ONLY_RULE)
        return ruling

    def _ledger(self, row: Feedback) -> budgets.Ledger:
        """A sweep charges nothing, or approvals that nobody will ever claim would use up a new budget. A claim does."""
        if self._is_sweep:
            return budgets.nothing_spent
        return partial(spending.spent_by_others, self.interruption, row.call_id)

    def add(
        self, calls: Sequence[ToolFeedback], ungated: Collection[str], examined: Examined, warning: str = ""
    ) -> None:
        """Ask about new calls, of which only a rule holds back the `ungated`. Only now can one be approved unseen."""
        rows = [Feedback(interruption=self.interruption, call_id=each.id, name=each.name) for each in calls]
        for row, call in zip(rows, calls, strict=True):
            row.description, row.is_gated = call.description, call.id not in ungated
            row.asked_anew = warning
            row.asked_at = self.interruption.created_at if self._is_new else self._now
            take_results(row, call)
            note_findings(row, examined.get(call.id))
            self.rows[call.id] = show(row, call)
        asker = {"owner": self.interruption.run.thread.owner_id, "agent": self.interruption.agent}
        self.audit(AuditAction.PAUSED, rows, None, **asker, calls={row.call_id: row.name for row in rows})
        for row in rows:
            self._first_ask(row)

    def _first_ask(self, row: Feedback) -> None:
        if self.interruption.run.was_restored:
            explain(row, RESTORED)
            self._ask(row, self._book.judge(judging.Call.of_row(row, self.interruption), budgets.no_budgets))
            return
        ruling = self.judge(row)
        row.over_budget = list(ruling.over_budget) or None
        self.take(row, ruling)
        if ruling.effect == "allow":
            self._pay(row, ruling)
            self.close(row, FeedbackResult.APPROVED, DecisionSource.RULE)
        elif ruling.effect == "review" and (standing := standing_approvals.use_one_for(row, self.interruption)):
            self._approve_ahead(row, standing)
        else:
            self._ask(row, ruling)

    def _pay(self, row: Feedback, ruling: Ruling) -> None:
        if ruling.charge and not self._is_sweep:
            spending.pay(self.interruption, row.call_id, ruling.charge)
            self._charged.add(row.call_id)

    def note_start(self, row: Feedback) -> None:
        """For a call that has just been reconsidered, and is now claimed."""
        if row.call_id in self._charged:
            spending.note_start(self.interruption, row.call_id)

    def _give_back(self, row: Feedback) -> None:
        """Before a call loses its approval."""
        if row.source == DecisionSource.RULE:
            spending.give_back(self.interruption, [row.call_id])
            self._charged.discard(row.call_id)

    def _approve_ahead(self, row: Feedback, standing: StandingApproval) -> None:
        row.standing_uid, row.approvers = standing.uid, [standing.by_id]
        self.close(row, FeedbackResult.APPROVED, DecisionSource.REVIEWER, standing.by)
        said = {"result": row.result, "rule": row.rule, "standingApproval": str(standing.uid)}
        self.audit(AuditAction.DECIDED, [row], standing.by, None, call=row.call_id, version=row.version, **said)

    def ask_anew(self, row: Feedback, cause: str = "") -> None:
        """Void a call's approvals. An answer to the old version no longer counts."""
        self._give_back(row)
        row.version += 1
        if row.result:
            row.asked_at = self._now
        row.result, row.source, row.reason, row.decided_by, row.decided_at = "", "", None, None, None
        row.approvers, row.standing_uid = [], None
        explain(row, cause)
        self.executions.pop(row.call_id, None)
        self.audit(AuditAction.ASKED_ANEW, [row], call=row.call_id, version=row.version, cause=cause)
        self._ask(row, self.judge(row))

    def doubt(self, row: Feedback) -> None:
        """After a restore, have a person look afresh at a call that had not started when the backup was made."""
        if row.result in APPROVING:
            self.ask_anew(row, RESTORED)
        elif not row.result:
            self._void_approvals(row, row.approvers)
            explain(row, RESTORED)
            # If it expired now, the model would be told that it never ran, which nobody knows.
            if row.due_at:
                row.due_at = self._now + timedelta(seconds=row.terms.expires_seconds or 0)
            self.touch(row)

    def _ask(self, row: Feedback, ruling: Ruling) -> None:
        if ruling.effect == "deny":
            self._deny(row, ruling)
        else:
            self.take(row, ruling, restarts=True)
            self.tell(Topic.REQUESTED, row)

    def _deny(self, row: Feedback, ruling: Ruling) -> None:
        self._give_back(row)
        row.rule, row.reason, row.standing_uid = ruling.rule, ruling.reason, None
        self.close(row, FeedbackResult.REJECTED, DecisionSource.RULE)

    def take(self, row: Feedback, ruling: Ruling, *, restarts: bool = False) -> None:
        """Put a call under a rule's terms. Unless it `restarts`, the time that it has already waited counts."""
        asked_at = self._now
        if row.due_at and not (restarts or row.result):
            asked_at = row.due_at - _time_allowed(row)
        row.rule, row.terms, row.judged_under = ruling.rule, ruling.terms, self._book.version
        row.is_escalated = row.is_escalated and not restarts and ruling.terms.on_expiry == "escalate"
        if row.result:
            row.due_at = row.use_by
        else:
            row.due_at = asked_at + _time_allowed(row) if ruling.terms.expires_seconds else None
        self.touch(row)

    def close(self, row: Feedback, result: FeedbackResult, source: DecisionSource, by: Account | None = None) -> None:
        """Give a call its result."""
        had_waited = not row.result
        row.result, row.source, row.decided_by, row.decided_at = result, source, by, self._now
        row.due_at = row.use_by
        if result not in APPROVING:
            row.judged_under = None
        if review_spans.is_wanted(self.interruption):
            review_spans.record(self.interruption, row, self._now, had_waited=had_waited)
        if by is None:
            said = {"result": result, "source": source, "rule": row.rule, "rulesVersion": self._book.version}
            self.audit(AuditAction.DECIDED, [row], None, None, call=row.call_id, version=row.version, **said)
        self.touch(row)
        if result is FeedbackResult.ANSWERED:
            self.tell(Topic.ANSWERED, row)
        elif result not in APPROVING or (by and not row.standing_uid):
            self.tell(Topic.DECIDED, row)

    def reconsider(self) -> None:
        """Bring each call that may yet run up to date with the clock, the rules and the accounts.

        This never approves a call, and never undoes a rejection. If an undecided one expires, see `must_cancel`.
        """
        for row in self.unstarted:
            # The deadline is first, so that no change of rules revives a call that was overdue.
            for check in (self._meet_deadline, self._follow_rules, self._meet_deadline, self._count_approvals):
                if not row.result or row.result in APPROVING:
                    check(row)

    def _meet_deadline(self, row: Feedback) -> None:
        while not row.result and row.due_at and row.due_at <= self._now:
            terms = row.terms
            if terms.on_expiry == "escalate" and not row.is_escalated:
                row.is_escalated = True
                row.due_at += timedelta(seconds=terms.expires_seconds or 0)
                self.audit(AuditAction.ESCALATED, [], call=row.call_id, groups=terms.escalate_to)
                self.tell(Topic.ESCALATED, row)
            else:
                row.reason = None
                self.close(row, FeedbackResult.REJECTED, DecisionSource.EXPIRY)
                self.must_cancel |= terms.on_expiry == "cancel"

    def _follow_rules(self, row: Feedback) -> None:
        ruling, groups = self.judge(row), row.groups
        self._pay(row, ruling)
        if ruling.is_fault and self._is_sweep:
            # A slip in a new rule must not reject all that waits. Nothing runs meanwhile: a claim is judged afresh.
            row.judged_under = self._book.version
            self.touch(row)
        elif ruling.effect == "deny":
            self._deny(row, ruling)
        elif row.source == DecisionSource.RULE and ruling.effect != "allow":
            row.over_budget = list(ruling.over_budget) or None
            self.ask_anew(row, "The rule that allowed it no longer does.")
        elif (row.judged_under, row.rule) != (self._book.version, ruling.rule):
            self.take(row, ruling)
            if row.result and FeedbackResult.APPROVED not in row.allowed_results:
                self.ask_anew(row, _CHANGED)
            elif not row.result and row.groups != groups:
                self.tell(Topic.REQUESTED, row)

    def _count_approvals(self, row: Feedback) -> None:
        if not row.approvers and row.source != DecisionSource.REVIEWER:
            return
        self.void_lost_approvals(row, Reviewers.of(row.approvers))
        is_enough = len(row.approvers) >= row.terms.approvals
        if is_enough != (row.result in APPROVING):
            self.ask_anew(row, _CHANGED)
        elif row.use_by and row.use_by <= self._now:
            self.ask_anew(row, "Its approval was not used in time.")
        elif row.standing_uid and not standing_approvals.still_covers(row, self.interruption):
            self.ask_anew(row, "The standing approval that covered it no longer does.")

    def void_answers(self, row: Feedback, names: Sequence[str]) -> None:
        """Strike off these people's answers to a call that is still short of its quorum."""
        row.decisions.filter(version=row.version, result=FeedbackResult.ANSWERED, by__username__in=names).update(
            is_void=True
        )
        self.audit(AuditAction.VOIDED, [], call=row.call_id, version=row.version, answerers=names)
        self.touch(row)

    def void_lost_approvals(self, row: Feedback, reviewers: Reviewers) -> None:
        """Strike off those who may no longer approve it. If they regain the right, they must approve again."""
        counted = reviewers.approvers(row, self.interruption)
        lost = [name for name in row.approvers if name not in counted]
        self._void_approvals(row, lost)
        if lost and not row.result:
            explain(row, f"The approval of {' and '.join(lost)} is void: they lost the right to give it.")

    def ask_anew_if_short(self, row: Feedback) -> None:
        """For an approved call, once some of its approvals are void."""
        if row.result in APPROVING and len(row.approvers) < row.terms.approvals:
            self.ask_anew(row, _CHANGED)

    def _void_approvals(self, row: Feedback, names: Sequence[str]) -> None:
        if not names:
            return
        row.approvers = [name for name in row.approvers if name not in names]
        approvals = row.decisions.filter(version=row.version, result=FeedbackResult.APPROVED)
        approvals.filter(by__username__in=names).update(is_void=True)
        self.audit(AuditAction.VOIDED, [], call=row.call_id, version=row.version, approvers=names)
        self.touch(row)

    def audit(
        self,
        action: AuditAction,
        about: Sequence[Feedback],
        by: Account | None = None,
        payload: object = None,
        **details: Any,
    ) -> None:
        """Record an act, with the digests of the calls that it is about."""
        named = {"tool": self.rows[details["call"]].name} if "call" in details else {}
        audit_log.append(action, self.interruption, by, about=about, payload=payload, **named, **details)

    def touch(self, row: Feedback) -> None:
        """Have a row saved."""
        self._changed[row.call_id] = row

    def tell(self, topic: Topic, row: Feedback) -> None:
        """Have a row saved, and a notice sent of it."""
        self.touch(row)
        self._news[topic][row.call_id] = row

    def save(self) -> None:
        """Write the rows and queue their notices. The interruption gets its audience, in memory."""
        interruption, changed = self.interruption, self._changed.values()
        new = [row for row in changed if not row.pk]
        for row in changed:
            if row.pk:
                update(row, **{name: getattr(row, name) for name in _MUTABLE})
            else:
                create(row)
        insert([_decision_given_ahead(row) for row in new if row.standing_uid])
        if (audience := self._audience()) is not None:
            interruption.audience = audience
        outbox.add(interruption, {topic: list(rows.values()) for topic, rows in self._news.items()})
        self._changed.clear()
        self._news.clear()

    def _audience(self) -> str | None:
        """Those whom its calls are put to, or `None` to leave it. One that only rules have decided is put to nobody."""
        owner = self.interruption.run.thread.owner_id
        asked = [self.rows[call.id] for call in self.calls if call.source != DecisionSource.RULE or call.is_unknown]
        if not asked:
            return visibility.of([], owner) if self._is_new and self.rows else None
        groups = [row.groups for row in asked]
        return visibility.of(chain(*groups), owner) if all(groups) else visibility.ANYONE


def _decision_given_ahead(row: Feedback) -> Decision:
    return Decision(
        feedback=row, by=row.decided_by, version=row.version, result=row.result, standing_uid=row.standing_uid
    )


def _time_allowed(row: Feedback) -> timedelta:
    return timedelta(seconds=(row.terms.expires_seconds or 0) * (2 if row.is_escalated else 1))


_FIXED = ("id", "interruption", "call_id", "name")
_MUTABLE = [each.attname for each in Feedback._meta.fields if each.name not in _FIXED]
