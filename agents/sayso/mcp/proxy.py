"""The MCP server that clients talk to. Calls to tools go through the gate, and the rest goes straight upstream."""

import asyncio
import json
from collections.abc import Callable, Coroutine
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import Any, Protocol
from uuid import UUID

import anyio.lowlevel
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.context import CallNext, HandlerResult
from pydantic import ValidationError

from sayso import exactjson
from sayso.errors import InvalidRequest, SaysoError
from sayso.mcp import answers, outcomes
from sayso.mcp.gate import Caller, Gate, Sayso
from sayso.mcp.progress import Progress
from sayso.mcp.subscriptions import Subscriptions
from sayso.mcp.upstream import PATIENCE_SECONDS
from sayso.mcp.wire import Standing
from sayso.tracing import propagation, spans

Context = ServerRequestContext[Any, Any]

FIRST_WITHOUT_SESSIONS = "2026-07-28"

# What is not named here is refused, so that no method of a later protocol can run a tool past the gate.
_FORWARDED = {
    "prompts/list": ("cursor",),
    "prompts/get": ("name", "arguments"),
    "resources/list": ("cursor",),
    "resources/templates/list": ("cursor",),
    "resources/read": ("uri",),
    "completion/complete": ("ref", "argument", "context"),
}
# A current client needs this and `ttlMs`, which an older server does not give. For an older client they are dropped.
_COMPLETE = {"resultType": "complete"}
_CACHEABLE = ("tools/list", "prompts/list", "resources/list", "resources/templates/list", "resources/read")


class Exchange(Protocol):
    """One request, as its transport knows it."""

    @property
    def sayso(self) -> Sayso:
        """Acts in the name of the request's account."""

    async def while_open(self, holding: Coroutine[Any, Any, Standing]) -> Standing:
        """Await it, and cancel it if the client goes."""

    def when_answered(self, callback: Callable[[], None]) -> None:
        """Call back if the answer that is about to be given reaches an open connection."""


