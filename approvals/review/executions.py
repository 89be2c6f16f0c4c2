"""Claims, outcomes, and a person's word on an outcome that is unknown."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

import sayso
from approvals.models import Account, AuditAction, Execution, Interruption, Run, Topic
from approvals.review import access, audit, deciding, interruptions, rulebook, turns
from approvals.review.docket import Docket
from approvals.review.people import Directory
from approvals.rules.judging import Ruling
from sayso import ExecutionStatus, decisions, notices
from sayso.errors import AlreadyClaimed, NotApproved
from sayso.feedback import Settlement
from sayso.react.execution import CUT_OFF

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


@dataclass(frozen=True, slots=True)
class ClaimLease:
    """An external agent's hold on a call. One to another agent has no `seconds`, and never lapses."""

    by: Account
    claim_id: UUID
    seconds: float | None

    def columns(self) -> dict[str, object]:
        until = self.seconds and timezone.now() + timedelta(seconds=self.seconds)
        return {"claim_id": self.claim_id, "lease_seconds": self.seconds, "lease_until": until}


@dataclass(frozen=True, slots=True)
class Unreviewed:
    """A hosted call that is in no interruption, or needs no decision there. `is_gated` is its agent's word."""

    tool: str
    arguments: dict[str, Any]
    path: Sequence[str]
    is_gated: bool

    def ruling(self, book: rulebook.Book, run: Run) -> Ruling:
        return book.judge(run, self.path, self.tool, self.arguments, is_gated=self.is_gated)


def claim(
    run: Run,
    checkpoint_id: str,
    call_id: str,
    *,
    is_delegated: bool = False,
    lease: ClaimLease | None = None,
    unreviewed: Unreviewed | None = None,
) -> Execution | None:
    """Record that a call is about to start. The table's constraint lets it happen once.

    It goes through the rules again first. If they stop it, that is recorded in place of a claim, and it gives `None`.
    """
    interruption = turns.interruption_at(checkpoint_id)
    docket = interruption and _approved(interruption, call_id)
    feedback, rule = docket.rows.get(call_id) if docket else None, None
    if docket and not _still_stands(docket):
        return None
    if unreviewed and not feedback:
        if (ruling := unreviewed.ruling(rulebook.current(), run)).effect != "allow":
            return None
        rule = ruling.rule
    try:
        row = Execution.objects.create(
            checkpoint_id=checkpoint_id,
            call_id=call_id,
            feedback=feedback,
            status=ExecutionStatus.CLAIMED,
            is_delegated=is_delegated,
            unreviewed=asdict(unreviewed) if unreviewed and not feedback else None,
            **(lease.columns() if lease else {}),
        )
    except IntegrityError:
        raise AlreadyClaimed(f'Call "{call_id}" has already started.') from None
    subject, by = interruption or run, lease.by if lease else None
    if interruption and feedback:
        audit.append(
            AuditAction.CLAIMED,
            subject,
            by,
            about=[feedback],
            tool=feedback.name,
            call=call_id,
            version=feedback.version,
        )
        interruptions.touched(interruption)
    elif unreviewed:
        said = [unreviewed.tool, unreviewed.arguments]
        audit.append(AuditAction.CLAIMED, subject, by, payload=said, call=call_id, tool=unreviewed.tool, rule=rule)
    else:
        audit.append(AuditAction.CLAIMED, subject, by, call=call_id)
    return row


def _approved(interruption: Interruption, call_id: str) -> Docket:
    if interruption.cancelled_at or not interruption.resumed_at:
        raise NotApproved(f'The interruption of call "{call_id}" has not been resumed.')
    docket = Docket(interruption)
    if any(call.id == call_id and not call.is_approved for call in docket.calls):
        raise NotApproved(f'Call "{call_id}" is not approved.')
    return docket


