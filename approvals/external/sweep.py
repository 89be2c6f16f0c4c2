"""Finds the leases that external agents have let run out."""

import asyncio
import logging
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from approvals import database
from approvals.dispatch import changes
from approvals.external import claims
from approvals.models import Run, RunStatus
from sayso.errors import Unavailable

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 1
GRACE_SECONDS = 3


async def work() -> None:
    """Sweep until cancelled."""
    step = _forgive_downtime
    while True:
        try:
            await database.call(step)
        except Exception as error:  # One thread's trouble must not stop the server.
            logger.warning("Leases could not be swept: %s", error, exc_info=not isinstance(error, Unavailable))
        step = _sweep
        await asyncio.sleep(SWEEP_SECONDS)


def _forgive_downtime() -> None:
    """No agent could renew while the server was away, so each gets a moment to."""
    soon = timezone.now() + timedelta(seconds=GRACE_SECONDS)
    claims.leased().filter(lease_until__lt=soon).update(lease_until=soon)
    Run.objects.filter(status=RunStatus.RUNNING, lease_until__lt=soon).update(lease_until=soon)


def _sweep() -> None:
    for pk in claims.leased().filter(lease_until__lte=timezone.now()).values_list("pk", flat=True):
        with database.apart("A lease could not be ended"):
            claims.lapse(claims.leased().filter(pk=pk))
    for run in Run.objects.filter(status=RunStatus.RUNNING, lease_until__lte=timezone.now()):
        with transaction.atomic():
            # The lease stays: if nobody takes the run over, its process may come back and go on.
            Run.objects.filter(pk=run.pk).update(status=RunStatus.INTERRUPTED)
            changes.events.announce(run.uid)
