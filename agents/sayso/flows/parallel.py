"""Agents that work at the same time."""

from collections.abc import Iterable
from itertools import combinations

from sayso.errors import InvalidDefinition
from sayso.flows.flow import agent_nodes, flow_graph
from sayso.graph.checkpoints import END, START
from sayso.graph.definition import Edge
from sayso.graph.runnable import Runnable
from sayso.graph.saver import Saver


class ParallelAgent(Runnable):
    """Runs its agents side by side, from the same state. Each pauses and goes on by itself.

    What they add is merged in the order of `agents`, whichever ends first, and the result is the last one's.
    """

    def __init__(
        self, *, name: str, agents: Iterable[Runnable], saver: Saver | None = None, description: str = ""
    ) -> None:
        self.agents = list(agents)
        nodes = agent_nodes(name, self.agents)
        # Left to the join, the conflict would come only after people had decided.
        for first, second in combinations((node.graph for node in nodes.values()), 2):
            if both := sorted(first.output_keys & first.decision_keys & second.output_keys):
                raise InvalidDefinition(
                    f'"{first.name}" and "{second.name}" both decide "{both[0]}". Give each an output_key.'
                )
        edges = {START: Edge.to(*nodes), **dict.fromkeys(nodes, Edge.to(END))}
        super().__init__(flow_graph(name, nodes, edges, result=self.agents[-1].graph.result), saver, description)
