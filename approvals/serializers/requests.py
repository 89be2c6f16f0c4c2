"""What clients send, over REST and the socket alike."""

from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from typing import Annotated, Any, ClassVar, Literal, Self
from uuid import UUID

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator
from pydantic.alias_generators import to_camel
from pydantic_core import PydanticCustomError

from approvals.models import StandingScope
from approvals.models.terms import YEAR_SECONDS, Cel
from approvals.review.standing_approvals import Answer, Remember
from approvals.serializers import shapes
from approvals.validators import InLowerCase, InUpperCase
from sayso import ExecutionStatus, FeedbackResult, RunnableConfig, ToolFeedback, exactjson
from sayso.attachments import MAX_COUNT, Attachment
from sayso.errors import InvalidRequest
from sayso.feedback import Settlement
from sayso.remote import records


def printable(name: str) -> str:
    if not name.isprintable():
        raise PydanticCustomError("printable", "It must not hold control characters")
    return name


def _addressable(name: str) -> str:
    # Clients and proxies fold such segments away, so the thread's own address could never be asked for.
    if {".", ".."} & set(name.split("/")):
        raise PydanticCustomError("addressable", 'It must not have "." or ".." as a path segment')
    return name


def _has_content(given: object) -> object:
    if not (isinstance(given, dict) or (isinstance(given, str) and given.strip())):
        raise PydanticCustomError("input", "It must be a text that is not empty, or an object that updates the state")
    return given


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), AfterValidator(printable)]
ThreadName = Annotated[Name, AfterValidator(_addressable)]
CancelRun = Annotated[
    Name | None, Field(description="A run that is in the way of going back: it ends only if this succeeds")
]
Remark = Annotated[str, Field(max_length=10_000)]
Version = Annotated[int, Field(ge=1, le=2**31 - 1, strict=True)]


def _field_names(*types: Any) -> frozenset[str]:
    return frozenset(name for each in types for name in each.__annotations__)


SHOWN_OF_A_CALL = _field_names(shapes.ToolFeedback, ToolFeedback, records.Call)
"""The fields of a tool feedback in JSON, and in the two forms in which the Python library holds one."""


