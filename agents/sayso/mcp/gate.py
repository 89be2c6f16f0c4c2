"""Holds an MCP call until a person has decided it, and runs it if they said yes.

One yes runs one call at most once, however its caller retries or leaves. A tool starts only with a claim from Sayso,
which is given once. From the claim to the report, the work is in a task that a caller's leaving does not cancel. And
Sayso keeps the answer, for the same call or `sayso_wait`, until it is told that a caller has it.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar, cast
from uuid import UUID

from mcp import MCPError, types

from sayso import Execution, ExecutionStatus, model_feedback
from sayso.callables import spawn
from sayso.errors import NotFound, SaysoError, Unavailable
from sayso.mcp import wire
from sayso.mcp.progress import Progress
from sayso.mcp.upstream import Upstream
from sayso.mcp.wire import Standing
from sayso.react.ask_person import ask_person
from sayso.remote.client import reportable
from sayso.tracing import propagation, spans

logger = logging.getLogger(__name__)

T = TypeVar("T")

RETRY_SECONDS = 1
HANDOVER_POLL_SECONDS = 0.05
REPORT_SECONDS = 5
"""How long an answer, or a stop, waits for Sayso to record an outcome."""

Sayso = Callable[[wire.Act], Awaitable[Standing | None]]
"""Does an act in the caller's name. One that only records something gives `None`. Raises `SaysoError`."""


@dataclass(frozen=True, slots=True)
class Caller:
    """Whoever made one request."""

    sayso: Sayso
    progress: Progress

    async def standing_after(self, act: wire.Ask | wire.Look | wire.Start) -> Standing:
        """Do an act that tells how its call stands."""
        return cast(Standing, await self.sayso(act))


