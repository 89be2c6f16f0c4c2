"""What a thread's head, its latest checkpoint, allows: a new run, a write, or going on."""

from django.db.models import QuerySet

from approvals.db.prepared import prepared
from approvals.db.writing import create
from approvals.models import (
    UNFINISHED,
    Account,
    Checkpoint,
    Run,
    RunKind,
    RunStatus,
    Thread,
)
from approvals.runs import checkpoints, endings
from sayso.errors import Conflict, StaleCheckpoint, ThreadBusy
from sayso.graph.checkpoints import CLOSED


def find_or_create(owner: Account, name: str) -> tuple[Thread, bool]:
    """An account's thread, and whether it is new. The transaction's lock on the name keeps out a second maker."""
    for thread in _named(owner.username, name):
        return thread, False
    return create(Thread(owner=owner, name=name)), True


@prepared
def _named(owner_name: str, name: str) -> QuerySet[Thread]:
    return Thread.objects.filter(owner__username=owner_name, name=name)


def require_kind(run: Run, kind: RunKind) -> None:
    """Each kind of agent keeps its state in its own way, so they cannot share a thread."""
    if run.kind != kind:
        raise Conflict(f"This thread belongs to {RunKind(run.kind).label}, and this request is for {kind.label}.")


def free_head(thread: Thread, *, to_branch: bool = False) -> Checkpoint:
    """As `head_to_follow`, but raises `ThreadBusy` if the thread has an unfinished run, queued or not."""
    if is_busy(thread):
        raise ThreadBusy(thread.name)
    return head_to_follow(thread, to_branch=to_branch)


def is_busy(thread: Thread) -> bool:
    """Whether a new run would have to wait."""
    return thread.runs.filter(status__in=UNFINISHED).exists()


def head_to_follow(thread: Thread, *, to_branch: bool = False) -> Checkpoint:
    """The head that a new run follows. A failed run gives way to it, and can no longer be retried."""
    head = checkpoints.head(thread.pk)
    # Only a failed run has approvals to void. A branch leaves anything else with no checkpoint added to it.
    if not head.next_nodes or (to_branch and head.run.status != RunStatus.FAILED):
        return head
    endings.abandon(head)
    return checkpoints.head(thread.pk)


def can_go_on(run: Run, head: Checkpoint) -> bool:
    """Whether the run could still go on from its thread's head."""
    if run.kind == RunKind.SUBMITTED:
        return run.status in UNFINISHED
    # An edit can bring the head back to a failed run that was closed, which must stay so.
    is_open = run.status in UNFINISHED or (
        run.status == RunStatus.FAILED and not run.checkpoints.filter(node=CLOSED).exists()
    )
    return is_open and head.run_id == run.pk and bool(head.next_nodes)


def check_head(thread: Thread, seen_id: str | None) -> None:
    """Refuse a write that was made without knowing of the thread's latest checkpoint."""
    if str(checkpoints.head(thread.pk).id) != seen_id:
        raise StaleCheckpoint(f'Thread "{thread.name}" has moved on since then. Look at it again.')
