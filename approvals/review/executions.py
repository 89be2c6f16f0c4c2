"""Claims and outcomes.

One yes runs one call, at most once. A claim is committed before its tool starts, and the table's constraint refuses a
second one. The outcome is committed afterwards, so a claim that has none was cut off, and goes to a person.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

import sayso
from approvals.audit import audit_log
from approvals.db.writing import create, update
from approvals.models import Account, AuditAction, Execution, Interruption, Run, Topic
from approvals.review import attachment_store, interruptions, loaders
from approvals.review.calls import CallBatch
from approvals.rules import budgets, judging, rulebook
from approvals.rules.budgets import Ledger
from approvals.rules.judging import Ruling
from sayso import ExecutionStatus, decisions, model_feedback
from sayso.errors import AlreadyClaimed, NotApproved
from sayso.feedback import APPROVING
from sayso.react.execution import CUT_OFF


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
    """A hosted call that is in no interruption, or needs no decision there. `is_gated` is its agent's word.

    It has an `examination` only if a rule needed one.
    """

    tool: str
    arguments: dict[str, Any]
    path: Sequence[str]
    is_gated: bool
    examination: dict[str, Any] | None = None

    def lacks_findings(self, book: rulebook.Rulebook) -> bool:
        return self.examination is None and book.reads_findings_of(self.tool)

    def ruling(self, book: rulebook.Rulebook, run: Run, ledger: Ledger, *, is_approvable: bool = True) -> Ruling:
        call = judging.Call.of_run(
            run,
            tool=self.tool,
            arguments=self.arguments,
            path=self.path,
            is_gated=self.is_gated,
            is_approvable=is_approvable,
            stored_examination=self.examination,
        )
        ruling = book.judge(call, ledger)
        if ruling.effect == "allow" and self.is_gated and run.was_restored:
            # The rule may have let this very call run once already, after the backup was made.
            return Ruling("review")
        return ruling

    def free_pass(self, book: rulebook.Rulebook, run: Run) -> Ruling | None:
        """The ruling by which it needs no interruption. A call that meets a budget is counted in one."""
        ruling = self.ruling(book, run, budgets.nothing_spent)
        return ruling if ruling.effect == "allow" and not ruling.charge else None


def claim(
    run: Run,
    checkpoint_id: str,
    call_id: str,
    *,
    is_delegated: bool = False,
    lease: ClaimLease | None = None,
    unreviewed: Unreviewed | None = None,
) -> Execution | None:
    """Record that a call is about to start.

    It goes through the rules again first. If they stop it, that is recorded in place of a claim, and it gives `None`.
    """
    interruption = loaders.interruption_at(checkpoint_id)
    if interruption:
        batch = CallBatch(interruption)
        _require_approval(batch, call_id)
        if not _still_stands(batch):
            return None
        if call_id in batch.rows:
            return claim_gated(batch, call_id, is_delegated=is_delegated, lease=lease)
    details: dict[str, Any] = {}
    if unreviewed:
        book = rulebook.current()
        ruling = unreviewed.free_pass(book, run)
        if ruling is None or unreviewed.lacks_findings(book):
            return None
        details = {"payload": [unreviewed.tool, unreviewed.arguments], "tool": unreviewed.tool, "rule": ruling.rule}
    stored = {"unreviewed": asdict(unreviewed), "unreviewed_tool": unreviewed.tool} if unreviewed else {}
    row = _insert_claim(checkpoint_id, call_id, lease, is_delegated=is_delegated, **stored)
    audit_log.append(AuditAction.CLAIMED, interruption or run, lease.by if lease else None, call=call_id, **details)
    return row


def claim_gated(batch: CallBatch, call_id: str, *, is_delegated: bool = False, lease: ClaimLease | None) -> Execution:
    """The same, for a call in a batch that has just been reconsidered."""
    _require_approval(batch, call_id)
    interruption, call = batch.interruption, batch.rows[call_id]
    row = _insert_claim(interruption.checkpoint_id, call_id, lease, is_delegated=is_delegated, feedback=call)
    by = lease.by if lease else None
    audit_log.append(
        AuditAction.CLAIMED, interruption, by, about=[call], tool=call.name, call=call_id, version=call.version
    )
    batch.note_start(call)
    batch.executions[call_id] = loaders.execution(row)
    interruptions.changed(interruption, batch.calls)
    return row


def _insert_claim(checkpoint_id: UUID | str, call_id: str, lease: ClaimLease | None, **columns: Any) -> Execution:
    if lease:
        columns |= lease.columns()
    try:
        return create(
            Execution(checkpoint_id=checkpoint_id, call_id=call_id, status=ExecutionStatus.CLAIMED, **columns)
        )
    except IntegrityError:
        raise AlreadyClaimed(f'Call "{call_id}" has already started.') from None


def _require_approval(batch: CallBatch, call_id: str) -> None:
    if batch.interruption.cancelled_at or not batch.interruption.resumed_at:
        raise NotApproved(f'The interruption of call "{call_id}" has not been resumed.')
    if call_id in batch.rows and batch.rows[call_id].result not in APPROVING:
        raise NotApproved(f'Call "{call_id}" is not approved.')


def _still_stands(batch: CallBatch) -> bool:
    """Whether the turn is as its runner last read it. Any call that must be asked anew holds the others back too."""
    before = [row.result for row in batch.rows.values()]
    batch.reconsider()
    if batch.has_changed:
        interruptions.follow(batch)
    return before == [row.result for row in batch.rows.values()]


def report(run: Run, row: Execution, outcome: sayso.Execution, by: Account | None = None) -> None:
    """Record a tool's own outcome, however late. If a person has settled the call, it is kept beside their word."""
    interruption, call_id = loaders.interruption_at(row.checkpoint_id), row.call_id
    counts = decisions.takes_report(loaders.execution(row))
    was_unknown = row.status == ExecutionStatus.UNKNOWN
    audit_log.append(
        AuditAction.REPORTED,
        interruption or run,
        by,
        payload=outcome.output,
        call=call_id,
        tool=tool_of(row),
        status=outcome.status,
        counted=counts,
    )
    if counts:
        write(row, outcome)
    else:
        late = {"status": outcome.status, "output": outcome.output}
        Execution.objects.filter(pk=row.pk, settled_by__isnull=False).update(late_outcome=late)
    if interruption and row.feedback_id:
        if counts and outcome.status is ExecutionStatus.UNKNOWN and not was_unknown:
            batch = CallBatch(interruption)
            batch.tell(Topic.UNKNOWN, batch.rows[call_id])
            interruptions.follow(batch)
        elif counts and was_unknown:
            interruptions.changed(interruption)
        else:
            interruptions.touched(interruption)


