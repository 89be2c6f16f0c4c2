"""Reads stored pauses and executions as the library's values, so that its rules can judge them."""

from collections.abc import Collection, Mapping
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

import sayso
from approvals.db.prepared import prepared
from approvals.models import Execution, Feedback, Interruption, InterruptionStatus
from approvals.review import attachment_store
from sayso import DecisionSource, ExecutionStatus, Fact, FeedbackResult, ToolFeedback
from sayso.attachments import stored
from sayso.graph.checkpoints import Pause, Turn
from sayso.messages import call_from_json


def standing_executions() -> QuerySet[Execution]:
    """Executions whose claim has not been voided. A call has one at most."""
    return Execution.objects.exclude(status=ExecutionStatus.NOT_RUN)


def executions_to_report() -> QuerySet[Execution]:
    """Each with its run and its tool's name, and without what is large in those."""
    large = ["checkpoint__changes", *(f"feedback__{name}" for name in ("arguments", "original_arguments", "schema"))]
    return Execution.objects.select_related("checkpoint__run__thread", "feedback").defer(*large)


def interruption_at(checkpoint_id: UUID | str) -> Interruption | None:
    """The pause at a checkpoint."""
    return next(iter(interruptions_at(UUID(str(checkpoint_id)))), None)


@prepared
def interruptions_at(checkpoint_id: UUID) -> QuerySet[Interruption]:
    """The same, as a list."""
    return Interruption.objects.select_related("run__thread").filter(checkpoint_id=checkpoint_id)


@prepared
def _standing_at(checkpoint_id: UUID) -> QuerySet[Execution]:
    return standing_executions().filter(checkpoint_id=checkpoint_id)


@prepared
def feedbacks_of(interruption_pks: list[int]) -> QuerySet[Feedback]:
    """The gated calls of these interruptions, in order. `was_claimed` can be asked of each."""
    claims = Execution.objects.filter(feedback=OuterRef("pk"))
    return Feedback.objects.filter(interruption__in=interruption_pks).annotate(has_claims=Exists(claims))


def was_claimed(row: Feedback) -> bool:
    """Whether it has any claim, standing or void. The row must come from `feedbacks_of`."""
    return bool(vars(row)["has_claims"])


def claims_on(rows: Collection[Feedback], checkpoint_id: UUID) -> dict[str, sayso.Execution]:
    """The claims that stand on an interruption's calls, by call id. Most calls are read before they have any."""
    return executions_at(checkpoint_id) if any(map(was_claimed, rows)) else {}


def at(checkpoint_id: UUID | str) -> Turn:
    """All that is recorded at a checkpoint."""
    executions = executions_at(checkpoint_id)
    interruption = interruption_at(checkpoint_id)
    if interruption is None:
        return Turn(None, executions)
    ungated = tuple(call_from_json(call) for call in interruption.automatically_approved)
    calls = _calls(feedbacks_of([interruption.pk]), interruption, executions)
    is_resumed = interruption.status == InterruptionStatus.RESUMED
    return Turn(Pause(str(interruption.uid), interruption.node, calls, ungated, is_resumed), executions)


def calls_of(interruption: Interruption) -> tuple[ToolFeedback, ...]:
    """An interruption's gated calls, each with its execution."""
    rows = feedbacks_of([interruption.pk])
    return _calls(rows, interruption, claims_on(rows, interruption.checkpoint_id))


def executions_at(checkpoint_id: UUID | str) -> dict[str, sayso.Execution]:
    """The claims that stand at a checkpoint, by call id."""
    return {row.call_id: execution(row) for row in _standing_at(UUID(str(checkpoint_id)))}


def _calls(
    rows: Collection[Feedback], interruption: Interruption, executions: Mapping[str, sayso.Execution]
) -> tuple[ToolFeedback, ...]:
    return tuple(call(row, interruption, executions.get(row.call_id)) for row in rows)


def call(row: Feedback, interruption: Interruption, outcome: sayso.Execution | None = None) -> ToolFeedback:
    """One gated call."""
    return ToolFeedback(
        id=row.call_id,
        name=row.name,
        arguments=row.arguments,
        result=FeedbackResult(row.result) if row.result else None,
        description=row.description,
        reason=row.reason,
        interruption_id=str(interruption.uid),
        facts=tuple(Fact(**fact) for fact in row.facts),
        schema=row.schema,
        version=row.version,
        original_arguments=row.original_arguments,
        decided_by=row.decided_by_id,
        execution=outcome,
        source=DecisionSource(row.source) if row.source else None,
        allowed_results=row.allowed_results,
        response_schema=row.response_schema,
        response=row.response,
    )


def execution(row: Execution) -> sayso.Execution:
    """One claim and its outcome."""
    attachments = stored(row.attachments, attachment_store.fetcher(row.checkpoint.thread_id)) if row.attachments else ()
    return sayso.Execution(
        ExecutionStatus(row.status), row.output, row.still_running, row.settled_by_id, row.is_delegated, attachments
    )


def needs_person(checkpoint_id: str) -> bool:
    """Whether a pause at this checkpoint waits for one."""
    interruption = interruption_at(checkpoint_id)
    return interruption is not None and interruption.status == InterruptionStatus.PENDING
