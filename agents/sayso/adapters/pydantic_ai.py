"""Pydantic AI."""

import inspect
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from pydantic import ValidationError

from sayso import exactjson
from sayso.adapters import Gate, Reviews, extra
from sayso.config import new_id
from sayso.errors import InvalidArguments, describe
from sayso.messages import ToolCall
from sayso.remote.blocking_client import Client
from sayso.remote.client import AsyncClient
from sayso.remote.gating import Verdict, digest
from sayso.remote.permits import Permit
from sayso.remote.records import Interruption
from sayso.signatures import faults_of, surprises

with extra("pydantic-ai", "pydantic-ai-slim"):
    from pydantic_ai import ApprovalRequired, ModelRetry, RunContext, ToolFailed
    from pydantic_ai import messages as parts
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset


class SaysoGate(AbstractCapability[Any]):
    """A capability that puts each call to these tools to a reviewer.

    With `pause`, the run ends with `DeferredToolRequests` in place of waiting. Approve those to resume it: the server
    has the real decision.
    """

    def __init__(
        self,
        tools: Reviews,
        *,
        client: Client | AsyncClient | None = None,
        timeout_seconds: float | None = None,
        pause: bool = False,
        optional: Collection[str] = (),
    ) -> None:
        self._gate = Gate(tools, client, timeout_seconds, optional)
        self._pauses = pause

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        """See `AbstractCapability`."""
        return _GatedToolset(toolset, self._gate, self._pauses)


@dataclass
class _GatedToolset(WrapperToolset[Any]):
    gate: Gate
    pauses: bool

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        tools = await super().get_tools(ctx)
        self.gate.check_names(tools)
        return tools

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        if name not in self.gate:
            return await super().call_tool(name, tool_args, ctx, tool)
        shown = _shown(tool_args, tool)
        # A response keeps its time through every replay, while a provider may use a call's id again.
        asking = next((each for each in reversed(ctx.messages) if isinstance(each, parts.ModelResponse)), None)
        passage = await self.gate.passage(
            ToolCall(name, shown, ctx.tool_call_id or ""),
            tool.tool_def.parameters_json_schema,
            tool.tool_def.description,
            (asking and asking.conversation_id) or ctx.conversation_id or new_id(),
            agent=(ctx.agent and ctx.agent.name) or "pydantic-ai",
            messages=list(_messages(ctx.messages)),
            replay_key=digest(asking.timestamp.timestamp() if asking else new_id(), ctx.tool_call_id, name, shown),
            check_edit=lambda arguments: _validated(arguments, ctx, tool),
            pause=_pause if self.pauses else None,
        )

        async def run(permit: Permit) -> Any:
            try:
                is_as_shown = exactjson.same(permit.arguments, shown)
                values = tool_args if is_as_shown else await _edited(permit.arguments, ctx, tool)
                return _noted(await self.wrapped.call_tool(name, values, ctx, tool), permit)
            except (ModelRetry, ToolFailed) as error:
                error.message = permit.told(error.message)
                raise

        if not isinstance(result := await passage.arun(run), Verdict):
            return result
        if result.has_succeeded:
            return result.text
        raise ToolFailed(result.text)


def _pause(interruption: Interruption) -> NoReturn:
    raise ApprovalRequired({"interruption_id": interruption.id})


def _shown(values: dict[str, Any], tool: ToolsetTool[Any]) -> dict[str, Any]:
    """Validated arguments in the shape of their schema, which has a lone model's fields in place of that model."""
    plain: dict[str, Any] = exactjson.plain(values)
    schema = tool.tool_def.parameters_json_schema
    if len(values) == 1 and "properties" in schema:
        [(name, value)] = plain.items()
        if isinstance(value, dict) and name not in schema["properties"] and value.keys() <= schema["properties"].keys():
            return value
    return plain


def _validated(arguments: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]) -> dict[str, Any]:
    try:
        values: dict[str, Any] = tool.args_validator.validate_python(arguments, context=ctx.validation_context)
    except ValidationError as error:
        raise InvalidArguments(faults_of(error)) from None
    except Exception as error:  # A user's validator may raise anything.
        raise InvalidArguments({"": describe(error)}) from error
    if faults := dict(surprises(arguments, _shown(values, tool))):
        raise InvalidArguments(faults)
    return values


async def _edited(arguments: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]) -> dict[str, Any]:
    values = _validated(arguments, ctx, tool)
    if tool.args_validator_func and inspect.isawaitable(checking := tool.args_validator_func(ctx, **values)):
        await checking
    return values


def _noted(result: Any, permit: Permit) -> Any:
    """Records the result, and has it tell of an edit, which Pydantic AI itself would not."""
    if isinstance(result, parts.ToolReturn):
        return replace(result, return_value=_noted(result.return_value, permit))
    permit.record(result)
    if not permit.notice:
        return result
    return permit.told(result) if isinstance(result, str) else [permit.notice, result]


def _messages(history: Sequence[parts.ModelMessage]) -> Iterator[dict[str, Any]]:
    for part in (part for message in history for part in message.parts):
        match part:
            case parts.SystemPromptPart():
                yield {"role": "system", "text": part.content}
            case parts.UserPromptPart(content=said):
                pieces = [said] if isinstance(said, str) else said
                texts = [each if isinstance(each, str) else f"[{type(each).__name__}]" for each in pieces]
                yield {"role": "user", "text": "\n".join(texts)}
            case parts.TextPart():
                yield {"role": "assistant", "text": part.content}
            case parts.ToolCallPart():
                call = {"id": part.tool_call_id, "name": part.tool_name, "arguments": part.args}
                yield {"role": "assistant", "toolCalls": [call]}
            case parts.ToolReturnPart():
                yield {"role": "tool", "name": part.tool_name, "text": part.model_response_str()}
            case parts.RetryPromptPart():
                yield {"role": "tool", "name": part.tool_name, "text": part.model_response()}
