"""Reads a provider's response as it arrives: server-sent events, one JSON body, or a refusal."""

import json
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, contextmanager, suppress
from typing import Any, Protocol

import httpx
from httpx_sse import EventSource

from sayso import exactjson
from sayso.errors import ModelError, OutputTooLarge
from sayso.models.protocol import ModelReply, ModelStream
from sayso.models.provider_errors import Refused, cut_off, provider_message, reported_error

MAX_ERROR_BYTES = 64_000
# A character takes six bytes as a JSON escape. The rest is for the fields around the answer.
_BYTES_PER_CHARACTER, _SPARE_BYTES = 6, 64_000


class ReplyBuilder(Protocol):
    """Puts one answer together, from the events of a wire format or from its one JSON body."""

    format_name: str

    has_finished: bool
    """Whether the provider has said that the answer is whole, so that a lost connection no longer matters."""

    is_over: bool
    """Whether the format's last event has come."""

    def add(self, event: Any) -> tuple[str, int]:
        """Take an event. Gives its new text, and the length of whatever else it adds to the answer."""

    def add_body(self, body: Any) -> int:
        """Take an answer that was not streamed. Gives the length of all but its text."""

    def whole(self) -> ModelReply:
        """The answer, once the provider has ended it."""


async def read_reply(
    response: httpx.Response, builder: ReplyBuilder, stream: ModelStream, *, max_characters: int, is_streamed: bool
) -> ModelReply:
    """Raises `ModelError` unless the response holds a whole answer."""
    reading = _Reading(response, builder, stream, max_characters)
    # A provider may ignore `stream`, and answer with one JSON body.
    if is_streamed and not response.headers.get("Content-Type", "").lower().startswith("application/json"):
        await reading.read_events()
    else:
        await reading.read_body()
    return reading.whole()


async def read_refusal(response: httpx.Response) -> Refused:
    """The error that a response whose status is not 2xx stands for."""
    text = (await anext(response.aiter_bytes(MAX_ERROR_BYTES), b"")).decode(errors="replace")
    return Refused.of(response, _json_or_text(text), text)


class _Reading:
    def __init__(
        self, response: httpx.Response, builder: ReplyBuilder, stream: ModelStream, max_characters: int
    ) -> None:
        self._response = response
        self._builder = builder
        self._stream = stream
        self._max_characters = max_characters
        self._unparsed_bytes = 0
        self._has_spoken = False
        self._last: Any = None

    async def read_body(self) -> None:
        self._last = _parse(b"".join([piece async for piece in self._bytes()]))
        with self._in_its_format():
            unspoken = self._builder.add_body(self._last)
        self._stream.unspoken(unspoken)

    async def read_events(self) -> None:
        # The body is taken for events whatever its content type, with or without a byte-order mark.
        headers = {"Content-Type": "text/event-stream; charset=utf-8-sig"}
        source = EventSource(httpx.Response(200, headers=headers, content=self._bytes()))
        try:
            async with aclosing(source.aiter_sse()) as events:
                async for event in events:
                    if (data := event.data.strip()) == "[DONE]":
                        return
                    if event.event == "error":
                        raise reported_error(_json_or_text(data))
                    if data and event.event != "ping":
                        self._take(data)
                    if self._builder.is_over:
                        return
        except Refused as refusal:
            if self._has_spoken:
                # A refused request may be mended and sent again, and readers would join the two answers' texts.
                raise ModelError(str(refusal), retryable=refusal.retryable) from None
            raise
        except (httpx.TransportError, _Unreadable):
            # After the finish reason only the usage can be missing, which is no reason to ask again.
            if not self._builder.has_finished:
                raise
        if not self._builder.has_finished:
            raise cut_off()

    def whole(self) -> ModelReply:
        with self._in_its_format():
            return self._builder.whole()

    async def _bytes(self) -> AsyncIterator[bytes]:
        """The body, and then the blank line that some providers leave off their last event."""
        async for piece in self._response.aiter_bytes():
            yield piece
            # A line that never ends would never reach the count of characters.
            self._unparsed_bytes += len(piece)
            if self._unparsed_bytes > self._max_characters * _BYTES_PER_CHARACTER + _SPARE_BYTES + len(piece):
                raise OutputTooLarge(self._max_characters)
        yield b"\n\n"

    def _take(self, data: str) -> None:
        self._last, self._unparsed_bytes = _parse(data), 0
        with self._in_its_format():
            text, unspoken = self._builder.add(self._last)
        self._stream.unspoken(unspoken)
        self._stream.text(text, self._last)
        self._has_spoken |= bool(text)

    @contextmanager
    def _in_its_format(self) -> Iterator[None]:
        try:
            yield
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            said = f"The model's answer is not in {self._builder.format_name}: {provider_message(self._last)}"
            raise ModelError(said) from error


class _Unreadable(ModelError):
    retryable = True


def _parse(data: str | bytes) -> Any:
    # The standard library's reader, because it lets half of a surrogate pair wait for the other half.
    try:
        return json.loads(data, parse_float=exactjson.read_float)
    except (ValueError, RecursionError):
        raise _Unreadable("The model's answer was cut off, or is not JSON.") from None


def _json_or_text(text: str) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return text
