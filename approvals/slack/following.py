"""Queues an update for each message whose call has changed.

It compares revisions in the store, so no kind of change can be forgotten, and none is lost while the server is down.
"""

import asyncio
from contextlib import suppress

from django.db.models import F, QuerySet

from approvals.db import database, scopes
from approvals.models import Notice, SlackMessage
from approvals.notifications import outbox
from approvals.wakeups import changes, waiting
from sayso.errors import Unavailable

LOOK_SECONDS = 2
BETWEEN_LOOKS_SECONDS = 0.2
UPDATES_AT_ONCE = 100
ERASURES_AT_ONCE = 10


async def work() -> None:
    """Until cancelled."""
    with waiting.watching(changes.interruptions) as watch:
        while True:
            has_queued = False
            with suppress(Unavailable):
                if await database.long_read(lambda: _behind().exists() or _erased().exists()):
                    has_queued = await database.write(_queue, scopes.NO_THREAD)
            await asyncio.sleep(BETWEEN_LOOKS_SECONDS)
            if not has_queued:
                await watch.changed(LOOK_SECONDS)


def _behind() -> QuerySet[SlackMessage]:
    followed = SlackMessage.objects.filter(revision__isnull=False).annotate(
        latest=F("feedback__interruption__revision")
    )
    return followed.filter(revision__lt=F("latest"))


def _erased() -> QuerySet[SlackMessage]:
    """Pruning erases thousands at once. They wait their turn here, so that no live call's update is behind them."""
    busy = Notice.objects.filter(topic=outbox.UPDATE, due_at__isnull=False, tries=0).values("destination")
    return SlackMessage.objects.filter(feedback=None).exclude(destination__in=busy)


def _queue() -> bool:
    """Gives whether there were any."""
    behind = list(_behind().select_related("destination")[:UPDATES_AT_ONCE])
    for message in behind:
        outbox.add_update(message.destination, {"call": message.feedback_id})
        SlackMessage.objects.filter(pk=message.pk).update(revision=vars(message)["latest"])
    erased = list(_erased().select_related("destination")[:ERASURES_AT_ONCE])
    for message in erased:
        outbox.add_update(message.destination, {"erased": {"channel": message.channel_id, "ts": message.ts}})
        message.delete()
    return bool(behind or erased)
