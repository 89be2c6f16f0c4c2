"""One process's right to run a thread whose checkpoints cannot keep a second process out."""

import asyncio
import logging
from concurrent.futures import Future
from contextlib import suppress
from uuid import uuid4

from sayso import blocking
from sayso.errors import SaysoError, Unavailable
from sayso.remote import wire
from sayso.remote.connection import Connection
from sayso.remote.permits import PARTING_SECONDS

logger = logging.getLogger(__name__)

RETRY_SECONDS = 0.25


class ThreadLease:
    """It is renewed on the library's own loop, so also while a node blocks the caller's."""

    def __init__(self, connection: Connection, thread_id: str, seconds: float) -> None:
        self._connection = connection
        self._hold = wire.Hold(thread_id=thread_id, holder=uuid4(), lease_seconds=seconds)
        self._seconds = seconds
        self._renewing: Future[None] | None = None

    async def take(self) -> bool:
        """Wait for it. Gives whether its last holder was cut off."""
        while not (held := await self._send(self._hold)).is_held:  # noqa: ASYNC110
            await asyncio.sleep(RETRY_SECONDS)
        self._renewing = blocking.start(self._renew())
        return held.was_cut_off

    async def give_up(self) -> None:
        """If the server cannot be told, it lapses."""
        if self._renewing:
            self._renewing.cancel()
        with suppress(SaysoError, TimeoutError):
            async with asyncio.timeout(PARTING_SECONDS):
                await self._send(self._hold.model_copy(update={"lease_seconds": None}))

    async def _renew(self) -> None:
        with suppress(SaysoError):
            while True:
                await asyncio.sleep(self._seconds / 3)
                with suppress(Unavailable):
                    if not (await self._send(self._hold)).is_held:
                        logger.warning("Another process has taken over thread %r.", self._hold.thread_id)
                        return

    async def _send(self, hold: wire.Hold) -> wire.Held:
        return wire.Held.model_validate(await self._connection.post("/thread-leases", hold, once=False))
