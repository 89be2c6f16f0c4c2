"""Deletes threads whole. The audit log keeps its entries, which have no payloads."""

import time
from collections.abc import Callable
from datetime import datetime
from typing import TypeVar
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from approvals.accounts import permissions
from approvals.audit import audit_log
from approvals.models import (
    MOVING,
    OPEN,
    Account,
    AuditAction,
    Execution,
    Interruption,
    KeptAnswer,
    LangGraphThread,
    Run,
    Thread,
)
from approvals.review import standing_approvals
from approvals.rules import spending
from approvals.runs import checkpoints
from approvals.wakeups import changes
from sayso import ExecutionStatus, exactjson
from sayso.errors import StillRunning, ThreadBusy

PRUNED_AT_ONCE = 20
BETWEEN_BATCHES_SECONDS = 0.1

Row = TypeVar("Row", Thread, LangGraphThread)
_SAME_THREAD = Q(owner=OuterRef("owner"), name=OuterRef("name"))


@transaction.atomic
def erase_named(by: Account, name: str, owner_name: str | None) -> None:
    """As `erase`. The name may also be that of a thread which has only LangGraph's checkpoints."""
    saved = permissions.langgraph_thread(by, name, owner_name)
    if saved and not Thread.objects.filter(owner__username=saved.owner_id, name=saved.name).exists():
        permissions.require_admin(by, "erase a thread")
        _delete_langgraph(saved, by)
    else:
        erase(by, permissions.thread(by, name, owner_name))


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
        | Exists(standing_approvals.in_force().filter(interruption__thread=OuterRef("pk")))
        | Exists(LangGraphThread.objects.filter(_SAME_THREAD, written_at__gt=moment))
    )


def _only_langgraph_over_since(moment: datetime) -> QuerySet[LangGraphThread]:
    """One that has approvals too goes when they do."""
    return LangGraphThread.objects.filter(~Exists(Thread.objects.filter(_SAME_THREAD)), written_at__lte=moment)


def count_over_since(moment: datetime) -> int:
    """How many threads `prune` would erase."""
    return over_since(moment).count() + _only_langgraph_over_since(moment).count()


def prune(moment: datetime) -> int:
    """Erase those threads, and give how many. It goes in batches, so that a running server gets its turns to write."""
    spending.forget_old()
    return _prune(over_since(moment), _delete) + _prune(_only_langgraph_over_since(moment), _delete_langgraph)


def _prune(over: QuerySet[Row], delete: Callable[[Row, None], None]) -> int:
    found, count = list(over.values_list("pk", flat=True)), 0
    for start in range(0, len(found), PRUNED_AT_ONCE):
        with transaction.atomic():
            for thread in over.filter(pk__in=found[start : start + PRUNED_AT_ONCE]):
                delete(thread, None)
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
    for saved in LangGraphThread.objects.filter(owner__username=thread.owner_id, name=thread.name):
        _delete_langgraph(saved, by)
    for each in standing_approvals.in_force().filter(interruption__thread=thread):
        standing_approvals.revoke(each, by, "The thread that it was given in was erased.")
    spending.forget_keys(thread)
    checkpoints.forget(thread)
    thread.delete()


def _delete_langgraph(thread: LangGraphThread, by: Account | None) -> None:
    audit_log.append(AuditAction.ERASED, None, by, account=thread.owner_id, checkpoints=thread.checkpoint_count)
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
