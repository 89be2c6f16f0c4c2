"""The OpenAI Agents SDK."""

import copy
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from sayso import exactjson, notices
from sayso.adapters import Gate, Reviews, extra
from sayso.errors import InvalidDefinition, OutcomeUnknown, describe
from sayso.messages import ToolCall, read_arguments
from sayso.remote.blocking_client import Client
from sayso.remote.client import AsyncClient
from sayso.remote.gating import Passage, Verdict, digest
from sayso.remote.permits import Permit
from sayso.signatures import Form
from sayso.tools import as_text

with extra("openai-agents", "openai-agents jsonschema"):
    import jsonschema
    import referencing
    from agents import Agent, FunctionTool, RunContextWrapper, ToolOutputFileContent, ToolOutputImage, ToolOutputText
    from agents import tool as sdk
    from agents.exceptions import ToolTimeoutError
    from agents.function_schema import function_schema
    from agents.tool_context import ToolContext

Context = TypeVar("Context")
ThreadId = str | Callable[[RunContextWrapper[Any]], str] | None

_PARTS = (ToolOutputText, ToolOutputImage, ToolOutputFileContent)


def gate(
    agent: Agent[Context],
    tools: Reviews,
    *,
    thread_id: ThreadId = None,
    client: Client | AsyncClient | None = None,
    timeout_seconds: float | None = None,
    pause: bool = False,
) -> Agent[Context]:
    """A copy of the agent, in which each call to these function tools is put to a reviewer.

    With `pause`, the run ends with `interruptions` in place of waiting. Approve those to resume it: the server has the
    real decision.
    """
    if pause and not thread_id:
        raise InvalidDefinition("pause=True needs a thread_id, by which a saved run is known again.")
    shared = Gate(tools, client, timeout_seconds)
    functions = [each.name for each in agent.tools if isinstance(each, FunctionTool)]
    if missing := [name for name in tools if name not in functions]:
        known = ", ".join(functions) or "none"
        raise InvalidDefinition(f'"{missing[0]}" is gated, but the function tools of "{agent.name}" are: {known}.')
    return agent.clone(
        tools=[
            _Gated(each, shared, agent.name, thread_id, pause=pause).tool()
            if isinstance(each, FunctionTool) and each.name in shared
            else each
            for each in agent.tools
        ]
    )


class _Gated:
    def __init__(self, tool: FunctionTool, shared: Gate, agent: str, thread_id: ThreadId, *, pause: bool) -> None:
        self._original, self._gate, self._agent, self._thread_id = tool, shared, agent, thread_id
        self._pauses = pause
        self._validator = jsonschema.Draft202012Validator(tool.params_json_schema, registry=referencing.Registry())
        # The schema says nothing of defaults and validators, which only the function itself has.
        function = getattr(tool, "__wrapped__", None)
        self._form = function and Form(
            function_schema(function, name_override=tool.name, strict_json_schema=False).params_pydantic_model
        )
        # The SDK would turn an error or a timeout into a result, which would then be reported as a success.
        self._raising = sdk.set_function_tool_failure_error_function(copy.copy(tool), None)
        self._raising.timeout_behavior = "raise_exception"

    def tool(self) -> FunctionTool:
        gated = copy.copy(self._original)
        # The timeout is for the tool, not for its reviewer.
        gated.on_invoke_tool, gated.timeout_seconds = self._invoke, None
        if self._pauses:
            gated.needs_approval = self._is_pending
        return gated

    async def _is_pending(self, context: RunContextWrapper[Any], arguments: dict[str, Any], call_id: str) -> bool:
        found = await self._passage(context, arguments, call_id)
        return isinstance(found, Passage) and (await found.look()).status == "PENDING"

    async def _invoke(self, context: ToolContext[Any], text: str) -> Any:
        async def run(permit: Permit) -> Any:
            return await self._run(context, permit)

        found = await self._passage(context, text or "{}", context.tool_call_id)
        result = await found.arun(run) if isinstance(found, Passage) else found
        return result.text if isinstance(result, Verdict) else result

    async def _passage(self, context: RunContextWrapper[Any], given: object, call_id: str) -> Passage | Verdict:
        tool = self._original
        try:
            arguments = read_arguments(given)
            if self._form:
                arguments = self._form.normalise(arguments)
            else:
                self._validator.validate(arguments)
        except (ValueError, jsonschema.ValidationError) as error:
            fault = getattr(error, "message", error)
            return Verdict(notices.invalid(f"Its arguments are invalid: {fault}."), "INVALID_ARGUMENTS")
        messages = list(_messages(context.turn_input))
        # Only a run that was saved at an approval can come back to the same call.
        may_be_replayed = self._pauses or tool.needs_approval
        named = self._thread_id(context) if callable(self._thread_id) else self._thread_id
        return await self._gate.passage(
            ToolCall(tool.name, arguments, call_id),
            tool.params_json_schema,
            tool.description,
            named or f"{self._agent[:100]}-{digest(messages[:1])[:16]}",
            agent=self._agent,
            messages=messages,
            replay_key=digest(messages, context.usage.requests, call_id, tool.name) if may_be_replayed else None,
            check_edit=self._form.normalise_edit if self._form else lambda arguments: None,
        )

    async def _run(self, context: ToolContext[Any], permit: Permit) -> Any:
        context.tool_arguments = text = exactjson.dumps(permit.arguments)
        try:
            result = await sdk.invoke_function_tool(function_tool=self._raising, context=context, arguments=text)
        except ToolTimeoutError as error:
            raise OutcomeUnknown(describe(error)) from error
        except OutcomeUnknown:
            raise
        except Exception as error:
            handle = sdk.maybe_invoke_function_tool_failure_error_function
            if (said := await handle(function_tool=self._original, context=context, error=error)) is None:
                raise
            permit.record(describe(error), has_failed=True)
            return permit.told(said)
        permit.record(result)
        parts = result if isinstance(result, list) else [result]
        if permit.notice and parts and all(isinstance(part, _PARTS) for part in parts):
            return [ToolOutputText(text=permit.notice), *parts]
        return permit.told(as_text(result)) if permit.notice else result


def _messages(items: list[Any]) -> Iterator[dict[str, Any]]:
    """The run's input. A tool is not told of what the run has added to that."""
    for item in items:
        if "role" in item:
            yield {"role": item["role"], "content": item.get("content")}
        elif item.get("type") == "function_call":
            call = {"id": item["call_id"], "name": item["name"], "arguments": item["arguments"]}
            yield {"role": "assistant", "toolCalls": [call]}
        elif item.get("type") == "function_call_output":
            yield {"role": "tool", "toolCallId": item["call_id"], "content": item["output"]}
