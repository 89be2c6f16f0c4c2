"""Arguments, messages and other texts. A span gets them only through here, and only if they were asked for."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from opentelemetry.trace import Span

from sayso import exactjson
from sayso.messages import AssistantMessage, Message, ToolMessage

VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
# Newer instrumentations say where they want it, and older ones only whether.
_YES = ("true", "span_only", "span_and_event")


def is_wanted(span: Span) -> bool:
    """Whether this span may hold texts."""
    return span.is_recording() and os.environ.get(VARIABLE, "").strip().lower() in _YES


def add(span: Span, name: str, value: object) -> None:
    """A text as it is, and anything else as JSON."""
    if value is not None and is_wanted(span):
        with suppress(ValueError):  # What has no JSON form must not fail the work that is being traced.
            text = value if isinstance(value, str) else exactjson.dumps(exactjson.plain(value))
            span.set_attribute(name, exactjson.storable(text))


def add_messages(span: Span, name: str, messages: Sequence[Message], **more: str) -> None:
    """In the conventions' form: each with a role and parts."""
    if is_wanted(span):
        add(span, name, [{"role": each.role, "parts": list(_parts(each)), **more} for each in messages])


def _parts(message: Message) -> Iterator[dict[str, Any]]:
    if isinstance(message, ToolMessage):
        yield {"type": "tool_call_response", "id": message.tool_call_id, "response": message.text}
    elif message.text:
        yield {"type": "text", "content": message.text}
    if isinstance(message, AssistantMessage):
        for call in message.tool_calls:
            yield {"type": "tool_call", "id": call.id, "name": call.name, "arguments": call.arguments}
