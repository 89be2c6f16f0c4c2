"""Deletes threads whole. The audit log keeps its entries, which have no payloads."""

import time
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from approvals.accounts import permissions
from approvals.audit import audit_log
from approvals.models import MOVING, OPEN, Account, AuditAction, Execution, Interruption, KeptAnswer, Run, Thread
from approvals.runs import checkpoints
from approvals.wakeups import changes
from sayso import ExecutionStatus, exactjson
from sayso.errors import StillRunning, ThreadBusy

PRUNED_AT_ONCE = 20
BETWEEN_BATCHES_SECONDS = 0.1


@transaction.atomic
def erase(by: Account, thread: Thread) -> None:
    """Delete a thread with all that it holds, unless something of it is at work."""
    permissions.require_admin(by, "erase a thread")
    if thread.runs.filter(status__in=MOVING, is_queued=False).exists():
        raise ThreadBusy(thread.name)
    if Execution.objects.filter(checkpoint__thread=thread, still_running=True).exists():
        raise StillRunning("A tool of this thread is still running. Erase it once that has reported.")
    _delete(thread, by)


def over_since(moment: datetime) -> QuerySet[Thread]:
    """Threads whose runs had all ended by then, and in which nothing has been added since, or waits for anyone."""
    recent = Q(finished_at=None) | Q(finished_at__gt=moment) | Q(checkpoints__created_at__gt=moment)
    at_work = Q(still_running=True) | Q(status=ExecutionStatus.CLAIMED)
    return Thread.objects.exclude(
        Exists(Run.objects.filter(recent, thread=OuterRef("pk")))
        | Exists(Interruption.objects.filter(thread=OuterRef("pk"), status__in=OPEN))
        | Exists(Execution.objects.filter(at_work, checkpoint__thread=OuterRef("pk")))
    )


def prune(moment: datetime) -> int:
    """Erase those threads, and give how many. It goes in batches, so that a running server gets its turns to write."""
    found, count = list(over_since(moment).values_list("pk", flat=True)), 0
    for start in range(0, len(found), PRUNED_AT_ONCE):
        with transaction.atomic():
            for thread in over_since(moment).filter(pk__in=found[start : start + PRUNED_AT_ONCE]):
                _delete(thread, None)
                count += 1
        time.sleep(BETWEEN_BATCHES_SECONDS)
    return count


def _delete(thread: Thread, by: Account | None) -> None:
    for interruption in thread.interruptions.select_related("run"):
        revision, audience = interruption.revision + 1, interruption.past_audience
        audit_log.append(AuditAction.ERASED, interruption, by, revision=revision, audience=audience)
        if not interruption.run.is_hosted:
            _forget_answers(interruption.uid)
        changes.interruptions.announce(interruption.uid)
    for run in thread.runs.all():
        audit_log.append(AuditAction.ERASED, run, by)
        _forget_answers(run.uid)
        changes.events.announce(run.uid)
    checkpoints.forget(thread)
    thread.delete()


def _forget_answers(uid: UUID) -> None:
    """Blank the kept answers that show this run or interruption. Each key stays, or a retry would do its work again."""
    own = []
    for pk, body in KeptAnswer.objects.filter(body__contains=str(uid)).values_list("pk", "body").iterator():
        # Another thread's answer may only mention it: in its own id, its metadata or its arguments.
        answer = exactjson.loads(body)
        if isinstance(answer, dict) and str(uid) in (answer.get("id"), answer.get("runId")):
            own.append(pk)
    KeptAnswer.objects.filter(pk__in=own).update(body="", is_final=True)
