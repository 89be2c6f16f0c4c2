"""An interruption's life, and its hold on its run. Each function belongs inside its caller's transaction."""

from collections.abc import Sequence
from dataclasses import asdict
from uuid import UUID

from django.conf import settings
from django.db.models import F
from django.utils import timezone

from approvals.dispatch import changes
from approvals.models import (
    CARRIED,
    UNFINISHED,
    Account,
    AuditAction,
    Feedback,
    Interruption,
    InterruptionStatus,
    RiskNote,
    Run,
    RunKind,
    RunStatus,
)
from approvals.review import audit, turns
from sayso import Checkpoint, ToolFeedback
from sayso.errors import Cancelled, DecisionsPending
from sayso.graph.checkpoints import Pause
from sayso.messages import call_to_json


def add(run: Run, at: Checkpoint, pause: Pause, *, replay_key: str = "") -> None:
    """Store a pause. Unless other branches may be at work, it stops its run until a person has dealt with it."""
    interruption = Interruption.objects.create(
        uid=UUID(pause.id),
        thread_id=run.thread_id,
        run=run,
        checkpoint_id=at.id,
        node=pause.node,
        agent=at.agent,
        path=list(at.path),
        is_parallel=at.is_parallel,
        replay_key=replay_key,
        automatically_approved=[call_to_json(call) for call in pause.tools_automatically_approved],
    )
    calls = Feedback.objects.bulk_create(
        Feedback(
            interruption=interruption,
            call_id=call.id,
            name=call.name,
            arguments=call.arguments,
            schema=call.schema,
            description=call.description,
            facts=_facts(call),
        )
        for call in pause.tool_feedbacks
    )
    if settings.SAYSO.risk_notes:
        RiskNote.objects.bulk_create(RiskNote(feedback=call, model=settings.SAYSO.model or "") for call in calls)
        changes.notes_due.announce(interruption.uid)
    audit.append(AuditAction.PAUSED, interruption, calls={call.id: call.name for call in pause.tool_feedbacks})
    if not at.is_parallel:
        _hold(run)
    changes.interruptions.announce(interruption.uid)


def _facts(call: ToolFeedback) -> list[dict[str, str]]:
    return [{name: value for name, value in asdict(fact).items() if value is not None} for fact in call.facts]


def ask_anew(checkpoint_id: str, calls: Sequence[ToolFeedback]) -> None:
    """Void the approvals of calls whose tool has changed, and show them again as they now stand."""
    interruption = Interruption.objects.select_related("run").get(checkpoint_id=checkpoint_id)
    for call in calls:
        interruption.feedbacks.filter(call_id=call.id).update(
            arguments=call.arguments,
            schema=call.schema,
            facts=_facts(call),
            version=call.version,
            result="",
            reason=None,
            decided_by=None,
        )
        audit.append(AuditAction.ASKED_ANEW, interruption, call=call.id, version=call.version)
    interruption.resumed_at = None
    changed(interruption)


def changed(interruption: Interruption, calls: Sequence[ToolFeedback] | None = None) -> None:
    """Follow any change to an interruption or its calls: set its status, stop or wake its run, and say so."""
    calls = turns.calls_of(interruption) if calls is None else calls
    status = _status(interruption, calls)
    if status == InterruptionStatus.DECIDED and interruption.run.resumes_itself:
        interruption.resumed_at, status = timezone.now(), InterruptionStatus.RESUMED
    before, interruption.status = interruption.status, status
    Interruption.objects.filter(pk=interruption.pk).update(
        status=status,
        revision=F("revision") + 1,
        resumed_at=interruption.resumed_at,
        cancelled_at=interruption.cancelled_at,
    )
    if interruption.run.kind == RunKind.SUBMITTED:
        _follow(interruption, calls)
    elif status != before and interruption.cancelled_at is None:
        if status == InterruptionStatus.RESUMED:
            wake(interruption.run)
        elif not interruption.is_parallel:
            _hold(interruption.run)
    changes.interruptions.announce(interruption.uid)


