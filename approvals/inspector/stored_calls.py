"""The latest calls as their agents first made them, reviewed or not, to hold rules against."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self
from uuid import UUID

from django.db.models import Q, QuerySet

from approvals.models import Checkpoint, Execution, Feedback, Run
from approvals.review.executions import Unreviewed
from approvals.rules.budgets import Ledger
from approvals.rules.judging import Ruling
from approvals.rules.rulebook import Rulebook
from approvals.runs import checkpoints, examining
from sayso import DecisionSource, FeedbackResult, ToolFeedback

MAX_CALLS = 2000


@dataclass(frozen=True, slots=True)
class StoredCall:
    """`fate` is what became of it. A hosted call that ran unreviewed has no `row`."""

    at: datetime
    checkpoint_id: UUID
    run: Run
    call: Unreviewed
    fate: str
    row: Feedback | None = None

    def ruling(self, book: Rulebook, ledger: Ledger) -> Ruling:
        is_approvable = self.row is None or FeedbackResult.APPROVED in self.row.own_results
        return self.call.ruling(book, self.run, ledger, is_approvable=is_approvable)

    def with_findings_for(self, *books: Rulebook) -> Self:
        """It has none if it was edited, if no rule needed any, or if it is from before there were findings."""
        call, row = self.call, self.row
        if not any(map(call.lacks_findings, books)):
            return self
        shown = ToolFeedback(row.call_id if row else "", call.tool, call.arguments, schema=row.schema if row else {})
        at = checkpoints.load(Checkpoint.objects.get(pk=self.checkpoint_id))
        found = examining.examine_at(self.run, at, [shown], before=self.at)[shown.id]
        return replace(self, call=replace(call, examination=found.stored()))


def latest() -> list[StoredCall]:
    """Oldest first, and those of one turn in their order."""
    newest_first = sorted([*_reviewed(Feedback.objects.all()), *_unreviewed()], key=lambda each: each.at, reverse=True)
    return newest_first[:MAX_CALLS][::-1]


def doubted(tool: str) -> list[StoredCall]:
    """The latest calls to one tool, however old, that were warned, or that a person rejected, edited or answered."""
    is_not_approved = Q(source=DecisionSource.REVIEWER) & ~Q(result=FeedbackResult.APPROVED)
    is_doubted = is_not_approved | Q(is_warned=True) | Q(original_arguments__isnull=False)
    return list(_reviewed(Feedback.objects.filter(is_doubted, name__iexact=tool)))


def _reviewed(rows: QuerySet[Feedback]) -> Iterator[StoredCall]:
    for row in rows.select_related("interruption__run__thread").order_by("-pk")[:MAX_CALLS]:
        pause = row.interruption
        if row.original_arguments is None:
            call = Unreviewed(row.name, row.arguments, pause.path, row.is_gated, row.examination)
        else:
            call = Unreviewed(row.name, row.original_arguments, pause.path, row.is_gated)
        fate = "expired" if row.source == "EXPIRY" else row.result.lower() or "undecided"
        yield StoredCall(pause.created_at, pause.checkpoint_id, pause.run, call, fate, row)


def _unreviewed() -> Iterator[StoredCall]:
    ran = Execution.objects.filter(unreviewed__isnull=False).select_related("checkpoint__run__thread")
    for each in ran.defer("checkpoint__changes", "output").order_by("-pk")[:MAX_CALLS]:
        call = Unreviewed(**each.unreviewed)
        yield StoredCall(each.claimed_at, each.checkpoint_id, each.checkpoint.run, call, "ran unreviewed")
