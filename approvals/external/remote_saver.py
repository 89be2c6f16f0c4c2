"""Takes the writes of a `RemoteSaver`. The agent runs elsewhere, in whichever process holds its lease."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import IntegrityError
from django.utils import timezone

import sayso
from approvals.accounts import permissions, quotas
from approvals.audit import audit_log
from approvals.db import transactions
from approvals.external import claims
from approvals.findings.examination import Examined
from approvals.models import (
    OPEN,
    UNFINISHED,
    Account,
    AuditAction,
    Checkpoint,
    Interruption,
    InterruptionStatus,
    Run,
    RunKind,
    RunStatus,
    Thread,
)
from approvals.review import attachment_store, executions, interruptions, loaders, run_status
from approvals.review.run_status import Step
from approvals.runs import checkpoints, edits, endings, examining, frontier, thread_heads, titles
from approvals.wakeups import changes
from sayso import ExecutionStatus, NotFound, Origin, SaysoError, exactjson
from sayso.attachments import checked
from sayso.errors import Cancelled, Conflict, InvalidRequest, StaleCheckpoint, ThreadBusy, describe
from sayso.remote import wire


def examine(by: Account, thread_name: str, given: wire.Write) -> Examined:
    """The findings on the calls that a write asks about. A refusal is left to the write, which may be a retry."""
    if not isinstance(given.act, wire.Ask):
        return {}
    pause = given.act.pause
    try:
        thread = permissions.thread(by, thread_name, None)
        added = {each.id: each for each in _read(thread, given.checkpoints)}
        at = added.get(str(pause.checkpoint_id)) or checkpoints.load(checkpoints.find(thread, str(pause.checkpoint_id)))
        return examining.examine_at(checkpoints.head(thread.pk).run, at, pause.read().tool_feedbacks)
    except SaysoError:
        return {}


@transactions.atomic()
def write(by: Account, thread_name: str, given: wire.Write, examined: Examined) -> bool:
    """Store the checkpoints and do the act, or neither. Gives whether the rules have changed the writer's turn."""
    has_turn_changed = False
    thread, is_new = thread_heads.find_or_create(by, thread_name)
    head = None if is_new else checkpoints.head(thread.pk)
    if head:
        thread_heads.require_kind(head.run, RunKind.SAVED)
    try:
        match given.act:
            case wire.Begin():
                _begin(by, thread, head, given, given.act)
            case _ if head is None:
                raise NotFound(f'There is no thread "{thread_name}". Its first write must begin a run.')
            case wire.Resume():
                _resume(by, head, given, given.act)
            case wire.Edit():
                _edit(by, head, given, given.act)
            case _:
                has_turn_changed = _continue(by, head, given, examined)
    except IntegrityError:
        raise Conflict("An id in this write is already in use.") from None
    changes.events.announce(checkpoints.head(thread.pk).run.uid)
    return has_turn_changed


def confirm(by: Account, thread_name: str, given: wire.Write) -> None:
    """A claim that is answered again, for a retry, may have lapsed in between."""
    if isinstance(act := given.act, wire.Claim):
        at = checkpoints.find(permissions.thread(by, thread_name, None), str(act.checkpoint_id))
        claims.renew(claims.find(at.id, act.id, act.claim_id), None)


@transactions.atomic()
def report(by: Account, thread_name: str, given: wire.Report) -> None:
    """Record a call's outcome. This needs no lease: what a tool did is true whoever holds the run."""
    at = checkpoints.find(permissions.thread(by, thread_name, None), str(given.checkpoint_id))
    thread_heads.require_kind(at.run, RunKind.SAVED)
    if given.claim_id:
        row = claims.find(at.id, given.id, given.claim_id)
    elif found := at.executions.filter(call_id=given.id, is_delegated=True).first():
        row = found
    else:
        raise NotFound(f'Call "{given.id}" is not a call to an agent, so its report needs a claimId.')
    attachments = checked(map(sayso.Attachment.from_json, given.attachments))
    claims.report(by, row, sayso.Execution(ExecutionStatus(given.status), given.output, attachments=attachments))


