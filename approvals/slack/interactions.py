"""Takes what Slack sends, over HTTP or its socket: answers in time, does each thing once, and explains a refusal."""

import asyncio
import hashlib
import logging
from typing import Annotated, Any

from cachetools import TTLCache
from django.conf import settings
from pydantic import Field, TypeAdapter, ValidationError

from approvals.actions import slack_links
from approvals.actions.slack_links import Member
from approvals.db import database
from approvals.errors import Unauthenticated
from approvals.slack import acts, api, blocks, members, messages
from approvals.slack.api import SlackFailure
from approvals.slack.messages import Message
from approvals.slack.payloads import Act, CallReference, Click, Submission
from sayso import exactjson
from sayso.errors import InvalidArguments, SaysoError, Unavailable

logger = logging.getLogger(__name__)

# Slack waits three seconds, of which the network takes a part.
REPLY_SECONDS = 2
MAX_FAULT_CHARACTERS = 300
MAX_TYPED_CHARACTERS = 6000
MAX_WAIT_TO_TELL_SECONDS = 60

Reply = dict[str, Any] | None

_interaction: TypeAdapter[Click | Submission] = TypeAdapter(Annotated[Click | Submission, Field(discriminator="type")])
_replies: TTLCache[str, asyncio.Future[Reply]] = TTLCache(maxsize=10_000, ttl=600)
_under_way: set[asyncio.Task[None]] = set()


class _NotLinked(Unauthenticated):
    def __init__(self, token: str) -> None:
        super().__init__("Your Slack user is not linked to a Sayso account.")
        self.url = f"{settings.SAYSO.address}/slack/link/{token}"


async def take(payload: object) -> Reply:
    """Gives what to acknowledge it with: once it is done or, if that takes too long, while it goes on."""
    try:
        interaction = _interaction.validate_python(payload)
    except ValidationError:
        logger.warning("Slack sent something that is no click on one of Sayso's messages. It was ignored.")
        return None
    reference = _reference(interaction)
    if reference is None:
        return None
    key = hashlib.sha256(exactjson.dumps(payload, sort_keys=True).encode()).hexdigest()
    reply = _replies.get(key)
    if reply is None:
        loop = asyncio.get_running_loop()
        reply = _replies[key] = loop.create_future()
        loop.call_later(REPLY_SECONDS, _give, reply, None)
        task = asyncio.create_task(_handle(interaction, reference, key, reply))
        _under_way.add(task)
        task.add_done_callback(_under_way.discard)
    return await asyncio.shield(reply)


def _reference(interaction: Click | Submission) -> CallReference | None:
    """Slack also reports a click on a button that only opens a page. That has none."""
    if isinstance(interaction, Submission):
        return interaction.view.private_metadata
    return interaction.actions[0].value


def _give(reply: asyncio.Future[Reply], value: Reply) -> None:
    if not reply.done():
        reply.set_result(value)


async def _handle(
    interaction: Click | Submission, reference: CallReference, key: str, reply: asyncio.Future[Reply]
) -> None:
    try:
        await _act(interaction, reference, key)
    except SaysoError as error:
        refusal = error
    except SlackFailure as error:
        logger.warning("A click in Slack failed: %s", error)
        refusal = SaysoError(f"{error} Try again, or open the card.")
    except Exception:
        logger.exception("A click in Slack failed")
        refusal = Unavailable("The server failed. Its log has the cause.")
    else:
        _give(reply, None)
        return
    # A modal that is still open keeps what was typed.
    if isinstance(interaction, Submission) and interaction.entered and not reply.done():
        _give(reply, {"response_action": "errors", "errors": _faults(interaction, refusal)})
    else:
        _give(reply, None)
        await _tell(interaction, _explanation(interaction, reference, refusal))


async def _act(interaction: Click | Submission, reference: CallReference, key: str) -> None:
    member = await members.find(interaction.team.id, interaction.user.id)
    actor = await _actor(member, reference, key)
    database.whose_turn.set(actor.account.username)
    if await database.read(acts.is_done, actor):
        return
    if isinstance(interaction, Click):
        await acts.click(actor, interaction)
    else:
        await acts.submit(actor, interaction)


async def _actor(member: Member, reference: CallReference, key: str) -> acts.Actor:
    account = await database.read(slack_links.account_of, member)
    if account is None:
        account = await database.call(slack_links.link_by_email, member)
    if account is None:
        raise _NotLinked(await database.call(slack_links.invite, member))
    return acts.Actor(member, account, reference, key)


def _faults(submission: Submission, refusal: SaysoError) -> dict[str, str]:
    first_block_id = next(iter(submission.entered))
    faults = refusal.fields if isinstance(refusal, InvalidArguments) else {first_block_id: str(refusal)}
    return {block_id: blocks.line(fault, MAX_FAULT_CHARACTERS) for block_id, fault in faults.items()}


def _explanation(interaction: Click | Submission, reference: CallReference, refusal: SaysoError) -> Message:
    cause = "; ".join(refusal.fields.values()) if isinstance(refusal, InvalidArguments) else str(refusal)
    said = [blocks.paragraph(blocks.words(blocks.line(cause, MAX_FAULT_CHARACTERS)))]
    button = blocks.button("Open the card", Act.OPEN, url=messages.card_url(reference.interruption))
    if isinstance(refusal, _NotLinked):
        advice = f"Link it, and then click again. This button works once, for {slack_links.INVITATION_MINUTES} minutes."
        said.append(blocks.paragraph(blocks.words(f"{advice} Do not pass it on.")))
        button = blocks.button("Link my account", Act.OPEN, url=refusal.url, style="primary")
    if isinstance(interaction, Submission):
        lines = [line for each in interaction.entered.values() for line in (each.value or "").splitlines()]
        if typed := "\n".join(map(blocks.spelt, lines))[:MAX_TYPED_CHARACTERS].strip():
            said += [blocks.paragraph(blocks.words("You typed:")), blocks.code(typed)]
    # A commit that fails may have gone through.
    outcome = "That may not have been recorded." if isinstance(refusal, Unavailable) else "Nothing was recorded."
    return messages.saying(outcome, blocks.rich_text(*said), blocks.actions(button))


async def _tell(interaction: Click | Submission, message: Message, *, may_wait: bool = True) -> None:
    """Only the person who clicked sees it."""
    channel = interaction.channel.id if isinstance(interaction, Click) else interaction.view.private_metadata.channel
    content = {"text": message.text, "blocks": message.blocks, **blocks.NOTHING_PARSED}
    try:
        await api.call("chat.postEphemeral", channel=channel, user=interaction.user.id, **content)
    except SlackFailure as error:
        if may_wait and error.wait_seconds and error.wait_seconds <= MAX_WAIT_TO_TELL_SECONDS:
            await asyncio.sleep(error.wait_seconds)
            await _tell(interaction, message, may_wait=False)
        else:
            logger.warning("Someone in Slack could not be told why their click was refused: %s", error)
