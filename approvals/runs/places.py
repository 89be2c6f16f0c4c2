"""Reads where a run stands, or once stood, with the lanes of its children."""

from collections.abc import Callable

from django.db.models import Q

from approvals.models import Checkpoint, Thread
from approvals.review import turns
from approvals.runs import checkpoints
from sayso.graph.checkpoints import REWRITES, Turn
from sayso.graph.places import Place, gather


def now(head: Checkpoint) -> Place:
    """Where the thread with this head stands, with all that is recorded there."""
    return _gathered(head, lambda row: turns.at(row.id))


def as_of(row: Checkpoint) -> Place:
    """Where the run stood once this checkpoint was written, with nothing recorded there."""
    return _gathered(row, lambda row: Turn())


def _gathered(row: Checkpoint, turn_at: Callable[[Checkpoint], Turn]) -> Place:
    top, later = row, []
    rows = Checkpoint.objects.filter(thread=row.thread_id).defer("changes")
    if row.host_id:
        top = rows.filter(host_id=None, sequence__lt=row.sequence).latest("sequence")
    if row.host_id or row.origin in REWRITES:
        # The copies that a branch or an edit makes are written together, so those after this one count too.
        then = Q(sequence__lte=row.sequence) | Q(origin__in=REWRITES)
        later = list(rows.filter(then, sequence__gt=top.sequence, host_id__isnull=False).order_by("sequence"))
    return gather(top, later, lambda each: (checkpoints.load(each), turn_at(each)))


def find(thread: Thread, checkpoint_id: str) -> Checkpoint:
    """A thread's checkpoint with this id or, with none, the latest that holds its whole state."""
    if checkpoint_id:
        return checkpoints.find(thread, checkpoint_id)
    head = checkpoints.head(thread.pk)
    return checkpoints.find(thread, as_of(head).head.checkpoint.id) if head.host_id else head
