"""An agent that calls its model and its tools in turn, until the model stops asking for tools."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from types import MappingProxyType
from typing import Any

from sayso.contexts import NodeContext
from sayso.errors import InvalidDefinition
from sayso.graph.builder import FunctionNode
from sayso.graph.checkpoints import END, HOOK_PREFIX, MODEL_NODE, START, TOOL_NODE
from sayso.graph.definition import Edge, Graph, Node
from sayso.graph.runnable import Runnable
from sayso.graph.saver import Saver
from sayso.graph.state import KeyStrategy, OverAllState, Strategies
from sayso.messages import open_calls
from sayso.models.protocol import ChatModel
from sayso.react.conversation import add_messages, read_input
from sayso.react.hooks import Hook, HumanInTheLoopHook
from sayso.react.model_node import ModelNode
from sayso.react.tool_node import ToolNode
from sayso.tools import Tool


class ReactAgent(Runnable):
    """A model, its tools and its hooks.

    `output_key` is a state key for the model's last message. `key_strategies` is for keys that hooks write.
    A run fails with `STEP_LIMIT` after `max_rounds` of model and tools without a pause.
    """

    def __init__(
        self,
        *,
        name: str,
        model: ChatModel,
        tools: Iterable[Tool | Callable[..., Any]] = (),
        hooks: Iterable[Hook] = (),
        saver: Saver | None = None,
        instruction: str = "",
        description: str = "",
        output_key: str | None = None,
        key_strategies: Strategies | None = None,
        max_rounds: int = 100,
    ) -> None:
        if output_key in ("messages", "input"):
            raise InvalidDefinition(f'Agent "{name}" keeps its own "{output_key}". Choose another output_key.')
        self.model = model
        self.tools = [each if isinstance(each, Tool) else Tool(each) for each in tools]
        self.hooks = list(hooks)
        by_name = _by_name(name, self.tools)
        opening = _hook_nodes(self.hooks, "before_agent")
        round_ = (
            _hook_nodes(self.hooks, "before_model")
            | {MODEL_NODE: ModelNode(model, self.tools, instruction, output_key)}
            | _hook_nodes(self.hooks, "after_model")
        )
        closing = _hook_nodes(self.hooks, "after_agent")
        strategies: Strategies = {**(key_strategies or {}), "messages": add_messages, "input": KeyStrategy.REPLACE}
        graph = Graph(
            name=name,
            nodes={**opening, **round_, TOOL_NODE: ToolNode(by_name, _gates(name, self.hooks, by_name)), **closing},
            edges=_edges(list(opening), list(round_), list(closing)),
            key_strategies=MappingProxyType(strategies),
            read_input=read_input,
            max_steps=len(opening) + max_rounds * (len(round_) + 1) + len(closing),
            tools=by_name,
        )
        super().__init__(graph, saver, description)


def _by_name(agent: str, tools: Sequence[Tool]) -> dict[str, Tool]:
    by_name: dict[str, Tool] = {}
    for each in tools:
        if by_name.setdefault(each.name, each) is not each:
            raise InvalidDefinition(f'Agent "{agent}" has two tools named "{each.name}".')
    return by_name


def _gates(agent: str, hooks: Sequence[Hook], tools: dict[str, Tool]) -> dict[str, HumanInTheLoopHook]:
    gates = {name: hook for hook in hooks if isinstance(hook, HumanInTheLoopHook) for name in hook.tools}
    for name in gates:
        if name not in tools:
            raise InvalidDefinition(f'Agent "{agent}" gates "{name}", but its tools are: {", ".join(tools) or "none"}.')
    return gates


def _hook_nodes(hooks: Sequence[Hook], position: str) -> dict[str, Node]:
    nodes: dict[str, Node] = {}
    for number, hook in enumerate(hooks, 1):
        if not isinstance(hook, Hook):
            raise InvalidDefinition(f"A hook must be an instance of a subclass of Hook, and {hook!r} is not.")
        method = getattr(hook, position)
        if getattr(method, "__func__", None) is not getattr(Hook, position):
            stem = HOOK_PREFIX + (hook.name or type(hook).__name__)
            name = f"{stem}_{number}.{position}" if f"{stem}.{position}" in nodes else f"{stem}.{position}"
            nodes[name] = FunctionNode(name, method, costly=False)
    return nodes


def _edges(opening: list[str], round_: list[str], closing: list[str]) -> dict[str, Edge]:
    ending = [*closing, END]

    async def tools_or_end(state: OverAllState, context: NodeContext) -> str:
        return TOOL_NODE if open_calls(state["messages"]) else ending[0]

    edges: dict[str, Edge] = dict([*pairwise([START, *opening, *round_]), *pairwise(ending)])
    return edges | {round_[-1]: tools_or_end, TOOL_NODE: round_[0]}
