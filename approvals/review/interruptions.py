"""An interruption's life, and its hold on its run. Each function belongs inside its caller's transaction."""

import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import F, QuerySet
from django.utils import timezone

from approvals.accounts import quotas, visibility
from approvals.audit import audit_log
from approvals.db.prepared import prepared, prepared_update
from approvals.db.writing import create, update
from approvals.findings.examination import Examined
from approvals.models import (
    Account,
    AuditAction,
    Feedback,
    Interruption,
    InterruptionStatus,
    RiskNote,
    Run,
    RunKind,
)
from approvals.review import loaders, review_spans, run_status
from approvals.review.calls import CallBatch
from approvals.review.cards import note_findings, show
from approvals.review.run_status import Step
from approvals.rules import spending
from approvals.wakeups import changes
from sayso import Checkpoint, DecisionSource, ToolFeedback
from sayso.errors import Cancelled, DecisionsPending
from sayso.graph.checkpoints import Pause
from sayso.messages import call_to_json
from sayso.tracing import propagation


def add(
    run: Run,
    at: Checkpoint,
    pause: Pause,
    examined: Examined,
    *,
    replay_key: str = "",
    ungated: Collection[str] = (),
    warning: str = "",
) -> Interruption:
    """Store a pause. Unless the rules decide all of it, or other branches may be at work, it stops its run.

    Only a rule holds back the calls whose ids are `ungated`. A `warning` heads each call's card.
    """
    shown = [
        [call.arguments, call.schema, call.description, call.facts, call.response_schema]
        for call in pause.tool_feedbacks
    ]
    ungated_calls = [call_to_json(call) for call in pause.tools_automatically_approved]
    amount = quotas.Amount(max(len(shown), 1), run.size + quotas.size_of([shown, ungated_calls]))
    interruption = Interruption(
        uid=UUID(pause.id),
        thread_id=run.thread_id,
        run=run,
        checkpoint_id=at.id,
        node=pause.node,
        agent=at.agent,
        path=list(at.path),
        is_parallel=at.is_parallel,
        replay_key=replay_key,
        trace=propagation.headers() or None,
        automatically_approved=ungated_calls,
        owner_name=run.owner_name,
        call_count=amount.calls,
        size=amount.size,
        decided_microseconds=time.time_ns() // 1000,  # For one that rules decide at once.
    )
    batch = CallBatch(create(interruption), is_new=True)
    batch.add(pause.tool_feedbacks, ungated, examined, warning)
    batch.save()
    asked = [row for row in batch.rows.values() if not row.result]
    if batch.rows and not asked and run.kind != RunKind.SUBMITTED:
        interruption.resumed_at = timezone.now()
    elif not at.is_parallel:
        _hold(run)
    interruption.status, interruption.past_audience = _status(interruption, batch.calls), interruption.audience
    if interruption.audience or interruption.status != InterruptionStatus.PENDING:
        update(interruption, **_changeable_columns(interruption, batch.calls))
    # A hosted run was let in when it started.
    if interruption.status == InterruptionStatus.PENDING and not run.is_hosted:
        quotas.admit(run.owner_name, amount, but_for=interruption)
    if run.kind == RunKind.SUBMITTED and not asked:
        _follow_calls(interruption, batch.calls)
    if settings.SAYSO.risk_notes:
        RiskNote.objects.bulk_create(RiskNote(feedback=row, model=settings.SAYSO.model or "") for row in asked)
        changes.notes_due.announce(interruption.uid)
    changes.interruptions.announce(interruption.uid)
    return interruption


def ask_anew(
    checkpoint_id: str, calls: Sequence[ToolFeedback], examined: Examined, *, ungated: Collection[str] = ()
) -> Interruption:
    """Show again the approved calls whose tool has changed, and those that needed no approval and now do."""
    interruption = Interruption.objects.select_related("run__thread").get(checkpoint_id=checkpoint_id)
    batch = CallBatch(interruption)
    for call in calls:
        if row := batch.rows.get(call.id):
            note_findings(row, examined.get(call.id))
            batch.ask_anew(show(row, call))
    if added := [call for call in calls if call.id not in batch.rows]:
        batch.add(added, ungated, examined)
        rest = [each for each in interruption.automatically_approved if each["id"] not in batch.rows]
        update(interruption, automatically_approved=rest)
    follow(batch)
    return interruption


def note_schema_flaws(checkpoint_id: UUID, flaws: Mapping[str, str]) -> None:
    """Keep, for the card, what each of these calls' schemas cannot check in an edit."""
    for call_id, flaw in flaws.items():
        Feedback.objects.filter(interruption__checkpoint_id=checkpoint_id, call_id=call_id).update(schema_flaw=flaw)


def follow(batch: CallBatch) -> None:
    """Save a batch's changes, and all that follows from them."""
    batch.save()
    if any(not row.result for row in batch.rows.values()) and not batch.interruption.cancelled_at:
        batch.interruption.resumed_at = None
    changed(batch.interruption, batch.calls)


