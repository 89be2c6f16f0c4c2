"""A runner's hold on one run. Each write checks the lease first, so a runner that was replaced can add nothing."""

import asyncio
import logging
import os
import socket
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import Any
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from approvals import models
from approvals.db import database, lookups, scopes, transactions
from approvals.db.prepared import prepared
from approvals.db.writing import update
from approvals.errors import CrashLoop
from approvals.hosted import beginning
from approvals.models import LEASED, MOVING, Run, RunKind
from approvals.review import executions, loaders, run_status, unknown_outcomes
from approvals.review.run_status import Step
from approvals.runs import checkpoints, endings, events, frontier, queued
from approvals.runs.checkpoints import Unsaved
from approvals.runs.events import NewEvent
from sayso import Execution, ExecutionStatus, RunnableConfig, Usage
from sayso.errors import RunLost
from sayso.graph.frontier import Place
from sayso.graph.journal import Position

logger = logging.getLogger(__name__)

MAX_TRIES = 3

Act = Callable[[], Sequence[NewEvent] | None]
"""A change that a commit also makes. The events that it gives follow those of the batch."""


@dataclass(slots=True)
class Batch:
    """What a run has done since its last write. `usage` is its sum so far. Its number shows if one was skipped."""

    number: int
    usage: Usage
    is_validating: bool = False
    checkpoints: list[Unsaved] = field(default_factory=list)
    events: list[NewEvent] = field(default_factory=list)


def this_process() -> str:
    return f"process {os.getpid()} on {socket.gethostname()}"


def take(run_uid: UUID, term: timedelta | None = None, agents: Collection[str] | None = None) -> "Lease | None":
    """Lease a run that can go on, unless another's lease is within its `term`. Any earlier lease is void from here.

    If `agents` are given, the run of any other is left as it is.
    """
    with transactions.atomic():
        for run in lookups.runs_with(run_uid):
            if run.is_hosted and run.status in MOVING and (agents is None or run.agent in agents):
                return _take(run, term)
        return None


def _take(run: Run, term: timedelta | None) -> "Lease | None":
    if run.is_queued and not beginning.begin_queued(run):
        return None
    now = timezone.now()
    if term and run.status in LEASED and run.lease_until and run.lease_until > now:
        return None
    if run.status in LEASED and run.tries:
        said = "Run %s, of thread %r, is taken over from %s, which has gone silent."
        logger.warning(said, run.uid, run.thread.name, run.runner or "a process")
    if run.cancel_requested:
        endings.cancel(run)
        return None
    if run.tries >= MAX_TRIES:
        endings.fail(run, CrashLoop(f"The server stopped {MAX_TRIES} times at the same step of this run."))
        return None
    if run.status in LEASED:
        events.append(run, [events.warning("RECOVERED", "The run was cut off, and goes on from its last checkpoint.")])
    was_cut_off = run.status in LEASED
    until = now + term if term else None
    run_status.change(run, Step.TAKEN, lease=uuid4(), runner=this_process(), lease_until=until, tries=run.tries + 1)
    head = checkpoints.head(run.thread_id)
    config = RunnableConfig(run.thread.name, str(head.id), run.metadata)
    lease = Lease(run, Position(config, frontier.now(head), run.usage, run.has_gone_back), head.sequence, term)
    for claim in executions.claims_of(run) if was_cut_off else ():
        lease.keep(claim)
    return lease


def unheld() -> list[Run]:
    """The runs that can go on and have no lease within its term, oldest first."""
    rows = Run.objects.filter(kind=RunKind.HOSTED, status__in=MOVING)
    rows = rows.exclude(status__in=LEASED, lease_until__gt=timezone.now()).exclude(queued.is_held_up())
    return list(rows.only("uid", "agent", "tries").order_by("pk"))


def is_last_try(run: Run) -> bool:
    """Whether one more crash at this step would fail the run."""
    return run.tries == MAX_TRIES - 1


