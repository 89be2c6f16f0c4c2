"""Every call to a model goes through here: its limits, and its retries."""

import asyncio
import random
from asyncio import sleep
from dataclasses import dataclass, replace
from typing import Any

from sayso.config import new_id
from sayso.errors import EmptyResponse, ModelError, ModelTimeout, OutputTooLarge, SaysoError, TimeLimit, TokenLimit
from sayso.messages import AssistantMessage, with_unique_ids
from sayso.models import attached
from sayso.models.protocol import ChatModel, Limits, ModelRequest
from sayso.models.think_tags import Thoughts, after_unopened_thoughts, without_thoughts
from sayso.reporting import Reporter
from sayso.tracing import spans
from sayso.usage import Usage

MAX_RETRY_AFTER_SECONDS = 60
# Few tokens are this long, and no ordinary text averages it.
CHARACTERS_PER_TOKEN = 10

_DEFAULT_LIMITS = Limits()


@dataclass(frozen=True, slots=True)
class Response:
    """The attempt that gave a whole answer."""

    id: str
    message: AssistantMessage
    usage: Usage | None
    origin_data: Any


async def call_model(model: ChatModel, request: ModelRequest, reporter: Reporter) -> Response:
    """Raises `ModelError`. Each attempt's text is reported under an id of its own."""
    with spans.chat(model, request.messages) as span:
        response = await _within_time_limit(model, await attached.with_data(request), reporter)
        spans.note_reply(span, response.message, response.usage)
    return response


async def _within_time_limit(model: ChatModel, request: ModelRequest, reporter: Reporter) -> Response:
    limits: Limits = getattr(model, "limits", _DEFAULT_LIMITS)
    try:
        async with asyncio.timeout(limits.total_seconds) as total:
            return await _with_retries(model, request, limits, reporter)
    except TimeoutError:
        if total.expired():
            raise TimeLimit(f"The model did not finish within {limits.total_seconds:g} s (total_seconds).") from None
        raise


async def _with_retries(model: ChatModel, request: ModelRequest, limits: Limits, reporter: Reporter) -> Response:
    retries = 0
    while True:
        response_id = new_id()
        try:
            return await _Attempt(response_id, limits, reporter).make(model, request)
        except ModelError as error:
            if retries >= limits.max_retries or not _is_worth_retrying(error):
                raise
            reporter.warning(response_id, error)
            await sleep(_back_off(retries) if error.retry_after_seconds is None else error.retry_after_seconds)
        retries += 1


class _Attempt:
    """A `ModelStream` that holds one answer to the limits."""

    def __init__(self, response_id: str, limits: Limits, reporter: Reporter) -> None:
        self._id = response_id
        self._limits = limits
        self._reporter = reporter
        self._silence = asyncio.timeout(limits.timeout_seconds)
        self._characters = self._pieces = 0
        self._has_streamed = False
        self._thoughts = Thoughts()

    async def make(self, model: ChatModel, request: ModelRequest) -> Response:
        try:
            async with self._silence:
                reply = await model.complete(request, self)
        except TimeoutError:
            raise ModelTimeout(
                f"The model was silent for {self._limits.timeout_seconds:g} s (timeout_seconds)."
            ) from None
        if not self._has_streamed:
            self._count(len(reply.message.text))
        message = self._without_thoughts(reply.message)
        self._say(self._thoughts.rest() if self._has_streamed else message.text, reply.origin_data)
        if reply.usage and reply.usage.completion_tokens > (self._limits.max_tokens or reply.usage.completion_tokens):
            raise self._too_many_tokens()
        if not (message.text.strip() or message.tool_calls):
            raise EmptyResponse("The model's answer was empty.")
        return Response(self._id, with_unique_ids(message), reply.usage, reply.origin_data)

    def _without_thoughts(self, message: AssistantMessage) -> AssistantMessage:
        text = without_thoughts(message.text)
        answer = after_unopened_thoughts(message.text) if text == message.text else None
        if answer is None or not (answer or message.tool_calls):
            return replace(message, text=text)
        if self._has_streamed:
            # Nothing marked their start, so readers have had them. They get the answer anew, under another id.
            said = "The text so far began with the model's thoughts."
            self._reporter.warning(self._id, SaysoError(said, code="TEXT_REPLACED"))
            self._id, self._has_streamed = new_id(), False
        return replace(message, text=answer)

    def text(self, piece: str, origin_data: Any = None) -> None:
        self.unspoken(len(piece))
        if piece:
            self._has_streamed = True
            self._say(self._thoughts.spoken(piece), origin_data)

    def _say(self, text: str, origin_data: Any) -> None:
        if text:
            self._reporter.text(self._id, text, origin_data)

    def unspoken(self, characters: int) -> None:
        # A keep-alive or an empty delta is no sign of life: a stalled provider may send those for ever.
        if characters:
            self._count(characters)
            if not self._silence.expired():
                self._silence.reschedule(asyncio.get_running_loop().time() + self._limits.timeout_seconds)

    def _count(self, characters: int) -> None:
        self._characters += characters
        self._pieces += 1
        if self._characters > self._limits.max_characters:
            raise OutputTooLarge(self._limits.max_characters)
        # Only the provider can count tokens. This stops one that has plainly ignored the limit.
        most = self._limits.max_tokens
        if most and self._pieces > most and self._characters > most * CHARACTERS_PER_TOKEN:
            raise self._too_many_tokens()

    def _too_many_tokens(self) -> TokenLimit:
        return TokenLimit(f"The model's answer is longer than {self._limits.max_tokens:,} tokens (max_tokens).")


def _is_worth_retrying(error: ModelError) -> bool:
    is_soon = (error.retry_after_seconds or 0) <= MAX_RETRY_AFTER_SECONDS
    return error.retryable and is_soon and not isinstance(error, EmptyResponse)


def _back_off(retries: int) -> float:
    return 0.5 * (1 << min(retries, 4)) + random.uniform(0, 0.25)  # noqa: S311
