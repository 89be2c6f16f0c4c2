"""One call through the gate: submit, wait, claim, run, report. The decorator and every adapter use this."""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Self, TypeVar

from opentelemetry.context import Context

from sayso import blocking, exactjson, model_feedback
from sayso.errors import Conflict, InvalidArguments, OutcomeUnknown, SaysoError, Unavailable
from sayso.feedback import DecisionSource, Execution, ExecutionStatus, ToolFeedback
from sayso.messages import Message
from sayso.remote import review_spans, transcript
from sayso.remote.client import AsyncClient
from sayso.remote.permits import PARTING_SECONDS, Permit
from sayso.remote.records import Interruption
from sayso.tracing import propagation, spans

T = TypeVar("T")

RECHECK_SECONDS = 0.5
MIN_CONTEXT_BYTES = 10_000
MAX_NAME_CHARACTERS = 200
EDIT_REFUSED = "The tool refused the edit."


def digest(*parts: object) -> str:
    """A replay key for whatever tells one call from every other."""
    try:
        text = exactjson.dumps(exactjson.plain(parts), sort_keys=True)
    except ValueError:  # A conversation may hold what JSON cannot, such as half a surrogate pair.
        text = ascii(parts)
    return hashlib.sha256(text.encode()).hexdigest()


@dataclass(frozen=True, slots=True)
class NotRun:
    """Why a call is not to be run here. `text` is for the model; `execution` is set if it has run before.

    `call` is set if it was rejected or answered.
    """

    text: str
    code: str
    execution: Execution | None = None
    call: ToolFeedback | None = None

    @property
    def has_succeeded(self) -> bool:
        """Whether an earlier run of it took effect, or a person has answered in its place."""
        if self.call and self.call.is_answered:
            return True
        return self.execution is not None and self.execution.status is ExecutionStatus.SUCCEEDED


