"""What the flows have in common. Each is only a graph, with its agents as nodes."""

from collections.abc import Iterable, Mapping
from typing import Any

from sayso import conversation
from sayso.errors import InvalidDefinition
from sayso.graph.children import UNNAMED, ChildNode, named, sharing
from sayso.graph.definition import Edge, Graph, Node
from sayso.graph.runnable import Runnable


def agent_nodes(flow: str, agents: Iterable[Runnable]) -> dict[str, ChildNode]:
    """A node for each agent, under its name. One that is there twice is numbered the second time."""
    nodes: dict[str, ChildNode] = {}
    for number, agent in enumerate(agents, 1):
        if not isinstance(agent, Runnable):
            raise InvalidDefinition(f'"{flow}" takes agents and compiled graphs, not a {type(agent).__name__}.')
        graph = named(agent.graph, f"{UNNAMED}_{number}")
        if graph.name.startswith(("__", "_AGENT_")):
            raise InvalidDefinition(
                f'"{graph.name}" cannot be in a flow. Names that start with __ or _AGENT_ are reserved.'
            )
        nodes[f"{graph.name} ({number})" if graph.name in nodes else graph.name] = ChildNode(graph)
    if not nodes:
        raise InvalidDefinition(f'"{flow}" needs at least one agent.')
    return nodes


def flow_graph(name: str, nodes: Mapping[str, Node], edges: Mapping[str, Edge], **fields: Any) -> Graph:
    """A graph that takes input and edits as an agent does."""
    defaults: dict[str, Any] = {"read_input": conversation.read_input, "max_steps": len(nodes)}
    return sharing(
        Graph(
            name=name,
            nodes=nodes,
            edges=edges,
            key_strategies=conversation.STRATEGIES,
            read_edit=conversation.read_edit,
            **(defaults | fields),
        )
    )
