"""The threads on which the API, the sockets and the runner use the database.

One thread does all the writing, and the short reads. SQLite's writers stall one another for seconds when they compete,
and do not when they queue. Reads that can be long have threads of their own. On both, accounts take turns. A request
that waits holds neither a thread nor a connection.

What was acknowledged survives a crash: no write gives its result until its commit is on the disk. Writes that are
waiting at the same moment share that commit, each under a savepoint, so that one's refusal undoes no other.
"""

import asyncio
import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ParamSpec, TypeVar

from django.conf import settings
from django.db import connection, transaction

from approvals.db import transactions
from approvals.db.transactions import OUTAGES, Scope
from approvals.db.turns import Turns
from sayso.errors import Unavailable
from sayso.tracing import propagation

logger = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

# More would save few syncs of the disk, and each write in a commit waits for all the others.
WRITES_IN_A_COMMIT = 4
READER_THREADS = 3
EXAMINER_THREADS = 2
_SLOW_SECONDS = 1
_USUAL_SWITCH_SECONDS = sys.getswitchinterval()
_QUICK_SWITCH_SECONDS = 0.0002

whose_turn: ContextVar[str] = ContextVar("whose_turn", default="")
"""The account for which the current task works. The server's own work takes its turns as one more account."""


@dataclass(eq=False, slots=True)
class _Job:
    work: Callable[[], Any]
    future: Future[Any] = field(default_factory=Future)
    queued_at: float = field(default_factory=time.monotonic)


@dataclass(eq=False, slots=True, kw_only=True)
class _Write(_Job):
    scope: Scope | None
    key: str
    if_lost: Callable[[], None] | None
    trace: Any = field(default_factory=propagation.current)


class _Readers:
    """Threads that only read."""

    def __init__(self, count: int, name: str) -> None:
        self._threads = ThreadPoolExecutor(max_workers=count, thread_name_prefix=name)
        self._jobs: Turns[_Job] = Turns()

    def do(self, work: Callable[[], T], account: str) -> asyncio.Future[T]:
        job = _Job(work)
        self._jobs.put(account, job)
        self._threads.submit(_do_next_long_read, self._jobs)
        return asyncio.wrap_future(job.future)


_writer = ThreadPoolExecutor(max_workers=1, thread_name_prefix="sayso-database")
_writers_jobs: Turns[_Job] = Turns()
_readers = _Readers(READER_THREADS, "sayso-reader")
_examiners = _Readers(EXAMINER_THREADS, "sayso-examiner")
_busy_readers: set[int] = set()
_last_slow_failure = (float("-inf"), "")


