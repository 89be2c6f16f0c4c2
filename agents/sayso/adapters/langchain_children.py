"""The agents that a LangChain agent delegates to: their names, and refusals of those that its gate cannot reach."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, NamedTuple, TypeVar, cast

from langchain.agents.middleware import ModelRequest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tools import BaseTool
from langchain_core.tracers.context import register_configure_hook
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolNode
from langgraph.pregel import Pregel
from langgraph.types import Command, Send

from sayso.adapters import Gate, delegation
from sayso.adapters.delegation import Scope
from sayso.adapters.langchain_shapes import messages_in
from sayso.errors import InvalidDefinition
from sayso.react.delegation import is_gated_by_caller, is_guarded
from sayso.react.hooks import EVERY_TOOL

T = TypeVar("T")

REMOTE_SUBAGENT_TOOLS = ("start_async_task", "update_async_task")
"""With these, a deep agent gives work to an agent on another server."""
_HANDED_OVER = "sayso_gates"
"""In a message's `response_metadata`: for each gate of an agent that handed off, whether it gates each name."""


class CallKey(NamedTuple):
    """Tells one tool call from every other. A child may use its caller's call id, but has a config of its own."""

    config_id: int
    call_id: str | None
    agent: str | None
    node: str | None

    @classmethod
    def of(cls, request: ToolCallRequest) -> "CallKey":
        """The same for a request that middleware has changed."""
        config = request.runtime.config
        metadata = config.get("metadata", {})
        node = metadata.get("langgraph_checkpoint_ns")
        return cls(id(config), request.runtime.tool_call_id, metadata.get("lc_agent_name"), node)


def agent_name(key: CallKey) -> str:
    """A child with no name sees its caller's. It is named after the tool that started it."""
    caller = delegation.current()
    if caller is None:
        return key.agent or "langchain"
    callers_name = caller.key.agent if isinstance(caller.key, CallKey) else None
    return key.agent if key.agent and key.agent != callers_name else caller.tool or "langchain"


def tool_names(tools: Iterable[BaseTool], seen: frozenset[int] = frozenset()) -> Iterator[str]:
    """The tools of the agents that these tools refer to, at any depth."""
    functions = [getattr(tool, kind, None) for tool in tools for kind in ("func", "coroutine")]
    graphs = {id(graph): graph for graph in delegation.agents_in(functions, Pregel) if id(graph) not in seen}
    for graph in graphs.values():
        for node in graph.nodes.values():
            if isinstance(node.bound, ToolNode):
                yield from node.bound.tools_by_name
                yield from tool_names(node.bound.tools_by_name.values(), seen.union(graphs))


def refuse_provider_tools(request: ModelRequest[Any], own: Collection[Gate]) -> None:
    """A tool that is given as a dict is only passed on to the model's provider."""
    specs = [tool.get("function", tool) for tool in request.tools if isinstance(tool, dict)]
    names = [spec.get("name") or spec.get("type") or next(iter(spec), "") for spec in specs]
    delegation.refuse_unreachable(names, own, "it is given as a dict, for the model's provider to run")


def refuse_remote_subagents(scope: Scope) -> None:
    """Unless the tool that starts them has an entry of its own, which shows that they were thought of."""
    starter = REMOTE_SUBAGENT_TOOLS[0]
    if scope.tool in REMOTE_SUBAGENT_TOOLS and not any(starter in each.gate.hook.tools for each in scope.gates):
        raise InvalidDefinition(
            "An async subagent runs on another server, where this gate cannot follow it. Give it a SaysoMiddleware "
            f'there. Then list "{starter}" here: with a description to review each start, or with False.'
        )


def noting_handoffs(result: T, request: ToolCallRequest, scope: Scope) -> T:
    """A handoff leaves this agent for another node of the outer graph, which may keep the thread in later runs too.

    Only the conversation goes with it, so that is where this agent's gated names are noted.
    """
    gates = [{name: name in each.gate for name in each.gate.hook.tools} for each in scope.own]
    for command in result if isinstance(result, list) else [result]:
        if gates and isinstance(command, Command) and command.graph == Command.PARENT and command.goto:
            targets = command.goto if isinstance(command.goto, list | tuple) else [command.goto]
            states = [request.state, command.update, *(each.arg for each in targets if isinstance(each, Send))]
            for messages in filter(None, map(messages_in, states)):
                noted = messages[0].response_metadata.setdefault(_HANDED_OVER, [])
                noted += [gate for gate in gates if gate not in noted]
    return result


def handed_over_gates(request: ToolCallRequest) -> list[dict[str, bool]]:
    """What `noting_handoffs` has noted in this conversation."""
    return [gate for each in messages_in(request.state) for gate in each.response_metadata.get(_HANDED_OVER, ())]


def refuse_if_handed_over(request: ToolCallRequest, scope: Scope) -> None:
    """For a tool that an agent gated before it handed off, and that this agent's gate says nothing of."""
    if any({scope.tool, EVERY_TOOL} & each.gate.hook.tools.keys() for each in scope.gates):
        return
    if any(gate.get(scope.tool, gate.get(EVERY_TOOL)) for gate in handed_over_gates(request)):
        raise InvalidDefinition(
            f'"{scope.tool}" is gated by an agent that handed off to "{scope.agent}", and a gate cannot follow a '
            f'handoff in LangGraph. Give "{scope.agent}" a SaysoMiddleware that lists it.'
        )


class _Watch(BaseCallbackHandler):
    """Stops a child that runs its model's calls with code of its own, where no tool node would ask about them."""

    raise_error = True
    run_inline = True

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, **details: Any) -> None:
        node = (details.get("metadata") or {}).get("langgraph_checkpoint_ns")
        key = cast(CallKey, self._scope.key)
        # That is the call itself, or its function using another tool as plain code.
        if node == key.node and details.get("tool_call_id") in (key.call_id, None) and not self._scope.asks_later:
            return
        if is_gated_by_caller(name := serialized["name"]):
            raise InvalidDefinition(
                f'"{name}" is gated, but a child agent runs it with code of its own, where the gate cannot ask. '
                "Have that agent run its calls with LangGraph's ToolNode, or build it with create_agent."
            )


_watch: ContextVar[_Watch | None] = ContextVar("sayso_watch", default=None)
register_configure_hook(_watch, inheritable=False)


@contextmanager
def watched(scope: Scope) -> Iterator[None]:
    """Around a tool."""
    token = _watch.set(_Watch(scope))
    try:
        yield
    finally:
        _watch.reset(token)


def _check_childrens_requests() -> None:
    """A child with no middleware passes no hook of ours on its way to the model."""
    build = ModelRequest.__init__

    @wraps(build)
    def build_and_check(request: ModelRequest[Any], **fields: Any) -> None:
        build(request, **fields)
        if is_guarded():
            refuse_provider_tools(request, ())

    ModelRequest.__init__ = build_and_check  # type: ignore[method-assign,assignment]


_check_childrens_requests()
