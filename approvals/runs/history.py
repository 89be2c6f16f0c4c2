"""What an admin can do to a thread's past: add an edit to it, or erase it whole."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction

import sayso
from approvals import database
from approvals.dispatch import changes
from approvals.models import (
    MOVING,
    UNFINISHED,
    Account,
    AuditAction,
    Checkpoint,
    Execution,
    KeptAnswer,
    RunStatus,
    Thread,
)
from approvals.review import access, audit, interruptions, turns
from approvals.runs import checkpoints, endings, events, registry
from sayso import RunnableConfig, notices
from sayso.config import new_id
from sayso.errors import InvalidRequest, InvalidState, StaleCheckpoint, StillRunning, ThreadBusy
from sayso.graph import history
from sayso.graph.checkpoints import Pause


async def edit(by: Account, thread: Thread, checkpoint_id: str, values: Mapping[str, Any]) -> Checkpoint:
    """Add a checkpoint with these values. An edge may be slow, so it is asked between two transactions."""
    access.require_admin(by, "edit a thread's state")

    def read() -> tuple[Checkpoint, Checkpoint, sayso.Checkpoint, RunnableConfig]:
        source = checkpoints.find(thread, checkpoint_id)
        config = RunnableConfig(thread.name, metadata=source.run.metadata)
        return checkpoints.head(thread.pk), source, checkpoints.load(source), config

    head, source, loaded, config = await database.call(read)
    graph = registry.for_stored_run(source.agent)
    edited = await history.edited(graph, loaded, values, config)
    try:
        unsaved = checkpoints.Unsaved(edited)
    except InvalidState as error:
        raise InvalidRequest(str(error)) from None
    return await database.call(
        _store_edit, by, thread, head, source, unsaved, history.new_breakpoint(graph, loaded, edited)
    )


@transaction.atomic
def _store_edit(
    by: Account, thread: Thread, seen: Checkpoint, source: Checkpoint, edit: checkpoints.Unsaved, stop_at: str | None
) -> Checkpoint:
    head = checkpoints.head(thread.pk)
    if head.run.status in MOVING or (head.run.status in UNFINISHED and source != head):
        raise ThreadBusy(thread.name)
    if head != seen:
        raise StaleCheckpoint(f'Thread "{thread.name}" has just moved on. Look at it again.')
    pause = turns.interruption_at(head.id)
    if source == head:
        history.check_editable(turns.at(head.id))
        if pause:
            interruptions.void(pause)
    elif head.run.status == RunStatus.FAILED and head.next_node:
        endings.close(head.run, head, notices.ABANDONED)
    checkpoints.append(source.run, [edit], after=checkpoints.head(thread.pk).sequence)
    keys = [change.key for change in edit.checkpoint.changes]
    audit.append(AuditAction.EDITED_STATE, source.run, by, checkpoint=edit.checkpoint.id, keys=keys)
    if pause and head.run.status == RunStatus.INTERRUPTED:
        if pause.feedbacks.exists():
            interruptions.wake(head.run)  # To ask anew.
        else:
            interruptions.add(head.run, edit.checkpoint.id, Pause(new_id(), stop_at or pause.node))
            events.append(head.run, [events.interruption(edit.checkpoint.id)])
    return checkpoints.head(thread.pk)


@transaction.atomic
def erase(by: Account, thread: Thread) -> None:
    """Delete a thread with all that it holds. The audit log keeps its entries, which have no payloads."""
    access.require_admin(by, "erase a thread")
    if thread.runs.filter(status__in=MOVING).exists():
        raise ThreadBusy(thread.name)
    if Execution.objects.filter(checkpoint__thread=thread, still_running=True).exists():
        raise StillRunning("A tool of this thread is still running. Erase it once that has reported.")
    for interruption in thread.interruptions.select_related("run"):
        audit.append(AuditAction.ERASED, interruption, by, revision=interruption.revision + 1)
        changes.interruptions.announce(interruption.uid)
    for run in thread.runs.all():
        audit.append(AuditAction.ERASED, run, by)
        # The key stays, or a retry would start the run again.
        KeptAnswer.objects.filter(body__contains=str(run.uid)).update(body="", is_final=True)
        changes.events.announce(run.uid)
    checkpoints.forget(thread)
    thread.delete()
