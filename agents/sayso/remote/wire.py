"""What `RemoteSaver` or a `ThreadLease` and the server say to each other. Both sides read and write it with these."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, astuple
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints, field_serializer
from pydantic.alias_generators import to_camel

from sayso import exactjson
from sayso.attachments import Attachment, Fetch
from sayso.feedback import DEFAULT_RESULTS, Fact, FeedbackResult, ToolFeedback
from sayso.graph import codec
from sayso.graph.checkpoints import Checkpoint, Lane, LaneKind, Origin, Pause, made_after
from sayso.graph.state import OverAllState
from sayso.messages import ToolCall
from sayso.usage import Usage

MAX_LEASE_SECONDS = 86_400
MAX_CALLS = 100
MAX_CHECKPOINTS = 200
"""In one write. The server rebuilds the state at each, and does nothing else meanwhile."""

Word = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]
Count = Annotated[int, Field(ge=0, lt=2**40)]
Moment = Annotated[AwareDatetime, Field(gt=datetime(1970, 1, 1, tzinfo=UTC), lt=datetime(9999, 1, 1, tzinfo=UTC))]
LeaseSeconds = Annotated[float, Field(ge=1, le=MAX_LEASE_SECONDS)]


class Wire(BaseModel):
    """JSON's names are in camel case."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, frozen=True)


# Left out unless there are some, since an older server refuses a field that it does not know.
Attachments = Annotated[list[dict[str, Any]], Field(default_factory=list, exclude_if=lambda given: not given)]
"""In the JSON form of an `Attachment`."""


class SavedLane(Wire):
    host_id: UUID
    slot: str
    kind: LaneKind
    path: list[Word] = Field(min_length=1, max_length=exactjson.MAX_DEPTH)
    is_parallel: bool


class SavedCheckpoint(Wire):
    """A checkpoint as its changes, in the format of `sayso.graph.codec`.

    A write gives the bytes of the changes' new `attachments`. A read gives none.
    """

    id: UUID
    parent_id: UUID | None = None
    node: Word
    agent: Word
    next_nodes: list[Word]
    origin: Origin = Origin.NODE
    lane: SavedLane | None = None
    changes: str
    token_usage: tuple[Count, Count, Count] | None = None
    started_at: Moment | None = None
    created_at: Moment
    attachments: Attachments

    @classmethod
    def of(cls, checkpoint: Checkpoint, sent: set[str]) -> Self:
        """Raises `InvalidState` if its changes cannot be stored. `sent` has, and gains, the attachments' ids."""
        fields = {name: getattr(checkpoint, name) for name in cls.model_fields if name != "attachments"}
        fields["changes"] = codec.encode(checkpoint.changes, with_given=checkpoint.lane is not None)
        fields["attachments"] = unsent(codec.attachments_of(checkpoint.changes, fields["changes"]), sent)
        fields["token_usage"] = checkpoint.token_usage and astuple(checkpoint.token_usage)[:3]
        return cls.model_validate(fields, from_attributes=True)

    def after(self, parent: Checkpoint | None, fetch: Fetch | None = None) -> Checkpoint:
        """The checkpoint, with its state rebuilt from its parent's."""
        changes, lane = codec.decode(self.changes, fetch), self.lane
        is_fresh = self.origin is Origin.ENTRY and lane is not None and lane.kind is LaneKind.TOOL
        return Checkpoint(
            id=str(self.id),
            parent_id=parent.id if parent else None,
            node=self.node,
            agent=self.agent,
            next_nodes=tuple(self.next_nodes),
            origin=self.origin,
            lane=Lane(str(lane.host_id), lane.slot, lane.kind, tuple(lane.path), lane.is_parallel) if lane else None,
            changes=changes,
            state=(OverAllState() if parent is None or is_fresh else parent.state).after(changes),
            made=made_after(parent.made, self.origin, changes) if parent and lane else (),
            token_usage=self.token_usage and Usage(*self.token_usage),
            started_at=self.started_at,
            created_at=self.created_at,
        )


def unsent(attachments: Iterable[Attachment], sent: set[str]) -> list[dict[str, Any]]:
    """Those whose bytes the server has yet to get, each once."""
    new = {each.id: each for each in attachments if each.holds_data and each.id not in sent}
    sent |= new.keys()
    return [each.to_json() for each in new.values()]


class SavedCall(Wire):
    id: Word
    name: Word
    arguments: dict[str, Any]