def touched(interruption: Interruption) -> None:
    """Follow a change that cannot alter its status, such as a claim."""
    if interruption.run.kind == RunKind.SUBMITTED:
        _follow(interruption, turns.calls_of(interruption))
    Interruption.objects.filter(pk=interruption.pk).update(revision=F("revision") + 1)
    changes.interruptions.announce(interruption.uid)


def _status(interruption: Interruption, calls: Sequence[ToolFeedback]) -> InterruptionStatus:
    # Whether a call took effect still matters when its run is over.
    if any(call.is_unknown for call in calls):
        return InterruptionStatus.PENDING
    if interruption.cancelled_at:
        return InterruptionStatus.CANCELLED
    if interruption.resumed_at:
        return InterruptionStatus.RESUMED
    is_decided = calls and not any(call.needs_person for call in calls)
    return InterruptionStatus.DECIDED if is_decided else InterruptionStatus.PENDING


def _follow(interruption: Interruption, calls: Sequence[ToolFeedback]) -> None:
    """A submission's run is as far as its calls are."""
    if any(call.execution and call.execution.is_at_work for call in calls):
        status = RunStatus.RUNNING
    elif interruption.status == InterruptionStatus.CANCELLED:
        status = RunStatus.CANCELLED
    elif any(call.needs_person or (call.is_approved and not call.execution) for call in calls):
        status = RunStatus.INTERRUPTED
    else:
        status = RunStatus.COMPLETED
    finished_at = None if status in UNFINISHED else timezone.now()
    Run.objects.filter(pk=interruption.run_id).exclude(status=status).update(status=status, finished_at=finished_at)


def _hold(run: Run) -> None:
    if run.is_hosted and Run.objects.filter(pk=run.pk, status__in=CARRIED).update(
        status=RunStatus.INTERRUPTED, lease=None, tries=0
    ):
        changes.runs_at_rest.announce(run.uid)


def rest(run: Run, uids: Sequence[str]) -> None:
    """Stop a run whose every branch waits. If one has been resumed in the meantime, the run is due again."""
    _hold(run)
    if any_resumed(uids):
        wake(run)


def any_resumed(uids: Sequence[str]) -> bool:
    """Whether one of these lets its branch go on."""
    return Interruption.objects.filter(uid__in=uids, status=InterruptionStatus.RESUMED).exists()


def wake(run: Run) -> None:
    """Let a paused run go on. An external one does when its own process takes it up."""
    if run.is_hosted and Run.objects.filter(pk=run.pk, status=RunStatus.INTERRUPTED).update(status=RunStatus.PENDING):
        changes.runs_due.announce(run.uid)


def resume(interruption: Interruption, by: Account) -> None:
    """Let the run go on from a decided pause or a breakpoint. A repeat changes nothing."""
    if interruption.cancelled_at:
        raise Cancelled("This interruption was cancelled, so it cannot be resumed.")
    calls = turns.calls_of(interruption)
    if waiting := [call.name for call in calls if call.needs_person]:
        raise DecisionsPending(f"These calls still wait for a reviewer: {', '.join(waiting)}.")
    if interruption.resumed_at is None:
        interruption.resumed_at = timezone.now()
        audit.append(AuditAction.RESUMED, interruption, by)
        changed(interruption, calls)


def void(interruption: Interruption) -> None:
    """Close the pause at the head of a run that is cut short, unless every call in it has had its turn."""
    calls = turns.calls_of(interruption)
    if not interruption.resumed_at or any(
        call.is_unknown or (call.is_approved and not call.execution) for call in calls
    ):
        interruption.cancelled_at = timezone.now()
        changed(interruption, calls)


def run_changed(run: Run) -> None:
    """An interruption shows how its run ended, so each gets a new revision."""
    uids = list(run.interruptions.values_list("uid", flat=True))
    if uids:
        run.interruptions.update(revision=F("revision") + 1)
    for uid in uids:
        changes.interruptions.announce(uid)
