"""What a saver keeps: checkpoints, and the pause and executions that belong to one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum

from sayso import notices
from sayso.config import new_id
from sayso.feedback import Execution, ToolFeedback
from sayso.graph.state import Change, KeyStrategy, OverAllState
from sayso.messages import ToolCall, open_calls
from sayso.usage import Usage

START = "__START__"
END = "__END__"
CLOSED = "__CLOSED__"
MODEL_NODE = "_AGENT_MODEL_"
TOOL_NODE = "_AGENT_TOOL_"
OUTPUT_NODE = "_AGENT_OUTPUT_"
DECISION_NODE = "_AGENT_DECISION_"
EXPLANATION_NODE = "_AGENT_MODEL_explanation"
HOOK_PREFIX = "_AGENT_HOOK_"


class Origin(StrEnum):
    """What made a checkpoint. A branch's or an edit's has the `node` of the one that it follows."""

    NODE = "NODE"
    BRANCH = "BRANCH"
    EDIT = "EDIT"


@dataclass(frozen=True, slots=True, kw_only=True)
class Checkpoint:
    """The state after a node. A durable saver stores `changes`, and rebuilds `state` from them."""

    node: str
    agent: str
    next: str | None
    state: OverAllState
    changes: tuple[Change, ...] = ()
    parent_id: str | None = None
    token_usage: Usage | None = None
    origin: Origin = Origin.NODE
    id: str = field(default_factory=new_id)
    created_at: datetime = field(default_factory=lambda: datetime.now(UTC))


@dataclass(frozen=True, slots=True)
class Pause:
    """An interruption as it is stored. One with no calls is a breakpoint."""

    id: str
    node: str
    tool_feedbacks: tuple[ToolFeedback, ...] = ()
    tools_automatically_approved: tuple[ToolCall, ...] = ()

    @property
    def needs_person(self) -> bool:
        """Whether any call waits for a decision or a settlement."""
        return any(call.needs_person for call in self.tool_feedbacks)

    def feedback_on(self, call_id: str) -> ToolFeedback | None:
        """The gated call with this id."""
        return next((call for call in self.tool_feedbacks if call.id == call_id), None)

    def with_calls(self, changed: Iterable[ToolFeedback]) -> "Pause":
        """The pause with these in place of the calls that have their ids."""
        calls = {call.id: call for call in (*self.tool_feedbacks, *changed)}
        return replace(self, tool_feedbacks=tuple(calls.values()))

    def with_executions(self, executions: Mapping[str, Execution]) -> "Pause":
        """The pause with each call's execution beside it."""
        calls = tuple(replace(call, execution=executions.get(call.id)) for call in self.tool_feedbacks)
        return replace(self, tool_feedbacks=calls)


@dataclass(frozen=True, slots=True)
class Turn:
    """What has been recorded at a checkpoint for the node that comes next. Executions are by call id."""

    pause: Pause | None = None
    executions: Mapping[str, Execution] = field(default_factory=dict)

    def feedback_on(self, call_id: str) -> ToolFeedback | None:
        """The gated call with this id."""
        return self.pause.feedback_on(call_id) if self.pause else None


def closing(head: Checkpoint, turn: Turn, not_run: str) -> Checkpoint:
    """The last checkpoint of a run that was cut short. It answers every open call, so the thread can go on."""
    not_run = not_run if head.origin is Origin.NODE else notices.TAKEN_BACK
    results = [
        notices.tell(call, notices.cut_short(turn.feedback_on(call.id), turn.executions.get(call.id), not_run))
        for call in (open_calls(head.state["messages"]) if _is_agent_at_work(head) else ())
    ]
    changes = (Change("messages", KeyStrategy.APPEND, results),) if results else ()
    state = head.state.after(changes)
    return Checkpoint(node=CLOSED, agent=head.agent, next=None, state=state, changes=changes, parent_id=head.id)


def _is_agent_at_work(head: Checkpoint) -> bool:
    return head.next is not None and head.next.startswith((TOOL_NODE, HOOK_PREFIX)) and "messages" in head.state
