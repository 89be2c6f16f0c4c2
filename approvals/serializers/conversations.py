"""Reads a submitted conversation, which is only shown, in the shapes that agent frameworks keep it in.

Nothing in it blocks its call, and nothing vanishes: what is not understood is shown under a label.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from sayso import (
    AssistantMessage,
    Attachment,
    Message,
    SystemMessage,
    ToolCall,
    ToolMessage,
    UserMessage,
    attachments,
    exactjson,
)
from sayso.errors import InvalidRequest
from sayso.messages import read_arguments

MAX_UNKNOWN_CHARACTERS = 2000

Fields = Mapping[str, Any]
Piece = str | ToolCall | ToolMessage | Attachment
"""What a message is made of. Some shapes keep a call's result inside the user's or the assistant's message."""

_ROLES = {
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(["user", "human"], "user"),
    **dict.fromkeys(["assistant", "ai", "model"], "assistant"),
    **dict.fromkeys(["tool", "function"], "tool"),
}
_CALL_TYPES = ("tool_use", "server_tool_use", "mcp_tool_use", "tool-call", "tool_call", "function_call")
_RESULT_TYPES = ("tool_result", "mcp_tool_result", "tool-result", "function_call_output")
_LABELLED_TYPES = ("image", "audio", "video", "file", "document", "thinking", "reasoning")


def read(given: Iterable[object]) -> list[Message]:
    """Messages in Sayso's shape, or in that of OpenAI, Anthropic, the Vercel AI SDK or LangChain."""
    return [message for each in given for message in _messages(each)]


def _messages(given: object) -> list[Message]:
    if not isinstance(given, Mapping):
        return [SystemMessage(_unknown("message", given))]
    role = _ROLES.get(str(_first(given, "role", "type")).strip().lower())
    if role:
        pieces = list(_pieces(given))
    elif given.get("type") in (*_CALL_TYPES, *_RESULT_TYPES, "reasoning"):
        role, pieces = "assistant", list(_part(given))
    else:
        return [SystemMessage(_unknown("message", given))]
    results: list[Message] = [each for each in pieces if isinstance(each, ToolMessage)]
    calls = _once_each([each for each in pieces if isinstance(each, ToolCall)])
    text = "\n".join(each for each in pieces if isinstance(each, str))
    attached = [each for each in pieces if isinstance(each, Attachment)]
    if results and not (text or calls):
        return results
    if role == "assistant":
        return [AssistantMessage(text, calls), *results]
    said = [_said(role, text, attached, given), *([AssistantMessage("", calls)] if calls else [])]
    return [*results, *said]


def _once_each(calls: list[ToolCall]) -> list[ToolCall]:
    """LangChain keeps a provider's own block for a call, beside the call."""
    return list(
        {(call.id or number, exactjson.dumps(call.arguments)): call for number, call in enumerate(calls)}.values()
    )


def _said(role: str, text: str, attached: list[Attachment], given: Fields) -> Message:
    if role == "system":
        return SystemMessage(text)
    text, kept = attachments.fitted(text, attached)
    if role == "tool":
        call_id = _text(_first(given, "toolCallId", "tool_call_id"))
        return ToolMessage(text, call_id, _text(given.get("name")), attachments=kept)
    return UserMessage(text, attachments=kept)


def _pieces(message: Fields) -> Iterator[Piece]:
    # Where the Vercel AI SDK has `parts`, its `content` and `toolInvocations` repeat them.
    for part in _listed(message.get("parts") or _first(message, "text", "content", "refusal")):
        yield from _part(part)
    for attachment in _listed(message.get("attachments")):
        name = attachment.get("name") if isinstance(attachment, Mapping) else None
        yield _inline(attachment) or f"[attachment: {_text(name)[:100]}]"
    if not message.get("parts"):
        for invocation in _listed(message.get("toolInvocations")):
            yield from _invocation(invocation)
    for call in _listed(_first(message, "toolCalls", "tool_calls", "function_call")):
        yield _call(call) if isinstance(call, Mapping) else _unknown("call", call)


