"""Records reviewers' decisions. Every way in comes here, through `actions.deciding`.

Nothing gated runs without a recorded yes. A decision, its audit entry and the waking of its run commit together.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from approvals.accounts import permissions
from approvals.accounts.reviewers import Reviewers
from approvals.db.writing import insert
from approvals.errors import DeniedByRule
from approvals.findings.examination import Examination
from approvals.models import Account, AuditAction, Decision, Feedback, Topic
from approvals.review import interruptions, standing_approvals
from approvals.review.calls import CallBatch
from approvals.review.cards import explain, note_findings, stored_facts
from sayso import DecisionSource, FeedbackResult, ToolFeedback, decisions, exactjson
from sayso.errors import AlreadyDecided, Cancelled, ResultNotAllowed
from sayso.feedback import APPROVING


@dataclass(frozen=True, slots=True)
class Edit:
    """What was worked out for an edit before its transaction. `review` is set if its agent could describe it anew."""

    arguments: dict[str, Any]
    examination: Examination
    review: ToolFeedback | None = None


def record(
    batch: CallBatch,
    by: Account,
    answers: Sequence[decisions.Answer],
    check_edit: decisions.EditCheck,
    check_response: decisions.ResponseCheck,
    edits: Mapping[str, Edit],
    via: str = "",
) -> None:
    """Record all of the answers, or raise. The one that completes the last call wakes the run, in the same commit."""
    permissions.require_reviewer(by)
    calls, interruption = batch.calls, batch.interruption
    answered = [decisions.find(calls, answer.id) for answer in answers]
    if interruption.cancelled_at and not any(call.source is DecisionSource.EXPIRY for call in answered):
        raise Cancelled("This run was cancelled, so its calls can no longer be decided.")
    reviewers = Reviewers.of([by.username, *(name for row in batch.rows.values() for name in row.approvers)])
    for call in answered:
        if call.result is None:
            reviewers.require_decider(by, batch.rows[call.id], interruption)
    decided = decisions.decide(calls, answers, check_edit, check_response=check_response)
    for call, answer in zip(decided, answers, strict=True):
        _store(batch, reviewers, by, call, answer, edits.get(call.id), via)
        if isinstance(answer, standing_approvals.Answer) and answer.remember:
            standing_approvals.give(by, batch.rows[call.id], interruption, answer.remember)
    interruptions.follow(batch)


def _store(
    batch: CallBatch,
    reviewers: Reviewers,
    by: Account,
    call: ToolFeedback,
    answer: decisions.Answer,
    edit: Edit | None,
    via: str,
) -> None:
    row, result = batch.rows[call.id], FeedbackResult(answer.result or "")
    if result is FeedbackResult.APPROVED and by.username in row.approvers:
        raise AlreadyDecided(f'The call to "{row.name}" was already approved by {by.username}. It needs someone else.')
    # An editor's reason is for the model, so an approval that follows it without one leaves it there.
    if result is not FeedbackResult.ANSWERED:
        row.reason = call.reason or (row.reason if result is FeedbackResult.APPROVED else None)
    is_answered = result is FeedbackResult.ANSWERED and _has_quorum_with(batch, by, call)
    shown = {"findings": Examination.read(row.examination).codes}
    if result is FeedbackResult.EDITED:
        _edit(batch, row, call, edit)
        shown["findingsOfEdit"] = Examination.read(row.examination).codes
    decision = Decision(
        feedback=row,
        by=by,
        version=answer.version,
        result=result,
        arguments=call.arguments if result is FeedbackResult.EDITED else None,
        response=call.response,
        reason=call.reason,
        note=(answer.note or "").strip() or None,
    )
    insert([decision])
    batch.audit(
        AuditAction.DECIDED,
        [row],
        by,
        call.response,
        call=call.id,
        result=result,
        version=answer.version,
        rule=row.rule,
        **shown,
        **({"via": via} if via else {}),
    )
    if result in APPROVING:
        _count_approval(batch, reviewers, by, row, result)
    elif is_answered:
        row.response, row.reason = call.response, call.reason
        batch.close(row, result, DecisionSource.REVIEWER, by)
    elif result is FeedbackResult.ANSWERED:
        batch.touch(row)
    else:
        batch.close(row, result, DecisionSource.REVIEWER, by)


def _has_quorum_with(batch: CallBatch, by: Account, call: ToolFeedback) -> bool:
    """Whether enough people have now given this very response. It takes the place of their own earlier one.

    The model acts on an answer as on a tool's result, so one person must not give alone what they could not approve.
    """
    row = batch.rows[call.id]
    standing = row.decisions.filter(version=row.version, result=FeedbackResult.ANSWERED, is_void=False)
    responses = {each.by_id: each.response for each in standing}
    agreeing = [name for name, response in responses.items() if exactjson.same(response, call.response)]
    deciders = (Reviewers.of([*agreeing, by.username])).deciders(row, batch.interruption)
    has_quorum = len({*agreeing, by.username} & {*deciders}) >= row.terms.approvals
    if by.username in agreeing and not has_quorum:
        raise AlreadyDecided(f"{by.username} has already given this answer. It needs someone else to give it too.")
    if by.username in responses:
        batch.void_answers(row, [by.username])
    return has_quorum


def _count_approval(batch: CallBatch, reviewers: Reviewers, by: Account, row: Feedback, result: FeedbackResult) -> None:
    interruption = batch.interruption
    # An edit may have put the call under a rule by which its editor cannot approve it.
    if by.username in reviewers.deciders(row, interruption):
        row.approvers = [*row.approvers, by.username]
    if len(reviewers.approvers(row, interruption)) >= row.terms.approvals:
        batch.close(row, _approval(row, result), DecisionSource.REVIEWER, by)
    elif result is FeedbackResult.EDITED:
        batch.tell(Topic.REQUESTED, row)
    else:
        batch.touch(row)


def _edit(batch: CallBatch, row: Feedback, call: ToolFeedback, edit: Edit | None) -> None:
    """New arguments are a new question: earlier approvals go, and the rules say afresh who must answer."""
    row.arguments, row.original_arguments, row.version = call.arguments, call.original_arguments, call.version
    row.approvers, row.over_budget = [], None
    explain(row, "")
    note_findings(row, edit.examination if edit else None)
    if edit and edit.review:
        if FeedbackResult.EDITED not in edit.review.allowed_results:
            raise ResultNotAllowed("This edit was not recorded. Its agent allows no edit that gives these arguments.")
        row.description, row.facts = edit.review.description, stored_facts(edit.review.facts)
    if (ruling := batch.judge(row)).effect == "deny":
        raise DeniedByRule(f"This edit was not recorded. {ruling.reason}")
    batch.take(row, ruling, restarts=ruling.rule != row.rule)
    if FeedbackResult.EDITED not in row.allowed_results:
        raise ResultNotAllowed(f'This edit was not recorded. It falls under "{ruling.rule}", which allows no edits.')


def _approval(row: Feedback, last: FeedbackResult) -> FeedbackResult:
    """`EDITED` if the version that has its quorum came from an edit."""
    if last is FeedbackResult.EDITED or row.original_arguments is None:
        return last
    is_edit = row.decisions.filter(version=row.version - 1, result=FeedbackResult.EDITED).exists()
    return FeedbackResult.EDITED if is_edit else last
