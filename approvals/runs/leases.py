"""A runner's hold on one run, on the database's side. Everything here runs on the database's thread."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from uuid import UUID, uuid4

from django.db import transaction

from approvals.errors import CrashLoop
from approvals.models import CARRIED, MOVING, InterruptionStatus, Run, RunKind, RunStatus
from approvals.review import executions, turns
from approvals.runs import checkpoints, endings, events, places
from approvals.runs.checkpoints import Unsaved
from approvals.runs.events import NewEvent
from sayso import Execution, ExecutionStatus, RunnableConfig, Usage
from sayso.errors import RunLost
from sayso.graph.places import Place
from sayso.graph.saver import Position

MAX_TRIES = 3

Act = Callable[[], Sequence[NewEvent] | None]
"""A change that a commit also makes, which may give events of its own."""


@dataclass(slots=True)
class Batch:
    """What a run has done since its last write. `usage` is its sum so far."""

    usage: Usage
    is_validating: bool = False
    checkpoints: list[Unsaved] = field(default_factory=list)
    events: list[NewEvent] = field(default_factory=list)


@transaction.atomic
def take(run_uid: UUID) -> "Lease | None":
    """Lease a run that can go on. Any earlier lease is void from here."""
    run = Run.objects.select_related("thread").filter(uid=run_uid, kind=RunKind.HOSTED, status__in=MOVING).first()
    if run is None:
        return None
    if run.cancel_requested:
        endings.cancel(run)
        return None
    if run.tries >= MAX_TRIES:
        endings.fail(run, CrashLoop(f"The server stopped {MAX_TRIES} times at the same step of this run."))
        return None
    if run.status in CARRIED:
        events.append(run, [events.warning("RECOVERED", "The run was cut off, and goes on from its last checkpoint.")])
    run.lease = uuid4()
    Run.objects.filter(pk=run.pk).update(status=RunStatus.RUNNING, lease=run.lease, tries=run.tries + 1)
    head = checkpoints.head(run.thread_id)
    config = RunnableConfig(run.thread.name, str(head.id), run.metadata)
    usage = Usage(run.prompt_tokens, run.completion_tokens, run.total_tokens)
    return Lease(run, Position(config, places.now(head), usage, run.has_gone_back), head.sequence)


class Lease:
    """The right to write to a run, from the position at which it was taken."""

    def __init__(self, run: Run, position: Position, sequence: int) -> None:
        self.run = run
        self.position = position
        self._sequence = sequence
        self._checkpoints: list[Unsaved] = []
        self._events: list[NewEvent] = []

    def commit(self, batch: Batch, act: Act | None = None) -> None:
        """Raises `RunLost` if the lease is void. What a failed commit held goes into the next."""
        self._checkpoints += batch.checkpoints
        self._events += batch.events
        with transaction.atomic():
            self._renew(batch)
            if self._checkpoints:
                checkpoints.append(self.run, self._checkpoints, after=self._sequence)
            if self._events:
                events.append(self.run, self._events)
            if told := act and act():
                events.append(self.run, told)
        self._sequence += len(self._checkpoints)
        self._checkpoints, self._events = [], []

    def place(self) -> Place:
        """Where the run stands, by what has been committed."""
        return places.now(checkpoints.head(self.run.thread_id))

    def _renew(self, batch: Batch) -> None:
        is_ours = Run.objects.filter(pk=self.run.pk, lease=self.run.lease, cancel_requested=False).update(
            status=RunStatus.VALIDATING if batch.is_validating else RunStatus.RUNNING,
            prompt_tokens=batch.usage.prompt_tokens,
            completion_tokens=batch.usage.completion_tokens,
            total_tokens=batch.usage.total_tokens,
            **({"tries": 1} if self._checkpoints else {}),
        )
        if not is_ours:
            raise RunLost

    @transaction.atomic
    def report(self, checkpoint_id: str, call_id: str, execution: Execution) -> None:
        """This alone works with a void lease: what a tool did is true whoever holds the run."""
        executions.report(self.run, checkpoint_id, call_id, execution)
        run = Run.objects.get(pk=self.run.pk)
        if run.cancel_requested and endings.cancel_if_asked(run):
            return
        if execution.status is ExecutionStatus.UNKNOWN and not run.is_finished and needs_person(checkpoint_id):
            events.append(run, [events.interruption(checkpoint_id)])
        elif run.lease == self.run.lease and run.tries > 1:
            Run.objects.filter(pk=run.pk).update(tries=1)


def needs_person(checkpoint_id: str) -> bool:
    """Whether a pause at this checkpoint waits for one."""
    interruption = turns.interruption_at(checkpoint_id)
    return interruption is not None and interruption.status == InterruptionStatus.PENDING