def _part(part: object) -> Iterator[Piece]:
    if not isinstance(part, Mapping):
        yield _text(part)
        return
    kind = _text(part.get("type"))
    if kind in _CALL_TYPES:
        yield _call(part)
    elif kind in _RESULT_TYPES:
        yield _result(part, _first(part, "content", "output", "result"))
    elif kind == "tool-invocation":
        yield from _invocation(part.get("toolInvocation"))
    elif kind == "dynamic-tool" or (kind.startswith("tool-") and "state" in part):
        yield from _invocation({"toolName": kind.removeprefix("tool-"), **part})
    elif any(word in kind for word in _LABELLED_TYPES):
        yield f"[{kind[:100]}]"
        if attachment := _inline(part):
            yield attachment
    elif isinstance(part.get("text"), str):
        yield part["text"]
    elif kind != "step-start":
        yield _unknown("part", part)


def _inline(part: object) -> Attachment | None:
    """The image or file that a part holds itself. One that it only links to is never fetched."""
    if not isinstance(part, Mapping):
        return None
    inner = _first(part, "source", "image_url", "file")
    fields = inner if isinstance(inner, Mapping) else part
    encoded = _first(fields, "data", "base64", "file_data", "url", "image_url", "image")
    if not isinstance(encoded, str) or fields.get("type") == "text":
        return None
    name, media_type = _first(fields, "name", "filename"), _first(fields, "mediaType", "media_type", "mime_type")
    try:
        return Attachment.from_base64(encoded, _text(name), _text(media_type))
    except InvalidRequest:
        return None


def _invocation(given: object) -> Iterator[Piece]:
    """The Vercel AI SDK's call, which holds its own result."""
    if not isinstance(given, Mapping):
        yield _unknown("call", given)
        return
    yield _call(given)
    if (output := _first(given, "output", "result", "errorText")) is not None:
        yield _result(given, output)


def _call(given: Fields) -> ToolCall:
    function = given["function"] if isinstance(given.get("function"), Mapping) else given
    name = _text(_first(function, "name", "toolName"))
    if not name:
        return ToolCall("(unreadable)", {"(unreadable)": _unknown("call", given)})
    sent = _first(function, "arguments", "input", "args")
    try:
        arguments = read_arguments(sent or {})
    except ValueError:
        # A model's malformed call stays in its history.
        arguments = {"(unreadable)": _text(sent)}
    return ToolCall(name, arguments, _text(_first(given, "call_id", "toolCallId", "id")))


def _result(given: Fields, output: object) -> ToolMessage:
    if isinstance(output, Mapping) and output.keys() == {"type", "value"}:
        output = output["value"]
    is_parts = isinstance(output, list) and all(isinstance(each, Mapping) and "type" in each for each in output)
    pieces = [piece for part in _listed(output) for piece in _part(part)] if is_parts else [_text(output)]
    attached = [each for each in pieces if isinstance(each, Attachment)]
    texts = [each if isinstance(each, str) else "[a call or its result]" for each in pieces if each not in attached]
    text, kept = attachments.fitted("\n".join(texts), attached)
    call_id = _text(_first(given, "tool_use_id", "toolCallId", "call_id"))
    return ToolMessage(text, call_id, _text(_first(given, "toolName", "name")), attachments=kept)


def _unknown(what: str, given: object) -> str:
    text = exactjson.dumps(given)
    rest = len(text) - MAX_UNKNOWN_CHARACTERS
    cut = f" [{rest:,} more characters are not shown]" if rest > 0 else ""
    return f"[A {what} in a shape that Sayso does not know] {text[:MAX_UNKNOWN_CHARACTERS]}{cut}"


def _first(fields: Fields, *names: str) -> Any:
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def _listed(given: object) -> list[Any]:
    if given is None:
        return []
    return given if isinstance(given, list) else [given]


def _text(given: object) -> str:
    if given is None:
        return ""
    return given if isinstance(given, str) else exactjson.dumps(given)