def _still_stands(docket: Docket) -> bool:
    """Whether the turn is as its runner last read it. Any call that must be asked anew holds the others back too."""
    before = [row.result for row in docket.rows.values()]
    docket.reconsider()
    if docket.has_changed:
        interruptions.follow(docket)
    return before == [row.result for row in docket.rows.values()]


def report(
    run: Run, checkpoint_id: UUID | str, call_id: str, outcome: sayso.Execution, by: Account | None = None
) -> None:
    """Record a tool's own outcome, however late. If a person has settled the call, it is kept beside their word."""
    row = turns.standing_executions().get(checkpoint_id=checkpoint_id, call_id=call_id)
    interruption = turns.interruption_at(checkpoint_id)
    counts = decisions.takes_report(turns.execution(row))
    audit.append(
        AuditAction.REPORTED,
        interruption or run,
        by,
        payload=outcome.output,
        call=call_id,
        status=outcome.status,
        counted=counts,
    )
    if counts:
        _write(row, outcome)
    else:
        late = {"status": outcome.status, "output": outcome.output}
        Execution.objects.filter(pk=row.pk, settled_by__isnull=False).update(late_outcome=late)
    if interruption and row.feedback_id:
        if counts and outcome.status is ExecutionStatus.UNKNOWN and row.status != ExecutionStatus.UNKNOWN:
            docket = Docket(interruption)
            docket.tell(Topic.UNKNOWN, docket.rows[call_id])
            interruptions.follow(docket)
        elif counts and row.status == ExecutionStatus.UNKNOWN:
            interruptions.changed(interruption)
        else:
            interruptions.touched(interruption)


def is_claimed(run: Run) -> bool:
    """Whether one of the run's tools has started and not yet reported."""
    return _claims(run, is_delegated=False).exists()


def cut_off(run: Run) -> None:
    """Mark as unknown the claims that no process will report on."""
    for row in _claims(run, is_delegated=False):
        report(run, row.checkpoint_id, row.call_id, CUT_OFF)


def stop_delegated(run: Run) -> None:
    """End the claims of calls to agents that will not go on."""
    for row in _claims(run, is_delegated=True):
        report(run, row.checkpoint_id, row.call_id, sayso.Execution(ExecutionStatus.FAILED, notices.AGENT_STOPPED))


def _claims(run: Run, *, is_delegated: bool) -> QuerySet[Execution]:
    return Execution.objects.filter(status=ExecutionStatus.CLAIMED, checkpoint__run=run, is_delegated=is_delegated)


@transaction.atomic
def forget_overdue_tools() -> None:
    """A tool that was past its timeout died with the last process, so `NOT_RUN` may now be said of it."""
    overdue = Execution.objects.filter(status=ExecutionStatus.UNKNOWN, still_running=True)
    affected = list(Interruption.objects.filter(feedbacks__executions__in=overdue).select_related("run"))
    overdue.update(still_running=False)
    for interruption in affected:
        interruptions.changed(interruption)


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
        _write(row, outcome, by)
        interruptions.changed(interruption)


def void(interruption: Interruption, row: Execution, outcome: sayso.Execution, by: Account | None = None) -> None:
    """Record that a claimed call never ran. Its approval is spent, so it is asked anew."""
    call = interruption.feedbacks.filter(call_id=row.call_id)
    _write(row, outcome, by)
    if row.claim_id:
        Execution.objects.filter(pk=row.pk).update(voided_approval=call.values(*_APPROVAL).get())
    docket = Docket(interruption)
    if not interruption.cancelled_at:
        docket.ask_anew(docket.rows[row.call_id], "It was claimed, and then never ran.")
    interruptions.follow(docket)


def _write(row: Execution, outcome: sayso.Execution, settled_by: Account | None = None) -> None:
    Execution.objects.filter(pk=row.pk).update(
        status=outcome.status,
        output=outcome.output,
        still_running=outcome.still_running,
        settled_by=settled_by,
        finished_at=timezone.now(),
    )
