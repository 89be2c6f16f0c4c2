"""Keeps a model's reasoning through a pause, to send it back exactly and in its place among the text and the calls.

A message's `layout` lists the parts of the answer as its provider sent them. Reasoning is kept whole. A text or a call
is only pointed to, so nothing is stored twice, and the model is sent the text and the calls that reviewers are shown.

    {"format": "anthropic", "parts": [{"reasoning": {...}}, {"text": [0, 12]}, {"call": 0}]}

A text or a call may have `fields` of the provider's own, such as an id. `afresh` marks an answer that was made without
the reasoning before it.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from sayso.messages import AssistantMessage, Message, ToolCall
from sayso.models.protocol import ModelReply, ModelRequest


@dataclass(frozen=True, slots=True)
class Part:
    """A text, a call or, with no `content`, reasoning: all of which is in `fields`."""

    content: str | ToolCall | None
    fields: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class AfreshRequest(ModelRequest):
    """A request that leaves out all earlier reasoning."""


def message_of(parts: Sequence[Part], format_name: str, *, between_texts: str = "") -> AssistantMessage:
    """The message that an answer's parts make. It has a layout only if its text and calls do not say it all."""
    text = ""
    calls: list[ToolCall] = []
    stored: list[dict[str, Any]] = []
    for part in parts:
        fields = {"fields": dict(part.fields)} if part.fields else {}
        if part.content is None:
            stored.append({"reasoning": dict(part.fields)})
        elif isinstance(part.content, ToolCall):
            stored.append({"call": len(calls), **fields})
            calls.append(part.content)
        else:
            text += between_texts if text and part.content else ""
            stored.append({"text": [len(text), len(text) + len(part.content)], **fields})
            text += part.content
    layout = {"format": format_name, "parts": stored} if any(part.fields for part in parts) else {}
    return AssistantMessage(text, calls, layout=layout)


def parts_of(message: AssistantMessage, format_name: str) -> list[Part]:
    """A message's parts. It has no reasoning if it is another format's, or was changed after its provider sent it."""
    if message.layout.get("format") == format_name:
        # A layout can come with a run's input, and so may be wrong in any way.
        with suppress(LookupError, TypeError, ValueError):
            return _laid_out(message)
    texts = [Part(message.text)] if message.text else []
    return [*texts, *map(Part, message.tool_calls)]


def _laid_out(message: AssistantMessage) -> list[Part]:
    parts = []
    text_end = 0
    for stored in message.layout["parts"]:
        if "reasoning" in stored:
            parts.append(Part(None, dict(stored["reasoning"])))
        elif "call" in stored:
            parts.append(Part(message.tool_calls[stored["call"]], dict(stored.get("fields", {}))))
        else:
            start, end = stored["text"]
            # Or a layout could leave out a "not", or spell other words from the letters that reviewers are shown.
            if not text_end <= start <= end or message.text[text_end:start].strip():
                raise ValueError("the texts do not follow one another")
            parts.append(Part(message.text[start:end], dict(stored.get("fields", {}))))
            text_end = end
    calls = [part.content for part in parts if isinstance(part.content, ToolCall)]
    if text_end != len(message.text) or calls != message.tool_calls:
        raise ValueError("the message has changed")
    return parts


def to_send(request: ModelRequest) -> Iterator[Message]:
    """The messages, without the reasoning that the provider has refused, now or in an earlier turn.

    A signature may cover all that came before it, so what was left out once must be left out of every later request.
    """
    marks = [number for number, message in enumerate(request.messages) if _layout(message).get("afresh")]
    first_kept = len(request.messages) if isinstance(request, AfreshRequest) else max(marks, default=0)
    for number, message in enumerate(request.messages):
        if isinstance(message, AssistantMessage) and number < first_kept:
            yield replace(message, layout={})
        else:
            yield message


def afresh(request: ModelRequest) -> ModelRequest | None:
    """The request without its reasoning, unless that has been tried."""
    if isinstance(request, AfreshRequest):
        return None
    return AfreshRequest(request.messages, request.tools, request.schema)


def marked(reply: ModelReply, request: ModelRequest) -> ModelReply:
    """The reply, with a note if its request left the earlier reasoning out."""
    if not isinstance(request, AfreshRequest):
        return reply
    return replace(reply, message=replace(reply.message, layout={**reply.message.layout, "afresh": True}))


def _layout(message: Message) -> Mapping[str, Any]:
    return message.layout if isinstance(message, AssistantMessage) else {}
