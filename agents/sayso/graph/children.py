"""A graph inside another: as a node that shares its state, or as a tool that starts from its own input."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any

from sayso import exactjson
from sayso.errors import InvalidDefinition
from sayso.graph.checkpoints import LaneKind, Waiting
from sayso.graph.definition import Graph, NodeResult, Step
from sayso.graph.joining import handed_back
from sayso.graph.state import OverAllState
from sayso.messages import Message
from sayso.tools import Tool

UNNAMED = "graph"


def named(graph: Graph, name: str) -> Graph:
    """The graph, under this name if it has none of its own."""
    return replace(graph, name=name) if graph.name == UNNAMED else graph


class ChildNode:
    """Runs a graph on the state, and takes on what it changed."""

    # The child's own nodes commit what they do.
    costly = False

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    async def run(self, step: Step) -> NodeResult | Waiting:
        """See `Node`."""
        end = await step.run_child(self.graph.name, LaneKind.NODE, step.context.step)
        if isinstance(end, Waiting):
            return end
        made = (change for change in end.made if change.key not in self.graph.private_keys)
        return NodeResult({}, changes=handed_back(step.checkpoint.state, made))


class AgentTool(Tool):
    """An agent that a model can call. It runs inside its caller's run, so it has no timeout and may pause."""

    def __init__(self, graph: Graph, name: str, description: str) -> None:
        def ask(input: str) -> str:
            """Ask another agent.

            Args:
                input: The whole request. The agent sees nothing else of this conversation.
            """
            raise InvalidDefinition(f'"{name}" is an agent, and runs only as a tool of another. Invoke it instead.')

        super().__init__(ask, name=name, description=description or f"Ask the {name} agent.", timeout_seconds=None)
        self.graph = named(graph, name)

    def answer(self, state: OverAllState) -> str:
        """What the caller's model is told once the agent has ended in this state."""
        result = self.graph.result(state)
        if result is None:
            # A decision that was rejected leaves no result, and a last message that says why.
            last = (state.get("messages") or [None])[-1]
            result = last.text if isinstance(last, Message) else {key: state[key] for key in state if key != "input"}
        return result if isinstance(result, str) else exactjson.dumps(exactjson.plain(result))


def by_name(owner: str, graphs: Iterable[Graph]) -> dict[str, Graph]:
    """A graph's children. A stored path names them, so no two may be called the same."""
    children: dict[str, Graph] = {}
    for graph in graphs:
        if children.setdefault(graph.name, graph).nodes is not graph.nodes:
            raise InvalidDefinition(f'"{owner}" has two different agents named "{graph.name}".')
    return children


def sharing(graph: Graph) -> Graph:
    """The graph, with what it must know of the children among its nodes, whose state is its own."""
    shared = [node.graph for node in graph.nodes.values() if isinstance(node, ChildNode)]
    strategies: dict[str, Any] = {}
    for each in (*reversed(shared), graph):
        strategies |= each.key_strategies
    children: Mapping[str, Graph] = by_name(graph.name, shared)
    decision_keys = frozenset().union(*(each.decision_keys for each in shared))
    for each in shared:
        if taken := sorted(each.output_keys & decision_keys - each.decision_keys):
            raise InvalidDefinition(
                f'"{each.name}" would write "{taken[0]}", which holds a reviewed decision. Give it another output_key.'
            )
    return replace(
        graph,
        children=children,
        key_strategies=MappingProxyType(strategies),
        typed_keys=[typed for each in shared for typed in each.typed_keys],
        output_keys=frozenset().union(*(each.output_keys for each in shared)),
        decision_keys=decision_keys,
    )
