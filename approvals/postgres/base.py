"""Each transaction begins by waiting for its turn, as SQLite's do.

So on either database what a transaction has read still holds when it writes, and no act needs a lock of its own.
The audit log is one chain, which puts the acts in one order anyway.
"""

from contextlib import suppress
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap
from psycopg.types.string import StrDumperUnknown

from approvals.postgres.locks import Lock

# A process that freezes in its turn loses its connection, well before those behind it give up.
_BEGIN = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; "
    "SET LOCAL idle_in_transaction_session_timeout = '5s'; SET LOCAL lock_timeout = '10s'; "
)


class _TextDumper(StrDumperUnknown):
    """PostgreSQL refuses a NUL even in a search. No name holds one, and in JSON it is escaped, so a stand-in serves."""

    def dump(self, obj: str) -> Buffer | None:
        return super().dump(obj.replace("\0", "\uffff"))


class DatabaseWrapper(base.DatabaseWrapper):
    # Lengths are checked where a text comes in. SQLite does not check them again, and what it holds must fit here.
    data_types = {**base.DatabaseWrapper.data_types, "CharField": "varchar"}
    shares_turn = False
    """Set by `database.alongside`."""

    def get_connection_params(self) -> dict[str, Any]:
        given = super().get_connection_params()
        given["context"] = AdaptersMap(given["context"])
        given["context"].register_dumper(str, _TextDumper)
        return given

    def _start_transaction_under_autocommit(self) -> None:
        """Django calls this, where a backend has it, to begin the outermost `atomic`."""
        take = "pg_advisory_xact_lock_shared" if self.shares_turn else "pg_advisory_xact_lock"
        try:
            with self.cursor() as cursor:
                cursor.execute(f"{_BEGIN}SELECT {take}({Lock.TURN:d})")
        except BaseException:
            with suppress(psycopg.Error):
                self.connection.rollback()
            raise