class Lease:
    """The right to write to a run, and the position at which it was taken.

    `tasks` are those that may yet write through it: its run's, and those of started tools, which can outlive that.
    `overdue` has the numbers of its claims whose tools are past their timeouts, and still running.
    """

    def __init__(self, run: Run, position: Position, sequence: int, term: timedelta | None) -> None:
        self.run = run
        self.id = run.lease
        self.position = position
        self.tasks: set[asyncio.Task[Any]] = set()
        self.overdue: set[int] = set()
        self._sequence = sequence
        self._term = term
        self._next_batch = 0
        self._claims: dict[tuple[str, str], int] = {}
        self._checkpoints: list[Unsaved] = []
        self._events: list[NewEvent] = []

    def note_task(self) -> None:
        """Count the current task among them."""
        if (task := asyncio.current_task()) and task not in self.tasks:
            self.tasks.add(task)
            task.add_done_callback(self.tasks.discard)

    async def commit(self, batch: Batch, act: Act | None = None) -> None:
        """Store a batch and do the act, or neither. Raises `RunLost` if the lease is void."""
        await self._write(partial(self._commit, batch, act), if_lost=self._give_up)

    async def report(self, checkpoint_id: str, call_id: str, outcome: Execution) -> None:
        """This alone works with a void lease: what a tool did is true whoever holds the run."""
        await self._write(partial(self._report, checkpoint_id, call_id, outcome))

    async def _write(self, work: Callable[[], None], if_lost: Callable[[], None] | None = None) -> None:
        self.note_task()
        thread = self.run.thread
        # All in one account's turns, whichever task asks, so that batches are stored in their order.
        await database.write(work, scopes.named(thread.name), account=thread.owner_id, if_lost=if_lost)

    def _give_up(self) -> None:
        """The commit may be lost, or only its answer. The run must go on from whatever the store holds."""
        self._next_batch = -1

    def _commit(self, batch: Batch, act: Act | None) -> None:
        """If the act is refused, what the batch held goes into the next."""
        if batch.number != self._next_batch:
            raise RunLost
        self._next_batch += 1
        self._checkpoints += batch.checkpoints
        self._events += batch.events
        self._renew(batch)
        checkpoints.append(self.run, self._checkpoints, after=self._sequence)
        acts_events = act() if act else None
        events.append(self.run, [*self._events, *(acts_events or ())])
        self._sequence += len(self._checkpoints)
        self._checkpoints, self._events = [], []

    def place(self) -> Place:
        """Where the run stands, by what has been committed."""
        return frontier.now(checkpoints.head(self.run.thread_id))

    def _renew(self, batch: Batch) -> None:
        step = Step.VALIDATING if batch.is_validating else Step.WORKING
        columns = Run.usage_columns(batch.usage)
        if self._checkpoints:
            columns["tries"] = 1  # It has made progress, so its earlier crashes no longer count.
        if not run_status.change(self.run, step, only_if={"lease": self.id, "cancel_requested": False}, **columns):
            raise RunLost

    def keep(self, claim: models.Execution) -> None:
        """Speak for this claim. Were the call claimed anew while this runner was frozen, that one would not be its."""
        self._claims[str(claim.checkpoint_id), claim.call_id] = claim.pk

    def _report(self, checkpoint_id: str, call_id: str, outcome: Execution) -> None:
        claim = self._claim(checkpoint_id, call_id)
        run = claim.checkpoint.run
        row = unknown_outcomes.report(run, claim, outcome)
        self.run.size = run.size  # With the tool's attachments, which its next pause counts against the quota.
        transaction.on_commit(partial(self._remember_report, row, outcome))
        if outcome.still_running and self._term:
            update(row, lease_until=timezone.now() + self._term)
        if run.cancel_requested and endings.cancel_if_asked(run):
            return
        if outcome.status is ExecutionStatus.UNKNOWN and not run.is_finished and loaders.needs_person(checkpoint_id):
            events.append(run, [events.interruption_at(checkpoint_id)])
        elif run.tries > 1:
            update(run, only_if={"lease": self.id}, tries=1)

    def _remember_report(self, row: models.Execution, outcome: Execution) -> None:
        self.keep(row)
        if outcome.still_running:
            self.overdue.add(row.pk)
        else:
            self.overdue.discard(row.pk)

    def _claim(self, checkpoint_id: str, call_id: str) -> models.Execution:
        if pk := self._claims.get((checkpoint_id, call_id)):
            return _execution(pk)[0]
        return loaders.standing_executions().get(checkpoint_id=checkpoint_id, call_id=call_id)


@prepared
def _execution(pk: int) -> QuerySet[models.Execution]:
    return loaders.executions_to_report().filter(pk=pk)
