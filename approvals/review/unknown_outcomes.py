"""A person's word on an outcome that is unknown, and what follows if the tool's own later differs."""

from django.db.models import F
from django.utils import timezone

import sayso
from approvals.accounts import permissions
from approvals.accounts.reviewers import Reviewers
from approvals.audit import audit_log
from approvals.db import transactions
from approvals.models import Account, AuditAction, Execution, Feedback, Interruption, Run, Topic
from approvals.review import attachment_store, executions, interruptions, loaders
from approvals.review.calls import CallBatch
from approvals.rules import spending
from sayso import DecisionSource, ExecutionStatus, decisions
from sayso.feedback import Settlement

_APPROVAL = (
    "arguments",
    "original_arguments",
    "examination",
    "is_warned",
    "result",
    "reason",
    "decided_by_id",
    "source",
    "approvers",
    "standing_uid",
    "rule",
    "stored_terms",
)


@transactions.atomic()
def settle(interruption: Interruption, by: Account, settlement: Settlement) -> None:
    """Record what a person found out about an `UNKNOWN` call. `NOT_RUN` voids its claim and asks anew."""
    permissions.require_reviewer(by)
    call = decisions.find(loaders.calls_of(interruption), settlement.id)
    Reviewers.of([by.username]).require_member(by, interruption.feedbacks.get(call_id=call.id))
    outcome = decisions.settle(call, settlement, by.username)
    row = loaders.standing_executions().get(checkpoint=interruption.checkpoint_id, call_id=call.id)
    audit_log.append(
        AuditAction.SETTLED,
        interruption,
        by,
        payload=outcome.output,
        call=call.id,
        tool=call.name,
        status=outcome.status,
    )
    if outcome.status is ExecutionStatus.NOT_RUN:
        _void(interruption, row, outcome, by)
    else:
        executions.write(row, outcome, by)
        interruptions.changed(interruption)


def report(run: Run, row: Execution, outcome: sayso.Execution, by: Account | None = None) -> Execution:
    """Record the word of whoever claimed a call, hosted or external, however late.

    Gives the claim that any further word of theirs is about.
    """
    attachment_store.add(run, outcome.attachments)
    if row.status == ExecutionStatus.NOT_RUN:
        return _overturn(_interruption_of(row), row, outcome, by)
    if outcome.status is ExecutionStatus.NOT_RUN and not row.settled_by_id:
        interruption = _interruption_of(row)
        tool = executions.tool_of(row)
        audit_log.append(
            AuditAction.REPORTED, interruption, by, call=row.call_id, tool=tool, status=outcome.status, counted=True
        )
        _void(interruption, row, outcome)
    else:
        executions.report(run, row, outcome, by)
    return row


def _interruption_of(row: Execution) -> Interruption:
    """Only a gated call can be found not to have run, so it has one."""
    [interruption] = loaders.interruptions_at(row.checkpoint_id)
    return interruption


def _void(interruption: Interruption, row: Execution, outcome: sayso.Execution, by: Account | None = None) -> None:
    """Record that a claimed call never ran. Its approval is spent, so it is asked anew."""
    call = interruption.feedbacks.filter(call_id=row.call_id)
    executions.write(row, outcome, by)
    approval = call.values(*_APPROVAL).get()
    approval["standing_uid"] = approval["standing_uid"] and str(approval["standing_uid"])
    Execution.objects.filter(pk=row.pk).update(voided_approval=approval)
    spending.give_back(interruption, [row.call_id])
    batch = CallBatch(interruption)
    if not interruption.cancelled_at:
        batch.ask_anew(batch.rows[row.call_id], "It was claimed, and then never ran.")
    interruptions.follow(batch)


def _overturn(interruption: Interruption, row: Execution, outcome: sayso.Execution, by: Account | None) -> Execution:
    """A reviewer found that the call never ran. If it did after all, it must not be asked about, or run, again.

    `UNKNOWN` overturns the finding too: the tool was alive when it was thought dead, and may yet take effect.
    """
    call = interruption.feedbacks.get(call_id=row.call_id)
    is_first = not loaders.standing_executions().filter(feedback=call).exists()
    counts = is_first and outcome.status is not ExecutionStatus.NOT_RUN
    if outcome.status is not ExecutionStatus.NOT_RUN and row.voided_approval["source"] == DecisionSource.RULE:
        spending.note_start(interruption, row.call_id)
    restored = Feedback(call_id=call.call_id, name=call.name, **row.voided_approval)
    Execution.objects.filter(pk=row.pk).update(late_outcome={"status": outcome.status, "output": outcome.output})
    audit_log.append(
        AuditAction.REPORTED,
        interruption,
        by,
        about=[restored] if counts else [],
        payload=outcome.output,
        call=row.call_id,
        tool=call.name,
        status=outcome.status,
        counted=counts,
    )
    if not counts:
        interruptions.changed(interruption)
        return row
    Feedback.objects.filter(pk=call.pk).update(**row.voided_approval, version=F("version") + 1)
    # The voided row stays, as the record of the reviewer's finding. Its id moves on, for any further word.
    Execution.objects.filter(pk=row.pk).update(claim_id=None)
    standing = Execution.objects.create(
        checkpoint_id=row.checkpoint_id,
        call_id=row.call_id,
        feedback=call,
        claim_id=row.claim_id,
        status=outcome.status,
        output=outcome.output,
        attachments=attachment_store.references(outcome.attachments),
        still_running=outcome.still_running,
        claimed_at=row.claimed_at,
        finished_at=timezone.now(),
    )
    batch = CallBatch(interruption)
    if all(each.result for each in batch.rows.values()):
        interruption.resumed_at = interruption.resumed_at or row.claimed_at
    if outcome.status is ExecutionStatus.UNKNOWN:
        batch.tell(Topic.UNKNOWN, batch.rows[row.call_id])
    interruptions.follow(batch)
    return standing