def changed(interruption: Interruption, calls: Sequence[ToolFeedback] | None = None) -> None:
    """Follow any change to an interruption or its calls: set its status, stop or wake its run, and say so."""
    calls = loaders.calls_of(interruption) if calls is None else calls
    status = _status(interruption, calls)
    if status == InterruptionStatus.DECIDED and interruption.run.resumes_itself:
        interruption.resumed_at, status = timezone.now(), InterruptionStatus.RESUMED
    before, interruption.status = interruption.status, status
    if before == InterruptionStatus.PENDING and status != before:
        interruption.decided_microseconds = time.time_ns() // 1000
    interruption.past_audience = visibility.joined(interruption.past_audience, interruption.audience)
    update(interruption, raises="revision", **_changeable_columns(interruption, calls))
    if interruption.run.kind == RunKind.SUBMITTED:
        _follow_calls(interruption, calls)
    elif status != before and interruption.cancelled_at is None:
        if status == InterruptionStatus.RESUMED:
            wake(interruption.run)
        elif not interruption.is_parallel:
            _hold(interruption.run)
    changes.interruptions.announce(interruption.uid)


def _changeable_columns(interruption: Interruption, calls: Sequence[ToolFeedback]) -> dict[str, Any]:
    names = ("status", "audience", "past_audience", "resumed_at", "cancelled_at", "decided_microseconds")
    columns = {name: getattr(interruption, name) for name in names}
    is_decided = interruption.status in (InterruptionStatus.DECIDED, InterruptionStatus.RESUMED)
    has_unused_approval = any(call.is_approved and not call.execution for call in calls)
    columns["is_unclaimed"] = is_decided and has_unused_approval and not interruption.run.is_hosted
    columns["is_searchable"] = False
    return columns


def touched(interruption: Interruption) -> None:
    """Follow a change that cannot alter its status, such as a tool's outcome."""
    if interruption.run.kind == RunKind.SUBMITTED:
        _follow_calls(interruption, loaders.calls_of(interruption))
    _revise(interruption.uid)


def _revise(uid: UUID) -> None:
    _raise_revision(uid)
    changes.interruptions.announce(uid)


@prepared_update
def _raise_revision(uid: UUID) -> int:
    return Interruption.objects.filter(uid=uid).update(revision=F("revision") + 1)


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


def _follow_calls(interruption: Interruption, calls: Sequence[ToolFeedback]) -> None:
    """A submission's run is as far as its calls are."""
    if any(call.execution and call.execution.is_at_work for call in calls):
        step = Step.CALL_RUNNING
    elif interruption.status == InterruptionStatus.CANCELLED:
        step = Step.CALLS_CANCELLED
    elif any(call.needs_person or (call.is_approved and not call.execution) for call in calls):
        step = Step.CALL_WAITING
    else:
        step = Step.CALLS_DONE
    run_status.change(interruption.run, step)


def _hold(run: Run) -> None:
    if run.is_hosted:
        run_status.change(run, Step.PAUSED, lease=None, tries=0)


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
    if run.is_hosted:
        run_status.change(run, Step.WOKEN)


def resume(interruption: Interruption, by: Account) -> None:
    """Let the run go on from a decided pause or a breakpoint. A repeat changes nothing."""
    calls = loaders.calls_of(interruption)
    if mark_resumed(interruption, by, calls):
        changed(interruption, calls)


def mark_resumed(interruption: Interruption, by: Account, calls: Sequence[ToolFeedback]) -> bool:
    """The first half of `resume`. If it gives true, the caller must go on to `changed`."""
    if interruption.cancelled_at:
        raise Cancelled("This interruption was cancelled, so it cannot be resumed.")
    if waiting := [call.name for call in calls if call.needs_person]:
        raise DecisionsPending(f"These calls still wait for a reviewer: {', '.join(waiting)}.")
    if interruption.resumed_at:
        return False
    interruption.resumed_at = timezone.now()
    audit_log.append(AuditAction.RESUMED, interruption, by)
    return True


def void(interruption: Interruption) -> None:
    """Close the pause at the head of a run that is cut short, unless every call in it has had its turn."""
    calls = loaders.calls_of(interruption)
    if not interruption.resumed_at or any(
        call.is_unknown or (call.is_approved and not call.execution) for call in calls
    ):
        is_traced = review_spans.is_wanted(interruption) and not interruption.cancelled_at
        interruption.cancelled_at = timezone.now()
        spending.give_back(interruption, _surely_never_ran(interruption, calls))
        if is_traced:
            for row in interruption.feedbacks.filter(result=""):
                review_spans.record(interruption, row, interruption.cancelled_at)
        changed(interruption, calls)


def _surely_never_ran(interruption: Interruption, calls: Sequence[ToolFeedback]) -> list[str]:
    """Of the calls that a rule allowed. An agent that resumes a submission and claims nothing runs its calls itself."""
    is_submitted = interruption.run.kind == RunKind.SUBMITTED
    if is_submitted and interruption.resumed_at and not any(call.execution for call in calls):
        return []
    return [call.id for call in calls if call.source is DecisionSource.RULE and not call.execution]


def run_changed(run: Run) -> None:
    """An interruption shows how its run ended, so each gets a new revision."""
    for uid in _uids_in(run.pk):
        _revise(uid)


@prepared
def _uids_in(run_pk: int) -> QuerySet[Interruption, UUID]:
    return Interruption.objects.filter(run=run_pk).values_list("uid", flat=True)