class UndecidedCall(SavedCall):
    """A call that nobody has decided. It has no field by which to say otherwise."""

    description: str = ""
    facts: list[Fact] = []
    schema_: dict[str, Any] = Field(default={}, alias="schema")
    # Left out unless they are used, since an older server refuses a field that it does not know.
    allowed_results: tuple[FeedbackResult, ...] = Field(
        DEFAULT_RESULTS, min_length=1, exclude_if=lambda results: results == DEFAULT_RESULTS
    )
    response_schema: dict[str, Any] | None = Field(None, exclude_if=lambda schema: schema is None)

    @field_serializer("facts")
    def _without_empty_parts(self, facts: list[Fact]) -> list[dict[str, Any]]:
        return [{name: part for name, part in asdict(fact).items() if part is not None} for fact in facts]

    def undecided(self) -> ToolFeedback:
        """As the library holds it."""
        return ToolFeedback(
            self.id,
            self.name,
            self.arguments,
            description=self.description,
            facts=tuple(self.facts),
            schema=self.schema_,
            allowed_results=self.allowed_results,
            response_schema=self.response_schema,
        )


class SavedPause(Wire):
    id: UUID
    checkpoint_id: UUID
    node: Word
    tool_feedbacks: list[UndecidedCall] = Field(default=[], max_length=MAX_CALLS)
    tools_automatically_approved: list[SavedCall] = Field(default=[], max_length=MAX_CALLS)

    @classmethod
    def of(cls, pause: Pause, at: Checkpoint) -> Self:
        """The pause at a checkpoint."""
        fields = {name: getattr(pause, name) for name in cls.model_fields if name != "checkpoint_id"}
        return cls.model_validate({**fields, "checkpoint_id": at.id}, from_attributes=True)

    def read(self) -> Pause:
        """As the library holds it."""
        gated = tuple(call.undecided() for call in self.tool_feedbacks)
        ungated = tuple(ToolCall(call.name, call.arguments, call.id) for call in self.tools_automatically_approved)
        return Pause(str(self.id), self.node, gated, ungated)


class Begin(Wire):
    """The checkpoints start a run, under the write's lease."""

    type: Literal["begin"] = "begin"
    metadata: dict[str, Any] = {}
    requested_by: Word | None = Field(None, exclude_if=lambda name: name is None)


class Resume(Wire):
    """The lease takes the run up. Decided pauses go on, and so do the breakpoints at these checkpoints."""

    type: Literal["resume"] = "resume"
    continued: list[UUID] = []


class Edit(Wire):
    """The checkpoints are an edit, and these breakpoints wait at them."""

    type: Literal["edit"] = "edit"
    breakpoints: list[SavedPause] = []


class Ask(Wire):
    """A pause; or, at a checkpoint that has one, those of its calls that must be asked anew."""

    type: Literal["ask"] = "ask"
    pause: SavedPause


class Claim(Wire):
    """A call is about to start. The run's lease covers it."""

    type: Literal["claim"] = "claim"
    claim_id: UUID
    checkpoint_id: UUID
    id: Word
    is_delegated: bool = False


class Rest(Wire):
    """Every lane waits for a person."""

    type: Literal["rest"] = "rest"


class Finish(Wire):
    type: Literal["finish"] = "finish"
    result: Any = None


class Fail(Wire):
    type: Literal["fail"] = "fail"
    code: Word
    message: str
    retryable: bool


Act = Begin | Resume | Edit | Ask | Claim | Rest | Finish | Fail


class Write(Wire):
    """Checkpoints, and one act that commits with them. With neither, it only renews the lease.

    `head_id` is the thread's latest checkpoint as the writer knows it; by default, the first one's parent.
    """

    checkpoints: Sequence[SavedCheckpoint] = Field(default=(), max_length=MAX_CHECKPOINTS)
    head_id: UUID | None = None
    branch: bool = False
    lease: UUID
    lease_seconds: LeaseSeconds = 60
    act: Annotated[Act, Field(discriminator="type")] | None = None


class Report(Wire):
    """The outcome of any call at a checkpoint. A call to an agent outlasts its claimer, and has no `claim_id`."""

    checkpoint_id: UUID
    id: Word
    claim_id: UUID | None
    status: Literal["SUCCEEDED", "FAILED", "UNKNOWN"]
    output: str
    attachments: Attachments


class Hold(Wire):
    """Take or renew a lease on a thread or, with null for its seconds, give it up. `holder` is one process's own id."""

    thread_id: Word
    holder: UUID
    lease_seconds: LeaseSeconds | None


class Held(Wire):
    """`was_cut_off` means that the last holder went silent, and may have left the thread in the middle of a step."""

    is_held: bool
    was_cut_off: bool = False
