"""Transactions: what each locks, and what it leaves for its last moment.

Every write belongs in one, unless it is one statement that depends on nothing which was read. A transaction keeps other
writers out from its start, so what it has read still holds when it writes.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, InterfaceError, InternalError, OperationalError, connections, transaction

logger = logging.getLogger(__name__)

Item = TypeVar("Item")

Scope = Callable[[], str | None]
"""Gives the name of a transaction's thread, or `None` if that is not found. It is asked only on PostgreSQL."""

OUTAGES = (OperationalError, InterfaceError, InternalError)
"""What Django raises when the store is full, locked, read-only or away."""

_SNAPSHOT = {"sqlite": "BEGIN DEFERRED", "postgresql": "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY"}


def _connection() -> Any:
    return connections[DEFAULT_DB_ALIAS]


@contextmanager
def snapshot() -> Iterator[None]:
    """Reads inside it see one state of the store. Unlike `atomic`, it keeps no writer waiting."""
    connection = _connection()
    with connection.cursor() as cursor:
        cursor.execute(_SNAPSHOT[connection.vendor])
    try:
        yield
    finally:
        connection.commit()  # After a rollback, psycopg would forget the plans that it has had prepared.


@contextmanager
def atomic(*scopes: Scope | None, keys: Sequence[str] = ()) -> Iterator[None]:
    """A transaction, or a part of the one that is open. An error inside it undoes the whole transaction.

    It locks the whole store unless it has `scopes`. It may then write only to those threads, to the audit log, and
    under these idempotency `keys`, and on PostgreSQL it goes on beside the transactions of other threads.
    """
    connection = _connection()
    if connection.in_atomic_block:
        with transaction.mark_for_rollback_on_error() if _is_ours() else transaction.atomic():
            yield
        return
    if connection.vendor == "postgresql":
        connection.scope = _to_lock(scopes, keys)
    connection.takes_last_steps = True
    try:
        with transaction.atomic():
            yield
            if not connection.needs_rollback:
                _take_last_steps(connection)
    finally:
        connection.scope, connection.takes_last_steps = None, False


def _to_lock(scopes: Sequence[Scope | None], keys: Sequence[str]) -> tuple[Sequence[str], Sequence[str]] | None:
    threads = []
    for scope in scopes:
        thread = scope() if scope else None
        if thread is None:
            return None
        threads.append(thread)
    return (keys, threads) if threads else None


@dataclass(slots=True)
class _LastStep:
    """It is kept among Django's `on_commit` functions, since Django drops those when their savepoint is undone."""

    store: Callable[[list[Any]], None]
    item: Any
    is_very_last: bool
    is_taken: bool = False

    def __call__(self) -> None:
        pass


def before_commit(store: Callable[[list[Item]], None], item: Item, *, is_very_last: bool = False) -> None:
    """Have `store` called once, at the end of `atomic`, with all the items that the transaction has left for it.

    In any other transaction it is called at once.
    """
    if _is_ours():
        transaction.on_commit(_LastStep(store, item, is_very_last))
    else:
        store([item])


def _is_ours() -> bool:
    """Whether the open transaction is one that `atomic` began."""
    return bool(getattr(_connection(), "takes_last_steps", False))


def _take_last_steps(connection: Any) -> None:
    # A step may leave more steps, so the list is read again after each.
    while steps := [step for _, step, _ in connection.run_on_commit if type(step) is _LastStep and not step.is_taken]:
        store = min(steps, key=lambda step: step.is_very_last).store
        alike = [step for step in steps if step.store == store]
        for step in alike:
            step.is_taken = True
        store([step.item for step in alike])


def lock_audit_log() -> None:
    """Keep other transactions from adding to it until this one ends."""
    _take_lock("AUDIT_LOG")


def lock_allowances() -> None:
    """The same, for budgets and standing approvals, which threads share. One lock for all of them cannot deadlock."""
    _take_lock("ALLOWANCES")


def _take_lock(name: str) -> None:
    connection = _connection()
    if connection.vendor == "postgresql":
        connection.take_lock(name)


@contextmanager
def apart(failure: str) -> Iterator[None]:
    """One row's part of a sweep, in a transaction of its own. Its fault is logged, and holds up no other row."""
    try:
        with transaction.atomic():
            yield
    except OUTAGES:
        raise
    except Exception:
        logger.exception(failure)
