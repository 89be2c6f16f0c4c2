"""Holds the tools of `HumanInTheLoopMiddleware` to one run for one yes.

LangGraph runs a step again if its process dies before the checkpoint, and would run an approved tool again with it. So
while `run_with_review` resumes a graph, every tool node claims a reviewed call before it runs, and reports afterwards.
A call that has run gives its recorded result, and one that was cut off waits for a person.
"""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from threading import Lock
from typing import Any

from langgraph.errors import GraphInterrupt, ParentCommand
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolNode

from sayso import blocking, exactjson
from sayso.adapters.langchain_shapes import Result, noted, told
from sayso.adapters.langgraph.interrupts import as_python
from sayso.feedback import ExecutionStatus, ToolFeedback
from sayso.remote.client import AsyncClient
from sayso.remote.gated_call import GatedCall, NotRun
from sayso.remote.permits import Permit
from sayso.remote.records import Interruption

# Asked anew after an edit, and edited again: LangGraph then holds arguments that the call no longer shows.
_VERSIONS_THAT_ARE_SHOWN = 2


@dataclass(eq=False)
class _Reviewed:
    """`tool_call_id` is set once a tool node has taken it. `permit` is kept through its tool's `interrupt()`."""

    interruption: Interruption
    call: ToolFeedback
    tool_call_id: str | None = None
    permit: Permit | None = None

    def has_arguments(self, arguments: Any) -> bool:
        own = [self.call.arguments, self.call.original_arguments]
        return any(exactjson.same(as_python(each), arguments) for each in own)


class ApprovedTools:
    """The reviewed calls that a thread's tool nodes may be about to run.

    A batch of requests has no call ids, so a tool call is known by its name and arguments.
    """

    def __init__(self, client: AsyncClient, lease_seconds: float) -> None:
        self._client = client
        self._lease_seconds = lease_seconds
        self._reviewed: list[_Reviewed] = []
        self._lock = Lock()

    def expect(self, calls: Sequence[tuple[Interruption, ToolFeedback]]) -> None:
        """Give them newest first. Those that a tool node has taken stay with that tool call."""
        taken = {(each.interruption.id, each.call.id): each for each in self._reviewed if each.tool_call_id is not None}
        newest = {interruption.id: number for number, (interruption, _) in enumerate(calls)}
        expected = [
            taken.pop((interruption.id, call.id), _Reviewed(interruption, call)) for interruption, call in calls
        ]
        expected.sort(key=lambda each: (newest[each.interruption.id], _progress(each.call)))
        self._reviewed = expected + [each for each in taken.values() if each.permit]

    @contextmanager
    def guarding(self) -> Iterator[None]:
        """Around the graph's `invoke`."""
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def let_go(self) -> None:
        """A tool that still waits at an `interrupt()` will not go on here. Its claim lapses, and goes to a person."""
        for each in self._reviewed:
            if each.permit:
                each.permit.let_go()

    def find(self, request: ToolCallRequest) -> _Reviewed | None:
        """The reviewed call that a tool node is about to run, if it is one."""
        call_id, name = request.tool_call["id"] or "", request.tool_call["name"]
        with self._lock:
            named = [each for each in self._reviewed if each.call.name == name]
            if not named:
                return None
            arguments = as_python(exactjson.plain(request.tool_call["args"]))
            own = [each for each in named if each.tool_call_id == call_id]
            free = [each for each in named if each.tool_call_id is None]
            candidates = [
                *(each for each in own if each.permit),
                *(each for each in free if each.has_arguments(arguments)),
                *(each for each in own if each.has_arguments(arguments)),
                *(each for each in free if each.call.version > _VERSIONS_THAT_ARE_SHOWN and not each.call.execution),
            ]
            if not candidates:
                return None
            candidates[0].tool_call_id = call_id
            return candidates[0]

    async def permit(self, reviewed: _Reviewed) -> Permit | NotRun:
        """Wait until the call may run, or never will."""
        if reviewed.permit:
            permit, reviewed.permit = reviewed.permit, None
            return permit
        gated_call = GatedCall.taking_up(self._client, reviewed.interruption, reviewed.call, self._lease_seconds)
        await gated_call.look()
        return await gated_call.permit()


def _progress(call: ToolFeedback) -> int:
    """Of calls that are alike, the next to run is one that has not begun, or else one that was cut off."""
    if call.execution is None:
        return 0 if call.is_approved or call.result is None else 3
    return 1 if call.execution.status in (ExecutionStatus.CLAIMED, ExecutionStatus.UNKNOWN) else 2


_current: ContextVar[ApprovedTools | None] = ContextVar("sayso_approved_tools", default=None)


def _run(tools: ApprovedTools, request: ToolCallRequest, execute: Callable[[ToolCallRequest], Any]) -> Result:
    if (reviewed := tools.find(request)) is None:
        return execute(request)
    if isinstance(permit := blocking.run(tools.permit(reviewed)), NotRun):
        return told(request, permit)
    try:
        result = noted(execute(_as_approved(request, permit)), permit)
    except BaseException as error:
        blocking.run(_stopped(reviewed, permit, error))
        raise
    blocking.run(permit.returned(result))
    return result


async def _arun(
    tools: ApprovedTools, request: ToolCallRequest, execute: Callable[[ToolCallRequest], Awaitable[Any]]
) -> Result:
    if (reviewed := tools.find(request)) is None:
        return await execute(request)
    if isinstance(permit := await tools.permit(reviewed), NotRun):
        return told(request, permit)
    try:
        result = noted(await execute(_as_approved(request, permit)), permit)
    except BaseException as error:
        await _stopped(reviewed, permit, error)
        raise
    await permit.returned(result)
    return result


def _as_approved(request: ToolCallRequest, permit: Permit) -> ToolCallRequest:
    if exactjson.same(exactjson.plain(request.tool_call["args"]), permit.arguments):
        permit.edit_note = None  # If these are an edit, the middleware has put them there, and tells the model.
        return request
    return request.override(tool_call={**request.tool_call, "args": permit.arguments})


async def _stopped(reviewed: _Reviewed, permit: Permit, error: BaseException) -> None:
    if isinstance(error, GraphInterrupt):
        reviewed.permit = permit
    elif isinstance(error, ParentCommand):
        await permit.returned("It handed over to its parent graph.")
    else:
        await permit.raised(error)


def _guard_tool_nodes() -> None:
    """A graph that is built already takes no middleware, so every tool node looks for the run's reviewed calls."""
    execute, aexecute = ToolNode._execute_tool_sync, ToolNode._execute_tool_async

    def execute_once(node: ToolNode, request: ToolCallRequest, *rest: Any) -> Any:
        if tools := _current.get():
            return _run(tools, request, lambda approved: execute(node, approved, *rest))
        return execute(node, request, *rest)

    async def aexecute_once(node: ToolNode, request: ToolCallRequest, *rest: Any) -> Any:
        if tools := _current.get():
            return await _arun(tools, request, lambda approved: aexecute(node, approved, *rest))
        return await aexecute(node, request, *rest)

    ToolNode._execute_tool_sync = execute_once  # type: ignore[method-assign,assignment]
    ToolNode._execute_tool_async = aexecute_once  # type: ignore[method-assign,assignment]


_guard_tool_nodes()
