"""Adds an edit of the state to a thread, whose past stays as it is."""

from collections.abc import Sequence

import sayso
from approvals.accounts import permissions
from approvals.audit import audit_log
from approvals.models import (
    MOVING,
    UNFINISHED,
    Account,
    AuditAction,
    Run,
    RunStatus,
    Thread,
)
from approvals.review import attachment_store
from approvals.runs import checkpoints, endings, frontier
from approvals.wakeups import changes
from sayso import Origin
from sayso.errors import InvalidRequest, InvalidState, ThreadBusy
from sayso.graph import history


def append_edit(by: Account, thread: Thread, copies: Sequence[sayso.Checkpoint]) -> sayso.Checkpoint:
    """Store an edit's checkpoints. Pauses where the run stands are cancelled. Gives the edited one."""
    try:
        unsaved = [*map(checkpoints.Unsaved, copies)]
    except InvalidState as error:
        raise InvalidRequest(str(error)) from None
    edited = next(copy for copy in copies if copy.origin is Origin.EDIT)
    head, run = checkpoints.head(thread.pk), checkpoints.find(thread, edited.parent_id or "").run
    now = frontier.now(head)
    goes_back = now.find(edited.parent_id or "") is None
    if head.run.status in MOVING or (head.run.status in UNFINISHED and goes_back):
        raise ThreadBusy(thread.name)
    if not goes_back:
        history.check_editable(now)
        endings.note_voided(endings.leave(run, now), by, "Its thread's state was edited.")
    elif head.run.status == RunStatus.FAILED and head.next_nodes:
        endings.abandon(head)
    checkpoints.append(run, unsaved, after=checkpoints.head(thread.pk).sequence)
    attachment_store.require_stored(thread, checkpoints.attachments_of(unsaved))
    Run.objects.filter(pk=run.pk).update(has_gone_back=True)
    permissions.note_steering(by, thread)
    keys, stored = [each.key for each in edited.changes], unsaved[copies.index(edited)].changes
    audit_log.append(AuditAction.EDITED_STATE, run, by, payload=stored, checkpoint=edited.id, keys=keys)
    changes.events.announce(run.uid)
    return edited
