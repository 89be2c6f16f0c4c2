"""The library's values as public JSON."""

from decimal import Decimal
from typing import Any, cast

from approvals.serializers import shapes
from sayso import AssistantMessage, Message, ToolMessage, Usage, exactjson

_JSON_TYPES = (str, int, float, dict, list)


def tool_call(call_id: str, name: str, arguments: dict[str, Any]) -> shapes.ToolCall:
    return {"id": call_id, "name": name, "arguments": arguments, "argumentsJson": exactjson.dumps(arguments)}


def message(given: Message) -> shapes.Message:
    shown: shapes.Message = {"role": given.role, "text": given.text}
    if isinstance(given, AssistantMessage) and given.tool_calls:
        shown["toolCalls"] = [tool_call(call.id, call.name, call.arguments) for call in given.tool_calls]
    if isinstance(given, ToolMessage):
        shown["toolCallId"], shown["name"] = given.tool_call_id, given.name
    if given.attachments:
        shown["attachments"] = [cast(shapes.Attachment, each.reference()) for each in given.attachments]
    if given.supplied:
        shown["supplied"] = True
    if given.automatic:
        shown["automatic"] = True
    return shown


def usage(given: Usage) -> shapes.TokenUsage:
    shown: shapes.TokenUsage = {
        "promptTokens": given.prompt_tokens,
        "completionTokens": given.completion_tokens,
        "totalTokens": given.total_tokens,
    }
    if given.cached_tokens:
        shown["cachedTokens"] = given.cached_tokens
    return shown


def state_value(value: object) -> Any:
    """Any value that a checkpoint can hold."""
    match value:
        case Message():
            return message(value)
        case dict():
            return {str(key): state_value(member) for key, member in value.items()}
        case list() | tuple() | set() | frozenset():
            return [state_value(member) for member in value]
        case Decimal() if not value.is_finite():
            return None
        case _:
            return exactjson.plain(value)


def types_in(value: object, path: str = "") -> dict[str, str]:
    """The type of each part that `state_value` shows as another, such as a date as a text, by its dotted path."""
    if isinstance(value, Message):
        return {}
    found = {} if value is None or isinstance(value, _JSON_TYPES) else {path: type(value).__name__}
    if isinstance(value, dict):
        for key, member in value.items():
            found |= types_in(member, f"{path}.{key}" if path else str(key))
    elif isinstance(value, list | tuple):
        for number, member in enumerate(value, 1):
            found |= types_in(member, f"{path}.item {number}")
    return found


def with_types_of(stored: object, edited: Any) -> Any:
    """An edit that came as JSON, with each part that it left as it was shown put back as it is stored."""
    if exactjson.dumps(state_value(stored)) == exactjson.dumps(edited):
        return stored
    if isinstance(stored, dict) and isinstance(edited, dict):
        return {key: with_types_of(stored[key], each) if key in stored else each for key, each in edited.items()}
    if isinstance(stored, list) and isinstance(edited, list):
        if len(stored) == len(edited):
            return [with_types_of(*pair) for pair in zip(stored, edited, strict=True)]
        unchanged = {exactjson.dumps(state_value(each)): each for each in stored}
        return [unchanged.get(exactjson.dumps(each), each) for each in edited]
    return edited
