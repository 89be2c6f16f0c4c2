"""Sends the outbox's notices for the Slack app. Each posts or updates a message, from its call as that now stands."""

import asyncio
import hashlib
import time
from dataclasses import dataclass

from approvals.db import database, scopes
from approvals.models import Destination, Feedback, Notice, SlackMessage, Topic
from approvals.notifications import outbox
from approvals.notifications.channels import Undelivered
from approvals.slack import api, blocks, messages
from approvals.slack.api import SlackFailure
from approvals.slack.messages import Message
from approvals.slack.showing import Showing
from sayso import exactjson

# Slack takes one message a second in a channel, and short bursts.
SECONDS_PER_MESSAGE = 1
BURST_SECONDS = 5

_REMINDERS: dict[str, str] = {
    Topic.REQUESTED: "This call waits for a decision, as it now stands.",
    Topic.ESCALATED: "This call is escalated, and still waits.",
    Topic.UNKNOWN: "This call's outcome is unknown, and needs a person.",
}

_free_at: dict[int, float] = {}


@dataclass(frozen=True, slots=True)
class _Draft:
    """What a destination should show of a call, and the message that it has."""

    row: Feedback
    message: Message
    posted: SlackMessage | None

    @property
    def digest(self) -> str:
        return hashlib.sha256(exactjson.dumps(self.message.blocks).encode()).hexdigest()

    @property
    def revision(self) -> int | None:
        return None if self.message.is_final else self.row.interruption.revision


async def send(notice: Notice) -> None:
    """Raises `Undelivered`."""
    try:
        await _send(notice)
    except SlackFailure as error:
        failure = outbox.Failure(str(error), error.wait_seconds, is_throttled=error.wait_seconds is not None)
        raise Undelivered(failure) from None


async def _send(notice: Notice) -> None:
    destination = notice.destination
    if notice.topic == outbox.TEST:
        await _post(destination, destination.address, messages.saying("A test from Sayso. Calls reach this channel."))
    elif erased := notice.data.get("erased"):
        await _replace(erased["channel"], erased["ts"], messages.saying("This call was erased."))
    elif draft := await database.long_read(_draft, notice):
        is_there = draft.posted is not None and await _update(draft, draft.posted)
        if notice.topic == outbox.UPDATE:
            return
        if draft.posted and is_there:
            # An update notifies nobody.
            reminder, thread = messages.saying(_REMINDERS[notice.topic]), draft.posted.ts
            await _post(destination, draft.posted.channel_id, reminder, thread_ts=thread, reply_broadcast=True)
        else:
            channel_id, ts = await _post(destination, destination.address, draft.message)
            await database.write(lambda: _remember(draft, destination, channel_id, ts), scopes.NO_THREAD)


def _draft(notice: Notice) -> _Draft | None:
    """`None` if the call has been erased."""
    rows = Feedback.objects.select_related("interruption__run__thread")
    if notice.topic == outbox.UPDATE:
        row = rows.filter(pk=notice.data["call"]).first()
    else:
        row = rows.filter(interruption=notice.interruption_id, call_id=notice.data["calls"][0]["id"]).first()
    if row is None:
        return None
    posted = SlackMessage.objects.filter(destination=notice.destination, feedback=row).first()
    return _Draft(row, messages.of_call(Showing(row, notice.destination)), posted)


async def _post(destination: Destination, channel: str, message: Message, **more: object) -> tuple[str, str]:
    """Gives the channel's id and the message's."""
    now = time.monotonic()
    free_at = _free_at[destination.pk] = max(_free_at.get(destination.pk, now), now) + SECONDS_PER_MESSAGE
    await asyncio.sleep(free_at - now - BURST_SECONDS)
    options = {**blocks.NOTHING_PARSED, **blocks.NOTHING_UNFURLED, **more}
    answer = await api.call("chat.postMessage", channel=channel, text=message.text, blocks=message.blocks, **options)
    return answer["channel"], answer["ts"]


def _remember(draft: _Draft, destination: Destination, channel_id: str, ts: str) -> None:
    """Its call may have been erased while it was posted. It is then kept without one, and so is blanked in its turn."""
    if Destination.objects.filter(pk=destination.pk).exists():
        SlackMessage.objects.create(
            destination=destination,
            feedback=Feedback.objects.filter(pk=draft.row.pk).only("pk").first(),
            channel_id=channel_id,
            ts=ts,
            digest=draft.digest,
            revision=draft.revision,
        )


async def _update(draft: _Draft, posted: SlackMessage) -> bool:
    """Gives false if someone has deleted the message."""
    stored = SlackMessage.objects.filter(pk=posted.pk)
    if draft.digest != posted.digest and not await _replace(posted.channel_id, posted.ts, draft.message):
        await database.write(stored.delete, scopes.NO_THREAD)
        return False
    await database.write(lambda: stored.update(digest=draft.digest, revision=draft.revision), scopes.NO_THREAD)
    return True


async def _replace(channel_id: str, ts: str, message: Message) -> bool:
    try:
        await api.call(
            "chat.update", channel=channel_id, ts=ts, text=message.text, blocks=message.blocks, **blocks.NOTHING_PARSED
        )
    except SlackFailure as error:
        if error.code != "message_not_found":
            raise
        return False
    return True