def tool_of(row: Execution) -> str | None:
    """The name of the tool that was claimed. An external agent does not give it for a call that is not gated."""
    if row.feedback:
        return row.feedback.name
    return row.unreviewed["tool"] if row.unreviewed else None


def is_claimed(run: Run) -> bool:
    """Whether one of the run's tools has started and not yet reported."""
    return claims_of(run).exists()


def cut_off(run: Run) -> None:
    """Mark as unknown the claims that no process will report on."""
    for row in claims_of(run):
        report(run, row, CUT_OFF)


def stop_delegated(run: Run) -> None:
    """End the claims of calls to agents that will not go on."""
    for row in claims_of(run, is_delegated=True):
        report(run, row, sayso.Execution(ExecutionStatus.FAILED, model_feedback.AGENT_STOPPED))


def claims_of(run: Run, *, is_delegated: bool = False) -> QuerySet[Execution]:
    """Those that have no outcome yet."""
    return Execution.objects.filter(status=ExecutionStatus.CLAIMED, checkpoint__run=run, is_delegated=is_delegated)


def forget_overdue_tools() -> None:
    """A tool that was past its timeout, and that no worker speaks for, has died. `NOT_RUN` may now be said of it."""
    running = Execution.objects.filter(status=ExecutionStatus.UNKNOWN, still_running=True)
    overdue = running.exclude(lease_until__gt=timezone.now())
    if not overdue.exists():
        return
    with transaction.atomic():
        affected = list(Interruption.objects.filter(feedbacks__executions__in=overdue).select_related("run"))
        overdue.update(still_running=False)
        for interruption in affected:
            interruptions.changed(interruption)


def write(row: Execution, outcome: sayso.Execution, settled_by: Account | None = None) -> None:
    """Give a claim its outcome, and do nothing else."""
    update(
        row,
        status=outcome.status,
        output=outcome.output,
        attachments=attachment_store.references(outcome.attachments),
        still_running=outcome.still_running,
        settled_by_id=settled_by.username if settled_by else None,
        finished_at=timezone.now(),
    )
