"""A person's word on an outcome that is unknown, and what follows if the tool's own later differs."""

from django.db import transaction
from django.db.models import F
from django.utils import timezone

import sayso
from approvals.models import Account, AuditAction, Execution, Feedback, Interruption
from approvals.review import access, audit, deciding, executions, interruptions, turns
from approvals.review.docket import Docket
from approvals.review.people import Directory
from sayso import ExecutionStatus, decisions
from sayso.feedback import Settlement

_APPROVAL = (
    "arguments",
    "original_arguments",
    "result",
    "reason",
    "decided_by_id",
    "source",
    "approvers",
    "rule",
    "stored_terms",
)


@transaction.atomic(savepoint=False)
def settle(interruption: Interruption, by: Account, settlement: Settlement) -> None:
    """Record what a person found out about an `UNKNOWN` call. `NOT_RUN` voids its claim and asks anew."""
    access.require_reviewer(by)
    call = decisions.find(turns.calls_of(interruption), settlement.id)
    deciding.require_member(Directory.of([by.username]), by, interruption.feedbacks.get(call_id=call.id))
    outcome = decisions.settle(call, settlement, by.username)
    row = turns.standing_executions().get(checkpoint=interruption.checkpoint_id, call_id=call.id)
    audit.append(AuditAction.SETTLED, interruption, by, payload=outcome.output, call=call.id, status=outcome.status)
    if outcome.status is ExecutionStatus.NOT_RUN:
        void(interruption, row, outcome, by)
    else:
        executions.write(row, outcome, by)
        interruptions.changed(interruption)


def void(interruption: Interruption, row: Execution, outcome: sayso.Execution, by: Account | None = None) -> None:
    """Record that a claimed call never ran. Its approval is spent, so it is asked anew."""
    call = interruption.feedbacks.filter(call_id=row.call_id)
    executions.write(row, outcome, by)
    Execution.objects.filter(pk=row.pk).update(voided_approval=call.values(*_APPROVAL).get())
    docket = Docket(interruption)
    if not interruption.cancelled_at:
        docket.ask_anew(docket.rows[row.call_id], "It was claimed, and then never ran.")
    interruptions.follow(docket)


def overturn(interruption: Interruption, row: Execution, outcome: sayso.Execution, by: Account | None) -> None:
    """A reviewer found that the call never ran. If it did after all, it must not be asked about, or run, again."""
    call = interruption.feedbacks.get(call_id=row.call_id)
    is_first = not turns.standing_executions().filter(feedback=call).exists()
    counts = is_first and outcome.status is not ExecutionStatus.NOT_RUN
    restored = Feedback(call_id=call.call_id, name=call.name, **row.voided_approval)
    Execution.objects.filter(pk=row.pk).update(late_outcome={"status": outcome.status, "output": outcome.output})
    audit.append(
        AuditAction.REPORTED,
        interruption,
        by,
        about=[restored] if counts else [],
        payload=outcome.output,
        call=row.call_id,
        status=outcome.status,
        counted=counts,
    )
    if counts:
        Feedback.objects.filter(pk=call.pk).update(**row.voided_approval, version=F("version") + 1)
        # The voided row stays, as the record of the reviewer's finding. Its id moves on, for any further word.
        Execution.objects.filter(pk=row.pk).update(claim_id=None)
        Execution.objects.create(
            checkpoint_id=row.checkpoint_id,
            call_id=row.call_id,
            feedback=call,
            claim_id=row.claim_id,
            status=outcome.status,
            output=outcome.output,
            claimed_at=row.claimed_at,
            finished_at=timezone.now(),
        )
        if not any(each.result is None for each in turns.calls_of(interruption)):
            interruption.resumed_at = interruption.resumed_at or row.claimed_at
    interruptions.changed(interruption)
