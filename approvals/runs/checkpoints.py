"""Stores checkpoints as changes, and rebuilds their states."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from uuid import UUID

from cachetools import LRUCache
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet

import sayso
from approvals.db.prepared import prepared
from approvals.db.writing import insert
from approvals.models import Checkpoint, Run, Thread
from approvals.review import attachment_store
from sayso import Message, NotFound, Origin, OverAllState
from sayso.graph import codec
from sayso.graph.checkpoints import Lane, LaneKind, made_after
from sayso.graph.state import Change

Rebuilt = tuple[OverAllState, tuple[Change, ...]]
"""A checkpoint's state, and what its lane has made."""

# A checkpoint never changes, so its state never goes stale. Its thread's number is in the key too, since another
# process may erase the thread, and a client may then use the id again.
_states: LRUCache[tuple[int, UUID], Rebuilt] = LRUCache(maxsize=256)
_states_lock = threading.Lock()


@dataclass(slots=True)
class Unsaved:
    """A checkpoint with its changes encoded. Making one raises `InvalidState` if they cannot be."""

    checkpoint: sayso.Checkpoint
    changes: str = field(init=False)
    attachments: list[sayso.Attachment] = field(init=False)

    def __post_init__(self) -> None:
        self.changes = codec.encode(self.checkpoint.changes, with_given=self.checkpoint.lane is not None)
        self.attachments = codec.attachments_of(self.checkpoint.changes, self.changes)


def attachments_of(batch: Sequence[Unsaved]) -> list[sayso.Attachment]:
    """Those that these checkpoints refer to."""
    return [attachment for each in batch for attachment in each.attachments]


def append(run: Run, batch: Sequence[Unsaved], *, after: int) -> None:
    """Add checkpoints to the run's thread. A constraint refuses them unless `after` is still the head's number."""
    insert([_row(run, each, number) for number, each in enumerate(batch, after + 1)])
    attachments = attachments_of(batch)
    attachment_store.add(run, attachments)
    for last in {(each.checkpoint.host_id, each.checkpoint.slot): each.checkpoint for each in batch}.values():
        if _is_as_stored(last.state) and not attachments:
            transaction.on_commit(partial(_remember, (run.thread_id, UUID(last.id)), (last.state, last.made)))


def _is_as_stored(state: OverAllState) -> bool:
    """Whether its attachments read their bytes from the store. The cache would otherwise hold megabytes of those."""
    messages = state.stored("messages")
    if not isinstance(messages, list):
        return True
    return all(each.can_fetch for message in messages if isinstance(message, Message) for each in message.attachments)


def _row(run: Run, unsaved: Unsaved, sequence: int) -> Checkpoint:
    checkpoint, usage, lane = unsaved.checkpoint, unsaved.checkpoint.token_usage, unsaved.checkpoint.lane
    return Checkpoint(
        id=checkpoint.id,
        thread_id=run.thread_id,
        run_id=run.pk,
        parent_id=checkpoint.parent_id,
        sequence=sequence,
        node=checkpoint.node,
        agent=checkpoint.agent,
        next_nodes=list(checkpoint.next_nodes),
        host_id=checkpoint.host_id,
        lane=lane and {"slot": lane.slot, "kind": lane.kind, "path": list(lane.path), "is_parallel": lane.is_parallel},
        origin=checkpoint.origin,
        changes=unsaved.changes,
        token_usage=usage and [usage.prompt_tokens, usage.completion_tokens, usage.total_tokens],
        cached_tokens=usage.cached_tokens if usage else 0,
        started_at=checkpoint.started_at,
        created_at=checkpoint.created_at,
    )


def head(thread_pk: int) -> Checkpoint:
    """The last checkpoint written to a thread, whatever the clock said."""
    if found := _latest(thread_pk):
        return found[0]
    raise NotFound("This thread has been erased.")


@prepared
def _latest(thread_pk: int) -> QuerySet[Checkpoint]:
    return Checkpoint.objects.filter(thread=thread_pk).order_by("-sequence")[:1]


def find(thread: Thread, checkpoint_id: str) -> Checkpoint:
    """A thread's checkpoint with this id."""
    try:
        return thread.checkpoints.get(id=checkpoint_id.strip())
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
    state, made = _rebuilt(row)
    lane = row.lane
    return sayso.Checkpoint(
        id=str(row.id),
        parent_id=str(row.parent_id) if row.parent_id else None,
        node=row.node,
        agent=row.agent,
        next_nodes=tuple(row.next_nodes),
        origin=Origin(row.origin),
        lane=lane and Lane(str(row.host_id), row.slot, LaneKind(lane["kind"]), tuple(row.path), lane["is_parallel"]),
        state=state,
        made=made,
        token_usage=row.usage,
        started_at=row.started_at,
        created_at=row.created_at,
    )


def state_at(row: Checkpoint) -> OverAllState:
    """The state after a checkpoint's node."""
    return _rebuilt(row)[0]


def _rebuilt(row: Checkpoint) -> Rebuilt:
    with _states_lock:
        rebuilt = _states.get((row.thread_id, row.id))
    if rebuilt is None:
        rebuilt = _replay(row)
        _remember((row.thread_id, row.id), rebuilt)
    return rebuilt


def _replay(row: Checkpoint) -> Rebuilt:
    changes: list[Change] = []
    made: tuple[Change, ...] = ()
    fetch = attachment_store.fetcher(row.thread_id)
    for origin, is_in_lane, stored in reversed(list(_lineage(row))):
        changes += (own := codec.decode(stored, fetch))
        made = made_after(made, origin, own) if is_in_lane else ()
    return OverAllState().after(changes), made


def _lineage(row: Checkpoint) -> Iterator[tuple[Origin, bool, str]]:
    """The origin and changes of a checkpoint and each of its ancestors, back to where its state began."""
    earlier = Checkpoint.objects.filter(thread=row.thread_id, sequence__lte=row.sequence).order_by("-sequence")
    wanted: UUID | None = row.id
    for checkpoint_id, parent_id, origin, lane, changes in earlier.values_list(
        "id", "parent_id", "origin", "lane", "changes"
    ):
        if checkpoint_id == wanted:
            yield Origin(origin), lane is not None, changes
            wanted = None if origin == Origin.ENTRY and lane["kind"] == LaneKind.TOOL else parent_id


def forget(thread: Thread) -> None:
    """Drop the states of a thread that is being erased."""
    with _states_lock:
        for key in [key for key in _states if key[0] == thread.pk]:
            del _states[key]


def _remember(key: tuple[int, UUID], rebuilt: Rebuilt) -> None:
    with _states_lock:
        _states[key] = rebuilt
