"""An approval is void for good once its giver loses the right to give it, if it has not been used by then.

A decision and a claim count approvals too, but only by the accounts as they are at that moment. They could not tell
that someone was deactivated and then reactivated.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet

from approvals.accounts.reviewers import Reviewers
from approvals.models import UNFINISHED, Decision, Feedback, InterruptionStatus, Run, RunStatus
from approvals.review import interruptions, loaders, standing_approvals
from approvals.review.calls import CallBatch
from sayso.feedback import APPROVING, FeedbackResult


@contextmanager
def of_lost_approvals() -> Iterator[None]:
    """A transaction in which accounts or groups change. It also works as a decorator."""
    with transaction.atomic():
        # Also before, for a right that was lost in some other way, and that this change may give back.
        _void_lost()
        yield
        _void_lost()


def _void_lost() -> None:
    reviewers = Reviewers.of_all()
    standing_approvals.revoke_lost(reviewers)
    affected = {
        row.interruption
        for row in _with_unused_approvals()
        if reviewers.approvers(row, row.interruption) != row.approvers
    }
    for interruption in sorted(affected, key=lambda each: each.pk):
        batch = CallBatch(interruption)
        for row in batch.unstarted:
            if row.approvers and (not row.result or row.result in APPROVING):
                batch.void_lost_approvals(row, reviewers)
                if batch.is_at_rest:
                    batch.ask_anew_if_short(row)
        interruptions.follow(batch)
    _void_lost_answers(reviewers)


def _void_lost_answers(reviewers: Reviewers) -> None:
    """Only those that wait for a quorum. An answer that has one is final, as a rejection is."""
    waiting = Decision.objects.filter(
        feedback__interruption__status=InterruptionStatus.PENDING,
        feedback__result="",
        version=F("feedback__version"),
        result=FeedbackResult.ANSWERED,
        is_void=False,
    )
    for answer in waiting.select_related("feedback__interruption__run__thread"):
        row = answer.feedback
        if answer.by_id not in reviewers.deciders(row, row.interruption):
            row.interruption.refresh_from_db(fields=["revision"])
            batch = CallBatch(row.interruption)
            batch.void_answers(batch.rows[row.call_id], [answer.by_id])
            interruptions.follow(batch)


def _with_unused_approvals() -> QuerySet[Feedback]:
    # A failed run can be retried, and would then use its approvals.
    runs = Run.objects.filter(status__in=[*UNFINISHED, RunStatus.FAILED])
    has_started = Exists(loaders.standing_executions().filter(feedback=OuterRef("pk")))
    rows = Feedback.objects.filter(interruption__run__in=runs, interruption__cancelled_at=None)
    rows = rows.filter(~has_started, result__in=["", *APPROVING]).exclude(approvers=[])
    rows = rows.select_related("interruption__run__thread").order_by()
    return rows.defer("arguments", "original_arguments", "schema", "facts")