def _begin(by: Account, thread: Thread, head: Checkpoint | None, given: wire.Write, act: wire.Begin) -> None:
    added = _read(thread, given.checkpoints)
    if not added or added[0].lane:
        raise InvalidRequest("checkpoints: A run begins with a checkpoint that is in no lane")
    if head:
        if not (given.branch or head.run.status in UNFINISHED):
            thread_heads.check_head(thread, _seen(given))
        head = thread_heads.free_head(thread, to_branch=given.branch)
    run = Run.objects.create(
        kind=RunKind.SAVED,
        thread=thread,
        owner_name=by.username,
        size=quotas.size_of(act.metadata, *(each.changes for each in given.checkpoints)),
        requested_by=(act.requested_by or "").strip(),
        agent=added[0].agent,
        resumes_itself=False,
        has_gone_back=given.branch,
        title=titles.title(titles.input_of(added[0])),
        metadata=act.metadata,
        status=RunStatus.RUNNING,
        **_lease(given),
    )
    _append(run, given, added, after=head.sequence if head else 0)
    if given.branch:
        if added[0].parent_id:
            permissions.note_steering(by, thread, checkpoints.find(thread, added[0].parent_id).run.requested_by)
        audit_log.append(AuditAction.BRANCHED, run, by, checkpoint=added[0].parent_id)


def _resume(by: Account, head: Checkpoint, given: wire.Write, act: wire.Resume) -> None:
    run = head.run
    thread_heads.check_head(head.thread, _seen(given))
    if not thread_heads.can_go_on(run, head):
        raise StaleCheckpoint("This run has ended. To go on from here, branch.")
    claims.lapse(claims.leased().filter(checkpoint__run=run))
    is_held = run.status == RunStatus.RUNNING and run.lease_until and run.lease_until > timezone.now()
    if is_held or executions.is_claimed(run):
        raise ThreadBusy(head.thread.name)
    if run.cancel_requested:
        raise Cancelled("The run was cancelled.")
    is_retry = run.status == RunStatus.FAILED
    run_status.change(run, Step.HELD_REMOTELY, error=None, **_lease(given))
    if is_retry:
        audit_log.append(AuditAction.RETRIED, run, by)
        interruptions.run_changed(run)
    for pause in run.interruptions.filter(status__in=OPEN, cancelled_at=None).select_related("run__thread"):
        is_continued = pause.checkpoint_id in act.continued and not pause.feedbacks.exists()
        if pause.status == InterruptionStatus.DECIDED or is_continued:
            interruptions.resume(pause, by)


def _edit(by: Account, head: Checkpoint, given: wire.Write, act: wire.Edit) -> None:
    thread_heads.check_head(head.thread, _seen(given))
    copies = _read(head.thread, given.checkpoints)
    if [copy.origin for copy in copies].count(Origin.EDIT) != 1:
        raise InvalidRequest("checkpoints: An edit has one checkpoint whose origin is EDIT")
    _add_attachments(head.run, given)
    edits.append_edit(by, head.thread, copies)
    Run.objects.filter(pk=head.run_id).update(lease=None)
    for pause in act.breakpoints:
        _ask(checkpoints.head(head.thread_id), pause, {})


def _continue(by: Account, head: Checkpoint, given: wire.Write, examined: Examined) -> bool:
    """A write by the process that holds the run."""
    run, act = head.run, given.act
    is_renewal = not (act or given.checkpoints)
    if run.status == RunStatus.CANCELLED or (run.cancel_requested and not is_renewal):
        raise Cancelled("The run was cancelled.")
    if run.lease != given.lease:
        raise StaleCheckpoint("The run has ended, or another process has taken it over.")
    if not is_renewal:
        thread_heads.check_head(head.thread, _seen(given))
    added = _read(head.thread, given.checkpoints)
    tokens = Run.usage_columns(sum((each.tokens_spent for each in added), run.usage))
    size = run.size + sum(len(each.changes.encode()) for each in given.checkpoints)
    run_status.change(run, Step.HELD_REMOTELY, size=size, **_lease(given), **tokens)
    claims.leased().filter(checkpoint__run=run).update(lease_until=run.lease_until)
    if added:
        _append(run, given, added, after=head.sequence)
        head = checkpoints.head(run.thread_id)
    match act:
        case wire.Claim():
            lease = executions.ClaimLease(by, act.claim_id, None if act.is_delegated else given.lease_seconds)
            at = _standing(head, act.checkpoint_id)
            return not executions.claim(run, str(at.id), act.id, is_delegated=act.is_delegated, lease=lease)
        case wire.Ask(pause=pause):
            if (asked := _ask(head, pause, examined)).status == InterruptionStatus.RESUMED:
                return True
            if not asked.is_parallel:
                run_status.change(run, Step.PAUSED, lease=None)
        case wire.Rest():
            run_status.change(run, Step.PAUSED, lease=None)
        case wire.Finish(result=result):
            endings.end(run, Step.COMPLETED, [], result=result)
        case wire.Fail():
            endings.fail(run, SaysoError(act.message, code=act.code, retryable=act.retryable))
    return False


