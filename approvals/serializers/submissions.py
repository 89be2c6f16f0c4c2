"""What external agents send."""

from collections.abc import Collection
from typing import Annotated, Any, Self, get_args
from uuid import UUID

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from approvals.models.terms import OneOrMore, Result
from approvals.serializers import spelling
from approvals.serializers.requests import SHOWN_OF_A_CALL, Body, Name, ThreadName, printable
from sayso import Fact, ToolCall, ToolFeedback, exactjson, messages
from sayso.config import new_id
from sayso.feedback import DEFAULT_RESULTS, FactKind, read_results
from sayso.graph.checkpoints import TOOL_NODE, Pause
from sayso.mcp import wire as mcp_wire
from sayso.remote import wire
from sayso.remote.wire import MAX_CALLS, LeaseSeconds

MAX_FACTS = 100
MAX_LABEL_CHARACTERS = 200
MAX_TEXT_CHARACTERS = 500_000
MAX_URL_CHARACTERS = 10_000


def _refusal(cause: object) -> PydanticCustomError:
    return PydanticCustomError("submission", "{cause}", {"cause": str(cause)})


def _arguments(given: object) -> dict[str, Any]:
    try:
        return messages.read_arguments(given)
    except ValueError as error:
        raise _refusal(f"They cannot be read: {error}") from None


def _as_text(given: object) -> str:
    return given if isinstance(given, str) else exactjson.dumps(given)


def _cut(most: int) -> BeforeValidator:
    """Context never blocks a call, so a text that is too long is cut, and says so."""

    def cut(given: object) -> str:
        text = _as_text(given)
        if len(text) <= most:
            return text
        return f"{text[:most]}\n[Cut here: {len(text) - most:,} more characters were sent.]"

    return BeforeValidator(cut)


def _as_facts(given: object) -> object:
    if isinstance(given, dict):
        given = [{"label": label, "value": value} for label, value in given.items()]
    if isinstance(given, list) and len(given) > MAX_FACTS:
        return [*given[:MAX_FACTS], {"label": "Cut here", "value": f"{len(given) - MAX_FACTS:,} more facts were sent."}]
    return given


def _whole_link(url: str | None) -> str | None:
    """Cut, it would lead somewhere else."""
    return url if url and len(url) <= MAX_URL_CHARACTERS else None


def _known_kind(given: object) -> str | None:
    """A framework's own `kind` must not block the call. The value is then shown as plain text."""
    kind = str(given).strip().lower()
    return kind if kind in get_args(FactKind) else None


CallId = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(printable)]


class Lenient(Body):
    """Agents pass on a framework's own objects, so a field is refused only if it looks meant for one of ours."""

    model_config = ConfigDict(json_schema_extra={"additionalProperties": True})

    @classmethod
    def ignores(cls, name: str, absent: Collection[str]) -> bool:
        if name in cls.sent_back:
            return True
        is_for_schema = "schema" in absent and (name.lower().endswith("schema") or name == "parameters")
        return not is_for_schema and spelling.meant_by(name, absent) is None


class FactBody(Lenient):
    label: Annotated[str, _cut(MAX_LABEL_CHARACTERS), AfterValidator(str.strip)]
    value: Annotated[str, _cut(MAX_TEXT_CHARACTERS)]
    url: Annotated[str | None, AfterValidator(_whole_link)] = None
    kind: Annotated[FactKind | None, BeforeValidator(_known_kind)] = None


class CallBody(Lenient):
    id: CallId
    name: Name
    arguments: Annotated[dict[str, Any], BeforeValidator(_arguments)] = Field(description="An object, or its JSON text")


class GatedCallBody(CallBody):
    """`result` is ignored: an agent never decides. A misspelt `schema` is refused, or edits would go unchecked."""

    sent_back = SHOWN_OF_A_CALL - {"json_schema", "allowed_results", "response_schema"}

    description: Annotated[str, _cut(MAX_TEXT_CHARACTERS)] | None = None
    facts: Annotated[list[FactBody] | None, BeforeValidator(_as_facts)] = None
    json_schema: dict[str, Any] | None = Field(
        None, alias="schema", description="Checks a reviewer's edits, and builds their form"
    )
    allowed_results: Annotated[list[Result], Field(min_length=1), OneOrMore] | None = Field(
        None, description="By default, all but ANSWERED. A rejection is always possible"
    )
    response_schema: dict[str, Any] | None = Field(None, description="For ANSWERED. By default a response is a text")

    @model_validator(mode="after")
    def _has_use_for_its_response_schema(self) -> Self:
        if self.response_schema is not None and "ANSWERED" not in (self.allowed_results or ()):
            raise _refusal("responseSchema needs ANSWERED among allowedResults")
        return self

    def parsed(self) -> ToolFeedback:
        return ToolFeedback(
            self.id,
            self.name,
            self.arguments,
            description=self.description or "",
            facts=tuple(Fact(**dict(each)) for each in self.facts or ()),
            schema=self.json_schema or {},
            allowed_results=read_results(self.allowed_results or DEFAULT_RESULTS),
            response_schema=self.response_schema,
        )


class SubmissionBody(Body):
    thread_id: ThreadName
    agent: Name
    tool_feedbacks: list[GatedCallBody] = Field(min_length=1, max_length=MAX_CALLS)
    tools_automatically_approved: list[CallBody] | None = Field(None, max_length=MAX_CALLS)
    messages: list[Any] | None = Field(
        None, max_length=10_000, description="For reviewers to read, in Sayso's shape or a framework's"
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
    is_branch: bool = Field(False, description="Whether the agent has gone back, and may repeat what it has done")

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


class WriteBody(wire.Write):
    """The library's own models ignore what they do not know, since they also read a newer server's answers."""

    @model_validator(mode="before")
    @classmethod
    def _has_no_unknown_field(cls, given: object) -> object:
        wire.Write.model_validate(given, extra="forbid")
        return given


class McpBody(mcp_wire.Request):
    """The same holds for what `sayso-mcp` sends."""

    @model_validator(mode="before")
    @classmethod
    def _has_no_unknown_field(cls, given: object) -> object:
        mcp_wire.Request.model_validate(given, extra="forbid")
        return given


class ClaimBody(Body):
    id: str = Field(description="The call's")
    lease_seconds: LeaseSeconds | None = Field(None, description="60 at first, and then as before")
    claim_id: UUID | None = Field(None, description="Renews this claim's lease")
