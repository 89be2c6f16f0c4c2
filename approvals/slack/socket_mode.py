"""Socket Mode: Slack sends clicks down a websocket that Sayso opens, so the server needs no public address.

slack-sdk's own clients either need aiohttp, or run on threads and spin when their connection is cut.
"""

import asyncio
import json
import logging
import time
from contextlib import suppress

from django.conf import settings
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, WebSocketException

from approvals.slack import api, interactions
from approvals.slack.api import SlackFailure
from sayso.errors import describe

logger = logging.getLogger(__name__)

RETRY_SECONDS = [0, 0.5, 1, 2, 5, 10, 30]
STEADY_SECONDS = 30
PING_SECONDS = 10
# Slack warns about ten seconds before it closes a connection, and may use it until then.
OVERLAP_SECONDS = 15


async def work() -> None:
    """Keep a connection open, until cancelled."""
    failures = 0
    async with asyncio.TaskGroup() as tasks:
        while True:
            began_at, is_ending = time.monotonic(), asyncio.Event()
            tasks.create_task(_connect(is_ending))
            await is_ending.wait()
            if time.monotonic() - began_at > STEADY_SECONDS:
                failures = 0
            await asyncio.sleep(RETRY_SECONDS[min(failures, len(RETRY_SECONDS) - 1)])
            failures += 1


async def _connect(is_ending: asyncio.Event) -> None:
    try:
        opened = await api.call("apps.connections.open", app_token=settings.SAYSO.slack_app_token)
        async with connect(
            opened["url"], ping_interval=PING_SECONDS, ping_timeout=PING_SECONDS, close_timeout=1
        ) as own:
            await _listen(own, is_ending)
    except SlackFailure as error:
        logger.warning("Socket Mode could not connect with SAYSO_SLACK_APP_TOKEN. %s", error)
    except (OSError, WebSocketException) as error:
        logger.warning("Socket Mode has no connection, and will try again: %s", describe(error))
    except Exception:  # Whatever Slack sends, the server must go on.
        logger.exception("Socket Mode failed")
    finally:
        is_ending.set()


async def _listen(connection: ClientConnection, is_ending: asyncio.Event) -> None:
    replies: set[asyncio.Task[None]] = set()
    with suppress(TimeoutError):
        async with asyncio.timeout(None) as overlap:
            async for frame in connection:
                message = json.loads(frame)
                if request := SocketModeRequest.from_dict(message):
                    replies.add(replying := asyncio.create_task(_reply(connection, request)))
                    replying.add_done_callback(replies.discard)
                elif message.get("type") == "hello":
                    logger.info("Socket Mode is connected to Slack.")
                elif message.get("type") == "disconnect":
                    if message.get("reason") not in ("warning", "refresh_requested"):
                        logger.warning("Slack is closing Socket Mode's connection: %r", message.get("reason"))
                    is_ending.set()
                    overlap.reschedule(asyncio.get_running_loop().time() + OVERLAP_SECONDS)


async def _reply(connection: ClientConnection, request: SocketModeRequest) -> None:
    reply = await interactions.take(request.payload) if request.type == "interactive" else None
    with suppress(ConnectionClosed):
        await connection.send(json.dumps(SocketModeResponse(request.envelope_id, reply).to_dict()))
