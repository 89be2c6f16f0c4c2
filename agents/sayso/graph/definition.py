"""A graph that is ready to run: its nodes, its edges and how it takes input."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Protocol

from sayso.contexts import NodeContext
from sayso.errors import AgentChanged
from sayso.feedback import ToolFeedback
from sayso.graph.checkpoints import START, Checkpoint, Pause, Turn
from sayso.graph.saver import Journal
from sayso.graph.state import OverAllState, Strategies
from sayso.messages import AssistantMessage, Message
from sayso.signatures import Form
from sayso.usage import Usage


@dataclass(frozen=True, slots=True)
class Step:
    """What a node works with."""

    checkpoint: Checkpoint
    turn: Turn
    journal: Journal
    context: NodeContext


@dataclass(frozen=True, slots=True)
class NodeResult:
    """What a node did. It gives one finished output for each of its `messages`, or just one.

    `typed` has objects that stand in the state for plain values of `update`, which are what is stored.
    `decision` is the run's result, where that is final before the run ends.
    """

    update: Mapping[str, Any]
    messages: tuple[Message, ...] = ()
    token_usage: Usage | None = None
    origin_data: Any = None
    response_id: str | None = None
    typed: Mapping[str, Any] = field(default_factory=dict)
    decision: Any = None


class Node(Protocol):
    """One step of a graph. A `costly` node's checkpoint is committed before another such node starts."""

    costly: bool

    async def run(self, step: Step) -> NodeResult | Pause:
        """Do the work, or record a pause in the journal and return it."""


Edge = str | Callable[[OverAllState, NodeContext], Awaitable[str]]


@dataclass(frozen=True, kw_only=True)
class Graph:
    """Everything that the executor and a store need to know of an agent or a compiled graph.

    `forms` has the arguments of all that a reviewer may be asked about, by name. If a state holds what a person
    has approved, `reopen` gives the update and the node that put it to a person again.
    """

    name: str
    nodes: Mapping[str, Node]
    edges: Mapping[str, Edge]
    key_strategies: Strategies
    read_input: Callable[[object], Mapping[str, Any]]
    max_steps: int
    forms: Mapping[str, Form] = field(default_factory=dict)
    read_edit: Callable[[OverAllState, Mapping[str, Any]], Mapping[str, Any]] = lambda state, values: values
    reroutes_edits: bool = True
    reopen: Callable[[OverAllState], tuple[Mapping[str, Any], str] | None] = lambda state: None
    result_key: str | None = None
    read_result: Callable[[Any], Any] | None = None
    interrupt_before: frozenset[str] = frozenset()
    interrupt_after: frozenset[str] = frozenset()

    def first_checkpoint(self, head: Checkpoint | None, update: Mapping[str, Any]) -> Checkpoint:
        """Where a new run starts. Behind a conditional edge, `next` is `START` until the executor has asked it."""
        before = (head.state if head else OverAllState()).under(self.key_strategies)
        changes = before.changes_for(update)
        edge = self.edges[START]
        return Checkpoint(
            node=START,
            agent=self.name,
            next=edge if isinstance(edge, str) else START,
            state=before.after(changes),
            changes=changes,
            parent_id=head.id if head else None,
        )

    def node(self, name: str) -> Node:
        """The node that a stored checkpoint names."""
        if name not in self.nodes:
            raise AgentChanged(f'This run waits at node "{name}", which "{self.name}" no longer has.')
        return self.nodes[name]

    def check_edit(self, call: ToolFeedback, arguments: dict[str, Any]) -> dict[str, Any]:
        """The normal form of a reviewer's arguments for a call."""
        if call.name not in self.forms:
            raise AgentChanged(f'This run calls the tool "{call.name}", which "{self.name}" no longer has.')
        return self.forms[call.name].normalise_edit(arguments)

    def revived(self, stored: OverAllState) -> OverAllState:
        """A state as this graph's code expects it: under its strategies, with a structured result as its object."""
        state = stored.under(self.key_strategies)
        if self.result_key and self.read_result and (value := state.get(self.result_key)) is not None:
            with suppress(ValueError):  # It is from before the type changed, and stays plain.
                return state.holding({self.result_key: self.read_result(value)})
        return state

    def result(self, state: OverAllState) -> Any:
        """What a run that ends in this state has come to."""
        if self.result_key:
            return state.get(self.result_key)
        messages = state.get("messages")
        newest_first = reversed(messages) if isinstance(messages, list) else ()
        return next((each.text for each in newest_first if isinstance(each, AssistantMessage)), None)

    def breakpoint_at(self, checkpoint: Checkpoint) -> str | None:
        """The node that asks for a pause at this checkpoint."""
        if checkpoint.node in self.interrupt_after:
            return checkpoint.node
        return checkpoint.next if checkpoint.next in self.interrupt_before else None
