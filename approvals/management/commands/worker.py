"""`sayso worker`."""

import asyncio
import gc
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError
from django.db import connection

from approvals.db import store
from approvals.findings import registry as finders
from approvals.hosted import leases, registry
from approvals.management.base import SaysoCommand
from approvals.runs import examining
from approvals.server import background, restoring, traces


class Command(SaysoCommand):
    help = "Runs the agents in SAYSO_AGENTS, for servers that are on PostgreSQL and Redis."

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.SAYSO.redis_url:
            raise CommandError(
                "A worker needs SAYSO_DATABASE_URL and SAYSO_REDIS_URL. Without both, `sayso serve` runs the agents."
            )
        if not registry.hosted():
            raise CommandError("A worker needs SAYSO_AGENTS. It takes only the runs of the agents named there.")
        traces.start()
        finders.chosen(settings.SAYSO.finders)
        store.prepare(to_serve=True)
        examining.fill_in()
        restoring.recover_if_restored()
        connection.close()
        gc.freeze()
        asyncio.run(self._work())

    async def _work(self) -> None:
        work = asyncio.create_task(background.of_a_worker())
        background.stop_on_signals(work)
        self.say(
            f"A Sayso worker is running, as {leases.this_process()}",
            f"  Agents  {', '.join(registry.hosted())}",
            f"  Data    {store.name()}",
        )
        await asyncio.wait([work])
        if not work.cancelled():
            work.result()
