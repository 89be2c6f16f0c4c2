"""The journal of a run that this process executes and a server stores."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from uuid import UUID, uuid4

from sayso import blocking, exactjson
from sayso.errors import Cancelled, NotFound, RunLost, SaysoError, TurnChanged, Unavailable, as_run_failure
from sayso.feedback import Execution, ToolFeedback
from sayso.graph.checkpoints import Checkpoint, Pause
from sayso.graph.frontier import Place
from sayso.graph.journal import Position
from sayso.messages import ToolCall
from sayso.outputs import NodeOutput
from sayso.remote import wire
from sayso.remote.client import reportable
from sayso.remote.permits import PARTING_SECONDS
from sayso.remote.threads import RemoteThread


class RemoteJournal:
    """A `LocalJournal`. It renews its lease until the run is given up and its tools have reported."""

    def __init__(self, thread: RemoteThread, position: Position) -> None:
        self.position = position
        self._thread = thread
        self._unsaved: list[wire.SavedCheckpoint] = []
        self._writing = asyncio.Lock()
        self._fault: BaseException | None = None
        self._claims: dict[tuple[str, str], UUID] = {}
        self._at_work: set[tuple[str, str]] = set()
        self._is_closed = False
        self._stop: Callable[[], object] = lambda: None
        self._renewing = blocking.start(self._renew())

    def add(self, checkpoint: Checkpoint) -> None:
        """See `Journal`."""
        self._unsaved.append(self._thread.saved(checkpoint))

    async def commit(self) -> None:
        """See `Journal`."""
        await self._write(None)

    async def screen(self, at: Checkpoint, calls: Sequence[ToolCall], gated: Collection[str]) -> list[ToolCall]:
        """See `Journal`. The server's rules see only the calls that an external agent puts to it."""
        return [call for call in calls if call.name in gated]

    async def pause(self, at: Checkpoint, pause: Pause) -> None:
        """See `Journal`."""
        await self._write(wire.Ask(pause=wire.SavedPause.of(pause, at)), is_last=not at.is_parallel)

    async def ask_anew(self, at: Checkpoint, calls: Sequence[ToolFeedback]) -> None:
        """See `Journal`."""
        await self.pause(at, Pause(calls[0].interruption_id, at.node, tuple(calls)))

    async def claim(self, checkpoint_id: str, call_id: str, *, is_delegated: bool = False) -> None:
        """See `Journal`."""
        act = wire.Claim(claim_id=uuid4(), checkpoint_id=UUID(checkpoint_id), id=call_id, is_delegated=is_delegated)
        await self._write(act)
        if not is_delegated:
            self._claims[checkpoint_id, call_id] = act.claim_id
            self._at_work.add((checkpoint_id, call_id))

    async def report(self, checkpoint_id: str, call_id: str, execution: Execution) -> None:
        """See `Journal`."""
        attachments = [each.to_json() for each in execution.attachments]
        said = {
            "checkpoint_id": checkpoint_id,
            "id": call_id,
            "claim_id": self._claims.get((checkpoint_id, call_id)),
            "status": execution.status.value,
            "output": reportable(execution.output, beside_bytes=len(exactjson.dumps(attachments))),
            "attachments": attachments,
        }
        try:
            # A decision that an earlier process took is reported again, with no claim of ours.
            with suppress(NotFound):
                await self._thread.report(wire.Report.model_validate(said))
                self._thread.sent_attachments |= {each.id for each in execution.attachments}
        finally:
            self._at_work.discard((checkpoint_id, call_id))

    async def until_resumed(self, pause_ids: Sequence[str]) -> None:
        """Never: a branch that is decided meanwhile goes on at the next resume."""
        await asyncio.Event().wait()

    async def reload(self) -> Place:
        """See `Journal`."""
        await self.commit()
        return (await self._thread.read()).place

    async def rest(self, pause_ids: Sequence[str]) -> None:
        """See `Journal`."""
        if not self._is_closed:
            await self._write(wire.Rest(), is_last=True)

    async def finish(self, end: NodeOutput) -> None:
        """See `Journal`."""
        await self._write(wire.Finish(result=exactjson.plain(end.result)), is_last=True)

    async def fail(self, error: Exception, checkpoint_id: str | None = None) -> None:
        """See `Journal`. If the server cannot be told, the lease lapses, and the run can be resumed then."""
        failure = as_run_failure(error)
        act = wire.Fail(code=failure.code, message=reportable(str(failure)), retryable=failure.retryable)
        self._close()
        if not isinstance(self._fault, Unavailable):
            with suppress(SaysoError):
                await self._thread.write([] if self._fault else self._unsaved[: wire.MAX_CHECKPOINTS], act)

    def when_cancelled(self, stop: Callable[[], object]) -> None:
        """See `LocalJournal`."""
        self._stop = stop

    async def cancel(self) -> None:
        """See `LocalJournal`."""
        if self._is_closed:
            return
        try:
            with suppress(SaysoError, TimeoutError):
                async with asyncio.timeout(PARTING_SECONDS):
                    if not self._fault:
                        await self._write(None)
                    await self._thread.cancel()
        finally:
            self._close()

    async def _write(self, act: wire.Act | None, *, is_last: bool = False) -> None:
        async with self._writing:
            # After a write that may or may not have been stored, nothing can be put on top of it.
            if self._fault:
                raise self._fault if isinstance(self._fault, SaysoError) else RunLost
            batch, self._unsaved = self._unsaved, []
            try:
                while len(batch) > wire.MAX_CHECKPOINTS:
                    await self._thread.write(batch[: wire.MAX_CHECKPOINTS], None)
                    del batch[: wire.MAX_CHECKPOINTS]
                has_changed = await self._thread.write(batch, act)
            except BaseException as error:
                self._fault = error
                raise
            if has_changed:
                raise TurnChanged
            if is_last:
                self._close()

    def _close(self) -> None:
        self._is_closed = True
        if not self._at_work:
            self._renewing.cancel()

    async def _renew(self) -> None:
        with suppress(SaysoError):
            while not self._is_closed or self._at_work:
                await asyncio.sleep(self._thread.lease_seconds / 3)
                try:
                    with suppress(Unavailable):
                        await self._thread.write([], None)
                except Cancelled:
                    if not self._is_closed:
                        self._stop()
                    return
