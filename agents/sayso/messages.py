"""The messages of a conversation, and their JSON form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from dataclasses import fields as fields_of
from typing import Any, ClassVar

from sayso import exactjson
from sayso.attachments import Attachment, checked
from sayso.errors import InvalidRequest
from sayso.frozen import frozen


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A model's request to run a tool.

    `fault` says why the arguments could not be read, in which case they are empty.
    `extras` holds fields of the provider's own, such as a signature, to be sent back to it.
    """

    name: str
    arguments: dict[str, Any] = field(default_factory=dict)
    id: str = ""
    fault: str | None = None
    extras: Mapping[str, Any] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "arguments", frozen(self.arguments))


@dataclass(frozen=True, slots=True)
class Message(exactjson.HasPlainForm):
    """One message.

    `supplied` marks history that came with a run's input, and so is the owner's word.
    `automatic` marks what Sayso itself tells the model in the user's turn.
    Only a user's or a tool's message may have `attachments`.
    """

    role: ClassVar[str]
    text: str = ""
    supplied: bool = field(default=False, kw_only=True, compare=False, repr=False)
    automatic: bool = field(default=False, kw_only=True, compare=False, repr=False)
    attachments: Sequence[Attachment] = field(default=(), kw_only=True, repr=False)

    def __post_init__(self) -> None:
        if self.attachments and self.role not in ("user", "tool"):
            raise InvalidRequest(
                f"Only a user's or a tool's message may have attachments, and this is the {self.role}'s."
            )
        if self.attachments != ():
            object.__setattr__(self, "attachments", checked(self.attachments or ()))

    def plain_form(self) -> dict[str, Any]:
        """As a part of a run's result, which clients read. A provider's sealed reasoning is not for them."""
        hidden = ("layout",) if self.attachments else ("layout", "attachments")
        return {each.name: getattr(self, each.name) for each in fields_of(self) if each.name not in hidden}


@dataclass(frozen=True, slots=True)
class SystemMessage(Message):
    """An instruction to the model."""

    role = "system"


@dataclass(frozen=True, slots=True)
class UserMessage(Message):
    """What the user said."""

    role = "user"


