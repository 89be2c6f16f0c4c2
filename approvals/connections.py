"""Bounds on what one HTTP connection can make Daphne hold, in either direction."""

import asyncio
from typing import Any

from daphne.server import Server

from daphne.http_protocol import WebRequest  # isort: skip - Importing daphne.server first installs its reactor.
from django.conf import settings

from approvals.api.reader import Reader


class BoundedRequest(WebRequest):  # type: ignore[misc]
    """A request, which is also the Twisted producer of its own answer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.reader = Reader()
        self.has_room = asyncio.Event()
        self.has_room.set()

    def handleContentChunk(self, data: bytes) -> None:
        # Daphne keeps a whole body before the application sees any. This keeps just enough for it to be refused.
        if self.content.tell() <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            super().handleContentChunk(data)

    def pauseProducing(self) -> None:
        self.has_room.clear()

    def resumeProducing(self) -> None:
        self.has_room.set()

    def stopProducing(self) -> None:
        self.has_room.set()


class BoundedServer(Server):  # type: ignore[misc]
    """Daphne's own `send` never waits, so it would buffer a whole stream for a reader that has stopped."""

    def bound_requests(self) -> None:
        """Call it once the HTTP factory is made, and before any connection."""
        build = self.http_factory.buildProtocol

        def build_bounded(address: object) -> object:
            protocol = build(address)
            protocol.requestFactory = BoundedRequest
            return protocol

        self.http_factory.buildProtocol = build_bounded

    def create_application(self, protocol: object, scope: dict[str, Any]) -> Any:
        if isinstance(protocol, BoundedRequest):
            protocol.reader = Reader.in_scope(scope)
        return super().create_application(protocol, scope)

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        if not isinstance(protocol, BoundedRequest) or protocol.finished or protocol.channel is None:
            await super().handle_reply(protocol, message)
            return
        has_more = message.get("more_body", False)
        if has_more and protocol.producer is None:
            protocol.registerProducer(protocol, streaming=True)
        elif protocol.producer is not None and not has_more:
            protocol.unregisterProducer()
        await super().handle_reply(protocol, message)
        if has_more and not protocol.has_room.is_set():
            await _wait_for_room(protocol)


async def _wait_for_room(request: BoundedRequest) -> None:
    try:
        async with asyncio.timeout(settings.SAYSO.stalled_reader_seconds):
            await request.has_room.wait()
    except TimeoutError:
        request.reader.was_dropped = True
        if request.channel is not None:
            request.channel.forceAbortClient()
