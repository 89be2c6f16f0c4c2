"""A client for any server that speaks OpenAI's chat protocol."""

import json
import logging
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import httpx
import tenacity
from httpx_sse import EventSource

from sayso import exactjson
from sayso.errors import InvalidDefinition, ModelError, ModelTimeout, describe
from sayso.messages import AssistantMessage, Message, ToolMessage
from sayso.models.openai_reply import ReplyBuilder, is_transient, provider_message
from sayso.models.protocol import ModelReply, ModelRequest, TextHandler

logger = logging.getLogger(__name__)

MAX_RETRY_AFTER_SECONDS = 60
_back_off = tenacity.wait_exponential(multiplier=0.5, max=8) + tenacity.wait_random(0, 0.25)


class OpenAIChatModel:
    """A model behind `POST {base_url}/chat/completions`. Other keywords, such as `temperature`, go in the body.

    `timeout_seconds` is the longest silence. A call that fails for a passing reason is tried `max_retries`
    more times, unless some of its text has been handed out already.
    """

    def __init__(
        self,
        model: str,
        base_url: str = "https://api.openai.com/v1",
        api_key: str | None = None,
        *,
        stream: bool = True,
        timeout_seconds: float = 120,
        max_retries: int = 2,
        headers: Mapping[str, str] | None = None,
        transport: httpx.AsyncBaseTransport | None = None,
        **parameters: Any,
    ) -> None:
        base = httpx.URL(base_url.strip())
        if base.scheme not in ("http", "https") or not base.host:
            raise InvalidDefinition(f'The model\'s base_url must start with http:// or https://, not "{base_url}".')
        self.model = model
        self.stream = stream
        self.timeout_seconds = timeout_seconds
        self.max_retries = max_retries
        self._url = base.copy_with(path=base.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions")
        self._key = (api_key or "").strip()
        authorization = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        self._headers = {"Content-Type": "application/json", **authorization, **(headers or {})}
        self._transport = transport
        self._parameters = parameters

    async def complete(self, request: ModelRequest, on_text: TextHandler) -> ModelReply:
        """See `ChatModel`."""
        has_spoken = False

        def speak(text: str, chunk: Any) -> None:
            nonlocal has_spoken
            has_spoken = True
            on_text(text, chunk)

        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(lambda error: not has_spoken and _is_worth_retrying(error)),
            stop=tenacity.stop_after_attempt(self.max_retries + 1),
            wait=_wait_seconds,
            before_sleep=tenacity.before_sleep_log(logger, logging.INFO),
            reraise=True,
        )
        return await retrying(self._attempt, exactjson.dumps(self._body(request)), speak)

    def _body(self, request: ModelRequest) -> dict[str, Any]:
        body: dict[str, Any] = {"model": self.model, "messages": [_wire(message) for message in request.messages]}
        if request.tools:
            body["tools"] = [
                {"type": "function", "function": {"name": t.name, "description": t.description, "parameters": t.schema}}
                for t in request.tools
            ]
        if self.stream:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        return {name: value for name, value in (body | self._parameters).items() if value is not None}

    async def _attempt(self, body: str, on_text: TextHandler) -> ModelReply:
        # A connection for each call: a model may be used from several event loops,
        # and llama.cpp closes a kept connection after a stream without saying so.
        client = httpx.AsyncClient(verify=_tls(), timeout=self.timeout_seconds, transport=self._transport)
        try:
            async with client, client.stream("POST", self._url, content=body, headers=self._headers) as response:
                if not response.is_success:
                    await response.aread()
                    raise self._refusal(response)
                return await _read(response, on_text, streamed=self.stream)
        except httpx.TimeoutException as error:
            raise ModelTimeout(f"The model was silent for {self.timeout_seconds:g} s.") from error
        except httpx.HTTPError as error:
            cause = self._masked(describe(error))
            raise ModelError(
                f"The connection to the model at {self._url.host} failed. {cause}", retryable=True
            ) from None

    def _refusal(self, response: httpx.Response) -> ModelError:
        said: object = response.text
        with suppress(ValueError):
            said = response.json()
        return ModelError(
            f"The model's provider answered {response.status_code}: {self._masked(provider_message(said))}",
            retryable=is_transient(response.status_code),
            retry_after_seconds=_retry_after_seconds(response.headers.get("Retry-After", "")),
        )

    def _masked(self, text: str) -> str:
        # A run's error is stored and shown to its owner, and providers quote a key that they refuse.
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text


