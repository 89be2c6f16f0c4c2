"""A client for any server that speaks OpenAI's chat protocol."""

import json
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, suppress
from dataclasses import fields
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import httpx
from httpx_sse import EventSource

from sayso import exactjson
from sayso.errors import InvalidDefinition, ModelError, OutputTooLarge, describe
from sayso.messages import AssistantMessage, Message, ToolMessage
from sayso.models.openai_reply import ReplyBuilder, is_transient, provider_message
from sayso.models.protocol import Limits, ModelReply, ModelRequest, ModelStream
from sayso.models.strict_schema import response_format

OPENAI_URL = "https://api.openai.com/v1"
CONNECT_SECONDS = 30
MAX_ERROR_BYTES = 64_000
# A character takes six bytes as a JSON escape. The rest is for the fields around the answer.
_BYTES_PER_CHARACTER, _SPARE_BYTES = 6, 64_000


class OpenAIChatModel:
    """A model behind `POST {base_url}/chat/completions`.

    It takes the keywords of `Limits`. Any others, such as `temperature`, go in the request's body.
    """

    def __init__(
        self,
        model: str,
        base_url: str = OPENAI_URL,
        api_key: str | None = None,
        *,
        stream: bool = True,
        headers: Mapping[str, str] | None = None,
        transport: httpx.AsyncBaseTransport | None = None,
        **options: Any,
    ) -> None:
        base = httpx.URL(base_url.strip())
        if base.scheme not in ("http", "https") or not base.host:
            raise InvalidDefinition(f'The model\'s base_url must start with http:// or https://, not "{base_url}".')
        self.model = model
        self.stream = stream
        self.limits = Limits(**{each.name: options.pop(each.name) for each in fields(Limits) if each.name in options})
        self._url = base.copy_with(path=base.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions")
        self._key = (api_key or "").strip()
        authorization = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        self._headers = {"Content-Type": "application/json", **authorization, **(headers or {})}
        self._transport = transport
        self._parameters = {"max_tokens": self.limits.max_tokens, **options}

    async def complete(self, request: ModelRequest, stream: ModelStream) -> ModelReply:
        """See `ChatModel`. Cancelling it closes the connection."""
        body = exactjson.dumps(self._body(request))
        # A connection for each call: a model may be used from several event loops,
        # and llama.cpp closes a kept connection after a stream without saying so.
        timeout = httpx.Timeout(None, connect=CONNECT_SECONDS)
        client = httpx.AsyncClient(verify=tls(), timeout=timeout, transport=self._transport)
        try:
            async with client, client.stream("POST", self._url, content=body, headers=self._headers) as response:
                if not response.is_success:
                    raise await self._refusal(response)
                return await _Reading(response, stream, self.limits.max_characters).whole(streamed=self.stream)
        except httpx.HTTPError as error:
            cause = self._masked(describe(error))
            said = f"The connection to the model at {self._url.host} failed. {cause}"
            raise ModelError(said, retryable=True) from None
        except ModelError as error:
            error.args = (self._masked(str(error)),)
            raise

    def _body(self, request: ModelRequest) -> dict[str, Any]:
        body: dict[str, Any] = {"model": self.model, "messages": [_wire(message) for message in request.messages]}
        if request.tools:
            body["tools"] = [
                {"type": "function", "function": {"name": t.name, "description": t.description, "parameters": t.schema}}
                for t in request.tools
            ]
        if request.schema:
            body["response_format"] = response_format(request.schema)
        if self.stream:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        return {name: value for name, value in (body | self._parameters).items() if value is not None}

    async def _refusal(self, response: httpx.Response) -> ModelError:
        text = (await anext(response.aiter_bytes(MAX_ERROR_BYTES), b"")).decode(errors="replace")
        said: object = text
        with suppress(ValueError, RecursionError):
            said = json.loads(text)
        return ModelError(
            f"The model's provider answered {response.status_code}: {provider_message(said)}",
            retryable=is_transient(response.status_code),
            retry_after_seconds=_retry_after_seconds(response.headers.get("Retry-After", "")),
        )

    def _masked(self, text: str) -> str:
        # A run's error is stored and shown to its owner, and providers quote a key that they refuse.
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text


@cache
def tls() -> ssl.SSLContext:
    """Loading the certificates takes longer than all the rest of a call."""
    return httpx.create_ssl_context()


def _wire(message: Message) -> dict[str, Any]:
    wire: dict[str, Any] = {"role": message.role, "content": message.text}
    if isinstance(message, ToolMessage):
        return wire | {"tool_call_id": message.tool_call_id}
    if not isinstance(message, AssistantMessage):
        return wire
    if message.tool_calls:
        wire["content"] = message.text or None
        wire["tool_calls"] = [
            {
                **call.extras,
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": exactjson.dumps(call.arguments)},
            }
            for call in message.tool_calls
        ]
    return {**message.extras, **wire}


class _Reading:
    """One response's body, read as it arrives."""

    def __init__(self, response: httpx.Response, stream: ModelStream, max_characters: int) -> None:
        self._response = response
        self._stream = stream
        self._max_characters = max_characters
        self._reply = ReplyBuilder()
        self._unparsed_bytes = 0

    async def whole(self, *, streamed: bool) -> ModelReply:
        # A provider may ignore `stream`, and answer with one JSON body.
        if streamed and not self._response.headers.get("Content-Type", "").lower().startswith("application/json"):
            await self._read_events()
        else:
            chunk = self._take(b"".join([piece async for piece in self._bytes()]))
            if not self._reply.has_choice:
                raise ModelError(f"The model's provider sent no answer: {provider_message(chunk)}")
        return self._reply.whole()

    async def _read_events(self) -> None:
        # The body is taken for events whatever its content type, with or without a byte-order mark.
        headers = {"Content-Type": "text/event-stream; charset=utf-8-sig"}
        source = EventSource(httpx.Response(200, headers=headers, content=self._bytes()))
        try:
            async with aclosing(source.aiter_sse()) as events:
                async for event in events:
                    if (data := event.data.strip()) == "[DONE]":
                        return
                    if event.event == "error":
                        raise ModelError(f"The model's provider reported an error: {data[:1000]}", retryable=True)
                    if data and event.event != "ping":
                        self._take(data)
        except (httpx.TransportError, _Unreadable):
            # After the finish reason only the usage can be missing, which is no reason to ask again.
            if self._reply.finish_reason is None:
                raise
        if self._reply.finish_reason is None:
            raise ModelError("The model's answer was cut off before its end.", retryable=True)

    async def _bytes(self) -> AsyncIterator[bytes]:
        """The body, and then the blank line that some providers leave off their last event."""
        async for piece in self._response.aiter_bytes():
            yield piece
            # A line that never ends would never reach the count of characters.
            self._unparsed_bytes += len(piece)
            if self._unparsed_bytes > self._max_characters * _BYTES_PER_CHARACTER + _SPARE_BYTES + len(piece):
                raise OutputTooLarge(self._max_characters)
        yield b"\n\n"

    def _take(self, data: str | bytes) -> Any:
        chunk, self._unparsed_bytes = _parse(data), 0
        text, unspoken = self._reply.add(chunk)
        self._stream.unspoken(unspoken)
        self._stream.text(text, chunk)
        return chunk


class _Unreadable(ModelError):
    retryable = True


def _parse(data: str | bytes) -> Any:
    # The standard library's reader, because it lets half of a surrogate pair wait for the other half.
    try:
        return json.loads(data, parse_float=exactjson.read_float)
    except (ValueError, RecursionError):
        raise _Unreadable("The model's answer was cut off, or is not JSON.") from None


def _retry_after_seconds(header: str) -> float | None:
    with suppress(ValueError):
        return max(0.0, float(header))
    with suppress(ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds())
    return None
