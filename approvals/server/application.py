"""The ASGI application: it routes each connection, and owns the work that goes on between them."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.core.handlers.asgi import ASGIHandler

from approvals.accounts import limits
from approvals.api import health, responses
from approvals.api.handler import ApiHandler
from approvals.api.reader import Reader
from approvals.db import database, store
from approvals.live.broadcaster import Broadcaster
from approvals.live.consumers import InboxConsumer
from approvals.mcp import registry
from approvals.risk import writer
from approvals.server import background, traces
from approvals.slack import endpoint as slack
from approvals.web.static_files import StaticHandler
from sayso.errors import Unavailable

if TYPE_CHECKING:
    from approvals.mcp.gateway import Gateway

PAGES_AT_ONCE = 8

Receive = Callable[[], Awaitable[Any]]
Send = Callable[[Any], Awaitable[None]]


def _gateway() -> "Gateway | None":
    if not registry.upstreams():
        return None
    from approvals.mcp.gateway import Gateway

    return Gateway()


class Application:
    """Pages, the API, the socket and the MCP gateway, with the runner, sweeps, notices and risk notes behind them."""

    def __init__(self) -> None:
        traces.start()
        self._pages = ASGIHandler()
        self._making_pages = asyncio.Semaphore(PAGES_AT_ONCE)
        self._api = ApiHandler()
        self._static = StaticHandler()
        self._broadcaster = Broadcaster()
        self._inbox: Any = InboxConsumer.as_asgi(broadcaster=self._broadcaster)
        self._notes_model = settings.SAYSO.chat_model(**writer.LIMITS) if settings.SAYSO.risk_notes else None
        self._gateway = _gateway()
        self._work: asyncio.Task[None] | None = None

    def start(self) -> asyncio.Task[None]:
        """The background work, which begins at the first call. Cancel it to let started tools finish."""
        if self._work is None:
            store.locks().hold()
            of_gateway = [self._gateway.work()] if self._gateway else []
            self._work = asyncio.create_task(background.of_a_server(self._broadcaster, self._notes_model, *of_gateway))
        return self._work

    async def __call__(self, scope: Any, receive: Receive, send: Send) -> None:
        work = self.start()
        path = scope.get("path", "")
        if scope["type"] == "http" and self._gateway and path.startswith("/mcp/"):
            await self._gateway(scope, receive, send)
        elif scope["type"] == "http":
            scope[health.IS_STOPPING] = bool(work.cancelling())
            reader = Reader.in_scope(scope)
            with reader.held:
                await self._handler_of(path)(scope, self._limited(receive, send), send)
            # A server that is stopping closes every stream, and their runs go on at its next start.
            if reader.on_leaving and not (reader.was_dropped or work.done()):
                with suppress(Unavailable):
                    await database.call(reader.on_leaving)
        elif scope["type"] == "websocket" and path == "/ws/inbox/":
            await self._inbox(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})

    def _handler_of(self, path: str) -> Callable[[Any, Receive, Send], Awaitable[None]]:
        if path.startswith("/api/") or path in (*health.PATHS, slack.PATH):
            return self._api
        return self._static if path in self._static.files else self._page

    async def _page(self, scope: Any, receive: Receive, send: Send) -> None:
        """Each has a thread and a connection to the store while it is made, so only a few are made at once."""
        async with AsyncExitStack() as making:
            await making.enter_async_context(self._making_pages)

            async def send_made(message: Any) -> None:
                await making.aclose()
                await send(message)

            await self._pages(scope, receive, send_made)

    def _limited(self, receive: Receive, send: Send) -> Receive:
        """Refuses a body that is too large, under an ASGI server that has let it in."""
        limit, size = settings.DATA_UPLOAD_MAX_MEMORY_SIZE, 0

        async def receive_within_limit() -> Any:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size <= limit:
                return message
            await self._api.send_response(responses.problem(limits.body_too_large()), send)
            return {"type": "http.disconnect"}

        return receive_within_limit