@dataclass(frozen=True, slots=True)
class AssistantMessage(Message):
    """What the model said.

    The provider's own parts, such as its reasoning, are in `extras` for OpenAI's chat format, and in `layout` for the
    others. They are apart because all of `extras` is sent to any provider of the chat format, by earlier releases too.
    """

    role = "assistant"
    tool_calls: list[ToolCall] = field(default_factory=list)
    extras: Mapping[str, Any] = field(default_factory=dict, repr=False)
    layout: Mapping[str, Any] = field(default_factory=dict, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        Message.__post_init__(self)
        object.__setattr__(self, "tool_calls", frozen(self.tool_calls))


@dataclass(frozen=True, slots=True)
class ToolMessage(Message):
    """What the model is told of one call."""

    role = "tool"
    tool_call_id: str = ""
    name: str = ""


def with_unique_ids(message: AssistantMessage) -> AssistantMessage:
    """Providers send empty and repeated call ids; a decision must name exactly one call."""
    given = {call.id for call in message.tool_calls}
    calls: dict[str, ToolCall] = {}
    number = 0
    for call in message.tool_calls:
        call_id = call.id if call.id.isprintable() else ""
        while not call_id or call_id in calls:
            number += 1
            call_id = "" if f"call_{number}" in given else f"call_{number}"
        calls[call_id] = call if call_id == call.id else replace(call, id=call_id)
    return replace(message, tool_calls=list(calls.values()))


def open_calls(messages: Sequence[Message]) -> list[ToolCall]:
    """The calls at the end of a conversation that have no result yet."""
    answered = set()
    for message in reversed(messages):
        if isinstance(message, AssistantMessage):
            return [call for call in message.tool_calls if call.id not in answered]
        if not isinstance(message, ToolMessage):
            break
        answered.add(message.tool_call_id)
    return []


def read_arguments(given: object) -> dict[str, Any]:
    """Arguments given as an object or as its JSON text. Raises `ValueError`, with the cause, otherwise."""
    arguments = exactjson.parse(given) if isinstance(given, str) else given
    if not isinstance(arguments, Mapping):
        raise ValueError("they must be a JSON object")
    return dict(arguments)


def call_to_json(call: ToolCall) -> dict[str, Any]:
    """The stored form of a call."""
    optional = {"fault": call.fault, "extras": call.extras}
    return {"id": call.id, "name": call.name, "arguments": call.arguments} | _present(optional)


def to_json(message: Message) -> dict[str, Any]:
    """The stored form of a message."""
    optional: dict[str, Any] = {"supplied": message.supplied, "automatic": message.automatic}
    if isinstance(message, AssistantMessage):
        calls = [call_to_json(call) for call in message.tool_calls]
        optional |= {"toolCalls": calls, "extras": message.extras, "layout": message.layout}
    elif isinstance(message, ToolMessage):
        optional |= {"toolCallId": message.tool_call_id, "name": message.name}
    optional["attachments"] = [each.reference() for each in message.attachments]
    return {"role": message.role, "text": message.text} | _present(optional)


def _present(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


def from_json(fields: object) -> Message:
    """Read a message in Sayso's shape, or in OpenAI's."""
    if not isinstance(fields, Mapping):
        raise InvalidRequest('A message must be an object such as {"role": "user", "text": "Hello"}.')
    _refuse_unread(fields, ["parts", "toolInvocations", "function_call"], 'Use "text" and "toolCalls".')
    text = _typed(fields, str, "text", "content")
    shared: dict[str, Any] = {
        "supplied": fields.get("supplied") is True,
        "attachments": tuple(map(Attachment.from_json, _typed(fields, list, "attachments"))),
    }
    match _typed(fields, str, "role").strip().lower():
        case "system":
            return SystemMessage(text, **shared)
        case "user":
            return UserMessage(text, automatic=fields.get("automatic") is True, **shared)
        case "assistant":
            calls = [call_from_json(call) for call in _typed(fields, list, "toolCalls", "tool_calls")]
            extras, layout = _typed(fields, dict, "extras"), _typed(fields, dict, "layout")
            return AssistantMessage(text, calls, extras, layout=layout, **shared)
        case "tool":
            call_id = _typed(fields, str, "toolCallId", "tool_call_id")
            return ToolMessage(text, call_id, _typed(fields, str, "name"), **shared)
        case other:
            raise InvalidRequest(f'A message\'s role is system, user, assistant or tool, not "{other}".')


def call_from_json(fields: object) -> ToolCall:
    """Read a call in Sayso's shape, or in OpenAI's."""
    if not isinstance(fields, Mapping):
        raise InvalidRequest("A tool call must be an object with an id, a name and arguments.")
    function = _typed(fields, dict, "function") or fields
    _refuse_unread({**fields, **function}, ["args", "input"], 'Put a call\'s arguments in "arguments".')
    try:
        arguments = read_arguments(function.get("arguments") or {})
    except ValueError as error:
        raise InvalidRequest(f"A tool call's arguments cannot be read: {error}.") from None
    fault = _typed(fields, str, "fault") or None
    name, call_id = _typed(function, str, "name"), _typed(fields, str, "id")
    return ToolCall(name, arguments, call_id, fault, _typed(fields, dict, "extras"))


def _refuse_unread(fields: Mapping[str, Any], names: Sequence[str], advice: str) -> None:
    """Other libraries keep text, calls and arguments under these names. Ignoring one would change the conversation."""
    for name in names:
        if fields.get(name):
            raise InvalidRequest(f'In a message, Sayso does not read "{name}". {advice}')


_JSON_TYPES: dict[type, str] = {str: "a string", list: "a list", dict: "an object"}


def _typed(fields: Mapping[str, Any], kind: type, *names: str) -> Any:
    """The first of `names` that is set, or an empty `kind`."""
    for name in names:
        if (value := fields.get(name)) is not None:
            if not isinstance(value, kind):
                raise InvalidRequest(f'In a message, "{name}" must be {_JSON_TYPES[kind]}.')
            return value
    return kind()
