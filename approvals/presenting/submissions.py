"""What external agents send."""

from collections.abc import Mapping
from typing import Annotated, Any, Self
from uuid import UUID

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from approvals.presenting.requests import Body, Name, Remark, ThreadName, printable
from sayso import Fact, Message, ToolCall, ToolFeedback, exactjson, messages
from sayso.config import new_id
from sayso.errors import InvalidRequest
from sayso.graph.checkpoints import TOOL_NODE, Pause
from sayso.remote.wire import MAX_CALLS, LeaseSeconds


def _refusal(cause: object) -> PydanticCustomError:
    return PydanticCustomError("submission", "{cause}", {"cause": str(cause)})


def _arguments(given: object) -> dict[str, Any]:
    try:
        return messages.read_arguments(given)
    except ValueError as error:
        raise _refusal(f"They cannot be read: {error}") from None


def _as_text(given: object) -> str:
    return given if isinstance(given, str) else exactjson.dumps(given)


def _as_facts(given: object) -> object:
    return [{"label": label, "value": value} for label, value in given.items()] if isinstance(given, dict) else given


def _message(given: object) -> Message:
    """These are only shown, so the shapes that a hosted agent could not run on are taken too."""
    if isinstance(given, Mapping):
        given = {key: value for key, value in given.items() if key not in ("supplied", "automatic")}
        if isinstance(parts := given.get("content"), list):
            given["content"] = "\n".join(map(_part, parts))
        if str(given.get("role")).strip().lower() == "developer":
            given["role"] = "system"
        for key in ("toolCalls", "tool_calls"):
            if isinstance(given.get(key), list):
                given[key] = [*map(_earlier_call, given[key])]
    try:
        return messages.from_json(given)
    except InvalidRequest as error:
        raise _refusal(error) from None


def _part(part: object) -> str:
    if isinstance(part, dict):
        return part["text"] if isinstance(part.get("text"), str) else f"[{part.get('type')}]"
    return _as_text(part)


def _earlier_call(call: Any) -> Any:
    """A model's malformed call stays in its history, and must not keep a later one from its review."""
    function = call.get("function", call) if isinstance(call, dict) else None
    if isinstance(function, dict) and isinstance(text := function.get("arguments"), str):
        try:
            messages.read_arguments(text or {})
        except ValueError:
            return {"id": call.get("id"), "name": function.get("name"), "arguments": {"(unreadable)": text}}
    return call


CallId = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(printable)]


class FactBody(Body):
    label: Name
    value: Annotated[Remark, BeforeValidator(_as_text)]
    url: Remark | None = None


class CallBody(Body):
    id: CallId
    name: Name
    arguments: Annotated[dict[str, Any], BeforeValidator(_arguments)] = Field(description="An object, or its JSON text")


class GatedCallBody(CallBody):
    """Other fields are ignored, `result` among them: an agent never decides."""

    description: Remark | None = None
    facts: Annotated[Annotated[list[FactBody], Field(max_length=100)] | None, BeforeValidator(_as_facts)] = None
    json_schema: dict[str, Any] | None = Field(
        None, alias="schema", description="Checks a reviewer's edits, and builds their form"
    )

    def parsed(self) -> ToolFeedback:
        return ToolFeedback(
            self.id,
            self.name,
            self.arguments,
            description=self.description or "",
            facts=tuple(Fact(**dict(each)) for each in self.facts or ()),
            schema=self.json_schema or {},
        )


class SubmissionBody(Body):
    """An unknown field is refused, or a misspelt `state` would be lost."""

    model_config = ConfigDict(extra="forbid")

    thread_id: ThreadName
    agent: Name
    tool_feedbacks: list[GatedCallBody] = Field(min_length=1, max_length=MAX_CALLS)
    tools_automatically_approved: list[CallBody] | None = Field(None, max_length=MAX_CALLS)
    messages: list[Annotated[Any, AfterValidator(_message)]] | None = Field(
        None, max_length=10_000, description="For reviewers to read, in Sayso's shape or OpenAI's"
    )
    state: Any = Field(None, description="Any JSON. `resume` gives it back")
    node: Name | None = None
    next: Annotated[list[Name] | None, BeforeValidator(lambda given: [given] if isinstance(given, str) else given)] = (
        None
    )
    checkpoint_id: Name | None = Field(None, description="A stored checkpoint, in place of the last four")
    metadata: dict[str, Any] | None = None
    requested_by: Name | None = None
    replay_key: Name | None = Field(None, description="The same key in the same thread gives the same interruption")

    @model_validator(mode="after")
    def _is_unambiguous(self) -> Self:
        ids = [call.id for call in (*self.tool_feedbacks, *(self.tools_automatically_approved or ()))]
        if repeated := [each for each in ids if ids.count(each) > 1]:
            raise _refusal(f'The call id "{repeated[0]}" is repeated. Each call needs its own')
        if self.checkpoint_id and any(each is not None for each in (self.messages, self.state, self.node, self.next)):
            raise _refusal("checkpointId takes the place of messages, state, node and next. Send it, or them")
        return self

    def pause(self) -> Pause:
        ungated = tuple(
            ToolCall(each.name, each.arguments, each.id) for each in self.tools_automatically_approved or ()
        )
        return Pause(new_id(), self.node or TOOL_NODE, tuple(each.parsed() for each in self.tool_feedbacks), ungated)


class ClaimBody(Body):
    model_config = ConfigDict(extra="forbid")

    id: str = Field(description="The call's")
    lease_seconds: LeaseSeconds | None = Field(None, description="60 at first, and then as before")
    claim_id: UUID | None = Field(None, description="Renews this claim's lease")
