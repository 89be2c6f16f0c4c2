"""What an agent needs of a model."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Protocol

from sayso.errors import InvalidDefinition
from sayso.messages import AssistantMessage, Message
from sayso.tools import Tool
from sayso.usage import Usage


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    """The bounds on each call to a model.

    `max_characters` counts text, reasoning and tool calls. `timeout_seconds` is the longest silence,
    and `total_seconds` covers the call with all of its retries.
    """

    max_characters: int = 1_000_000
    max_tokens: int | None = None
    # A reasoning model may think for minutes and send nothing, before its answer or in the middle of it.
    timeout_seconds: float = 600
    total_seconds: float = 900
    max_retries: int = 2

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if value is None and name == "max_tokens":
                continue
            if not isinstance(value, int | float) or not (value >= 0 if name == "max_retries" else value > 0):
                raise InvalidDefinition(f"A model's {name} cannot be {value!r}. Give a positive number.")


@dataclass(frozen=True, slots=True)
class ModelRequest:
    """A conversation, and the tools that the model may call. The provider holds the answer to any `schema`."""

    messages: Sequence[Message]
    tools: Sequence[Tool] = ()
    schema: Mapping[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class ModelReply:
    """One whole answer."""

    message: AssistantMessage
    usage: Usage | None = None
    origin_data: Any = None


class ModelStream(Protocol):
    """Takes an answer as it arrives. Either call raises once the answer is past a limit: let that through."""

    def text(self, piece: str, origin_data: Any = None) -> None:
        """New text, with the provider's data that it came in."""

    def unspoken(self, characters: int) -> None:
        """More of the answer that is not text, such as reasoning or a tool call."""


class ChatModel(Protocol):
    """Implement this for a provider whose protocol Sayso does not speak. It may have `limits`, a `Limits`."""

    async def complete(self, request: ModelRequest, stream: ModelStream) -> ModelReply:
        """Make one attempt. A `ModelError` that is `retryable` gets another."""
