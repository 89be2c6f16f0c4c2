"""An agent that goes round."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sayso import conversation
from sayso.callables import StateFunction
from sayso.contexts import NodeContext
from sayso.errors import InvalidDefinition
from sayso.flows.flow import agent_nodes, flow_graph
from sayso.graph.checkpoints import END, START, Waiting
from sayso.graph.children import ChildNode
from sayso.graph.definition import Edge, NodeResult, Step
from sayso.graph.runnable import Runnable
from sayso.graph.saver import Saver
from sayso.graph.state import OverAllState

ROUNDS = "_rounds"
"""The state key that counts finished rounds."""


class LoopAgent(Runnable):
    """Runs its agent again and again: until `until(state)` holds after a round, and `max_rounds` times at most."""

    def __init__(
        self,
        *,
        name: str,
        agent: Runnable,
        max_rounds: int = 10,
        until: Callable[..., Any] | None = None,
        saver: Saver | None = None,
        description: str = "",
    ) -> None:
        if not isinstance(max_rounds, int) or max_rounds < 1:
            raise InvalidDefinition(f'The max_rounds of "{name}" must be a whole number above zero.')
        if until is not None and not callable(until):
            raise InvalidDefinition(f'The until of "{name}" must be a function that takes the state.')
        self.agent = agent
        [(node, child)] = agent_nodes(name, [agent]).items()
        is_done = StateFunction(until) if until else None

        async def after_round(state: OverAllState, context: NodeContext) -> list[str]:
            return [END if state[ROUNDS] >= max_rounds or (is_done and await is_done(state, context)) else node]

        graph = flow_graph(
            name,
            {node: _Round(child.graph)},
            {START: Edge.to(node), node: Edge((node, END), after_round)},
            read_input=lambda given: {**conversation.read_input(given), ROUNDS: 0},
            enter=lambda state: {ROUNDS: 0},
            private_keys=frozenset([ROUNDS]),
            max_steps=max_rounds,
            result=agent.graph.result,
        )
        super().__init__(graph, saver, description)


class _Round(ChildNode):
    async def run(self, step: Step) -> NodeResult | Waiting:
        result = await super().run(step)
        return (
            result
            if isinstance(result, Waiting)
            else replace(result, update={ROUNDS: step.checkpoint.state[ROUNDS] + 1})
        )
