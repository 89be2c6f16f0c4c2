"""Edit a thread's state, as an admin."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from approvals.accounts import permissions
from approvals.actions import cancelling
from approvals.db import database
from approvals.hosted import registry
from approvals.models import (
    Account,
    Checkpoint,
    Run,
    RunKind,
    RunStatus,
    Thread,
)
from approvals.review import interruptions
from approvals.runs import checkpoints, edits, events, frontier, thread_heads
from approvals.serializers.values import with_types_of
from sayso import OverAllState, RunnableConfig
from sayso.config import new_id
from sayso.graph import history
from sayso.graph.checkpoints import Pause
from sayso.graph.frontier import Place
from sayso.graph.history import Copy


@dataclass(frozen=True, slots=True)
class Edit:
    """What an admin asks for. `head_id` is the latest checkpoint that they have seen."""

    values: Mapping[str, Any]
    checkpoint_id: str | None
    head_id: str | None
    cancel_run: str | None
    dry_run: bool


@dataclass(frozen=True, slots=True)
class _Target:
    """The checkpoint to edit, in the place that it is part of, as seen while the thread had this `head`."""

    head: Checkpoint
    source: Checkpoint
    state: OverAllState
    top: Place
    goes_back: bool


Edited = tuple[Checkpoint, OverAllState]


async def prepare(by: Account, thread: Thread, asked: Edit) -> Callable[[], Edited]:
    """Gives the write that adds a checkpoint with these values, or only tries to.

    An edge may be slow, so it is asked here, outside any transaction.
    """
    permissions.require_admin(by, "edit a thread's state")
    target = await database.read(_target, thread, asked.checkpoint_id or "")
    run, source_id = target.source.run, str(target.source.id)
    graph, config = registry.for_stored_run(run.agent), RunnableConfig(thread.name, metadata=run.metadata)
    stored = {key: value for key, value in target.state.items() if key != "messages"}
    values = with_types_of(stored, dict(asked.values))
    copies = await history.edited(graph, target.top, source_id, values, config, goes_back=target.goes_back)

    @transaction.atomic
    def store() -> Edited:
        for seen in {str(target.head.id), (asked.head_id or "").lower()} - {""}:
            thread_heads.check_head(thread, seen)
        if asked.cancel_run and target.goes_back:
            cancelling.make_way(by, thread, asked.cancel_run)
        was_waiting = not target.goes_back and Run.objects.filter(pk=run.pk, status=RunStatus.INTERRUPTED).exists()
        edited = edits.append_edit(by, thread, [copy.checkpoint for copy in copies])
        if was_waiting and _stop_again(run, copies) < max(len(target.top.open_pauses), 1):
            interruptions.wake(run)  # To ask anew.
        row = checkpoints.find(thread, edited.id)
        row.run = run
        transaction.set_rollback(asked.dry_run)
        return row, edited.state

    return store


def _target(thread: Thread, checkpoint_id: str) -> _Target:
    head, source = checkpoints.head(thread.pk), frontier.find(thread, checkpoint_id)
    source.run = Run.objects.get(pk=source.run_id)
    thread_heads.require_kind(source.run, RunKind.HOSTED)
    now = frontier.now(head)
    goes_back = now.find(str(source.id)) is None
    top = frontier.as_of(source) if goes_back else now
    return _Target(head, source, checkpoints.state_at(source), top, goes_back)


def _stop_again(run: Run, copies: Sequence[Copy]) -> int:
    """A breakpoint still waits for its person after an edit. Gives how many there are."""
    stops = [(copy, pause) for copy in copies if (pause := copy.open_breakpoint)]
    for copy, pause in stops:
        interruptions.add(run, copy.checkpoint, Pause(new_id(), copy.stop_at or pause.node), {})
        events.append(run, [events.interruption_at(copy.checkpoint.id)])
    return len(stops)