def _append(run: Run, given: wire.Write, added: Sequence[sayso.Checkpoint], *, after: int) -> None:
    unsaved = [*map(checkpoints.Unsaved, added)]
    _add_attachments(run, given)
    checkpoints.append(run, unsaved, after=after)
    attachment_store.require_stored(run.thread, checkpoints.attachments_of(unsaved))


def _add_attachments(run: Run, given: wire.Write) -> None:
    sent = [each for checkpoint in given.checkpoints for each in checkpoint.attachments]
    attachment_store.add(run, [*map(sayso.Attachment.from_json, sent)])


def _ask(head: Checkpoint, given: wire.SavedPause, examined: Examined) -> Interruption:
    at, pause = checkpoints.load(_standing(head, given.checkpoint_id)), given.read()
    if (earlier := loaders.at(at.id).pause) is None:
        return interruptions.add(head.run, at, pause, examined)
    shown = [old for call in pause.tool_feedbacks if (old := earlier.feedback_on(call.id))]
    if any(call.execution or not call.is_approved for call in shown):
        raise Conflict("Only a call that is approved, and has not started, can be asked anew.")
    if len(earlier.with_calls(pause.tool_feedbacks).tool_feedbacks) > wire.MAX_CALLS:
        raise InvalidRequest(f"toolFeedbacks: A pause has {wire.MAX_CALLS} calls at most")
    return interruptions.ask_anew(at.id, pause.tool_feedbacks, examined)


def _standing(head: Checkpoint, checkpoint_id: object) -> Checkpoint:
    for row in frontier.last_rows(head):
        if row.id == checkpoint_id:
            return row
    raise StaleCheckpoint(f'The run does not stand at checkpoint "{checkpoint_id}".')


def _seen(given: wire.Write) -> str:
    return str(given.head_id or (given.checkpoints and given.checkpoints[0].parent_id))


def _lease(given: wire.Write) -> dict[str, Any]:
    until = timezone.now() + timedelta(seconds=given.lease_seconds)
    return {"lease": given.lease, "lease_until": until}


def _read(thread: Thread, saved: Sequence[wire.SavedCheckpoint]) -> list[sayso.Checkpoint]:
    """Each is rebuilt now, so that nothing is stored which could not be read again."""
    read: dict[str, sayso.Checkpoint] = {}
    depths: dict[UUID, int] = {}

    def earlier(checkpoint_id: object) -> sayso.Checkpoint:
        return read.get(str(checkpoint_id)) or checkpoints.load(checkpoints.find(thread, str(checkpoint_id)))

    def depth(checkpoint_id: UUID) -> int:
        if checkpoint_id not in depths:
            host_id = (read.get(str(checkpoint_id)) or checkpoints.find(thread, str(checkpoint_id))).host_id
            depths[checkpoint_id] = depth(UUID(str(host_id))) + 1 if host_id else 0
        return depths[checkpoint_id]

    for number, each in enumerate(saved):
        parent = earlier(each.parent_id) if each.parent_id else None
        if each.lane:
            depths[each.id] = depth(each.lane.host_id) + 1
        try:
            if depths.get(each.id, 0) > exactjson.MAX_DEPTH:
                raise ValueError(f"lanes are nested more than {exactjson.MAX_DEPTH} deep")
            exactjson.parse(each.changes)
            if (each.origin is not Origin.NODE and not parent) or (each.origin is Origin.ENTRY and not each.lane):
                raise ValueError(f"one of origin {each.origin} needs a parent, and an ENTRY a lane too")
            if read.setdefault(str(each.id), made := each.after(parent)) is not made:
                raise ValueError("its id is there twice")
            if not all(isinstance(change.key, str) for change in made.changes):
                raise ValueError("a state key is not a string")
            checkpoints.Unsaved(made)
        except Exception as error:  # The changes are the client's, and may be wrong in any way.
            raise InvalidRequest(f"checkpoints.{number}: It cannot be read. {describe(error)}") from None
    return list(read.values())
