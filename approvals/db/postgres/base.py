"""Each transaction begins by taking its locks, so what it has read still holds when it writes, as on SQLite.

Unless it has said what it is about, it locks the whole store. Those about one thread share the store's lock and take
the thread's. Locks are always taken in one order: the store, idempotency keys, threads, allowances, the audit log.
"""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap
from psycopg.types.string import StrDumperUnknown
from psycopg_pool import PoolTimeout

from approvals.db.postgres.locks import Lock

# A process that freezes with a lock loses its connection, well before those behind it give up.
_BEGIN = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; "
    "SET LOCAL idle_in_transaction_session_timeout = '5s'; SET LOCAL lock_timeout = '10s'; "
)
_KEYS, _THREADS = 1, 2


class _TextDumper(StrDumperUnknown):
    """PostgreSQL refuses a NUL even in a search. No name holds one, and in JSON it is escaped, so a stand-in serves."""

    def dump(self, obj: str) -> Buffer | None:
        return super().dump(obj.replace("\0", "\uffff"))


class DatabaseWrapper(base.DatabaseWrapper):
    # Lengths are checked where a text comes in. SQLite does not check them again, and what it holds must fit here.
    data_types = {**base.DatabaseWrapper.data_types, "CharField": "varchar"}
    scope: tuple[Sequence[str], Sequence[str]] | None = None
    """The idempotency keys and the threads that the transaction is about. `transactions.atomic` sets it."""

    def get_connection_params(self) -> dict[str, Any]:
        given = super().get_connection_params()
        given["context"] = AdaptersMap(given["context"])
        given["context"].register_dumper(str, _TextDumper)
        return given

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        try:
            return super().get_new_connection(conn_params)
        except PoolTimeout:
            raise psycopg.OperationalError("PostgreSQL takes no connection") from None

    def _start_transaction_under_autocommit(self) -> None:
        """Django calls this, where a backend has it, to begin the outermost `atomic`."""
        if self.scope is None:
            locks = [f"pg_advisory_xact_lock({Lock.STORE:d})"]
        else:
            keys, threads = self.scope
            numbers = {(_KEYS, _number(key)) for key in keys if key}
            numbers |= {(_THREADS, _number(thread)) for thread in threads if thread}
            locks = [f"pg_advisory_xact_lock_shared({Lock.STORE:d})"]
            locks += [f"pg_advisory_xact_lock({kind}, {number})" for kind, number in sorted(numbers)]
        try:
            with self.cursor() as cursor:
                cursor.execute(_BEGIN + "; ".join(f"SELECT {each}" for each in locks))
        except BaseException:
            with suppress(psycopg.Error):
                self.connection.rollback()
            raise

    def take_lock(self, name: str) -> None:
        """Until the transaction ends. One that holds the whole store needs no other."""
        if self.scope is not None:
            with self.cursor() as cursor:
                cursor.execute(f"SELECT pg_advisory_xact_lock({Lock[name]:d})")


def _number(name: str) -> int:
    """Names that happen to share one only wait for each other."""
    return zlib.crc32(ascii(name).encode()) >> 1
