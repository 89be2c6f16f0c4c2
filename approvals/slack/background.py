"""The Slack app's work between requests. Of several servers, only the one that sends the notices does it."""

import asyncio
import logging

from django.conf import settings

from approvals.slack import following, members, socket_mode

logger = logging.getLogger(__name__)


async def work() -> None:
    """Until cancelled."""
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(_check_token())
        tasks.create_task(following.work())
        if settings.SAYSO.slack_app_token:
            tasks.create_task(socket_mode.work())


async def _check_token() -> None:
    """The server starts whatever Slack says, since the inbox does not need it."""
    try:
        await members.own_team()
    except Exception as error:
        logger.warning("SAYSO_SLACK_BOT_TOKEN could not be checked. %s", error)
