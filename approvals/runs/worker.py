"""Carries runs beside other processes, on a PostgreSQL store.

Nobody can see a worker die, so its leases have a term, which it keeps renewing. When one lapses, the run is offered
to the others.
"""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from approvals import database
from approvals.dispatch import changes, jobs
from approvals.models import CARRIED, Execution, Run, RunStatus
from approvals.review import executions
from approvals.runs import leases
from approvals.runs.leases import Lease
from approvals.runs.runner import Runner
from sayso.errors import Unavailable

RENEWALS_IN_A_TERM = 10


class Worker(Runner):
    """Procrastinate brings it runs."""

    def __init__(self, concurrent_runs: int, lease_seconds: float) -> None:
        super().__init__(concurrent_runs)
        self._concurrent_runs = concurrent_runs
        self._term = timedelta(seconds=lease_seconds)
        self._held: dict[Lease, asyncio.Task[Any]] = {}
        self._is_stopping = False

    async def work(self) -> None:
        """Carry runs until cancelled; then let started tools finish, and hand the rest to other workers."""
        renewing = asyncio.create_task(self._keep_renewing())
        fetching = asyncio.create_task(jobs.work(self._run_job, self._concurrent_runs))
        try:
            with changes.runs_cancelled.listening(self._stop):
                done, _ = await asyncio.wait([renewing, fetching], return_when=asyncio.FIRST_COMPLETED)
                done.pop().result()
        finally:
            self._is_stopping = True
            fetching.cancel()
            await self._drain()
            renewing.cancel()
            with suppress(Unavailable):
                await database.call(_hand_over, list(self._held))
            await asyncio.wait([renewing, fetching])

    async def _run_job(self, uid: UUID, is_last_try: bool) -> None:
        """It lasts as long as the run's task, so that a full worker fetches no more. Cancelling it spares the task."""
        if self._is_stopping:
            return
        is_new = uid not in self._tasks
        self._wake(uid, is_last_try=is_last_try)
        if is_new:
            await asyncio.wait([self._tasks[uid]])

    async def _take(self, uid: UUID) -> Lease | None:
        if lease := await database.call(leases.take, uid, self._term):
            self._held[lease] = self._tasks[uid]
        return lease

    async def _keep_renewing(self) -> None:
        while True:
            await asyncio.sleep(self._term.total_seconds() / RENEWALS_IN_A_TERM)
            if not self._is_stopping:
                self._held = {lease: task for lease, task in self._held.items() if lease.overdue or not task.done()}
            with suppress(Unavailable):
                for lease in await database.call(_renew, list(self._held), self._term) if self._held else ():
                    self._held[lease].cancel()


def offer() -> None:
    """Add a job for each run that has neither a job nor a worker, and give up on the tools of silent workers."""
    if leases.unheld().keys() - jobs.waiting():
        with transaction.atomic():
            unheld = leases.unheld()
            for uid in unheld.keys() - jobs.waiting():
                jobs.add(uid, is_last_try=unheld[uid])
    executions.forget_overdue_tools()


def _renew(held: Collection[Lease], term: timedelta) -> list[Lease]:
    """Gives those whose run was cancelled or taken over, in case the hint of that was lost."""
    until, ours = timezone.now() + term, [each.run.lease for each in held]
    runs = Run.objects.filter(pk__in=[each.run.pk for each in held])
    with transaction.atomic():
        runs.filter(lease__in=ours).update(lease_until=until)
        if overdue := [pk for each in held for pk in each.overdue]:
            Execution.objects.filter(pk__in=overdue).update(lease_until=until)
    gone = runs.filter(Q(status=RunStatus.CANCELLED) | Q(status__in=CARRIED)).exclude(lease__in=ours)
    lost = set(gone.values_list("pk", flat=True))
    return [each for each in held if each.run.pk in lost]


@transaction.atomic
def _hand_over(held: Collection[Lease]) -> None:
    """An orderly stop is not a crash, and uses up no try."""
    ours = Run.objects.filter(pk__in=[each.run.pk for each in held], lease__in=[each.run.lease for each in held])
    for uid in ours.values_list("uid", flat=True):
        jobs.add(uid)
    ours.update(lease_until=None, tries=0)
