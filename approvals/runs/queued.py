"""Runs that wait for their thread. Each begins once all that were started before it have ended.

A queued run is `PENDING`, and has no checkpoint. It is a row, so the order outlasts a restart.
"""

from django.db.models import Exists, OuterRef, Q, QuerySet

from approvals.db.prepared import prepared
from approvals.models import UNFINISHED, Run
from approvals.wakeups import run_queue


def is_held_up() -> Q:
    """True of a queued run that must go on waiting: for one that has begun, or for one ahead of it in the queue."""
    others = Run.objects.filter(thread=OuterRef("thread"), status__in=UNFINISHED)
    return Q(is_queued=True) & Q(Exists(others.filter(Q(is_queued=False) | Q(pk__lt=OuterRef("pk")))))


def wake_next(ended: Run) -> None:
    """Call it in the transaction that ends a run."""
    for run in _first_queued(ended.thread_id):
        run_queue.add(run)


@prepared
def _first_queued(thread_pk: int) -> QuerySet[Run]:
    return Run.objects.filter(thread=thread_pk, is_queued=True, status__in=UNFINISHED).order_by("pk")[:1]
