"""A model for tests and demonstrations."""

import asyncio
import inspect
import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any

from sayso.errors import ModelError
from sayso.messages import AssistantMessage, Message, ToolCall
from sayso.models.protocol import Limits, ModelReply, ModelRequest, ModelStream
from sayso.usage import Usage

ScriptedTurn = str | ToolCall | Sequence[ToolCall] | AssistantMessage
Script = Callable[[list[Message]], ScriptedTurn | Awaitable[ScriptedTurn]]


class ScriptedModel:
    """Gives the turns that it was handed: each a text, or a list of `ToolCall`.

    A list of turns is used up in order. A function from the messages to a turn keeps no place,
    so it suits a hosted agent, which has many threads and outlives its process.
    Text streams word by word. Usage counts a token for each message read, and each word or call written.
    Other keywords are those of `Limits`.
    """

    def __init__(self, turns: Iterable[ScriptedTurn] | Script, *, seconds_per_word: float = 0, **limits: Any) -> None:
        self._script = turns if callable(turns) else _in_order(turns)
        self._seconds_per_word = seconds_per_word
        self.limits = Limits(**limits)

    async def complete(self, request: ModelRequest, stream: ModelStream) -> ModelReply:
        """See `ChatModel`."""
        turn = self._script(list(request.messages))
        message = _message(await turn if inspect.isawaitable(turn) else turn)
        words = re.findall(r"\S+\s*|\s+", message.text)
        for word in words:
            if self._seconds_per_word:
                await asyncio.sleep(self._seconds_per_word)
            stream.text(word, word)
        read, written = len(request.messages), len(words) + len(message.tool_calls)
        return ModelReply(message, Usage(read, written, read + written), message)


def _in_order(turns: Iterable[ScriptedTurn]) -> Script:
    remaining = iter([turns] if isinstance(turns, str) else list(turns))

    def next_turn(messages: list[Message]) -> ScriptedTurn:
        if (turn := next(remaining, None)) is None:
            raise ModelError("The scripted model has no turns left.")
        return turn

    return next_turn


def _message(turn: ScriptedTurn) -> AssistantMessage:
    match turn:
        case AssistantMessage():
            return turn
        case str():
            return AssistantMessage(turn)
        case ToolCall():
            return AssistantMessage(tool_calls=[turn])
        case _:
            return AssistantMessage(tool_calls=list(turn))
