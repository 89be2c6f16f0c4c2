"""The library's `Journal` and `Listener` for a hosted run. It gathers on the event loop, and writes through a lease."""

import asyncio
import itertools
import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from uuid import UUID

import tenacity

from approvals.db import database
from approvals.findings.examination import Examined
from approvals.hosted import registry
from approvals.hosted.event_buffer import EventBuffer
from approvals.hosted.leases import Act, Batch, Lease
from approvals.models import Interruption, InterruptionStatus
from approvals.review import executions, interruptions
from approvals.review.executions import Unreviewed
from approvals.review.loaders import needs_person
from approvals.rules import rulebook
from approvals.runs import endings, events, examining
from approvals.runs.checkpoints import Unsaved
from approvals.runs.events import NewEvent
from approvals.wakeups import changes, waiting
from sayso import (
    Checkpoint,
    Execution,
    NodeOutput,
    SchemaValidationFailed,
    StreamingOutput,
    ToolCall,
    ToolFeedback,
    ValidationOutput,
)
from sayso.callables import spawn
from sayso.errors import RunLost, TurnChanged, Unavailable
from sayso.graph.checkpoints import Pause
from sayso.graph.frontier import Place

logger = logging.getLogger(__name__)

MERGE_SECONDS = 0.04
# Not zero, so that a step which is over in an instant needs no commit of its own.
AT_ONCE_SECONDS = 0.001


def _note_wait(state: tenacity.RetryCallState) -> None:
    if state.attempt_number == 1 and state.outcome:
        logger.warning("A tool's outcome is kept until it can be stored. %s", state.outcome.exception())


