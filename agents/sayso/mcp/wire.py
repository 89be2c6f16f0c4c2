"""What an MCP gate asks of Sayso, and what it is told. The gateway says this in process, and `sayso-mcp` over REST."""

from operator import not_
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import AfterValidator, Field

from sayso.remote.wire import LeaseSeconds, Wire

MAX_WAIT_SECONDS = 25


def _as_shown(name: str) -> str:
    """Rules and reviewers must see the very name that is called, so none is trimmed or cleaned."""
    if name != name.strip() or not name.isprintable():
        raise ValueError("It must not have invisible characters, or spaces at its ends")
    return name


Name = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_as_shown)]

Definition = dict[str, Any]
"""A tool, as its server lists it."""

Reply = dict[str, Any]
"""What the server answered to a call: `{"result": ...}` or `{"error": ...}`."""

State = Literal[
    "WAITING", "APPROVED", "RUNNING", "UNKNOWN", "REFUSED", "ANSWERED", "SUCCEEDED", "FAILED", "BEING_DELIVERED"
]
"""The last answers only an `Ask`, which must then be repeated. The same call's answer is on its way to a caller, who
may have it already, and mean a new call."""


def is_read_only(definition: Definition) -> bool:
    """Whether the tool's server says that it changes nothing."""
    annotations = definition.get("annotations")
    return isinstance(annotations, dict) and annotations.get("readOnlyHint") is True


class Ask(Wire):
    """Make a call, or join the same one. With `lease_seconds`, a new call that a rule allows is claimed at once."""

    kind: Literal["ask"] = "ask"
    tool: Name
    arguments: dict[str, Any]
    definition: Definition | None = Field(description="Without it, a call can only be joined")
    first_definition: Definition | None = Field(None, description="As the gate first saw it, if that differs")
    allows_read_only: bool = Field(False, description="Whether a read-only tool runs unasked, where no rule matches")
    # Left out unless they are set, since an older server refuses a field that it does not know.
    allows_answers: bool = Field(False, exclude_if=not_, description="Whether a reviewer may answer in its place")
    is_question: bool = Field(False, exclude_if=not_, description="Whether it is to Sayso's own ask_person")
    lease_seconds: LeaseSeconds | None = None


class Look(Wire):
    """Wait until a call's state is no longer `seen`."""

    kind: Literal["look"] = "look"
    id: UUID
    seen: State | None = None
    wait_seconds: Annotated[float, Field(ge=0, le=MAX_WAIT_SECONDS)] = 0


class Start(Wire):
    """Claim an approved call. If the tool's definition is no longer the one that was shown, it is asked anew."""

    kind: Literal["start"] = "start"
    id: UUID
    definition: Definition | None = Field(description="Null if the tool is gone, which cancels the call")
    allows_read_only: bool = False
    lease_seconds: LeaseSeconds


class Renew(Wire):
    """Start a claim's lease again."""

    kind: Literal["renew"] = "renew"
    id: UUID
    claim_id: UUID


class Report(Wire):
    """Say what the tool did. `output` is for people, and `reply` is kept for a caller who joins later."""

    kind: Literal["report"] = "report"
    id: UUID
    claim_id: UUID
    status: Literal["SUCCEEDED", "FAILED", "UNKNOWN"]
    output: str
    reply: Reply | None = None


class Delivered(Wire):
    """Say that a caller has the call's last word. The same tool and arguments are a new call from then on."""

    kind: Literal["delivered"] = "delivered"
    id: UUID


Act = Ask | Look | Start | Renew | Report | Delivered


class Request(Wire):
    """`server` is the MCP server's name, which is the calls' `agent`."""

    server: Name
    act: Annotated[Act, Field(discriminator="kind")]


class Claim(Wire):
    """The right to run the call once, with these arguments."""

    claim_id: UUID
    arguments: dict[str, Any]
    traceparent: str | None = Field(None, description="Of the request that made the call, which may be an earlier one")


class Standing(Wire):
    """How far a call has got. `id` is its interruption's."""

    id: UUID
    tool: str
    state: State
    text: str = Field("", description="For the model: why it was refused, or what came of it")
    edit_note: str | None = Field(None, description="For the model, if a reviewer changed the arguments")
    reply: Reply | None = None
    claim: Claim | None = Field(None, description="Only in the answer to the act that took it")

    @property
    def is_final(self) -> bool:
        """Whether nothing more will happen to it."""
        return self.state in ("REFUSED", "ANSWERED", "SUCCEEDED", "FAILED")


class Answer(Wire):
    """An act that only records something has no `call`."""

    call: Standing | None
