"""The work that time alone brings: leases that lapse, deadlines, and rules that another process has loaded."""

import asyncio
import logging
from collections.abc import Callable

from approvals import database
from approvals.external import lapsing
from approvals.runs import upkeep
from sayso.errors import Unavailable

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 1
# Requests get the store's thread between one batch and the next.
BETWEEN_BATCHES_SECONDS = 0.05


async def work() -> None:
    """Sweep until cancelled."""
    await _try(lapsing.forgive_downtime)
    while True:
        await _try(lapsing.sweep)
        await asyncio.sleep(BETWEEN_BATCHES_SECONDS if await _try(upkeep.sweep) else SWEEP_SECONDS)


async def _try(step: Callable[[], bool | None]) -> bool | None:
    try:
        return await database.call(step)
    except Exception as error:  # The next sweep may do better, and the server must not stop.
        logger.warning("A sweep failed: %s", error, exc_info=not isinstance(error, Unavailable))
        return None
