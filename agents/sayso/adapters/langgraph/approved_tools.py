"""Holds the tools of `HumanInTheLoopMiddleware` to one run for one yes.

LangGraph runs a step again if its process dies before the checkpoint, and would run an approved tool again with it. So
while `run_with_review` resumes a graph, every tool node claims a reviewed call before it runs, and reports afterwards.
A call that has run gives its recorded result, and one that was cut off waits for a person.
"""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import groupby
from threading import Lock
from typing import Any, Self

from langchain_core.messages import AIMessage
from langgraph.errors import GraphInterrupt, ParentCommand
from langgraph.prebuilt.tool_node import ToolCallRequest, ToolNode

from sayso import blocking, exactjson
from sayso.adapters.langchain_shapes import messages_in, noted, told
from sayso.adapters.langgraph.interrupts import as_json, is_in_batch, place_of
from sayso.feedback import ToolFeedback
from sayso.remote.client import AsyncClient
from sayso.remote.gated_call import GatedCall, NotRun
from sayso.remote.permits import Permit
from sayso.remote.records import Interruption


@dataclass(frozen=True, slots=True)
class _ModelsCall:
    """A tool call as the model made it, before any edit. `twins_before` counts the like ones in its message."""

    message_id: str | None
    id: str
    name: str
    arguments: Any
    twins_before: int = 0

    @classmethod
    def of(cls, request: ToolCallRequest) -> Self:
        call = request.tool_call
        asking = next((each for each in reversed(messages_in(request.state)) if isinstance(each, AIMessage)), None)
        calls = asking.tool_calls if asking else []
        place = next((number for number, each in enumerate(calls) if each["id"] == call["id"]), None)
        if asking is None or place is None:
            return cls(None, call["id"] or "", call["name"], as_json(call["args"]))
        own = calls[place]
        twins = [each for each in calls[:place] if (each["name"], each["args"]) == (own["name"], own["args"])]
        return cls(asking.id, own["id"] or "", own["name"], as_json(own["args"]), len(twins))


@dataclass(eq=False)
class _Reviewed:
    """`taken_by` is set once a tool node has it. `permit` is kept through its tool's `interrupt()`."""

    interruption: Interruption
    call: ToolFeedback
    taken_by: _ModelsCall | None = None
    permit: Permit | None = None

    def was_made_for(self, call: _ModelsCall) -> bool:
        asked = self.call.arguments if self.call.original_arguments is None else self.call.original_arguments
        return self.call.name == call.name and exactjson.same(asked, call.arguments)


class ApprovedTools:
    """The reviewed calls that a thread's tool nodes may be about to run.

    One call's request has its id. A batch has none, so there a call is known by what the model asked, and by its order.
    """

    def __init__(self, client: AsyncClient, lease_seconds: float) -> None:
        self._client = client
        self._lease_seconds = lease_seconds
        self._reviewed: list[_Reviewed] = []
        self._lock = Lock()

    def expect(self, calls: Sequence[tuple[Interruption, ToolFeedback]]) -> None:
        """Give the newest interruption's first, each in its own order. Those that were taken stay so."""
        known = {(each.interruption.id, each.call.id): each for each in self._reviewed if each.taken_by}
        expected = [
            known.pop((interruption.id, call.id), _Reviewed(interruption, call)) for interruption, call in calls
        ]
        self._reviewed = expected + [each for each in known.values() if each.permit]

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
        if not self._reviewed:
            return None
        call = _ModelsCall.of(request)
        with self._lock:
            for candidate in self._candidates(call):
                if candidate.taken_by in (None, call):
                    candidate.taken_by = call
                    return candidate
        return None

    def _candidates(self, call: _ModelsCall) -> Iterator[_Reviewed]:
        """One from each interruption that may be about this call, newest first."""
        for _, reviewed in groupby(self._reviewed, key=lambda each: each.interruption.id):
            cards = list(reviewed)
            if cards[0].call.id.endswith(place_of(call.id)) and cards[0].call.name == call.name:
                yield cards[0]
            elif is_in_batch(cards[0].call):
                yield from [each for each in cards if each.was_made_for(call)][call.twins_before :][:1]

    async def permit(self, reviewed: _Reviewed) -> Permit | NotRun:
        """Wait until the call may run, or never will."""
        if reviewed.permit:
            permit, reviewed.permit = reviewed.permit, None
            return permit
        gated_call = GatedCall.taking_up(self._client, reviewed.interruption, reviewed.call, self._lease_seconds)
        await gated_call.look()
        return await gated_call.permit()


_current: ContextVar[ApprovedTools | None] = ContextVar("sayso_approved_tools", default=None)


def _run(tools: ApprovedTools, request: ToolCallRequest, execute: Callable[[ToolCallRequest], Any]) -> Any:
    if (reviewed := tools.find(request)) is None:
        return execute(request)
    if isinstance(permit := blocking.run(tools.permit(reviewed)), NotRun):
        return told(request, permit)
    try:
        with permit.running():
            result = noted(execute(_as_approved(request, reviewed, permit)), permit)
    except BaseException as error:
        blocking.run(_stopped(reviewed, permit, error))
        raise
    blocking.run(permit.returned(result))
    return result


async def _arun(
    tools: ApprovedTools, request: ToolCallRequest, execute: Callable[[ToolCallRequest], Awaitable[Any]]
) -> Any:
    if (reviewed := tools.find(request)) is None:
        return await execute(request)
    if isinstance(permit := await tools.permit(reviewed), NotRun):
        return told(request, permit)
    try:
        with permit.running():
            result = noted(await execute(_as_approved(request, reviewed, permit)), permit)
    except BaseException as error:
        await _stopped(reviewed, permit, error)
        raise
    await permit.returned(result)
    return result


def _as_approved(request: ToolCallRequest, reviewed: _Reviewed, permit: Permit) -> ToolCallRequest:
    """Every value that was shown stands. Other middleware may add its own, such as the user's id."""
    given = request.tool_call["args"]
    shown = {*permit.arguments, *(reviewed.call.original_arguments or ())}
    if exactjson.same(as_json({name: value for name, value in given.items() if name in shown}), permit.arguments):
        permit.edit_note = None  # If these are an edit, the middleware has put them there, and tells the model.
        return request
    added = {name: value for name, value in given.items() if name not in shown}
    return request.override(tool_call={**request.tool_call, "args": permit.arguments | added})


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
