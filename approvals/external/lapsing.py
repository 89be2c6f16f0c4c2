"""Finds the leases that external agents have let run out."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from approvals import database
from approvals.dispatch import changes
from approvals.external import claims
from approvals.models import Run, RunStatus

GRACE_SECONDS = 3


def forgive_downtime() -> None:
    """No agent could renew while the server was away, so each gets a moment to."""
    soon = timezone.now() + timedelta(seconds=GRACE_SECONDS)
    claims.leased().filter(lease_until__lt=soon).update(lease_until=soon)
    Run.objects.filter(status=RunStatus.RUNNING, lease_until__lt=soon).update(lease_until=soon)


def sweep() -> None:
    """Put lapsed claims to a person, and free the runs of silent processes."""
    for pk in claims.leased().filter(lease_until__lte=timezone.now()).values_list("pk", flat=True):
        with database.apart("A lease could not be ended"):
            claims.lapse(claims.leased().filter(pk=pk))
    for run in Run.objects.filter(status=RunStatus.RUNNING, lease_until__lte=timezone.now()):
        with transaction.atomic():
            # The lease stays: if nobody takes the run over, its process may come back and go on.
            Run.objects.filter(pk=run.pk).update(status=RunStatus.INTERRUPTED)
            changes.events.announce(run.uid)
