"""Records reviewers' decisions."""

from collections.abc import Sequence

from django.db import transaction

from approvals.models import Account, AuditAction, Decision, Interruption
from approvals.review import access, audit, interruptions, turns
from sayso import FeedbackResult, ToolFeedback, decisions
from sayso.errors import AlreadyDecided, Cancelled


@transaction.atomic(savepoint=False)
def record(
    interruption: Interruption, by: Account, answers: Sequence[decisions.Answer], check_edit: decisions.EditCheck
) -> None:
    """Record all of the answers or none. The last one wakes the run, in the same commit."""
    access.require_reviewer(by)
    if interruption.cancelled_at:
        raise Cancelled("This run was cancelled, so its calls can no longer be decided.")
    calls = turns.calls_of(interruption)
    decided = decisions.decide(calls, answers, check_edit, by.username)
    for call, answer in zip(decided, answers, strict=True):
        _store(interruption, by, call, answer)
    by_id = {call.id: call for call in (*calls, *decided)}
    interruptions.changed(interruption, list(by_id.values()))


def _store(interruption: Interruption, by: Account, call: ToolFeedback, answer: decisions.Answer) -> None:
    result = call.result or ""
    rows = interruption.feedbacks.filter(call_id=call.id)
    is_ours = rows.filter(result="", version=answer.version).update(
        result=result,
        reason=call.reason,
        decided_by=by,
        version=call.version,
        arguments=call.arguments,
        original_arguments=call.original_arguments,
    )
    if not is_ours:
        raise AlreadyDecided(f'The call to "{call.name}" was already decided.')
    Decision.objects.create(
        feedback_id=rows.values_list("pk", flat=True).get(),
        by=by,
        version=answer.version,
        result=result,
        arguments=call.arguments if call.result is FeedbackResult.EDITED else None,
        reason=call.reason,
        note=(answer.note or "").strip() or None,
    )
    audit.append(AuditAction.DECIDED, interruption, by, call=call.id, result=result, version=answer.version)