class Gate:
    """The gate around one upstream's tools, for all of its callers."""

    def __init__(self, upstream: Upstream, lease_seconds: float) -> None:
        self.upstream = upstream
        self._lease_seconds = lease_seconds
        self._started: set[asyncio.Task[Any]] = set()
        self._records: set[asyncio.Task[Any]] = set()
        self._looks: set[asyncio.Timeout] = set()
        self._is_stopping = False

    @property
    def _may_start(self) -> bool:
        return self.upstream.is_up and not self._is_stopping

    async def call(self, caller: Caller, tool: str, arguments: dict[str, Any]) -> Standing:
        """Make a call, or join the same one, and hold it. Raises `SaysoError`, or `MCPError` for an unknown tool."""
        deadline = time.monotonic() + self.upstream.entry.hold_seconds
        if tool == ask_person.name and self.upstream.entry.ask_person:
            question = wire.Ask(tool=tool, arguments=arguments, definition=None, is_question=True)
            return await self._hold(caller, await self._ask(caller, question), deadline)
        if tool not in self.upstream.tools and await self.upstream.until_up():
            await self.upstream.check()
        definition, first_definition = self.upstream.tools.get(tool), self.upstream.first_tools.get(tool)
        ask = wire.Ask(
            tool=tool,
            arguments=arguments,
            definition=definition,
            first_definition=None if first_definition == definition else first_definition,
            allows_read_only=self.upstream.entry.allow_read_only,
            allows_answers=self.upstream.entry.allow_answers,
            lease_seconds=self._lease_seconds if self._may_start else None,
        )
        try:
            call = await self._ask(caller, ask)
        except NotFound:
            if definition:
                raise
            if not self.upstream.is_up:
                raise self.upstream.unreachable() from None
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool: {tool}") from None
        return await self._hold(caller, call, deadline)

    async def wait(self, caller: Caller, call_id: UUID) -> Standing:
        """Hold an earlier call again. Raises `SaysoError`."""
        deadline = time.monotonic() + self.upstream.entry.hold_seconds
        return await self._hold(caller, await caller.standing_after(wire.Look(id=call_id)), deadline)

    def note_delivered(self, caller: Caller, call: Standing) -> None:
        """Call it once the caller has the answer."""
        if call.is_final:
            _keep(self._records, _insist(caller, wire.Delivered(id=call.id)))

    async def finish(self) -> None:
        """End every hold, start no more tools, and wait for those that have started."""
        self._is_stopping = True
        while self._looks:
            self._looks.pop().reschedule(0)
        while self._started:
            await asyncio.wait(self._started)

    async def flush(self) -> None:
        """Wait a little for what Sayso has still to be told."""
        if self._records:
            await asyncio.wait(self._records, timeout=REPORT_SECONDS)

    async def _ask(self, caller: Caller, ask: wire.Ask) -> Standing:
        # This loop ends when its caller leaves. Were it to go on, it would make a new call that nobody wants.
        while True:
            call = await self._act_and_run(caller, ask)
            if call.state != "BEING_DELIVERED":
                return call
            await asyncio.sleep(HANDOVER_POLL_SECONDS)

    async def _hold(self, caller: Caller, call: Standing, deadline: float) -> Standing:
        while not (call.is_final or call.claim):
            # This comes before the deadline, so that even a hold of no time runs a call that was approved.
            if call.state == "APPROVED" and (started := await self._start(caller, call)):
                call = started
                continue
            seconds = min(deadline - time.monotonic(), wire.MAX_WAIT_SECONDS)
            if seconds <= 0 or self._is_stopping:
                break
            before, call = call, await self._look(caller, call, seconds)
            # A caller who has come back to an unknown call waits for the person. Any other is told at once.
            if call.state == "UNKNOWN" and before.state != "UNKNOWN":
                break
        return call

    async def _look(self, caller: Caller, call: Standing, seconds: float) -> Standing:
        if call.state == "APPROVED":
            seconds = min(seconds, RETRY_SECONDS)  # It waits for the upstream, of which Sayso knows nothing.
        waits_for = "a human reviewer" if call.state in ("WAITING", "UNKNOWN") else "the tool"
        telling = spawn(caller.progress.while_waiting(f"Waiting for {waits_for}"))
        until_stopping = asyncio.timeout(None)
        try:
            async with until_stopping:
                self._looks.add(until_stopping)
                return await caller.standing_after(wire.Look(id=call.id, seen=call.state, wait_seconds=seconds))
        except TimeoutError:
            return call
        finally:
            self._looks.discard(until_stopping)
            telling.cancel()

    async def _start(self, caller: Caller, call: Standing) -> Standing | None:
        """Gives `None` if the upstream is away. The approval is then not spent."""
        # Listing shows that the server is alive, and what the tool is now. The yes was for the tool as it was shown.
        if not (self._may_start and await self.upstream.check() and self._may_start):
            return None
        start = wire.Start(
            id=call.id,
            definition=self.upstream.tools.get(call.tool),
            allows_read_only=self.upstream.entry.allow_read_only,
            lease_seconds=self._lease_seconds,
        )
        return await self._act_and_run(caller, start)

    async def _act_and_run(self, caller: Caller, act: wire.Ask | wire.Start) -> Standing:
        async def act_and_run() -> Standing:
            call = await caller.standing_after(act)
            return await self._run(caller, call, call.claim) if call.claim else call

        task = _keep(self._started, act_and_run())
        await asyncio.wait([task])
        return task.result()

    async def _run(self, caller: Caller, call: Standing, claim: wire.Claim) -> Standing:
        renewing = spawn(self._renew(caller, wire.Renew(id=call.id, claim_id=claim.claim_id)))
        asked_in = propagation.of_parent(claim.traceparent)
        with spans.tool(call.tool, str(call.id), claim.arguments, asked_in=asked_in) as span:
            outcome = await self.upstream.call(call.tool, claim.arguments, caller.progress.of_tool)
            spans.note_outcome(span, outcome.status, outcome.output)
        output = reportable(outcome.output)
        report = wire.Report(
            id=call.id, claim_id=claim.claim_id, status=outcome.status, output=output, reply=outcome.reply
        )
        reporting = _keep(self._records, _insist(caller, report))
        reporting.add_done_callback(lambda _: renewing.cancel())
        await asyncio.wait([reporting], timeout=REPORT_SECONDS)
        text = model_feedback.result(None, Execution(ExecutionStatus(outcome.status), output))
        if call.edit_note:
            text = f"{call.edit_note}\n\n{text}"
        return call.model_copy(update={"state": outcome.status, "text": text, "reply": outcome.reply})

    async def _renew(self, caller: Caller, renewal: wire.Renew) -> None:
        # A lapse cannot stop a tool that has started. Its report will settle the call.
        with suppress(SaysoError):
            while True:
                await asyncio.sleep(self._lease_seconds / 3)
                with suppress(Unavailable):
                    await caller.sayso(renewal)


def _keep(tasks: set[asyncio.Task[Any]], work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    task = asyncio.create_task(work)
    tasks.add(task)
    task.add_done_callback(tasks.discard)
    task.add_done_callback(_log_fault)
    return task


def _log_fault(task: asyncio.Task[Any]) -> None:
    """Its caller may have left. A refusal is then no fault, though asyncio would log it as one."""
    if not task.cancelled() and not isinstance(task.exception(), SaysoError | None):
        logger.error("An MCP call failed inside Sayso", exc_info=task.exception())


async def _insist(caller: Caller, act: wire.Report | wire.Delivered) -> None:
    """Go on trying for as long as Sayso is away."""
    try:
        while True:
            with suppress(Unavailable):
                await caller.sayso(act)
                return
            await asyncio.sleep(RETRY_SECONDS)
    except SaysoError as error:
        logger.warning('What came of the MCP call "%s" was not recorded: %s', act.id, error)