class DatabaseJournal:
    """Checkpoints and events go into the transaction of the next write. Events do not wait long for one."""

    def __init__(self, lease: Lease) -> None:
        self.position = lease.position
        self._lease = lease
        self._run = lease.run
        self._head = self.position.place.checkpoint
        self._usage = self.position.token_usage
        self._unsaved: list[Unsaved] = []
        self._screened: dict[tuple[str, str], Unreviewed] = {}
        self._event_buffer = EventBuffer()
        self._batch_numbers = itertools.count()
        self._validating: set[str] = set()
        self._responses: set[str | None] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._is_flushing = self._has_news = self._is_closed = False

    def close(self) -> None:
        """Hear no more, as from a tool that is past its timeout."""
        self._is_closed = True
        self._stop_timer()

    def on_output(self, output: NodeOutput) -> None:
        """See `Listener`."""
        if self._is_closed or type(output) is NodeOutput:
            return
        is_first_text = False
        if isinstance(output, ValidationOutput):
            (self._validating.add if output.is_validating else self._validating.discard)(output.agent)
        elif isinstance(output, StreamingOutput) and output.chunk is not None:
            is_first_text = output.response_id not in self._responses
            self._responses.add(output.response_id)
        self._event_buffer.add(output, self._head.id)
        self._has_news = True
        if is_first_text:
            self._stop_timer()
        self._flush_in(AT_ONCE_SECONDS if is_first_text else MERGE_SECONDS)

    async def catch_up(self) -> None:
        """See `Listener`. Readers follow the store, so none can hold the run back."""
        await asyncio.sleep(0)

    def add(self, checkpoint: Checkpoint) -> None:
        """See `Journal`."""
        self._unsaved.append(Unsaved(checkpoint))
        self._head = checkpoint
        self._usage += checkpoint.tokens_spent

    async def commit(self) -> None:
        """See `Journal`."""
        await self._write()

    async def screen(self, at: Checkpoint, calls: Sequence[ToolCall], gated: Collection[str]) -> list[ToolCall]:
        """See `Journal`. Each is remembered, so that its claim can go through the rules again."""
        for call in calls:
            self._screened[at.id, call.id] = Unreviewed(call.name, call.arguments, at.path, call.name in gated)
        while (held := await database.call(self._held, at, calls)) is None:
            forms = registry.for_stored_run(self._run.agent).at(at.path).forms
            cards = [
                ToolFeedback(each.id, each.name, each.arguments, schema=getattr(forms.get(each.name), "schema", {}))
                for each in calls
            ]
            for call_id, found in (await self._examine(at, cards)).items():
                self._screened[at.id, call_id] = replace(self._screened[at.id, call_id], examination=found.stored())
        return held

    def _held(self, at: Checkpoint, calls: Sequence[ToolCall]) -> list[ToolCall] | None:
        """`None` if a rule needs findings first. Otherwise a call that no person sees is never examined."""
        book = rulebook.current()
        if any(self._screened[at.id, call.id].lacks_findings(book) for call in calls):
            return None
        return [call for call in calls if not self._screened[at.id, call.id].free_pass(book, self._run)]

    async def _examine(self, at: Checkpoint, calls: Sequence[ToolFeedback]) -> Examined:
        if not calls:
            return {}
        work = partial(examining.examine_at, self._run, at, calls)
        return await database.read_before_writing(work, self._run.owner_name)

    async def pause(self, at: Checkpoint, pause: Pause) -> None:
        """See `Journal`."""
        examined = await self._examine(at, pause.tool_feedbacks)
        store = partial(interruptions.add, self._run, at, pause, examined, ungated=self._ungated(at))
        await self._stop_for_a_person(at, store)

    async def ask_anew(self, at: Checkpoint, calls: Sequence[ToolFeedback]) -> None:
        """See `Journal`."""
        examined = await self._examine(at, calls)
        store = partial(interruptions.ask_anew, at.id, calls, examined, ungated=self._ungated(at))
        await self._stop_for_a_person(at, store)

    def _ungated(self, at: Checkpoint) -> set[str]:
        return {key[1] for key, call in self._screened.items() if key[0] == at.id and not call.is_gated}

    async def _stop_for_a_person(self, at: Checkpoint, store: Callable[[], Interruption]) -> None:
        is_waiting = False

        def act() -> list[NewEvent]:
            nonlocal is_waiting
            interruption = store()
            is_waiting = interruption.status != InterruptionStatus.RESUMED
            return [events.interruption(interruption)] if is_waiting else []

        await self._write(act)
        if not is_waiting:
            raise TurnChanged
        if not at.is_parallel:
            self.close()

    async def claim(self, checkpoint_id: str, call_id: str, *, is_delegated: bool = False) -> None:
        """See `Journal`."""
        unreviewed, is_claimed = self._screened.pop((checkpoint_id, call_id), None), False

        def act() -> list[NewEvent]:
            nonlocal is_claimed
            row = executions.claim(self._run, checkpoint_id, call_id, is_delegated=is_delegated, unreviewed=unreviewed)
            if row is None:
                return [events.interruption_at(checkpoint_id)] if needs_person(checkpoint_id) else []
            self._lease.keep(row)
            is_claimed = True
            return []

        await self._write(act)
        if not is_claimed:
            raise TurnChanged

    # An outcome is known nowhere else. Given up, it would look like a crash, and a person might have it run again.
    @tenacity.retry(
        retry=tenacity.retry_if_exception_type(Unavailable),
        wait=tenacity.wait_exponential(multiplier=0.1, max=5),
        before_sleep=_note_wait,
    )
    async def report(self, checkpoint_id: str, call_id: str, execution: Execution) -> None:
        """See `Journal`."""
        await self._lease.report(checkpoint_id, call_id, execution)

    async def until_resumed(self, pause_ids: Sequence[str]) -> None:
        """See `Journal`."""
        with waiting.watching(changes.interruptions, uids=[UUID(each) for each in pause_ids]) as watch:
            while not await database.call(interruptions.any_resumed, pause_ids):
                await watch.changed()

    async def reload(self) -> Place:
        """See `Journal`."""
        await self._write()
        return await database.read(self._lease.place)

    async def rest(self, pause_ids: Sequence[str]) -> None:
        """See `Journal`."""
        if not self._is_closed:
            self.close()
            await self._write(partial(interruptions.rest, self._run, pause_ids))

    async def finish(self, end: NodeOutput) -> None:
        """See `Journal`."""
        self.close()
        await self._write(partial(endings.complete, self._run, end, self._head.id))

    async def fail(self, error: Exception, checkpoint_id: str | None = None) -> None:
        """See `Journal`. Trouble with the store is not the run's fault, so the sweep takes that one up again."""
        self.close()
        if isinstance(error, SchemaValidationFailed) and error.token_usage:
            self._usage += error.token_usage
        if not isinstance(error, Unavailable):
            await self._write()  # The failure's events must be the last.
            await self._write(partial(endings.fail, self._run, error, checkpoint_id))

    async def _write(self, act: Act | None = None) -> None:
        while self._event_buffer.is_backed_up:
            await self._write_batch()
        await self._write_batch(act)

    async def _write_batch(self, act: Act | None = None) -> None:
        # Nothing is awaited between taking a batch and queueing it, so batches commit in the order they were taken.
        self._has_news = self._event_buffer.is_backed_up
        batch = Batch(next(self._batch_numbers), self._usage, bool(self._validating), events=self._event_buffer.take())
        if not self._has_news:
            batch.checkpoints, self._unsaved = self._unsaved, []
        self._stop_timer()
        await self._lease.commit(batch, act)

    def _flush_in(self, seconds: float) -> None:
        # One flush at a time: a busy store then gets fewer and larger batches, not a longer queue.
        if self._timer is None and self._has_news and not (self._is_flushing or self._is_closed):
            self._timer = asyncio.get_running_loop().call_later(seconds, lambda: spawn(self._flush()))

    async def _flush(self) -> None:
        if self._is_closed or not self._has_news:
            return
        self._is_flushing = True
        try:
            await self._write_batch()
        except (RunLost, Unavailable):
            self.close()  # The run's own next write finds that out too.
        finally:
            self._is_flushing = False
            self._flush_in(0 if self._event_buffer.is_backed_up else MERGE_SECONDS)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
