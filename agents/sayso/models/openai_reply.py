"""Puts a reply together from the chunks of OpenAI's chat protocol, as its many providers send them."""

from collections.abc import Mapping
from typing import Any

from sayso.errors import ModelError
from sayso.messages import AssistantMessage
from sayso.models.openai_calls import Calls
from sayso.models.pieces import Extras, ReasoningDetails, Text, read_usage
from sayso.models.protocol import ModelReply
from sayso.models.provider_errors import (
    cut_off,
    declined,
    ending_error,
    finish_reason,
    provider_message,
    reported_error,
)
from sayso.usage import Usage

_MESSAGE_FIELDS = frozenset({"role", "content", "refusal", "tool_calls", "index"})


class ChatReply:
    """A `ReplyBuilder`."""

    format_name = "OpenAI's chat format"
    is_over = False

    def __init__(self) -> None:
        self.has_finished = False
        self._has_choice = False
        self._text = Text()
        self._refusal = Text()
        self._calls = Calls()
        self._extras = Extras()
        self._reasoning = ReasoningDetails()
        self._usage: Usage | None = None
        self._last: Any = None

    def add_body(self, body: Any) -> int:
        _, unspoken = self.add(body)
        if not self._has_choice:
            raise ModelError(f"The model's provider sent no answer: {provider_message(body)}")
        return unspoken

    def add(self, chunk: Any) -> tuple[str, int]:
        self._last = chunk
        choice = (chunk.get("choices") or [{}])[0]
        if error := chunk.get("error") or choice.get("error") or (chunk.get("object") == "error" and chunk):
            raise reported_error(error)
        reason = finish_reason(choice)
        if reason and (error := ending_error(reason)):
            raise error
        if usage := chunk.get("usage") or choice.get("usage"):
            self._usage = read_usage(usage, "prompt_tokens", "completion_tokens")
        self._has_choice |= bool(choice)

        if "delta" in choice:
            delta = dict(choice["delta"] or {})
            reasoning = self._take_reasoning(delta)
        else:
            delta = _numbered(choice.get("message") or {})
            reasoning = 0
        text, thoughts = _take_content(delta)
        calls = sum(map(self._calls.add, delta.get("tool_calls") or ()))
        extras = self._extras.add(delta, _MESSAGE_FIELDS)
        refusal = len(self._refusal.add(delta.get("refusal") or ""))

        # A finish reason vouches only for what came before it.
        if reason or text.strip() or calls:
            self.has_finished = bool(reason)
        return self._text.add(text), reasoning + thoughts + calls + extras + refusal

    def _take_reasoning(self, delta: dict[str, Any]) -> int:
        """Gives the number of characters added. Any other form than a list of objects is left among the extras."""
        match delta.get("reasoning_details"):
            case [dict(), *_]:
                return sum(map(self._reasoning.add, delta.pop("reasoning_details")))
        return 0

    def whole(self) -> ModelReply:
        """The answer, once the provider has ended it."""
        if self._refusal:
            raise declined(str(self._refusal))
        # A gateway may close a broken stream with [DONE]. A call cut before its arguments would run with the defaults.
        if not self.has_finished and not all(call.has_whole_arguments() for call in self._calls.calls):
            raise cut_off()
        extras = self._extras.whole()
        if blocks := self._reasoning.whole():
            extras["reasoning_details"] = blocks
        message = AssistantMessage(str(self._text), [call.whole() for call in self._calls.calls], extras)
        return ModelReply(message, self._usage, self._last)


def _numbered(message: Mapping[str, Any]) -> dict[str, Any]:
    """In a whole message each call is whole, whatever its index and id say."""
    return {**message, "tool_calls": [{**call, "index": n} for n, call in enumerate(message.get("tool_calls") or ())]}


def _take_content(delta: dict[str, Any]) -> tuple[str, int]:
    """The text that is meant for readers, and the length of the thoughts beside it."""
    content = delta.get("content") or ""
    thoughts = 0
    if isinstance(content, list):
        thoughts = sum(len(str(part.get("thinking") or "")) for part in content)
        content = "".join(part.get("text", "") for part in content if part.get("type") == "text")
    if _take_thought_mark(delta):
        # An answer that was not streamed has the thoughts and the text under the one mark.
        thought, _, content = content.partition("</thought>")
        thoughts += len(thought)
    return content, thoughts


def _take_thought_mark(delta: dict[str, Any]) -> bool:
    """Gemini marks thoughts in `extra_content`. Sent back, that mark would call the whole answer a thought."""
    match delta.get("extra_content"):
        case {"google": {"thought": True, **google}, **others}:
            kept = {**others, "google": google} if google else others
            delta["extra_content"] = kept or None
            return True
    return False
