"""Applies deadlines and new rules to calls that wait. A decision or a claim does not rely on it: each checks too."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from approvals.db import database, lookups, scopes, transactions
from approvals.errors import Forbidden
from approvals.models import OPEN, Feedback, Interruption, RunKind
from approvals.review import interruptions, loaders
from approvals.review.calls import CallBatch
from approvals.rules import rulebook
from approvals.runs import endings
from sayso import FeedbackResult
from sayso.errors import Conflict

BATCH = 50


def reevaluate(interruption: Interruption, *, is_sweep: bool = False) -> CallBatch:
    """Its calls as they stand at this moment. Once its run has gone on, the run's own claims see to that."""
    batch = CallBatch(interruption, is_sweep=is_sweep)
    if batch.is_at_rest:
        batch.reconsider()
    if batch.must_cancel:
        batch.save()
        endings.ask_to_cancel(interruption.run, None)
        interruptions.touched(interruption)
        interruption.refresh_from_db(fields=["status", "cancelled_at"])
    elif batch.has_changed:
        interruptions.follow(batch)
    return batch


def _reevaluate_by_id(uid: UUID, *, is_sweep: bool = False) -> None:
    with transactions.atomic(scopes.of_interruption(str(uid))):
        for interruption in lookups.interruptions_with(uid):
            reevaluate(interruption, is_sweep=is_sweep)


@asynccontextmanager
async def showing_why(interruption_id: str) -> AsyncIterator[None]:
    """Around a decision or a claim. A refusal undoes its catching up, often its cause, so that is done again."""
    try:
        yield
    except (Conflict, Forbidden):
        with suppress(ValueError):
            await database.call(_reevaluate_by_id, UUID(interruption_id.strip()))
        raise


def sweep() -> bool:
    """One batch, overdue calls first. Gives whether there may be more."""
    for wanted in (Q(due_at__lte=timezone.now()), Q(judged_under__lt=rulebook.current().version)):
        rows = Feedback.objects.filter(wanted).order_by()
        if not rows.exists():
            continue
        has_gone_on = ~Q(interruption__status__in=OPEN) & ~Q(interruption__run__kind=RunKind.SUBMITTED)
        has_started = Exists(loaders.standing_executions().filter(feedback=OuterRef("pk")))
        never_runs = Q(result__in=[FeedbackResult.REJECTED, FeedbackResult.ANSWERED])
        is_over = never_runs | Q(interruption__cancelled_at__isnull=False) | has_started
        with transaction.atomic():
            rows.filter(is_over | has_gone_on).update(due_at=None, judged_under=None)
        uids = list(rows.values_list("interruption__uid", flat=True)[:BATCH])
        for uid in set(uids):
            with transactions.apart("A call could not be brought up to date"):
                _reevaluate_by_id(uid, is_sweep=True)
        if len(uids) == BATCH:
            return True
    return False