async def call(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Run a function on the writer's thread. Once started it runs to its end, even if the caller is cancelled."""
    result: T = await _on_writers_thread(_Job(partial(function, *args, **kwargs)), whose_turn.get())
    return result


async def read(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """The same, for a function that reads a few rows. It sees one state of the store, whatever others commit."""
    return await call(_in_snapshot, partial(function, *args, **kwargs))


async def long_read(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """As `read`, for a function whose time may grow with the store, such as a search. No write waits for it."""
    return await _readers.do(partial(_in_snapshot, partial(function, *args, **kwargs)), whose_turn.get())


async def read_before_writing(work: Callable[[], T], account: str = "") -> T:
    """For slow work that a write needs, such as a call's findings. It waits for no search, and has no snapshot."""
    return await _examiners.do(work, account or whose_turn.get())


async def write(
    work: Callable[[], T],
    scope: Scope | None = None,
    *,
    key: str = "",
    account: str | None = None,
    if_lost: Callable[[], None] | None = None,
) -> T:
    """As `call`, in a transaction with this scope and idempotency key. See `transactions.atomic`.

    One account's writes are done in the order in which they were asked for. `if_lost` is called, before any later
    write, if the store fails and this one may or may not have been committed. The work is in its caller's trace.
    """
    job = _Write(work, scope=scope, key=key, if_lost=if_lost)
    result: T = await _on_writers_thread(job, account or whose_turn.get())
    return result


def _on_writers_thread(job: _Job, account: str) -> asyncio.Future[Any]:
    _writers_jobs.put(account, job)
    _writer.submit(_do_next)
    return asyncio.wrap_future(job.future)


def _in_snapshot(work: Callable[[], T]) -> T:
    with transactions.snapshot():
        return work()


def _do_next() -> None:
    """It is called once for each job, and finds none if an earlier commit has taken that job along."""
    job = _writers_jobs.take()
    if not isinstance(job, _Write):
        if job and _start(job):
            _do_alone(job)
        return
    writes: list[Any] = [job]
    while len(writes) < WRITES_IN_A_COMMIT and (another := _writers_jobs.take(lambda each: type(each) is _Write)):
        writes.append(another)
    if started := [each for each in writes if _start(each)]:
        _commit_together(started)


def _do_next_long_read(jobs: Turns[_Job]) -> None:
    job = jobs.take()
    if job and job.future.set_running_or_notify_cancel():
        try:
            with _quick_to_give_way():
                job.future.set_result(job.work())
        except OUTAGES as error:
            connection.close()
            job.future.set_exception(_unavailable(error))
        except BaseException as error:
            job.future.set_exception(error)
    if settings.SAYSO.database_url:
        connection.close()  # It goes back to the pool, which the pages share.


@contextmanager
def _quick_to_give_way() -> Iterator[None]:
    """After each statement the writer waits for any thread that is computing, which Python lets go on for 5 ms."""
    _busy_readers.add(threading.get_ident())
    sys.setswitchinterval(_QUICK_SWITCH_SECONDS)
    try:
        yield
    finally:
        _busy_readers.discard(threading.get_ident())
        if not _busy_readers:
            sys.setswitchinterval(_USUAL_SWITCH_SECONDS)


def _start(job: _Job) -> bool:
    """Gives false for a job that needs no doing."""
    if not job.future.set_running_or_notify_cancel():
        return False
    failed_at, said = _last_slow_failure
    # Those who queued behind a wait in vain share its answer. Each would otherwise wait as long again, in turn.
    if job.queued_at < failed_at:
        job.future.set_exception(Unavailable(said))
        return False
    return True


def _do_alone(job: _Job) -> None:
    started_at = time.monotonic()
    try:
        job.future.set_result(job.work())
    except OUTAGES as error:
        _fail_for_outage([job], error, started_at)
    except BaseException as error:
        job.future.set_exception(error)


def _commit_together(writes: Sequence[_Write]) -> None:
    started_at = time.monotonic()
    try:
        with transactions.atomic(*(each.scope for each in writes), keys=[each.key for each in writes]):
            answers = [_attempt(each, is_alone=len(writes) == 1) for each in writes]
    except BaseException as error:
        if not isinstance(error, OUTAGES):
            logger.exception("A commit failed")
        for each in writes:
            if each.if_lost:
                each.if_lost()
        _fail_for_outage(writes, error, started_at)
    else:
        for answer in answers:
            answer()


def _attempt(job: _Write, *, is_alone: bool) -> Callable[[], None]:
    """Do a write, or undo it if it raises. Gives the function that tells its caller which, for after the commit."""
    try:
        with transaction.atomic(savepoint=not is_alone), propagation.within(job.trace):
            result = job.work()
            if transaction.get_rollback():
                raise RuntimeError("A write went on after an error that had undone it.")
    except OUTAGES:
        raise
    except BaseException as error:
        return partial(job.future.set_exception, error)
    return partial(job.future.set_result, result)


def _fail_for_outage(jobs: Sequence[_Job], cause: BaseException, started_at: float) -> None:
    global _last_slow_failure
    connection.close()
    if time.monotonic() - started_at > _SLOW_SECONDS:
        _last_slow_failure = (time.monotonic(), str(_unavailable(cause)))
    for job in jobs:
        job.future.set_exception(_unavailable(cause))


def _unavailable(cause: BaseException) -> Unavailable:
    first_line = str(cause).partition("\n")[0].rstrip(".")
    error = Unavailable(f"The store cannot be used just now: {first_line}.")
    error.__cause__ = cause
    return error
