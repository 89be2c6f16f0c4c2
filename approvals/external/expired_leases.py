"""Finds the leases that external agents have let run out."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from approvals.db import transactions
from approvals.external import claims
from approvals.models import LEASED, Execution, Run, RunKind, RunStatus, ThreadLease
from approvals.review import run_status
from approvals.review.run_status import Step
from approvals.wakeups import changes
from sayso import ExecutionStatus

GRACE_SECONDS = 3


@transaction.atomic
def forgive_downtime() -> None:
    """No agent or worker could renew while the server or the store was away, so each gets a moment to."""
    soon = timezone.now() + timedelta(seconds=GRACE_SECONDS)
    at_work = Q(status=ExecutionStatus.CLAIMED) | Q(status=ExecutionStatus.UNKNOWN, still_running=True)
    Execution.objects.filter(at_work, lease_until__lt=soon).update(lease_until=soon)
    Run.objects.filter(status__in=LEASED, lease_until__lt=soon).update(lease_until=soon)
    ThreadLease.objects.filter(until__lt=soon).update(until=soon)


def sweep() -> None:
    """Put lapsed claims to a person, and free the runs of silent processes."""
    for pk in claims.leased().filter(lease_until__lte=timezone.now()).values_list("pk", flat=True):
        with transactions.apart("A lease could not be ended"):
            claims.lapse(claims.leased().filter(pk=pk))
    silent = Run.objects.filter(kind=RunKind.SAVED, status=RunStatus.RUNNING, lease_until__lte=timezone.now())
    for pk in silent.values_list("pk", flat=True):
        with transaction.atomic():
            # It is looked up again, since its process may have spoken meanwhile.
            for run in silent.filter(pk=pk):
                # The lease stays: if nobody takes the run over, its process may come back and go on.
                run_status.change(run, Step.PAUSED)
                changes.events.announce(run.uid)
