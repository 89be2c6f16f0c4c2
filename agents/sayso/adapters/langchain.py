"""LangChain's `create_agent`, and LangGraph's `ToolNode`."""

import inspect
from collections.abc import Awaitable, Callable, Collection
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field, create_model

from sayso import blocking, model_feedback
from sayso.adapters import Gate, Reviews, delegation, extra
from sayso.adapters.arguments import Arguments
from sayso.adapters.delegation import RunGate, Scope
from sayso.config import new_id
from sayso.errors import InvalidArguments
from sayso.messages import ToolCall
from sayso.react.delegation import is_guarded
from sayso.remote import transcript
from sayso.remote.blocking_client import Client
from sayso.remote.client import AsyncClient
from sayso.remote.gated_call import GatedCall, NotRun, digest
from sayso.remote.identity import Metadata, RequestedBy
from sayso.remote.permits import Permit
from sayso.remote.records import Interruption

with extra("langchain", "langchain"):
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
    from langchain_core.messages import AIMessage
    from langchain_core.tools import BaseTool
    from langgraph.prebuilt.tool_node import ToolCallRequest, ToolNode
    from langgraph.types import interrupt

    from sayso.adapters import langchain_children as children
    from sayso.adapters.langchain_children import CallKey
    from sayso.adapters.langchain_shapes import Result, messages_in, noted, schema_of, shown_message, shown_model, told


class SaysoMiddleware(AgentMiddleware[Any, Any]):
    """Puts each call to these tools to a reviewer. List it last, so that no other middleware changes a call after it.

    It also covers the agents that this one's tools start, such as a deep agent's subagents.
    `metadata` and `requested_by` are values, or functions of the call's `ToolRuntime`.
    With `pause`, the graph is interrupted in place of waiting. Resume it with any value: the server has the decision.
    """

    def __init__(
        self,
        tools: Reviews,
        *,
        agent: str | None = None,
        metadata: Metadata = None,
        requested_by: RequestedBy = None,
        client: Client | AsyncClient | None = None,
        timeout_seconds: float | None = None,
        pause: bool = False,
        optional: Collection[str] = (),
    ) -> None:
        self._gate = Gate(
            tools, client, timeout_seconds, optional, pause=pause, metadata=metadata, requested_by=requested_by
        )
        self._agent = agent

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        """See `AgentMiddleware`."""
        children.refuse_provider_tools(request, [self._gate])
        return handler(request)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        """See `AgentMiddleware`."""
        children.refuse_provider_tools(request, [self._gate])
        return await handler(request)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]) -> Result:
        """See `AgentMiddleware`."""
        return _call(self._scope(request), request, handler)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        """See `AgentMiddleware`."""
        return await _acall(self._scope(request), request, handler)

    def _scope(self, request: ToolCallRequest) -> Scope:
        if delegation.is_inherited(self._gate):
            return _scope(request)
        # Other middleware may supply a tool that the node was not built with.
        tools = [*request.runtime.tools, *filter(None, [request.tool])]
        self._gate.check_names([tool.name for tool in tools], children.tool_names(tools))
        scope = _scope(request, [RunGate(self._gate, request.runtime, lambda: _thread_id(request))], self._agent)
        # Under "*", the model may have made the name up. The tool node asks, if later middleware supplies such a tool.
        is_unknown = request.tool is None and scope.tool not in self._gate.hook.tools
        return replace(scope, asks_later=is_unknown)


def _scope(request: ToolCallRequest, own: Collection[RunGate] = (), agent: str | None = None) -> Scope:
    key = CallKey.of(request)
    scope = Scope.of(
        framework="langchain",
        key=key,
        agent=agent or children.agent_name(key),
        tool=request.tool_call["name"],
        own=own,
        relays_pause=True,
    )
    children.refuse_remote_subagents(scope)
    children.refuse_if_handed_over(request, scope)
    return scope


def _call(scope: Scope, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]) -> Result:
    def run(request: ToolCallRequest) -> Result:
        with scope.entered(), children.watched(scope):
            return children.noting_handoffs(handler(request), request, scope)

    if not scope.needs_review():
        return run(request)
    if isinstance(arguments := _arguments(request), NotRun):
        return told(request, arguments)
    gated_call = blocking.run(_gated_call(scope, request, arguments))
    return told(request, gated_call.run(lambda permit: noted(run(_approved(request, arguments, permit)), permit)))


