"""Calls Slack's Web API, off the event loop, and keeps to the waits that it asks for."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from http import HTTPStatus
from http.client import HTTPException
from typing import Any

from django.conf import settings
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.web import SlackResponse

from sayso.errors import describe
from sayso.models.http_model import tls

ANSWER_SECONDS = 10
UNSTATED_WAIT_SECONDS = 30
MAX_WAIT_SECONDS = 3600

_ADVICE = {
    "invalid_auth": "It does not know the token. Copy it again from the app's page at api.slack.com/apps.",
    "token_revoked": "The token was revoked.",
    "account_inactive": "The app was removed from the workspace.",
    "missing_scope": "Give the app the scopes in Sayso's manifest, and install it again.",
    "not_in_channel": "Invite the app to the channel.",
    "channel_not_found": "Check the channel's id, and invite the app to it.",
    "is_archived": "The channel is archived.",
}

# Not the loop's own threads: a Slack that is slow would keep those from renewing the server's hold on the store.
_threads = ThreadPoolExecutor(max_workers=16, thread_name_prefix="sayso-slack")
_held_until: dict[str, float] = {}


class SlackFailure(Exception):
    """In words for a person. `code` is Slack's own, and `wait_seconds` is set if it has limited our rate."""

    def __init__(self, text: str, code: str = "", wait_seconds: float | None = None) -> None:
        super().__init__(text)
        self.code = code
        self.wait_seconds = wait_seconds


async def call(method: str, **arguments: Any) -> SlackResponse:
    """Raises `SlackFailure`. Slack limits each method apart, and one that is held fails without being called."""
    wait_seconds = _held_until.get(method, 0) - time.monotonic()
    if wait_seconds > 0:
        raise _limited(wait_seconds)
    request: Callable[[], SlackResponse] = partial(getattr(_client(), method.replace(".", "_")), **arguments)
    try:
        return await asyncio.get_running_loop().run_in_executor(_threads, request)
    except SlackApiError as error:
        raise _refusal(method, error.response) from None
    except (OSError, HTTPException) as error:
        raise SlackFailure(f"Slack could not be reached: {describe(error)}") from None


@cache
def _client() -> WebClient:
    given = settings.SAYSO
    # Its own retries would post a message twice.
    client = WebClient(
        given.slack_bot_token,
        base_url=str(given.slack_api_url or WebClient.BASE_URL),
        timeout=ANSWER_SECONDS,
        ssl=tls(),
        retry_handlers=[],
    )
    # It has read HTTPS_PROXY and not NO_PROXY. Left without a proxy, urllib reads both.
    client.proxy = None
    return client


def _refusal(method: str, answer: SlackResponse) -> SlackFailure:
    if answer.status_code == HTTPStatus.TOO_MANY_REQUESTS:
        asked = str(answer.headers.get("Retry-After"))
        wait_seconds = min(max(int(asked), 1), MAX_WAIT_SECONDS) if asked.isdecimal() else UNSTATED_WAIT_SECONDS
        _held_until[method] = time.monotonic() + wait_seconds
        return _limited(wait_seconds)
    code = str(answer.data.get("error", "")) if isinstance(answer.data, dict) else ""
    if not code.isidentifier():
        return SlackFailure(f"Slack answered {method} with status {answer.status_code}, and no result.")
    return SlackFailure(f"Slack answered {method} with {code}. {_ADVICE.get(code, '')}".strip(), code)


def _limited(wait_seconds: float) -> SlackFailure:
    return SlackFailure("Slack has asked Sayso to slow down.", "ratelimited", wait_seconds)
