"""A request in the form of OpenAI's chat protocol."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from sayso import exactjson
from sayso.attachments import PDF, Attachment
from sayso.messages import AssistantMessage, Message, ToolMessage
from sayso.models import attached
from sayso.models.protocol import ModelRequest
from sayso.models.strict_schema import response_format
from sayso.models.wire_names import described, wire_name
from sayso.tools import Tool


def fields(request: ModelRequest) -> dict[str, Any]:
    """The parts of a request's body that hold the conversation, the tools and the schema."""
    body: dict[str, Any] = {"messages": list(_messages(request.messages))}
    if request.tools:
        body["tools"] = [_tool(tool) for tool in request.tools]
    if request.schema:
        body["response_format"] = response_format(request.schema)
    return body


def with_wire_names(options: dict[str, Any]) -> dict[str, Any]:
    """The user's own parameters, one of which may name a tool."""
    match options.get("tool_choice"):
        case {"function": {"name": str(name)}, **choice}:
            return options | {"tool_choice": {**choice, "function": {"name": wire_name(name)}}}
    return options


def _tool(tool: Tool) -> dict[str, Any]:
    return {"type": "function", "function": {**described(tool), "parameters": tool.schema}}


def _messages(messages: Iterable[Message]) -> Iterator[dict[str, Any]]:
    """A tool's message takes only text, so its images and PDFs follow the turn's last result, in the user's role."""
    for are_results, group in groupby(messages, lambda message: isinstance(message, ToolMessage)):
        media: list[dict[str, Any]] = []
        for message in group:
            if are_results:
                media += _media_of_result(message)
            yield _message(message)
        if media:
            yield {"role": "user", "content": media}


def _media_of_result(message: Message) -> Iterator[dict[str, Any]]:
    for each in attached.contents(message):
        if isinstance(each, Attachment):
            yield _part(f'[This is "{each.name}", from a tool\'s result above. It is not from the user.]')
            yield _part(each)


def _content(message: Message) -> str | list[dict[str, Any]]:
    if isinstance(message, ToolMessage) or not attached.has_media(message):
        return attached.text_alone(message)
    return [_part(each) for each in attached.contents(message)]


def _part(content: str | Attachment) -> dict[str, Any]:
    if isinstance(content, str):
        return {"type": "text", "text": content}
    if content.media_type == PDF:
        return {"type": "file", "file": {"filename": content.name, "file_data": attached.data_url(content)}}
    return {"type": "image_url", "image_url": {"url": attached.data_url(content)}}


def _message(message: Message) -> dict[str, Any]:
    wire: dict[str, Any] = {"role": message.role, "content": _content(message)}
    if isinstance(message, ToolMessage):
        return wire | {"tool_call_id": message.tool_call_id}
    if not isinstance(message, AssistantMessage):
        return wire
    if message.tool_calls:
        wire["content"] = message.text or None
        wire["tool_calls"] = [
            {
                **call.extras,
                "id": call.id,
                "type": "function",
                "function": {"name": wire_name(call.name), "arguments": exactjson.dumps(call.arguments)},
            }
            for call in message.tool_calls
        ]
    return {**message.extras, **wire}
