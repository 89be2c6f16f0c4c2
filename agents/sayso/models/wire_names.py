"""Tool names and call ids in the forms that providers accept. Each stand-in is the same after a pause."""

import hashlib
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from sayso.messages import AssistantMessage, Message, ToolMessage
from sayso.models.protocol import ModelReply, ModelRequest
from sayso.tools import Tool

_ALLOWED = re.compile(r"[A-Za-z0-9_-]{1,64}")


def wire_name(name: str) -> str:
    """Providers take only ASCII."""
    if _ALLOWED.fullmatch(name):
        return name
    readable = "".join(_ALLOWED.findall(unicodedata.normalize("NFKD", name)))
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()
    return f"{readable[:50] or 'tool'}_{digest[:8]}"


def described(tool: Tool) -> dict[str, str]:
    """A tool's `name` and `description`, as they are offered."""
    name, description = wire_name(tool.name), tool.description
    if name != tool.name:
        # Instructions call the tool by its real name.
        description = f"{tool.name}: {description}" if description else tool.name
    return {"name": name, "description": description}


def tool_choice(given: Any, request: ModelRequest) -> Any:
    """The user's own `tool_choice`. With no tools on offer, as when a decision is explained, it would be refused."""
    if not request.tools:
        return None
    match given:
        case {"name": str(name)}:
            return {**given, "name": wire_name(name)}
    return given


def with_own_names(reply: ModelReply, request: ModelRequest) -> ModelReply:
    """The reply, with each call under its tool's real name: the one that gates and rules know."""
    names = {wire_name(tool.name): tool.name for tool in request.tools}
    calls = [replace(call, name=names.get(call.name, call.name)) for call in reply.message.tool_calls]
    return replace(reply, message=replace(reply.message, tool_calls=calls))


def with_wire_ids(messages: Sequence[Message]) -> Iterator[Message]:
    """The messages, with call ids that are plain and occur once in the whole conversation.

    Sayso asks only that they differ within a turn, and another provider's may be `functions.refund:0` in every turn.
    """
    used: set[str] = set()
    latest: dict[str, str] = {}
    for message in messages:
        if isinstance(message, AssistantMessage) and message.tool_calls:
            latest = {call.id: _unused_id(call.id, used) for call in message.tool_calls}
            yield replace(message, tool_calls=[replace(call, id=latest[call.id]) for call in message.tool_calls])
        elif isinstance(message, ToolMessage):
            yield replace(message, tool_call_id=latest.get(message.tool_call_id, message.tool_call_id))
        else:
            yield message


def _unused_id(given: str, used: set[str]) -> str:
    call_id, number = given, len(used)
    while call_id in used or not _ALLOWED.fullmatch(call_id):
        number += 1
        call_id = f"call_{number}"
    used.add(call_id)
    return call_id
