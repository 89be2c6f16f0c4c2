"""An agent that hands the conversation to one of several."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from sayso import conversation
from sayso.contexts import NodeContext
from sayso.errors import InvalidDefinition, NoRoute
from sayso.flows.flow import agent_nodes, flow_graph
from sayso.graph.checkpoints import END, MODEL_NODE, START
from sayso.graph.definition import Edge, NodeResult, Step
from sayso.graph.runnable import Runnable
from sayso.graph.saver import Saver
from sayso.graph.state import OverAllState
from sayso.messages import AssistantMessage, Message, SystemMessage, UserMessage
from sayso.models import attached
from sayso.models.calling import call_model
from sayso.models.protocol import ChatModel, ModelRequest
from sayso.reporting import Reporter

_DENIAL = re.compile(r"\b(no|not|cannot|never|none)\b|n['\u2019]t\b")


def _route_key(router: str) -> str:
    """The state key that holds the name of its chosen agent. It is handed back, so an outer flow finds the result."""
    return f"_route:{router}"


class RoutingAgent(Runnable):
    """Has its model choose one of its agents, by their names and descriptions, and runs that one.

    The choice is not added to the conversation. A model that names no single agent is asked once more.
    """

    def __init__(
        self,
        *,
        name: str,
        model: ChatModel,
        agents: Iterable[Runnable],
        instruction: str = "",
        saver: Saver | None = None,
        description: str = "",
    ) -> None:
        self.model = model
        self.agents = list(agents)
        nodes = agent_nodes(name, self.agents)
        if len({node.graph.name.lower() for node in nodes.values()}) < len(nodes):
            raise InvalidDefinition(f'The agents of "{name}" need names that differ by more than letter case.')

        key = _route_key(name)

        async def chosen(state: OverAllState, context: NodeContext) -> list[str]:
            if not isinstance(route := state.get(key), str) or route not in nodes:
                raise NoRoute(f'"{key}" must be one of: {", ".join(nodes)}.')
            return [route]

        def result(state: OverAllState) -> Any:
            return nodes[state[key]].graph.result(state) if state.get(key) in nodes else None

        choices = {node: agent.description for node, agent in zip(nodes, self.agents, strict=True)}
        graph = flow_graph(
            name,
            {MODEL_NODE: _Chooser(name, model, instruction, choices), **nodes},
            {START: Edge.to(MODEL_NODE), MODEL_NODE: Edge(tuple(nodes), chosen), **dict.fromkeys(nodes, Edge.to(END))},
            enter=conversation.enter,
            result=result,
        )
        super().__init__(graph, saver, description)


class _Chooser:
    costly = True

    def __init__(self, router: str, model: ChatModel, instruction: str, choices: Mapping[str, str]) -> None:
        self._router = router
        self._model = model
        self._names = list(choices)
        listed = "\n".join(f"- {name}: {purpose}" if purpose else f"- {name}" for name, purpose in choices.items())
        ask = f"Choose the agent that should answer the user's last message. Write its name and nothing else.\n{listed}"
        self._prompt = SystemMessage(f"{instruction}\n\n{ask}".strip())

    async def run(self, step: Step) -> NodeResult:
        # Calls and their results are left out: some providers refuse them in a request that offers no tools.
        said = [each for each in step.checkpoint.state["messages"] if each.role != "tool"]
        texts = [type(each)(text) for each in said if (text := attached.named_only(each))]
        messages: list[Message] = [self._prompt, *texts]
        usage = None
        for _ in range(2):
            response = await call_model(self._model, ModelRequest(list(messages)), Reporter())
            usage = usage + response.usage if usage and response.usage else usage or response.usage
            answer = " ".join([response.message.text, *(call.name for call in response.message.tool_calls)]).strip()
            if route := self._named_in(answer):
                return NodeResult(
                    {_route_key(self._router): route}, token_usage=usage, origin_data=response.origin_data
                )
            messages += [AssistantMessage(answer), UserMessage(f"Write exactly one of: {', '.join(self._names)}.")]
        raise NoRoute(
            f'The model of "{self._router}" answered {answer[:200]!r}. Its agents are: {", ".join(self._names)}.'
        )

    def _named_in(self, answer: str) -> str | None:
        """The one agent that an answer mentions, with no denial. A long name may hold a short one, so it goes first."""
        by_case = {name.lower(): name for name in sorted(self._names, key=len, reverse=True)}
        found = set(
            re.findall(rf"(?<![\w-])(?:{'|'.join(map(re.escape, by_case))})(?![\w-])", answer.lower(), re.ASCII)
        )
        is_denied = _DENIAL.search(answer.lower().replace(max(found, default=" "), " "))
        return by_case[found.pop()] if len(found) == 1 and not is_denied else None
