"""One HTTP request to the gateway: who made it, whether they are still there, and whether they got their answer.

The `mcp` package tells a handler neither. With an older client it even lets the handler go on after the connection has
closed, and drops its answer. So a call would run for nobody, and count as delivered.

A stream that only listens for changes can stay open for ever, so it is ended here once its key has gone.
"""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any

from django.conf import settings

from approvals.db import database
from approvals.errors import Forbidden, Unauthenticated
from approvals.external import mcp_acts
from approvals.external.mcp_calls import Origin
from sayso.errors import Cancelled, Unavailable
from sayso.mcp import wire

Receive = Callable[[], Awaitable[Any]]
Send = Callable[[Any], Awaitable[None]]

SCOPE_KEY = "sayso.exchange"
# Inside a text these would have their quotes escaped, so no notice of progress has them.
_MARKS_OF_AN_ANSWER = (b'"result":', b'"error":')


class HttpExchange:
    """Give the `mcp` package its `receive` and `send`, and `close` it when that returns."""

    def __init__(
        self, origin: Origin, reauthenticate: mcp_acts.Reauthenticate, method: str, receive: Receive, send: Send
    ) -> None:
        self._origin = origin
        self._reauthenticate = reauthenticate
        self._receive = receive
        self._send = send
        self._closed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._on_answer: Callable[[], None] | None = None
        self._is_listening = method == "GET"
        self._is_call = False
        self._is_streaming = False
        self._was_cut_off = False

    async def sayso(self, act: wire.Act) -> wire.Standing | None:
        database.whose_turn.set(self._origin.account.username)
        return await mcp_acts.do(self._origin, act, self._reauthenticate)

    async def while_open(self, holding: Coroutine[Any, Any, wire.Standing]) -> wire.Standing:
        self._is_call = True
        task = asyncio.create_task(holding)
        try:
            either: list[asyncio.Future[Any]] = [task, self._closed]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if not task.done():
                raise Cancelled("The client has gone.")
            return task.result()
        finally:
            task.cancel()

    def when_answered(self, callback: Callable[[], None]) -> None:
        self._on_answer = callback

    async def receive(self) -> Any:
        message = await self._next_message()
        if message["type"] == "http.disconnect":
            self.close()
        return message

    async def _next_message(self) -> Any:
        """To the `mcp` package, a stream that is cut off looks like one whose client has gone."""
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(settings.SAYSO.heartbeat_seconds):
                    return await self._receive()
            # A call checks the key at each of its own steps, and answers with the cause.
            if not self._is_call and await self._has_lost_access() and self._is_streaming:
                self._was_cut_off = True
                await self._send({"type": "http.response.body"})
                return {"type": "http.disconnect"}

    async def _has_lost_access(self) -> bool:
        try:
            await database.call(self._reauthenticate)
        except (Unauthenticated, Forbidden):
            return True
        except Unavailable:
            pass
        return False

    async def send(self, message: Any) -> None:
        if self._was_cut_off:
            return
        self._is_streaming = message["type"] == "http.response.start" or message.get("more_body", False)
        if self._on_answer and not self._closed.done():
            body = message.get("body", b"")
            if any(mark in body for mark in _MARKS_OF_AN_ANSWER):
                self._on_answer()
                self._on_answer = None
        await self._send(message)
        if message["type"] == "http.response.start" and self._is_listening:
            # Daphne keeps the headers until there is a body. The client would not know that its stream is open.
            await self._send({"type": "http.response.body", "more_body": True})

    def close(self) -> None:
        if not self._closed.done():
            self._closed.set_result(None)
