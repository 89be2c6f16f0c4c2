"""The work that goes on between requests, in a server or in a worker."""

import asyncio
import logging
import os
import signal
from collections.abc import Coroutine, Iterator
from typing import Any

from django.conf import settings

from approvals.accounts import credentials, key_use
from approvals.api import idempotency
from approvals.db import store
from approvals.external import expired_leases, thread_leases
from approvals.findings import warming
from approvals.hosted.runner import SoleRunner
from approvals.live.broadcaster import Broadcaster
from approvals.notifications.sender import Sender
from approvals.review import executions
from approvals.risk import writer
from approvals.runs import deadlines, search_index
from approvals.server.sweeps import Sweeper
from approvals.wakeups.presence import Presence
from sayso import ChatModel

logger = logging.getLogger(__name__)

Work = Coroutine[Any, Any, None]


async def of_a_server(broadcaster: Broadcaster, notes_model: ChatModel | None, *with_tools: Work) -> None:
    """Until cancelled. With Redis, runs are left to workers. `with_tools` is other work that starts tools."""

    async def run_tools() -> None:
        async with asyncio.TaskGroup() as tasks:
            for each in (_run_agents(is_left_to_workers=bool(settings.SAYSO.redis_url)), *with_tools):
                tasks.create_task(each)

    async def lead() -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(_send_notices())
            if notes_model:
                tasks.create_task(writer.NoteWriter(notes_model).work())

    others = [
        broadcaster.work(),
        Sweeper(
            expired_leases.sweep,
            deadlines.sweep,
            search_index.sweep,
            idempotency.forget_old,
            thread_leases.forget_old,
            credentials.forget_expired_sessions,
            key_use.save,
        ).work(),
        store.keep_holding(lead),
        warming.work(),
    ]
    await _beside(run_tools(), *others, *_relay(broadcaster.presence))


async def of_a_worker() -> None:
    """Until cancelled."""
    await _beside(_run_agents(is_left_to_workers=False), store.keep_holding(), warming.work(), *_relay(Presence()))


def stop_on_signals(work: asyncio.Task[None]) -> None:
    """SIGTERM or Ctrl-C cancels it, and a second one ends the process."""

    def stop() -> None:
        if work.cancelling():
            os._exit(1)
        logger.info("Stopping. Tools that have started may finish; a second signal stops them too.")
        work.cancel()

    for each in (signal.SIGTERM, signal.SIGINT):
        work.get_loop().add_signal_handler(each, stop)


async def _beside(runs: Work, *others: Work) -> None:
    """The others go on while `runs` waits for its started tools, so that what those report is still heard of."""
    async with asyncio.TaskGroup() as tasks:
        for each in others:
            tasks.create_task(each)
        await runs


async def _send_notices() -> None:
    if settings.SAYSO.slack_bot_token:
        from approvals.slack import background, posting

        await _beside(Sender(posting.send).work(), background.work())
    else:
        await Sender().work()


async def _run_agents(*, is_left_to_workers: bool) -> None:
    if is_left_to_workers:
        await asyncio.Future()
    elif settings.SAYSO.database_url:
        from approvals.hosted import worker

        runner = worker.Worker(settings.SAYSO.concurrent_runs, settings.SAYSO.lease_seconds)
        await _beside(runner.work(), Sweeper(worker.offer, executions.forget_overdue_tools).work())
    else:
        await SoleRunner(settings.SAYSO.concurrent_runs).work()


def _relay(presence: Presence) -> Iterator[Work]:
    if settings.SAYSO.database_url:
        from approvals.wakeups.relay import Relay

        yield Relay(presence).work()