async def _acall(
    scope: Scope, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
) -> Result:
    async def run(request: ToolCallRequest) -> Result:
        with scope.entered(), children.watched(scope):
            return children.noting_handoffs(await handler(request), request, scope)

    if not scope.needs_review():
        return await run(request)
    if isinstance(arguments := _arguments(request), NotRun):
        return told(request, arguments)

    async def run_approved(permit: Permit) -> Result:
        return noted(await run(_approved(request, arguments, permit)), permit)

    gated_call = await _gated_call(scope, request, arguments)
    return told(request, await gated_call.arun(run_approved))


def _follow_children() -> None:
    """LangChain cannot pass middleware to a child, so every tool node looks for its caller's gates."""
    execute, aexecute = ToolNode._execute_tool_sync, ToolNode._execute_tool_async

    def needs_scope(request: ToolCallRequest) -> bool:
        around = delegation.current()
        if request.tool is None:
            return False
        if around and around.key == CallKey.of(request):
            return around.asks_later  # Otherwise its own middleware has let it through.
        return is_guarded() or bool(children.handed_over_gates(request))

    def execute_under_gates(node: ToolNode, request: ToolCallRequest, *rest: Any) -> Any:
        def handler(request: ToolCallRequest) -> Any:
            return execute(node, request, *rest)

        return _call(_scope(request), request, handler) if needs_scope(request) else handler(request)

    async def aexecute_under_gates(node: ToolNode, request: ToolCallRequest, *rest: Any) -> Any:
        async def handler(request: ToolCallRequest) -> Any:
            return await aexecute(node, request, *rest)

        return await (_acall(_scope(request), request, handler) if needs_scope(request) else handler(request))

    ToolNode._execute_tool_sync = execute_under_gates  # type: ignore[method-assign,assignment]
    ToolNode._execute_tool_async = aexecute_under_gates  # type: ignore[method-assign,assignment]


_follow_children()


def _arguments(request: ToolCallRequest) -> Arguments | NotRun:
    if request.tool and request.tool.args_schema is None:
        # LangChain validates nothing for such a tool, and passes on even the arguments that it does not declare.
        return Arguments(request.tool_call["args"], None, _defaults(request.tool))
    model = shown_model(request.tool)
    try:
        whole = request.tool.args_schema if request.tool else None
        return Arguments(request.tool_call["args"], model and _with_validators(whole, model))
    except InvalidArguments as error:
        return NotRun(model_feedback.invalid(f"Its arguments are invalid. {error}"), error.code)


async def _gated_call(scope: Scope, request: ToolCallRequest, arguments: Arguments) -> GatedCall:
    given, messages = request.tool_call, messages_in(request.state)
    # A message keeps its id through every replay and fork, while a provider may use a call's id again.
    asking = next((each.id for each in reversed(messages) if isinstance(each, AIMessage)), None)
    info = request.runtime.execution_info
    return await scope.gated_call(
        ToolCall(given["name"], arguments.shown, given["id"] or ""),
        schema_of(request.tool),
        request.tool.description if request.tool else None,
        messages=transcript.converted(messages, shown_message),
        replay_key=digest(asking or (info.task_id if info else new_id()), given["id"], given["name"], given["args"]),
        chosen=arguments.chosen,
        check_edit=arguments.check_edit,
        pause=_pause if scope.pauses else None,
    )


def _thread_id(request: ToolCallRequest) -> str:
    messages, settings = messages_in(request.state), request.runtime.config.get("configurable", {})
    return str(settings.get("thread_id") or (messages and messages[0].id) or new_id())


def _pause(interruption: Interruption) -> None:
    [call] = interruption.tool_feedbacks
    interrupt({"interruption_id": interruption.id, "name": call.name})


def _defaults(tool: BaseTool) -> dict[str, Any]:
    properties = schema_of(tool).get("properties", {})
    # The schema also has made-up defaults, for `*args` and `**kwargs`.
    optional = [
        each.name for each in inspect.signature(tool._run).parameters.values() if each.default is not each.empty
    ]
    return {name: properties[name]["default"] for name in optional if "default" in properties.get(name, {})}


def _with_validators(whole: Any, shown: type[BaseModel]) -> type[BaseModel]:
    """The model that a tool shows leaves out its injected fields, and also the validators that will run."""
    if not (isinstance(whole, type) and issubclass(whole, BaseModel)):
        return shown
    injected: dict[str, Any] = dict.fromkeys(
        whole.model_fields.keys() - shown.model_fields, (Any, Field(None, exclude=True))
    )
    return create_model(whole.__name__, __base__=whole, **injected) if injected else whole


def _approved(request: ToolCallRequest, arguments: Arguments, permit: Permit) -> ToolCallRequest:
    if arguments.are_approved_as_given(permit):
        return request
    return request.override(tool_call={**request.tool_call, "args": permit.arguments})