class Proxy(Server[Any]):
    """It has the upstream's own abilities and instructions, and adds `sayso_wait` and, if asked to, `ask_person`."""

    def __init__(self, gate: Gate, exchange_of: Callable[[Context], Exchange]) -> None:
        super().__init__(gate.upstream.name, version="1", get_tool_input_schema=self._input_schema)
        self._gate = gate
        self._upstream = gate.upstream
        self._exchange_of = exchange_of
        self.middleware = [self._before_greeting]
        self.add_request_handler("tools/list", types.PaginatedRequestParams, self._list_tools)
        self.add_request_handler("tools/call", types.CallToolRequestParams, self._call_tool)
        for method in _FORWARDED:
            self.add_request_handler(method, types.RequestParams, self._forward)
        Subscriptions(self._upstream).add_handlers(self)

    def get_capabilities(self, *args: Any, **kwargs: Any) -> types.ServerCapabilities:
        """Any list may change, since a server that is started again may be a new version."""
        theirs = self._upstream.capabilities
        ours = types.ServerCapabilities(tools=types.ToolsCapability(list_changed=True), completions=theirs.completions)
        if theirs.prompts:
            ours.prompts = types.PromptsCapability(list_changed=True)
        if theirs.resources:
            ours.resources = types.ResourcesCapability(list_changed=True, subscribe=theirs.resources.subscribe)
        return ours

    async def _before_greeting(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        if ctx.method in ("initialize", "server/discover"):
            with suppress(TimeoutError):
                # Clients give up on a greeting after some ten seconds.
                async with asyncio.timeout(PATIENCE_SECONDS / 2):
                    await self._upstream.until_tried()
            self.instructions = self._upstream.instructions
        return await call_next(ctx)

    def _input_schema(self, tool: str) -> dict[str, Any] | None:
        return self._upstream.tools.get(tool, {}).get("inputSchema")

    async def _forward(self, context: Context, _: object, names: tuple[str, ...] = ()) -> dict[str, Any]:
        given = context.params or {}
        params = {name: given[name] for name in names or _FORWARDED[context.method] if given.get(name) is not None}
        with _in_callers_trace(context):
            result = await self._upstream.forward(context.method, params, context.session.report_progress)
        if context.method in _CACHEABLE:
            # What needs a key must not be served to others from a shared cache.
            result = {"ttlMs": 0, **result, "cacheScope": "private"}
        return _COMPLETE | result

    async def _list_tools(self, context: Context, params: object) -> dict[str, Any]:
        own = [answers.ASK_TOOL, answers.WAIT_TOOL] if self._upstream.entry.ask_person else [answers.WAIT_TOOL]
        if self._upstream.is_up and not self._upstream.capabilities.tools:
            return _COMPLETE | {
                "tools": own if self._upstream.entry.ask_person else [],
                "ttlMs": 0,
                "cacheScope": "private",
            }
        page = await self._forward(context, params, names=("cursor",))
        tools = [tool for tool in page["tools"] if tool["name"] not in [each["name"] for each in own]]
        for tool in tools:
            if _is_older(context) and tool.get("outputSchema", {}).get("type") != "object":
                tool.pop("outputSchema", None)
        if not page.get("nextCursor"):
            tools += own
        return page | {"tools": tools}

    async def _call_tool(self, context: Context, params: types.CallToolRequestParams) -> dict[str, Any]:
        """Of the request's `_meta`, only its trace is passed on: no reviewer has seen the rest."""
        with _in_callers_trace(context), spans.mcp_call(params.name, self._upstream.name):
            return await self._answer_call(context, params)

    async def _answer_call(self, context: Context, params: types.CallToolRequestParams) -> dict[str, Any]:
        exchange = self._exchange_of(context)
        caller = Caller(exchange.sayso, Progress(context.session.report_progress))
        try:
            arguments = _checked(params.arguments or {})
            if params.name == answers.WAIT:
                call = await exchange.while_open(self._gate.wait(caller, _call_id(arguments)))
            else:
                call = await exchange.while_open(self._gate.call(caller, params.name, arguments))
        except SaysoError as error:
            return _COMPLETE | answers.to_refusal(error)
        except ValidationError:
            said = "Unknown tool. Sayso takes no name with invisible characters, spaces at its ends, or over 200."
            raise MCPError(types.INVALID_PARAMS, said) from None
        # The answer to a cancelled request is dropped, and must not count as delivered.
        await anyio.lowlevel.checkpoint_if_cancelled()
        exchange.when_answered(partial(self._gate.note_delivered, caller, call))
        result = answers.to(call, has_output_schema="outputSchema" in self._upstream.tools.get(call.tool, {}))
        return _COMPLETE | (_for_older_client(result) if _is_older(context) else result)


def _in_callers_trace(context: Context) -> AbstractContextManager[None]:
    """`tracestate` is left out, since it could take any text to the upstream unreviewed."""
    meta = (context.params or {}).get("_meta")
    headers = getattr(context.request, "headers", {})
    in_meta = meta.get(propagation.TRACEPARENT) if isinstance(meta, dict) else None
    in_header = headers.get(propagation.TRACEPARENT)
    return propagation.within(propagation.of_parent(in_meta) or propagation.of_parent(in_header))


def _is_older(context: Context) -> bool:
    return context.protocol_version < FIRST_WITHOUT_SESSIONS


def _for_older_client(result: dict[str, Any]) -> dict[str, Any]:
    """Its protocol takes only an object as structured content. The whole answer would be refused for a list."""
    if isinstance(result.get("structuredContent", {}), dict):
        return result
    content = result["content"] or [{"type": "text", "text": outcomes.as_text(result)}]
    return {key: value for key, value in result.items() if key != "structuredContent"} | {"content": content}


def _checked(arguments: dict[str, Any]) -> dict[str, Any]:
    """The `mcp` package reads NaN and 1e999, which a reviewer would be shown as null."""
    try:
        checked: dict[str, Any] = exactjson.parse(exactjson.dumps(arguments))
        json.dumps(arguments, allow_nan=False)
    except ValueError as error:
        raise InvalidRequest(f"Its arguments cannot be shown to a reviewer: {error}.") from None
    return checked


def _call_id(arguments: dict[str, Any]) -> UUID:
    try:
        return UUID(str(arguments.get("id")).strip())
    except ValueError:
        raise InvalidRequest(f'{answers.WAIT} needs "id" to be the very id that a waiting call was given.') from None
