"""LangChain's messages, tools and results, to and from Sayso's. It needs only what LangGraph itself brings."""

from collections.abc import Iterator, Mapping
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_function
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command
from pydantic import BaseModel

from sayso.remote import transcript
from sayso.remote.gated_call import NotRun
from sayso.remote.permits import Permit
from sayso.signatures import PlainSchema

Result = ToolMessage | Command[Any]

_CALL_PARTS = ("tool_use", "tool_call", "function_call")


def messages_in(state: Any) -> list[BaseMessage]:
    """Those of a state, an update or a list."""
    held = state.get("messages") if isinstance(state, Mapping) else getattr(state, "messages", state)
    return [each for each in held if isinstance(each, BaseMessage)] if isinstance(held, list) else []


def shown_message(message: BaseMessage) -> Iterator[dict[str, Any]]:
    content = message.content
    if isinstance(message, AIMessage) and isinstance(content, list):
        # Some providers repeat the calls among the parts.
        content = [part for part in content if isinstance(part, str) or part.get("type") not in _CALL_PARTS]
    text = transcript.text_of(content)
    match message:
        case AIMessage():
            calls = [{"id": each["id"], "name": each["name"], "arguments": each["args"]} for each in message.tool_calls]
            yield {"role": "assistant", "text": text, "toolCalls": calls}
        case ToolMessage():
            yield {"role": "tool", "text": text, "toolCallId": message.tool_call_id, "name": message.name}
        case HumanMessage():
            yield {"role": "user", "text": text}
        case SystemMessage():
            yield {"role": "system", "text": text}
        case _:
            yield {"role": "system", "text": f"[{getattr(message, 'role', message.type)}] {text}"}


def shown_model(tool: BaseTool | None) -> type[BaseModel] | None:
    model = tool.tool_call_schema if tool and tool.args_schema else None
    return model if isinstance(model, type) and issubclass(model, BaseModel) else None


def schema_of(tool: BaseTool | None) -> Mapping[str, Any]:
    if model := shown_model(tool):
        return model.model_json_schema(schema_generator=PlainSchema)
    return convert_to_openai_function(tool).get("parameters", {}) if tool else {}


def noted(result: Result, permit: Permit) -> Result:
    """Records the tool's message, which may be inside a command, and has it tell of an edit."""
    for each in result if isinstance(result, list) else [result]:
        for message in messages_in(each.update if isinstance(each, Command) else [each]):
            if isinstance(message, ToolMessage):
                permit.record(message.text, has_failed=message.status == "error")
                if isinstance(message.content, str):
                    message.content = permit.told(message.content)
                elif permit.edit_note:
                    message.content.insert(0, {"type": "text", "text": permit.edit_note})
    return result


def told(request: ToolCallRequest, result: Result | NotRun) -> Result:
    if not isinstance(result, NotRun):
        return result
    call, status = request.tool_call, "success" if result.has_succeeded else "error"
    return ToolMessage(result.text, tool_call_id=call["id"], name=call["name"], status=status)
