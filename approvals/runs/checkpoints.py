"""Stores checkpoints as changes, and rebuilds their states."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any
from uuid import UUID

from cachetools import LRUCache
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet

import sayso
from approvals.models import Checkpoint, Run, Thread
from sayso import NotFound, OverAllState, Usage
from sayso.graph import codec

# A checkpoint never changes, so its state can be kept under its id with no fear of going stale.
_states: LRUCache[UUID, OverAllState] = LRUCache(maxsize=256)
_states_lock = threading.Lock()


@dataclass(slots=True)
class Unsaved:
    """A checkpoint with its changes encoded. Making one raises `InvalidState` if they cannot be."""

    checkpoint: sayso.Checkpoint
    changes: str = field(init=False)

    def __post_init__(self) -> None:
        self.changes = codec.encode(self.checkpoint.changes)


def append(run: Run, batch: Sequence[Unsaved], *, after: int) -> None:
    """Add checkpoints to the run's thread. A constraint refuses them unless `after` is still the head's number."""
    Checkpoint.objects.bulk_create(_row(run, each, number) for number, each in enumerate(batch, after + 1))
    newest = batch[-1].checkpoint
    transaction.on_commit(partial(_remember, UUID(newest.id), newest.state))


def _row(run: Run, unsaved: Unsaved, sequence: int) -> Checkpoint:
    checkpoint, usage = unsaved.checkpoint, unsaved.checkpoint.token_usage
    return Checkpoint(
        id=checkpoint.id,
        thread_id=run.thread_id,
        run=run,
        parent_id=checkpoint.parent_id,
        sequence=sequence,
        node=checkpoint.node,
        agent=checkpoint.agent,
        next_node=checkpoint.next or "",
        origin=checkpoint.origin,
        changes=unsaved.changes,
        token_usage=usage and [usage.prompt_tokens, usage.completion_tokens, usage.total_tokens],
        created_at=checkpoint.created_at,
    )


def head(thread_pk: int) -> Checkpoint:
    """The last checkpoint written to a thread, whatever the clock said."""
    return Checkpoint.objects.filter(thread=thread_pk).latest("sequence")


def find(thread: Thread, checkpoint_id: str) -> Checkpoint:
    """A thread's checkpoint with this id or, with none, its head."""
    try:
        return thread.checkpoints.get(id=checkpoint_id.strip()) if checkpoint_id else head(thread.pk)
    except (Checkpoint.DoesNotExist, ValidationError):
        raise NotFound(f'Thread "{thread.name}" has no checkpoint "{checkpoint_id}".') from None


def find_in(threads: QuerySet[Thread], checkpoint_id: str, thread_name: str | None) -> Checkpoint:
    """The checkpoint with this id, in one of these threads."""
    try:
        return Checkpoint.objects.get(
            id=checkpoint_id, thread__in=threads.filter(name=thread_name) if thread_name else threads
        )
    except (Checkpoint.DoesNotExist, ValidationError):
        raise NotFound(f'There is no checkpoint "{checkpoint_id}"{" in that thread" if thread_name else ""}.') from None


def load(row: Checkpoint) -> sayso.Checkpoint:
    """A row as the library's checkpoint, with its whole state."""
    return sayso.Checkpoint(
        id=str(row.id),
        parent_id=str(row.parent_id) if row.parent_id else None,
        node=row.node,
        agent=row.agent,
        next=row.next_node or None,
        origin=sayso.Origin(row.origin),
        state=state_at(row),
        token_usage=Usage(*row.token_usage) if row.token_usage else None,
        created_at=row.created_at,
    )


def state_at(row: Checkpoint) -> OverAllState:
    """The state after a checkpoint's node."""
    with _states_lock:
        state = _states.get(row.id)
    if state is None:
        state = _replay(row)
        _remember(row.id, state)
    return state


def _replay(row: Checkpoint) -> OverAllState:
    earlier = Checkpoint.objects.filter(thread=row.thread_id, sequence__lte=row.sequence).order_by("-sequence")
    wanted: Any = row.id
    lineage = []
    for checkpoint_id, parent_id, changes in earlier.values_list("id", "parent_id", "changes"):
        if checkpoint_id == wanted:
            lineage.append(changes)
            wanted = parent_id
    return OverAllState().after(chain.from_iterable(map(codec.decode, reversed(lineage))))


def forget(thread: Thread) -> None:
    """Drop the states of a thread that is being erased."""
    erased = set(thread.checkpoints.values_list("id", flat=True))
    with _states_lock:
        for checkpoint_id in erased & _states.keys():
            del _states[checkpoint_id]


def _remember(checkpoint_id: UUID, state: OverAllState) -> None:
    with _states_lock:
        _states[checkpoint_id] = state
