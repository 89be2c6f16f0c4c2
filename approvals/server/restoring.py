"""Keeps one yes from running a call twice, after the store has been restored from a backup.

The runs that were under way in the backup may have gone further since, and the store cannot know how far. So nothing
gated runs in them until a person, who is told of the restore, has said yes again.
"""

import logging

from django.db import transaction

import sayso
from approvals.audit import audit_log
from approvals.db import copies, store
from approvals.models import UNFINISHED, AuditAction, InterruptionStatus, Run, RunStatus
from approvals.review import executions, interruptions, loaders, standing_approvals
from approvals.review.calls import CallBatch
from approvals.runs import checkpoints, endings, events, frontier, thread_heads
from sayso import ExecutionStatus

logger = logging.getLogger(__name__)

LOST = sayso.Execution(ExecutionStatus.UNKNOWN, "Sayso was restored from a backup made while the tool was running.")


def recover_if_restored() -> None:
    """Call it before anything is served or run. Of processes that start together, the first does the work."""
    with store.locks().migrating(), transaction.atomic():
        if copies.is_copy():
            count = recover()
            logger.warning("This store was restored from a backup. Runs that may have gone further since: %s.", count)
        else:
            copies.adopt()


@transaction.atomic
def recover() -> int:
    """Gives the number of runs that were under way."""
    # A failed run can be retried, and may have been.
    unfinished = Run.objects.filter(status__in=[*UNFINISHED, RunStatus.FAILED]).select_related("thread").order_by("pk")
    runs = [run for run in unfinished if thread_heads.can_go_on(run, checkpoints.head(run.thread_id))]
    runs += unfinished.filter(is_queued=True, status=RunStatus.PENDING)
    audit_log.append(AuditAction.RESTORED, None, runs=len(runs))
    for run in runs:
        _recover(run)
    # One may have been revoked or used up since the backup was made.
    for each in standing_approvals.in_force():
        standing_approvals.revoke(each, None, "Sayso was restored from a backup.")
    copies.adopt()
    return len(runs)


def _recover(run: Run) -> None:
    Run.objects.filter(pk=run.pk).update(was_restored=True)
    if run.is_queued:
        return
    gone_on = [pause for pause in frontier.pauses_of(run) if pause.status == InterruptionStatus.RESUMED]
    # Left standing, a claim would be given again to a retry, and an idempotent tool would be repeated unasked.
    for claim in executions.claims_of(run):
        executions.report(run, claim, LOST)
    for pause in frontier.pauses_of(run):
        if pause.cancelled_at:
            continue
        batch = CallBatch(pause)
        for row in batch.unstarted:
            batch.doubt(row)
        if batch.has_changed:
            interruptions.follow(batch)
    if endings.cancel_if_asked(run) or not run.is_hosted or run.is_finished:
        return
    reopened = [pause for pause in gone_on if loaders.needs_person(str(pause.checkpoint_id))]
    if reopened:
        events.append(run, [events.interruption_at(pause.checkpoint_id) for pause in reopened])