@dataclass(kw_only=True)
class GatedCall:
    """One call's way through the gate.

    With a `replay_key`, a second `GatedCall` finds the first one's decision and outcome.
    `check_edit` raises `InvalidArguments` for a reviewer's arguments that the tool would refuse or change.
    `chosen` has those arguments that a replay must repeat, where the others may be made anew, as a default id is.
    `pause` is called, to raise its framework's own pause, in place of waiting for a person.
    """

    client: AsyncClient
    call: ToolFeedback
    thread_id: str
    agent: str
    messages: Sequence[Message | Mapping[str, Any]] = ()
    metadata: Mapping[str, Any] | None = None
    requested_by: str | None = None
    replay_key: str | None = None
    chosen: Mapping[str, Any] | None = None
    timeout_seconds: float | None = None
    lease_seconds: float = 60
    check_edit: Callable[[dict[str, Any]], object] = lambda arguments: None
    pause: Callable[[Interruption], object] | None = None
    _submission: Future[Interruption] | None = field(default=None, init=False)
    _seen: Interruption | None = field(default=None, init=False)
    _traced_version: int = field(default=0, init=False)
    _asked_anew_at: datetime | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        self.client = self.client.pinned()
        self.call = replace(self.call, id=as_name(self.call.id))
        self.thread_id, self.agent = as_name(self.thread_id), as_name(self.agent)

    @classmethod
    def taking_up(
        cls, client: AsyncClient, interruption: Interruption, call: ToolFeedback, lease_seconds: float
    ) -> Self:
        """For a call that has been submitted already, perhaps with others. Whoever did that has traced its review."""
        gated_call = cls(
            client=client,
            call=call,
            thread_id=interruption.thread_id,
            agent=interruption.agent,
            lease_seconds=lease_seconds,
        )
        gated_call._seen = interruption
        gated_call._traced_version = call.version if call.result else 0
        return gated_call

    def run(self, tool: Callable[[Permit], T]) -> T | NotRun:
        """What the tool gives, if it may run. After `OutcomeUnknown`, a person's word is waited for."""
        while True:
            try:
                self._pause_if_pending(blocking.run(self.look()))
                permit = blocking.run(self.permit())
            except KeyboardInterrupt:
                # The process may end before the cancelled wait has seen to this.
                blocking.run(self._leave())
                raise
            if isinstance(permit, NotRun):
                return permit
            with suppress(OutcomeUnknown):
                try:
                    with permit.running():
                        value = tool(permit)
                except BaseException as error:
                    blocking.run(permit.raised(error))
                    raise
                blocking.run(permit.returned(value))
                return value

    async def arun(self, tool: Callable[[Permit], Awaitable[T]]) -> T | NotRun:
        """As `run`."""
        while True:
            self._pause_if_pending(await self.look())
            if isinstance(permit := await self.permit(), NotRun):
                return permit
            with suppress(OutcomeUnknown):
                try:
                    with permit.running():
                        value = await tool(permit)
                except BaseException as error:
                    await permit.raised(error)
                    raise
                await permit.returned(value)
                return value

    def _pause_if_pending(self, interruption: Interruption) -> None:
        # LangGraph's pause returns once for each time that it has been resumed, and then raises.
        while self.pause and interruption.status == "PENDING":
            self.pause(interruption)

    async def look(self) -> Interruption:
        """Its interruption, which the first look submits."""
        if self._seen:
            self._seen = await self.client.get_interruption(self._seen.id)
            return self._seen
        with propagation.recording_review():
            self._submission = blocking.start(self._submit())
        async with self._withdrawn_if_cancelled():
            # It may be stored already, and only its answer has the id by which to withdraw it.
            self._seen = await asyncio.shield(asyncio.wrap_future(self._submission))
        return self._seen

    async def _submit(self) -> Interruption:
        try:
            return await self._submit_call()
        except Conflict:
            if self.chosen is None or not self.replay_key:
                raise
        return await self._replayed(self.chosen)

    async def _replayed(self, chosen: Mapping[str, Any]) -> Interruption:
        """For a replay key that was used with other arguments. If only defaults differ, those that were shown stand."""
        for earlier in reversed(await self.client.list_interruptions(status="", thread_id=self.thread_id)):
            call = earlier.tool_feedbacks[0].read(earlier.id)
            shown = call.arguments if call.original_arguments is None else call.original_arguments
            if (call.id, call.name) == (self.call.id, self.call.name) and _holds(shown, chosen):
                # Only the server knows whether that is the call with this key.
                with suppress(Conflict):
                    return await replace(self, call=replace(self.call, arguments=shown))._submit_call()
        return await replace(self, replay_key=digest(self.replay_key, chosen), chosen=None)._submit_call()

    async def _submit_call(self) -> Interruption:
        try:
            return await self._submit_with_context(transcript.MAX_BYTES)
        except SaysoError as error:
            # There may be less room: beside large arguments, in an older server, or in a proxy, which has no code.
            if error.code not in ("BODY_TOO_LARGE", "INVALID_REQUEST", "UNEXPECTED_ANSWER"):
                raise
        return await self._submit_with_context(MIN_CONTEXT_BYTES)

    async def _submit_with_context(self, max_bytes: int) -> Interruption:
        return await self.client.submit(
            [transcript.fitted_review(self.call, max_bytes)],
            thread_id=self.thread_id,
            agent=self.agent,
            messages=transcript.fitted(self.messages, max_bytes),
            metadata=self.metadata,
            requested_by=self.requested_by,
            replay_key=self.replay_key,
        )

    async def permit(self) -> Permit | NotRun:
        """Wait until the call may run, or never will. A claim from the server is the only way to a permit."""
        seen = self._seen or await self.look()
        try:
            async with self._withdrawn_if_cancelled(), asyncio.timeout(self.timeout_seconds):
                while (found := await self._step(seen)) is None:
                    seen = self._seen = await self.client.wait(seen.id)
                return found
        except TimeoutError:
            await self.withdraw()
            return _not_run_in_time(self._own_call(self._seen or seen))

    @asynccontextmanager
    async def _withdrawn_if_cancelled(self) -> AsyncIterator[None]:
        try:
            yield
        except asyncio.CancelledError:
            await self._leave()
            raise

    async def _leave(self) -> None:
        # With a replay key, whoever takes the work up again will want the answer.
        if not self.replay_key:
            await self.withdraw()

    async def withdraw(self) -> None:
        """Take the call out of the inbox, if the server can be reached."""
        if self._submission:
            with suppress(SaysoError, TimeoutError):
                async with asyncio.timeout(PARTING_SECONDS):
                    self._seen = await self.client.cancel((await asyncio.wrap_future(self._submission)).id)
                self._trace_review(self._seen)

    def _trace_review(self, seen: Interruption) -> Context:
        """Once for each wait, and not for a replay of a call that has run. Gives a parent for the tool's span."""
        if propagation.is_on():
            call = self._own_call(seen)
            if not call.execution and call.version != self._traced_version:
                self._traced_version = call.version
                return review_spans.record(seen, call.id, self._asked_anew_at)
        return review_spans.asked_in(seen)

    def _own_call(self, seen: Interruption) -> ToolFeedback:
        return next(each for each in seen.tool_feedbacks if each.id == self.call.id).read(seen.id)

    async def _step(self, seen: Interruption) -> Permit | NotRun | None:
        call = self._own_call(seen)
        if seen.status == "PENDING":
            return None
        if not_run := _not_run(call):
            self._trace_review(seen)
            return not_run
        if seen.status == "CANCELLED" and not call.execution:
            self._trace_review(seen)
            return NotRun(model_feedback.WITHDRAWN, "CANCELLED")
        if not call.execution:
            with suppress(Conflict, Unavailable):
                return await self._claim(seen)
        # Another process has it, or the server is away.
        await asyncio.sleep(RECHECK_SECONDS)
        return None

    async def _claim(self, seen: Interruption) -> Permit | None:
        asked_at = time.monotonic()
        claim = await self.client.claim(seen.id, self.call.id, self.lease_seconds)
        # An answer that was long on its way may be of a claim that has lapsed since.
        if time.monotonic() - asked_at > self.lease_seconds / 2:
            await self.client.renew(claim)
        asked_in = self._trace_review(seen)
        self._asked_anew_at = datetime.now(UTC)
        try:
            if claim.notice:
                self.check_edit(claim.arguments)
        except InvalidArguments as error:
            await self.client.report(claim, ExecutionStatus.NOT_RUN, f"{EDIT_REFUSED} {error}")
            return None
        span = spans.start_tool(self.call.name, self.call.id, claim.arguments, self.thread_id, asked_in)
        return Permit(self.client, claim, span)


