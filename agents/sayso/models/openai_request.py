"""A request in the form of OpenAI's chat protocol."""

from typing import Any

from sayso import exactjson
from sayso.messages import AssistantMessage, Message, ToolMessage
from sayso.models.protocol import ModelRequest
from sayso.models.strict_schema import response_format
from sayso.models.wire_names import described, wire_name
from sayso.tools import Tool


def fields(request: ModelRequest) -> dict[str, Any]:
    """The parts of a request's body that hold the conversation, the tools and the schema."""
    body: dict[str, Any] = {"messages": [_message(message) for message in request.messages]}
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


def _message(message: Message) -> dict[str, Any]:
    wire: dict[str, Any] = {"role": message.role, "content": message.text}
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
