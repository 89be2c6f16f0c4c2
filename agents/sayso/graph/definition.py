"""A graph that is ready to run: its nodes, its edges and how it takes input."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from sayso.contexts import NodeContext
from sayso.errors import AgentChanged
from sayso.feedback import ToolFeedback
from sayso.graph.checkpoints import START, Checkpoint, Pause, Turn
from sayso.graph.saver import Journal
from sayso.graph.state import OverAllState, Strategies
from sayso.messages import Message
from sayso.tools import Tool
from sayso.usage import Usage


@dataclass(frozen=True, slots=True)
class Step:
    """What a node works with. `on_text` takes a model's new text and the provider's data behind it."""

    checkpoint: Checkpoint
    turn: Turn
    journal: Journal
    context: NodeContext
    on_text: Callable[[str, Any], None]


@dataclass(frozen=True, slots=True)
class NodeResult:
    """What a node did. It gives one finished output for each of its `messages`, or just one."""

    update: Mapping[str, Any]
    messages: tuple[Message, ...] = ()
    token_usage: Usage | None = None
    origin_data: Any = None


class Node(Protocol):
    """One step of a graph. A `costly` node's checkpoint is committed before another such node starts."""

    costly: bool

    async def run(self, step: Step) -> NodeResult | Pause:
        """Do the work, or record a pause in the journal and return it."""


Edge = str | Callable[[OverAllState, NodeContext], Awaitable[str]]


@dataclass(frozen=True, kw_only=True)
class Graph:
    """Everything that the executor and a store need to know of an agent or a compiled graph."""

    name: str
    nodes: Mapping[str, Node]
    edges: Mapping[str, Edge]
    key_strategies: Strategies
    read_input: Callable[[object], Mapping[str, Any]]
    max_steps: int
    tools: Mapping[str, Tool] = field(default_factory=dict)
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

    def tool(self, name: str) -> Tool:
        """The tool that a stored call names."""
        if name not in self.tools:
            raise AgentChanged(f'This run calls the tool "{name}", which "{self.name}" no longer has.')
        return self.tools[name]

    def check_edit(self, call: ToolFeedback, arguments: dict[str, Any]) -> dict[str, Any]:
        """The normal form of a reviewer's arguments for a call."""
        return self.tool(call.name).signature.normalise_edit(arguments)

    def breakpoint_at(self, checkpoint: Checkpoint) -> str | None:
        """The node that asks for a pause at this checkpoint."""
        if checkpoint.node in self.interrupt_after:
            return checkpoint.node
        return checkpoint.next if checkpoint.next in self.interrupt_before else None
