"""Empties the outbox. Each destination has one notice under way at most, so a dead one holds up only its own."""

import asyncio
import logging
from contextlib import suppress
from functools import partial

from approvals.db import database
from approvals.models import Notice
from approvals.notifications import channels, outbox
from approvals.wakeups import changes, waiting
from sayso import exactjson
from sayso.errors import Unavailable, describe
from sayso.masking import Masker

logger = logging.getLogger(__name__)

LOOK_SECONDS = 1
SEND_SECONDS = 15
FORGET_SECONDS = 3600


class Sender:
    """A notice is marked only after it is sent, so a crash may send it twice, under the same id."""

    def __init__(self, by_slack_app: channels.Send | None = None) -> None:
        self._by_slack_app = by_slack_app
        self._busy: set[int] = set()

    async def work(self) -> None:
        """Send until cancelled."""
        with waiting.watching(changes.notices_due) as watch:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(_forget_old())
                while True:
                    with suppress(Unavailable):
                        for notice in await database.call(outbox.due, set(self._busy)):
                            self._busy.add(notice.destination_id)
                            delivering = tasks.create_task(self._deliver(notice))
                            delivering.add_done_callback(lambda _: watch.wake())
                    await watch.changed(LOOK_SECONDS)

    async def _deliver(self, notice: Notice) -> None:
        if outbox.is_outdated(notice):
            record = partial(outbox.drop, notice)
        else:
            if failure := await _try(notice, self._by_slack_app):
                logger.warning("A notice to destination %s failed: %s", notice.destination_id, failure.text)
            record = partial(outbox.record, notice, failure)
        # Until it is recorded it would be sent again, so the destination stays busy.
        while notice.destination_id in self._busy:
            try:
                await database.call(record)
                self._busy.discard(notice.destination_id)
            except Unavailable:
                await asyncio.sleep(LOOK_SECONDS)


async def _try(notice: Notice, by_slack_app: channels.Send | None) -> outbox.Failure | None:
    """Why it was not sent, or `None`."""
    try:
        async with asyncio.timeout(SEND_SECONDS):
            await channels.send(notice, by_slack_app)
    except TimeoutError:
        return outbox.Failure(f"It gave no answer within {SEND_SECONDS} seconds.")
    except channels.Undelivered as error:
        return error.failure
    except Exception as error:  # Whatever one receiver does, the others must get theirs.
        said = Masker().text(describe(error)[:500])
        return outbox.Failure(exactjson.storable(said.replace("\0", "")))
    return None


async def _forget_old() -> None:
    while True:
        with suppress(Unavailable):
            await database.call(outbox.forget_old)
        await asyncio.sleep(FORGET_SECONDS)
