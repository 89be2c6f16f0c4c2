"""A runner's hold on one run: the library's `Journal`, on the database."""

from collections.abc import Callable, Sequence
from functools import partial
from uuid import UUID, uuid4

from django.db import transaction

from approvals import database
from approvals.errors import CrashLoop, Unavailable
from approvals.models import MOVING, Run, RunStatus
from approvals.review import executions, interruptions, turns
from approvals.runs import checkpoints, endings
from approvals.runs.checkpoints import Unsaved
from sayso import END, Checkpoint, Execution, RunnableConfig, Usage
from sayso.errors import Cancelled
from sayso.graph.checkpoints import Pause
from sayso.graph.saver import Position

MAX_TRIES = 3


@transaction.atomic
def take(run_uid: UUID) -> "DatabaseJournal | None":
    """Lease a run that can go on. Any earlier lease is void from here."""
    run = Run.objects.select_related("thread").filter(uid=run_uid, status__in=MOVING).first()
    if run is None:
        return None
    if run.cancel_requested:
        endings.cancel(run)
        return None
    if run.tries >= MAX_TRIES:
        endings.fail(run, CrashLoop(f"The server stopped {MAX_TRIES} times at the same step of this run."))
        return None
    run.lease = uuid4()
    Run.objects.filter(pk=run.pk).update(status=RunStatus.RUNNING, lease=run.lease, tries=run.tries + 1)
    head = checkpoints.head(run.thread_id)
    config = RunnableConfig(run.thread.name, str(head.id), run.metadata)
    usage = Usage(run.prompt_tokens, run.completion_tokens, run.total_tokens)
    return DatabaseJournal(run, Position(config, checkpoints.load(head), turns.at(head.id), usage), head.sequence)


class DatabaseJournal:
    """Checkpoints gather here, and go into the transaction of the next write."""

    def __init__(self, run: Run, position: Position, sequence: int) -> None:
        self.run = run
        self.position = position
        self._head = position.checkpoint
        self._sequence = sequence
        self._usage = position.token_usage
        self._unsaved: list[Unsaved] = []

    def add(self, checkpoint: Checkpoint) -> None:
        """See `Journal`."""
        self._unsaved.append(Unsaved(checkpoint))
        self._head = checkpoint
        if checkpoint.token_usage and checkpoint.node != END:
            self._usage += checkpoint.token_usage

    async def commit(self) -> None:
        """See `Journal`."""
        await self._write(lambda: None)

    async def pause(self, pause: Pause) -> None:
        """See `Journal`."""
        await self._write(partial(interruptions.add, self.run, self._head.id, pause))

    async def claim(self, checkpoint_id: str, call_id: str) -> None:
        """See `Journal`."""
        await self._write(partial(executions.claim, self.run, checkpoint_id, call_id))

    async def report(self, checkpoint_id: str, call_id: str, execution: Execution) -> None:
        """See `Journal`. It needs no lease: what a tool did is true whoever holds the run."""
        await database.call(self._report, checkpoint_id, call_id, execution)

    async def finish(self) -> None:
        """See `Journal`."""
        await self._write(partial(endings.complete, self.run, self._head.state))

    async def fail(self, error: Exception) -> None:
        """See `Journal`. Trouble with the store is not the run's fault, so the sweep takes that one up again."""
        if not isinstance(error, Unavailable):
            await self._write(partial(endings.fail, self.run, error))

    async def _write(self, act: Callable[[], None]) -> None:
        await database.call(self._commit, tuple(self._unsaved), self._usage, act)
        self._sequence += len(self._unsaved)
        self._unsaved.clear()

    @transaction.atomic
    def _commit(self, unsaved: Sequence[Unsaved], usage: Usage, act: Callable[[], None]) -> None:
        is_ours = Run.objects.filter(pk=self.run.pk, lease=self.run.lease, cancel_requested=False).update(
            prompt_tokens=usage.prompt_tokens,
            completion_tokens=usage.completion_tokens,
            total_tokens=usage.total_tokens,
            **({"tries": 1} if unsaved else {}),
        )
        if not is_ours:
            raise Cancelled("The run was cancelled.")
        if unsaved:
            checkpoints.append(self.run, unsaved, after=self._sequence)
        act()

    @transaction.atomic
    def _report(self, checkpoint_id: str, call_id: str, execution: Execution) -> None:
        executions.report(self.run, checkpoint_id, call_id, execution)
        run = Run.objects.get(pk=self.run.pk)
        if run.cancel_requested and not run.is_finished and not executions.is_claimed(run):
            endings.cancel(run)
        elif run.lease == self.run.lease and run.tries > 1:
            Run.objects.filter(pk=run.pk).update(tries=1)
