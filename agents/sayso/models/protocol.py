"""What an agent needs of a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from sayso.messages import AssistantMessage, Message
from sayso.tools import Tool
from sayso.usage import Usage

TextHandler = Callable[[str, Any], None]
"""Takes a piece of new text, and the provider's data that it came in."""


@dataclass(frozen=True, slots=True)
class ModelRequest:
    """A conversation, and the tools that the model may call."""

    messages: Sequence[Message]
    tools: Sequence[Tool] = ()


@dataclass(frozen=True, slots=True)
class ModelReply:
    """One whole answer."""

    message: AssistantMessage
    usage: Usage | None = None
    origin_data: Any = None


class ChatModel(Protocol):
    """Implement this to use a provider that does not speak OpenAI's protocol."""

    async def complete(self, request: ModelRequest, on_text: TextHandler) -> ModelReply:
        """Hand each piece of text to `on_text` once, and return the whole answer. Raises `ModelError`."""
