"""Runs hosted agents, each as a task in this process."""

import asyncio
import logging
from contextlib import AbstractAsyncContextManager, closing, nullcontext, suppress
from functools import partial
from uuid import UUID

from django.db import transaction

from approvals.db import database, scopes
from approvals.hosted import leases, registry
from approvals.hosted.saver import DatabaseJournal
from approvals.models import LEASED, Run
from approvals.review import executions
from approvals.wakeups import changes
from sayso.errors import AgentChanged, RunLost, SaysoError, Unavailable
from sayso.graph.executor import Executor
from sayso.react.execution import started_calls
from sayso.tracing import propagation

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 2


class Runner:
    """What `SoleRunner` and `worker.Worker` share. They differ in how they learn of runs, and of orphans."""

    def __init__(self, concurrent_runs: int) -> None:
        self._slots = asyncio.Semaphore(concurrent_runs)
        self._last_try = asyncio.Lock()
        self._tasks: dict[UUID, asyncio.Task[None]] = {}
        self._due: set[UUID] = set()

    async def _take(self, uid: UUID) -> leases.Lease | None:
        return await database.write(partial(leases.take, uid), scopes.of_run(uid))

    def _wake(self, uid: UUID, *, is_last_try: bool = False) -> None:
        self._due.add(uid)
        if uid not in self._tasks:
            # Last tries take turns, so that a run which kills the process does not use up its neighbours' tries.
            task = asyncio.create_task(self._run_in_turn(uid, self._last_try if is_last_try else nullcontext()))
            self._tasks[uid] = task
            task.add_done_callback(lambda _: self._forget(uid))

    def _forget(self, uid: UUID) -> None:
        task = self._tasks.pop(uid)
        if task.cancelled():
            self._due.discard(uid)
        elif uid in self._due:
            # It was woken while its last task was ending, as by a decision that came straight after the pause.
            self._wake(uid)

    def _stop(self, uid: UUID) -> None:
        if task := self._tasks.get(uid):
            task.cancel()

    async def _run_in_turn(self, uid: UUID, turn: AbstractAsyncContextManager[object]) -> None:
        async with turn, self._slots:
            self._due.discard(uid)
            try:
                if lease := await self._take(uid):
                    await _execute(lease)
            except RunLost:
                pass
            except Unavailable as error:
                logger.warning("Run %s will be taken up again. %s", uid, error)
            except Exception as error:
                logger.warning("Run %s failed: %s", uid, error, exc_info=not isinstance(error, SaysoError))

    async def _drain(self) -> None:
        """Let started tools finish, and start nothing else."""
        self._due.clear()
        tasks = list(self._tasks.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await started_calls()


class SoleRunner(Runner):
    """For a SQLite store, which no other process can hold. A hint starts a run at once, and a sweep finds any other."""

    async def work(self) -> None:
        """Carry runs until cancelled; then let started tools finish, and leave the rest for the next start."""
        try:
            with changes.runs_due.listening(self._wake), changes.runs_cancelled.listening(self._stop):
                await database.call(executions.forget_overdue_tools)
                while True:
                    await self._sweep()
                    await asyncio.sleep(SWEEP_SECONDS)
        finally:
            await self._drain()
            with suppress(Unavailable):
                await database.call(_forgive_tries)

    async def _sweep(self) -> None:
        try:
            unheld = await database.call(leases.unheld)
        except Unavailable as error:
            logger.warning("%s", error)
            return
        for run in unheld:
            if run.uid not in self._tasks:
                self._wake(run.uid, is_last_try=leases.is_last_try(run))


async def _execute(lease: leases.Lease) -> None:
    with closing(DatabaseJournal(lease)) as journal, propagation.within(propagation.read(lease.run.trace)):
        try:
            graph = registry.for_stored_run(lease.run.agent)
        except AgentChanged as error:
            await journal.fail(error)
            raise
        await Executor(graph, journal, listener=journal, run_id=str(lease.run.uid)).run()


@transaction.atomic
def _forgive_tries() -> None:
    """An orderly stop is not a crash, and uses up no try."""
    Run.objects.filter(status__in=LEASED).update(tries=0)
