"""LangChain's `create_agent`, and LangGraph's `ToolNode`."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any

from pydantic import BaseModel, Field, create_model

from sayso import blocking, exactjson, notices
from sayso.adapters import Gate, Reviews, extra
from sayso.config import new_id
from sayso.errors import InvalidArguments
from sayso.messages import ToolCall
from sayso.remote.blocking_client import Client
from sayso.remote.client import AsyncClient
from sayso.remote.gating import Passage, Verdict, digest
from sayso.remote.permits import Permit
from sayso.remote.records import Interruption
from sayso.signatures import Form, PlainSchema

with extra("langchain", "langchain"):
    from langchain.agents.middleware import AgentMiddleware
    from langchain_core.messages import AIMessage, BaseMessage, ToolMessage, convert_to_openai_messages
    from langchain_core.tools import BaseTool
    from langchain_core.utils.function_calling import convert_to_openai_function
    from langgraph.prebuilt.tool_node import ToolCallRequest
    from langgraph.types import Command, interrupt

Result = ToolMessage | Command[Any]


class SaysoMiddleware(AgentMiddleware[Any, Any]):
    """Puts each call to these tools to a reviewer. List it last, so that no other middleware changes a call after it.

    With `pause`, the graph is interrupted in place of waiting. Resume it with any value: the server has the decision.
    """

    def __init__(
        self,
        tools: Reviews,
        *,
        agent: str = "langchain",
        client: Client | AsyncClient | None = None,
        timeout_seconds: float | None = None,
        pause: bool = False,
        optional: Collection[str] = (),
    ) -> None:
        self._gate = Gate(tools, client, timeout_seconds, optional)
        self._agent = agent
        self._pauses = pause

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]) -> Result:
        """See `AgentMiddleware`."""
        if not self._is_gated(request):
            return handler(request)
        found = blocking.run(self._passage(request))
        if isinstance(found, Passage):
            return _told(request, found.run(lambda permit: _noted(handler(_approved(request, permit)), permit)))
        return _told(request, found)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        """See `AgentMiddleware`."""

        async def run(permit: Permit) -> Result:
            return _noted(await handler(_approved(request, permit)), permit)

        if not self._is_gated(request):
            return await handler(request)
        found = await self._passage(request)
        return _told(request, await found.arun(run) if isinstance(found, Passage) else found)

    def _is_gated(self, request: ToolCallRequest) -> bool:
        self._gate.check_names([tool.name for tool in request.runtime.tools])
        return request.tool_call["name"] in self._gate

    async def _passage(self, request: ToolCallRequest) -> Passage | Verdict:
        given, messages = request.tool_call, _messages(request.state)
        schema, form = _parameters(request.tool)
        try:
            arguments = form.normalise(given["args"]) if form else exactjson.plain(given["args"])
        except InvalidArguments as error:
            return Verdict(notices.invalid(f"Its arguments are invalid. {error}"), error.code)
        # A message keeps its id through every replay and fork, while a provider may use a call's id again.
        asking = next((each.id for each in reversed(messages) if isinstance(each, AIMessage)), None)
        info, settings = request.runtime.execution_info, request.runtime.config.get("configurable", {})
        return await self._gate.passage(
            ToolCall(given["name"], arguments, given["id"] or ""),
            schema,
            request.tool.description if request.tool else None,
            str(settings.get("thread_id") or (messages and messages[0].id) or new_id()),
            agent=self._agent,
            messages=convert_to_openai_messages(messages),
            replay_key=digest(
                asking or (info.task_id if info else new_id()), given["id"], given["name"], given["args"]
            ),
            check_edit=form.normalise_edit if form else lambda arguments: None,
            pause=_pause if self._pauses else None,
        )


def _pause(interruption: Interruption) -> None:
    [call] = interruption.tool_feedbacks
    interrupt({"interruption_id": interruption.id, "name": call.name})


def _messages(state: Any) -> list[BaseMessage]:
    held = state.get("messages") if isinstance(state, Mapping) else getattr(state, "messages", state)
    return [each for each in held if isinstance(each, BaseMessage)] if isinstance(held, list) else []


def _parameters(tool: BaseTool | None) -> tuple[Mapping[str, Any], Form | None]:
    model = tool and tool.tool_call_schema
    if tool and isinstance(model, type) and issubclass(model, BaseModel):
        return model.model_json_schema(schema_generator=PlainSchema), Form(_with_validators(tool.args_schema, model))
    return (convert_to_openai_function(tool).get("parameters", {}) if tool else {}), None


def _with_validators(whole: Any, shown: type[BaseModel]) -> type[BaseModel]:
    """The model that a tool shows leaves out its injected fields, and also the validators that will run."""
    if not (isinstance(whole, type) and issubclass(whole, BaseModel)):
        return shown
    injected: dict[str, Any] = dict.fromkeys(
        whole.model_fields.keys() - shown.model_fields, (Any, Field(None, exclude=True))
    )
    return create_model(whole.__name__, __base__=whole, **injected) if injected else whole


def _approved(request: ToolCallRequest, permit: Permit) -> ToolCallRequest:
    return request.override(tool_call={**request.tool_call, "args": permit.arguments})


def _noted(result: Result, permit: Permit) -> Result:
    """Records the tool's message, which may be inside a command, and has it tell of an edit."""
    for each in result if isinstance(result, list) else [result]:
        for message in _messages(each.update if isinstance(each, Command) else [each]):
            if isinstance(message, ToolMessage):
                permit.record(message.text, has_failed=message.status == "error")
                if isinstance(message.content, str):
                    message.content = permit.told(message.content)
                elif permit.notice:
                    message.content.insert(0, {"type": "text", "text": permit.notice})
    return result


def _told(request: ToolCallRequest, result: Result | Verdict) -> Result:
    if not isinstance(result, Verdict):
        return result
    call, status = request.tool_call, "success" if result.has_succeeded else "error"
    return ToolMessage(result.text, tool_call_id=call["id"], name=call["name"], status=status)
