"""Interruptions as public JSON. Any number of them take the same few queries."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar

from django.conf import settings
from django.db.models import QuerySet

from approvals.accounts import permissions
from approvals.db.prepared import prepared
from approvals.models import (
    Account,
    Decision,
    Execution,
    Feedback,
    Interruption,
    InterruptionStatus,
    NoteStatus,
    RiskNote,
    RunKind,
    RunStatus,
)
from approvals.review import loaders, standing_approvals
from approvals.serializers import shapes, values
from approvals.serializers.reviews import Reviews
from sayso import ExecutionStatus, FeedbackResult, exactjson, model_feedback, responses
from sayso.contexts import idempotency_key

Row = TypeVar("Row")


def one(account: Account, uid: str) -> shapes.Interruption:
    """As this account may see it. Raises `NotFound`."""
    return many([permissions.interruption(account, uid)], for_reviewer=account.can_review)[0]


def after_own_act(interruption: Interruption) -> shapes.Interruption:
    """For the reviewer who has just changed it, whether or not it is still theirs to see."""
    return many([interruption], for_reviewer=True)[0]


def many(rows: Sequence[Interruption], *, for_reviewer: bool) -> list[shapes.Interruption]:
    """The rows come with their run and thread."""
    feedbacks = loaders.feedbacks_of([row.pk for row in rows])
    answered = [row.pk for row in feedbacks if _may_have_decisions(row)]
    calls = _grouped(feedbacks, lambda row: row.interruption_id)
    decisions = _grouped(_decisions_on(answered), lambda row: row.feedback_id)
    claimed = [row.pk for row in feedbacks if loaders.was_claimed(row)]
    executions = _grouped(_executions_of(claimed), lambda row: row.feedback_id)
    shown = {row.pk: row for row in rows}
    by_pk = {
        call.pk: _call(call, shown[call.interruption_id], decisions[call.pk], executions[call.pk], for_reviewer)
        for call in feedbacks
    }
    if for_reviewer:
        scopes = standing_approvals.scopes_for(rows)
        for call in feedbacks:
            by_pk[call.pk]["findings"] = call.examination["findings"] if call.examination else []
            by_pk[call.pk]["overBudget"] = call.over_budget or []
            by_pk[call.pk]["rememberSeconds"] = _remember_seconds(call, shown[call.interruption_id])
            by_pk[call.pk]["rememberScopes"] = [each.value for each in scopes[call.interruption_id]]
        reviews = Reviews()
        for call in (each for each in feedbacks if each.rule or each.asked_anew):
            by_pk[call.pk]["review"] = reviews.of(call, shown[call.interruption_id])
    if for_reviewer and settings.SAYSO.risk_notes:
        for note in RiskNote.objects.filter(pk__in=by_pk):
            by_pk[note.pk]["riskNote"] = _risk_note(note)
    return [_interruption(row, [by_pk[call.pk] for call in calls[row.pk]]) for row in rows]


def _remember_seconds(row: Feedback, interruption: Interruption) -> float:
    return 0 if row.result or standing_approvals.obstacle(row, interruption) else row.terms.longest_standing_seconds


def _may_have_decisions(row: Feedback) -> bool:
    return bool(row.result or row.approvers) or row.version > 1 or FeedbackResult.ANSWERED in row.own_results


@prepared
def _decisions_on(feedback_pks: list[int]) -> QuerySet[Decision]:
    return Decision.objects.filter(feedback__in=feedback_pks).defer("arguments")


@prepared
def _executions_of(feedback_pks: list[int]) -> QuerySet[Execution]:
    return Execution.objects.filter(feedback__in=feedback_pks)


def _grouped(rows: Iterable[Row], key: Callable[[Row], object]) -> defaultdict[object, list[Row]]:
    groups: defaultdict[object, list[Row]] = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def heading(row: Interruption) -> shapes.InterruptionHeading:
    """What an interruption and its summary both have."""
    return {
        "id": str(row.uid),
        "number": row.pk,
        "threadId": row.run.thread.name,
        "runId": str(row.run.uid) if row.run.is_hosted else None,
        "owner": row.run.thread.owner_id,
        "requestedBy": row.run.requested_by or None,
        "agent": row.agent,
        "path": row.path,
        "node": row.node,
        "subGraph": len(row.path) > 1,
        "status": InterruptionStatus(row.status),
        "revision": row.revision,
        "config": {"threadId": row.run.thread.name, "checkpointId": str(row.checkpoint_id)},
        "createdAt": row.created_at,
        "decidedAt": _decided_at(row),
    }


def _decided_at(row: Interruption) -> datetime | None:
    if row.status == InterruptionStatus.PENDING:
        return None
    return datetime.fromtimestamp(row.decided_microseconds / 10**6, UTC)


def _interruption(row: Interruption, calls: list[shapes.ToolFeedback]) -> shapes.Interruption:
    ended = end_status(row)
    return {
        **heading(row),
        "isGateway": row.run.is_gateway,
        "traceparent": row.traceparent,
        "metadata": row.run.metadata,
        "toolFeedbacks": calls,
        "toolsAutomaticallyApproved": [
            values.tool_call(call["id"], call["name"], call["arguments"]) for call in row.automatically_approved
        ],
        "runEnd": {"status": ended, "result": row.run.result, "error": row.run.error} if ended else None,
    }


def end_status(row: Interruption) -> RunStatus | None:
    """How its run ended. Of an agent that only submits its calls, the server knows no end but a cancel."""
    if row.run.kind == RunKind.SUBMITTED:
        return RunStatus.CANCELLED if row.cancelled_at else None
    return RunStatus(row.run.status) if row.run.is_finished else None


def _call(
    row: Feedback, interruption: Interruption, decisions: list[Decision], executions: list[Execution], with_notes: bool
) -> shapes.ToolFeedback:
    call = loaders.call(row, interruption)
    original = call.arguments if call.original_arguments is None else call.original_arguments
    is_edited = call.original_arguments is not None and not exactjson.same(original, call.arguments)
    claims = [execution(each) for each in executions]
    return {
        "id": call.id,
        "name": call.name,
        "arguments": call.arguments,
        "argumentsJson": exactjson.dumps(call.arguments),
        "originalArguments": original,
        "originalArgumentsJson": exactjson.dumps(original),
        "schema": row.schema,
        "schemaFlaw": row.schema_flaw,
        "description": call.description,
        "facts": row.facts,
        "areFactsStale": is_edited and bool(row.facts) and not interruption.run.is_hosted,
        "isQuestion": row.is_question,
        "allowedResults": list(call.allowed_results),
        "responseSchema": _response_schema(row),
        "response": call.response,
        "version": call.version,
        "result": call.result,
        "reason": call.reason,
        "source": call.source,
        "standingApprovalId": str(row.standing_uid) if row.standing_uid else None,
        "rule": row.rule or None,
        "approvalsNeeded": row.terms.approvals,
        "expiresAt": None if call.result or interruption.cancelled_at else row.due_at,
        "decisions": [_decision(each, with_notes) for each in decisions],
        "notice": model_feedback.decision(call),
        "execution": next((claim for claim in claims if claim["status"] is not ExecutionStatus.NOT_RUN), None),
        "voidedExecutions": [claim for claim in claims if claim["status"] is ExecutionStatus.NOT_RUN],
    }


def _response_schema(row: Feedback) -> dict[str, Any] | None:
    if FeedbackResult.ANSWERED not in row.allowed_results:
        return None
    return responses.TEXT if row.response_schema is None else dict(row.response_schema)


def _decision(row: Decision, with_note: bool) -> shapes.Decision:
    shown: shapes.Decision = {
        "by": row.by_id,
        "result": FeedbackResult(row.result),
        "reason": row.reason,
        "version": row.version,
        "at": row.at,
        "isVoid": row.is_void,
        "standingApprovalId": str(row.standing_uid) if row.standing_uid else None,
    }
    if with_note:
        shown["note"] = row.note
        if row.result == FeedbackResult.ANSWERED:
            shown["response"] = row.response
    return shown


def execution(row: Execution) -> shapes.Execution:
    """One claim and its outcome."""
    shown: shapes.Execution = {
        "status": ExecutionStatus(row.status),
        "output": row.output if row.finished_at else None,
        "stillRunning": row.still_running,
        "claimedAt": row.claimed_at,
        "finishedAt": row.finished_at,
        "settledBy": row.settled_by_id,
        "lateOutcome": row.late_outcome,
    }
    if row.attachments:
        shown["attachments"] = row.attachments
    return shown


def claim(row: Execution, interruption: Interruption) -> shapes.Claim:
    """What an external agent is given for its claim."""
    call = loaders.call(row.feedback or interruption.feedbacks.get(call_id=row.call_id), interruption)
    return {
        "claimId": str(row.claim_id),
        "arguments": call.arguments,
        "argumentsJson": exactjson.dumps(call.arguments),
        "idempotencyKey": idempotency_key(str(row.checkpoint_id), call.id, call.version),
        "notice": model_feedback.decision(call),
        "leaseSeconds": row.lease_seconds,
    }


def _risk_note(row: RiskNote) -> shapes.RiskNote:
    return {
        "model": row.model,
        "status": NoteStatus(row.status),
        "level": row.level or None,
        "reasons": row.reasons,
        "explanation": row.explanation,
    }
