"""The work that time alone brings: leases that lapse, deadlines, and rules that another process has loaded."""

import asyncio
import logging
from collections.abc import Callable

from approvals import database
from approvals.external import lapsing
from sayso.errors import Unavailable

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 1
# Requests get the store's thread between one batch and the next.
BETWEEN_BATCHES_SECONDS = 0.05

Sweep = Callable[[], bool | None]
"""Gives true if it has done a batch, and there may be more."""


async def work(*sweeps: Sweep) -> None:
    """Do these over and over, until cancelled."""
    was_away = True
    while True:
        has_more = False
        try:
            if was_away:
                await database.call(lapsing.forgive_downtime)
            for sweep in sweeps:
                has_more |= await _try(sweep)
            was_away = False
        except Unavailable as error:
            if not was_away:
                logger.warning("%s", error)
            was_away = True
        await asyncio.sleep(BETWEEN_BATCHES_SECONDS if has_more else SWEEP_SECONDS)


async def _try(sweep: Sweep) -> bool:
    try:
        return bool(await database.call(sweep))
    except Unavailable:
        raise
    except Exception:  # The next may do better, and the process must not stop.
        logger.warning("A sweep failed", exc_info=True)
        return False
