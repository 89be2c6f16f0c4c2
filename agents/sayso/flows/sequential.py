"""Agents that take turns."""

from collections.abc import Iterable
from itertools import pairwise

from sayso.flows.flow import agent_nodes, flow_graph
from sayso.graph.checkpoints import END, START
from sayso.graph.definition import Edge
from sayso.graph.runnable import Runnable
from sayso.graph.saver import Saver


class SequentialAgent(Runnable):
    """Runs its agents one after another. Each sees the messages so far, and the result is the last one's."""

    def __init__(
        self, *, name: str, agents: Iterable[Runnable], saver: Saver | None = None, description: str = ""
    ) -> None:
        self.agents = list(agents)
        nodes = agent_nodes(name, self.agents)
        edges = {node: Edge.to(following) for node, following in pairwise([START, *nodes, END])}
        super().__init__(flow_graph(name, nodes, edges, result=self.agents[-1].graph.result), saver, description)
