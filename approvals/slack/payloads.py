"""What Sayso reads of a click or a submitted modal, and what it has Slack carry in those.

`response_url` is not read: the server connects only to addresses that its operator has set.
"""

from enum import StrEnum
from typing import Annotated, Literal
from uuid import UUID

from pydantic import BaseModel, Field, Json

Id = Annotated[str, Field(pattern=r"^[\w-]{1,64}$")]
Number = Annotated[int, Field(ge=1, lt=2**63)]


class Act(StrEnum):
    """A button's `action_id`, or a modal's `callback_id`. An option's is followed by a colon and its number."""

    APPROVE = "approve"
    REJECT = "reject"
    ANSWER = "answer"
    CHOOSE = "choose"
    OPEN = "open"


class CallReference(BaseModel):
    """The version of a call that was shown, and where. `call` is its row's number, since its id may be long."""

    interruption: UUID
    call: Number
    version: Number
    destination: Number


class ModalReference(CallReference):
    """A submitted modal does not say which channel it was opened from."""

    channel: Id


class Named(BaseModel):
    id: Id


class Action(BaseModel):
    action_id: str
    value: Json[CallReference] | None = None


class Click(BaseModel):
    type: Literal["block_actions"]
    team: Named
    user: Named
    channel: Named
    trigger_id: str
    actions: tuple[Action]


class Option(BaseModel):
    value: str


class Entered(BaseModel):
    """What one input holds."""

    value: str | None = None
    selected_date: str | None = None
    selected_option: Option | None = None

    @property
    def text(self) -> str:
        """For an option, its number."""
        if self.selected_option:
            return self.selected_option.value
        return (self.value or self.selected_date or "").strip()


class State(BaseModel):
    values: dict[str, dict[Literal["value"], Entered]]


class View(BaseModel):
    callback_id: Literal[Act.REJECT, Act.ANSWER]
    private_metadata: Json[ModalReference]
    state: State


class Submission(BaseModel):
    type: Literal["view_submission"]
    team: Named
    user: Named
    view: View

    @property
    def entered(self) -> dict[str, Entered]:
        """By block id."""
        return {block_id: inputs.get("value", Entered()) for block_id, inputs in self.view.state.values.items()}
