"""The ways in which a run ends. Each function belongs inside its caller's transaction."""

from typing import Any

from approvals.audit import audit_log
from approvals.models import (
    UNFINISHED,
    Account,
    AuditAction,
    Checkpoint,
    EventType,
    Interruption,
    Run,
    RunKind,
    RunStatus,
)
from approvals.review import executions, interruptions, loaders, run_status
from approvals.review.run_status import Step
from approvals.runs import checkpoints, events, frontier, queued
from approvals.runs.events import NewEvent
from approvals.wakeups import changes
from sayso import NodeOutput, SchemaValidationFailed, exactjson, model_feedback
from sayso.errors import as_run_failure
from sayso.graph.frontier import Place, closing_checkpoint


def complete(run: Run, last: NodeOutput, checkpoint_id: str) -> list[NewEvent]:
    """End a hosted run with its result, and give its last events, which the caller must store."""
    result = exactjson.plain(last.result)
    if not _change_status(run, Step.COMPLETED, result=result):
        return []
    return [events.node(last, checkpoint_id), NewEvent(EventType.RESULT, result), _complete_event(run)]


def fail(run: Run, error: Exception, checkpoint_id: str | None = None) -> None:
    """End the run so that it can be retried from its head."""
    failure = as_run_failure(error)
    said = {"code": failure.code, "message": exactjson.storable(str(failure)), "retryable": failure.retryable}
    raw_texts = [*map(exactjson.storable, error.raw_texts)] if isinstance(error, SchemaValidationFailed) else None
    end(run, Step.FAILED, [NewEvent(EventType.ERROR, said)], error=said, raw_texts=raw_texts, failed_at=checkpoint_id)
    executions.cut_off(run)


def ask_to_cancel(run: Run, by: Account | None) -> None:
    """End a run: at once or, if a tool has started, when that reports.

    A failed run keeps its status, but its approvals are voided, so that no retry can use them.
    """
    if run.cancel_requested:
        return
    pauses = frontier.pauses_of(run)
    for pause in pauses:
        audit_log.append(AuditAction.CANCELLED, pause, by, calls=_tools_by_call(pause))
    if not pauses:
        audit_log.append(AuditAction.CANCELLED, run, by)
    if run.kind == RunKind.SUBMITTED:
        interruptions.void(run.interruptions.get())
    elif run.is_queued:
        end(run, Step.CANCELLED, [])
    elif run.status == RunStatus.FAILED:
        close(run, checkpoints.head(run.thread_id), model_feedback.CANCELLED)
    elif executions.is_claimed(run):
        Run.objects.filter(pk=run.pk).update(cancel_requested=True)
        changes.events.announce(run.uid)
    else:
        cancel(run)


def cancel(run: Run) -> None:
    """End the run for good. No tool of it may be running, short of one that is past its timeout."""
    end(run, Step.CANCELLED, [])
    close(run, checkpoints.head(run.thread_id), model_feedback.CANCELLED)
    changes.runs_cancelled.announce(run.uid)


def cancel_if_asked(run: Run) -> bool:
    """Carry out a cancel that was waiting for the run's tools, once none is at work."""
    is_due = Run.objects.filter(pk=run.pk, cancel_requested=True, status__in=UNFINISHED).exists()
    if is_due := is_due and not executions.is_claimed(run):
        cancel(run)
    return is_due


def abandon(head: Checkpoint) -> None:
    """Close a failed run, since its thread is going on without it."""
    note_voided(close(head.run, head, model_feedback.ABANDONED), None, "Its thread went on without its failed run.")


def note_voided(pauses: list[Interruption], by: Account | None, cause: str) -> None:
    """Record what became of the pauses that were closed by an act which names only their run, or another."""
    for pause in pauses:
        audit_log.append(AuditAction.VOIDED, pause, by, calls=_tools_by_call(pause), cause=cause)


def _tools_by_call(pause: Interruption) -> dict[str, str]:
    return dict(pause.feedbacks.values_list("call_id", "name"))


def close(run: Run, head: Checkpoint, not_run: str) -> list[Interruption]:
    """Answer the open calls of a run that was cut short and void their approvals, so that the thread can go on."""
    executions.cut_off(run)
    top = frontier.now(head)
    checkpoints.append(run, [checkpoints.Unsaved(closing_checkpoint(top, not_run))], after=head.sequence)
    return leave(run, top)


def leave(run: Run, top: Place) -> list[Interruption]:
    """Void what waits where the run stands, since nothing will go on from those checkpoints. Gives what it voided."""
    executions.stop_delegated(run)
    voided = []
    for place in top:
        if place.turn.pause and (interruption := loaders.interruption_at(place.checkpoint.id)):
            interruptions.void(interruption)
            if interruption.cancelled_at:
                voided.append(interruption)
    return voided


def end(run: Run, step: Step, told: list[NewEvent], **columns: Any) -> None:
    """Give the run its last status, unless it has one. Only a hosted run has events."""
    if _change_status(run, step, **columns) and run.is_hosted:
        events.append(run, [*told, _complete_event(run)])


def _change_status(run: Run, step: Step, **columns: Any) -> bool:
    has_changed = run_status.change(run, step, lease=None, tries=0, **columns)
    if has_changed:
        interruptions.run_changed(run)
    if has_changed and run.is_hosted:
        queued.wake_next(run)
    return has_changed


def _complete_event(run: Run) -> NewEvent:
    return NewEvent(EventType.COMPLETE, {"status": run.status})