class Body(BaseModel):
    """An unknown field is refused. Ignored, a misspelt `arguments` or `resume` would quietly change what happens."""

    model_config = ConfigDict(alias_generator=to_camel, extra="forbid")

    sent_back: ClassVar[frozenset[str]] = frozenset()
    """Fields of the server's own answer, which a client may send back. Those that this body lacks are ignored."""

    @model_validator(mode="before")
    @classmethod
    def _without_ignored(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        own = {field.alias or name for name, field in cls.model_fields.items()}
        absent = own - given.keys()
        return {name: value for name, value in given.items() if name in own or not cls.ignores(name, absent)}

    @classmethod
    def ignores(cls, name: str, absent: Collection[str]) -> bool:
        """Whether a field that is not its own is passed over. `absent` are its own that were not sent."""
        return name in cls.sent_back


class AttachmentBody(Body):
    """Its `data`; or, for one that a thread of yours has already, its `id` and `size`."""

    name: str | None = None
    media_type: str | None = None
    data: str | None = Field(None, description="In Base64, or as a `data:` URL")
    id: str | None = None
    size: int | None = None

    def parsed(self) -> Attachment:
        return Attachment.from_json(self.model_dump(by_alias=True))


class RunBody(Body):
    agent: Name | None = Field(None, description="Required, unless there is `branchFrom`")
    input: Annotated[str | dict[str, Any], BeforeValidator(_has_content)] | None = Field(
        None, description="A text or a state update. Required, unless there is `branchFrom` or an attachment"
    )
    attachments: list[AttachmentBody] = Field([], max_length=MAX_COUNT, description="For the input's last message")
    branch_from: Name | None = Field(None, description="A checkpoint's id: the run goes on from there")
    cancel_run: CancelRun = None
    thread_id: ThreadName | None = None
    metadata: dict[str, Any] | None = None
    requested_by: Name | None = None
    resume: Annotated[Literal["auto", "manual"], InLowerCase] = "auto"
    on_busy: Annotated[Literal["refuse", "supersede", "queue"], InLowerCase] = Field(
        "refuse",
        description="If the thread has an unfinished run: refuse this one, cancel that one, or wait for its end",
    )
    on_disconnect: Annotated[Literal["cancel", "continue"], InLowerCase] = Field(
        "cancel", description="What closing this request's stream does to a run that has not paused"
    )

    @model_validator(mode="before")
    @classmethod
    def _without_blank_input(cls, given: object) -> object:
        """An attachment needs no words."""
        match given:
            case {"input": str(text), "attachments": [_, *_] as attachments, **others} if not text.strip():
                return {**others, "attachments": attachments}
        return given

    @model_validator(mode="after")
    def _says_what_to_run(self) -> Self:
        if self.input is None and self.attachments:
            self.input = ""
        if self.branch_from is None and (
            missing := [name for name in ("agent", "input") if getattr(self, name) is None]
        ):
            raise PydanticCustomError("required", "{name}: This field is required", {"name": missing[0]})
        if self.branch_from and self.on_busy != "refuse":
            raise PydanticCustomError("required", "onBusy: It does not go with branchFrom. Name the run in cancelRun")
        return self


class StateBody(Body):
    values: dict[str, Any] = Field(description="An update, which each key takes by its strategy")
    checkpoint_id: Name | None = Field(None, description="The thread's head, if left out")
    head_id: Name | None = Field(None, description="If given, this must still be the checkpoint written last")
    cancel_run: CancelRun = None
    dry_run: bool = Field(False, description="Answer as the edit would, and store nothing")


class RememberBody(Body):
    """Also approves later calls of this owner, agent and tool."""

    scope: Annotated[Literal["THREAD", "OWNER"], InUpperCase]
    same_fields: list[str] | None = Field(
        None,
        max_length=1000,
        description="The arguments that must be equal. If left out, all, and no other may be added",
    )
    when: Cel | None = Field(None, description="A condition, as in a rule, that a later call must also meet")
    seconds: float = Field(gt=0, le=YEAR_SECONDS, strict=True)
    uses: int | None = Field(None, ge=1, le=2**31 - 1, strict=True, description="How many later calls, at most")

    def parsed(self) -> Remember:
        return Remember(StandingScope(self.scope), float(self.seconds), self.same_fields, self.when, self.uses)


class AnswerBody(Body):
    """A client may also send a whole tool feedback back, with its `result` set. Any other field is refused."""

    sent_back = SHOWN_OF_A_CALL

    id: str
    result: Annotated[Literal["APPROVED", "REJECTED", "EDITED", "ANSWERED"], InUpperCase]
    arguments: Any = Field(None, description="With EDITED: the whole object, or that object as a JSON string")
    response: Any = Field(None, description="With ANSWERED: what takes the tool's place. It must fit `responseSchema`")
    reason: Remark | None = Field(None, description="Goes to the model")
    note: Remark | None = Field(None, description="Seen by reviewers and admins only")
    version: Version | None = Field(None, description="The version that was looked at; 1 if left out")
    name: str | None = Field(None, description="If given, it must be the call's")
    arguments_json: str | None = Field(None, description="If given, it must mean the call's arguments, or the edit's")
    remember: RememberBody | None = Field(None, description="With APPROVED: gives a standing approval")

    @model_validator(mode="after")
    def _remembers_only_an_approval(self) -> Self:
        if self.remember and self.result != "APPROVED":
            raise PydanticCustomError("required", "remember: It goes only with APPROVED")
        return self

    def parsed(self) -> Answer:
        return Answer(
            self.id,
            FeedbackResult(self.result),
            arguments=self.arguments,
            reason=self.reason,
            version=self.version or 1,
            note=self.note,
            name=self.name,
            arguments_json=self.arguments_json,
            response=self.response,
            remember=self.remember.parsed() if self.remember else None,
        )


class DecisionsBody(Body):
    sent_back = _field_names(shapes.Interruption, records.Interruption) - {"tool_feedbacks"}

    tool_feedbacks: list[AnswerBody] = Field(min_length=1, max_length=1000)

    def parsed(self) -> list[Answer]:
        return [each.parsed() for each in self.tool_feedbacks]


class ConfigBody(Body):
    thread_id: str
    checkpoint_id: str


class ResumeBody(Body):
    sent_back = _field_names(shapes.ResumedInterruption, shapes.Snapshot)

    config: ConfigBody | None = None

    def parsed(self) -> RunnableConfig | None:
        return RunnableConfig(self.config.thread_id, self.config.checkpoint_id) if self.config else None


class OutcomeBody(Body):
    sent_back = _field_names(shapes.Claim, shapes.Execution, shapes.ToolFeedback) | {"checkpointId"}

    id: str
    claim_id: UUID | None = Field(None, description="For the claimer's own report. A reviewer settles without it")
    status: Annotated[Literal["SUCCEEDED", "FAILED", "UNKNOWN", "NOT_RUN"], InUpperCase]
    output: Any = Field(None, description="What the model is told: a text, or any JSON")
    version: Version | None = Field(None, description="If given, the call must still be at this version")

    def parsed(self, interruption_id: str) -> Settlement:
        text = self.output if isinstance(self.output, str | None) else exactjson.dumps(self.output)
        return Settlement(self.id, interruption_id, ExecutionStatus(self.status), text or "", self.version)


_WORDING = {
    "missing": "This field is required",
    "extra_forbidden": "There is no such field",
    "model_type": "It must be a JSON object",
    "model_attributes_type": "It must be a JSON object",
    "dict_type": "It must be a JSON object",
}


def refusal(faults: Iterable[Mapping[str, Any]]) -> InvalidRequest:
    """pydantic's faults as one error that names the first few fields."""
    said = [
        fault["msg"]
        if fault["type"] == "required"
        else f"{'.'.join(map(str, fault['loc'])) or 'body'}: {_WORDING.get(fault['type'], fault['msg'])}"
        for fault in islice(faults, 10)
    ]
    return InvalidRequest("; ".join(said))