def as_name(given: object) -> str:
    """The name, or a stable one that the server takes. Some providers pack kilobytes into a call's id."""
    name = str(given)
    if len(name.strip()) <= MAX_NAME_CHARACTERS and name.strip().isprintable():
        return name
    start = "".join(filter(str.isprintable, name[:100]))
    return f"{start}-{digest(name)[:32]}"


def _holds(whole: object, part: object) -> bool:
    """Whether two values are the same, but for members that only the first has."""
    if isinstance(whole, Mapping) and isinstance(part, Mapping):
        return all(key in whole and _holds(whole[key], member) for key, member in part.items())
    if isinstance(whole, list) and isinstance(part, list) and len(whole) == len(part):
        return all(map(_holds, whole, part))
    return exactjson.same(whole, part)


def _not_run(call: ToolFeedback) -> NotRun | None:
    """For a call that was rejected or answered, or has its outcome."""
    if call.result and not call.is_approved:
        code = "EXPIRED" if call.source is DecisionSource.EXPIRY else call.result.value
        return NotRun(model_feedback.decision(call) or "", code, call=call)
    if call.execution and call.execution.status in (ExecutionStatus.SUCCEEDED, ExecutionStatus.FAILED):
        return NotRun(model_feedback.result(call, call.execution), "ALREADY_CLAIMED", call.execution)
    return None


def _not_run_in_time(call: ToolFeedback) -> NotRun:
    return _not_run(call) or NotRun(
        model_feedback.cut_short(call, call.execution, model_feedback.UNANSWERED), "EXPIRED", call.execution
    )