@cache
def _tls() -> ssl.SSLContext:
    """Loading the certificates takes longer than all the rest of a call."""
    return httpx.create_ssl_context()


def _wire(message: Message) -> dict[str, Any]:
    fields: dict[str, Any] = {"role": message.role, "content": message.text}
    if isinstance(message, ToolMessage):
        return fields | {"tool_call_id": message.tool_call_id}
    if not isinstance(message, AssistantMessage):
        return fields
    if message.tool_calls:
        fields["content"] = message.text or None
        fields["tool_calls"] = [
            {
                **call.extras,
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": exactjson.dumps(call.arguments)},
            }
            for call in message.tool_calls
        ]
    return {**message.extras, **fields}


async def _read(response: httpx.Response, on_text: TextHandler, *, streamed: bool) -> ModelReply:
    reply = ReplyBuilder()

    def take(data: str | bytes) -> None:
        chunk = _parse(data)
        if text := reply.add(chunk):
            on_text(text, chunk)

    # A provider may ignore `stream`, and answer with one JSON body.
    if not streamed or response.headers.get("Content-Type", "").lower().startswith("application/json"):
        take(await response.aread())
        if not reply.has_choice:
            raise ModelError(f"The model's provider sent no answer: {provider_message(response.text)}")
        return reply.whole()
    try:
        async with aclosing(_events(response).aiter_sse()) as events:
            async for event in events:
                if (data := event.data.strip()) == "[DONE]":
                    return reply.whole()
                if event.event == "error":
                    raise ModelError(f"The model's provider reported an error: {data[:1000]}", retryable=True)
                if data and event.event != "ping":
                    take(data)
    except (httpx.TransportError, _Unreadable):
        # After the finish reason only the usage can be missing, which is no reason to ask again.
        if reply.finish_reason is None:
            raise
    if reply.finish_reason is None:
        raise ModelError("The model's answer was cut off before its end.", retryable=True)
    return reply.whole()


class _Unreadable(ModelError):
    retryable = True


def _parse(data: str | bytes) -> Any:
    # The standard library's reader, because it lets half of a surrogate pair wait for the other half.
    try:
        return json.loads(data, parse_float=exactjson.read_float)
    except (ValueError, RecursionError):
        raise _Unreadable("The model's answer was cut off, or is not JSON.") from None


def _events(response: httpx.Response) -> EventSource:
    """The body as events, whatever its content type, with or without a byte-order mark or a last blank line."""

    async def body() -> AsyncIterator[bytes]:
        async for piece in response.aiter_bytes():
            yield piece
        yield b"\n\n"

    headers = {"Content-Type": "text/event-stream; charset=utf-8-sig"}
    return EventSource(httpx.Response(200, headers=headers, content=body()))


def _retry_after_seconds(header: str) -> float | None:
    with suppress(ValueError):
        return max(0.0, float(header))
    with suppress(ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds())
    return None


def _is_worth_retrying(error: BaseException) -> bool:
    if not isinstance(error, ModelError):
        return False
    return error.retryable and (error.retry_after_seconds or 0) <= MAX_RETRY_AFTER_SECONDS


def _wait_seconds(attempt: tenacity.RetryCallState) -> float:
    error = attempt.outcome.exception() if attempt.outcome else None
    if isinstance(error, ModelError) and error.retry_after_seconds is not None:
        return error.retry_after_seconds
    return _back_off(attempt)
