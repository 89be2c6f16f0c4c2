"""PostgreSQL's advisory locks, by which the processes on one store know of each other."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

import psycopg
from django.db import connection

from sayso.errors import Unavailable

_SAYSO = int.from_bytes(b"sayso") << 8
SILENT_SECONDS = 10


class Lock(IntEnum):
    STORE = _SAYSO + 1
    """Held, or shared, by each transaction."""
    MIGRATION = _SAYSO + 2
    """Held by the process that is looking at the tables' version, or raising it."""
    IN_USE = _SAYSO + 3
    """Shared by every server and worker."""
    LEAD = _SAYSO + 4
    """Held by the server that does what only one should."""
    AUDIT_LOG = _SAYSO + 5
    """Held by the transaction that is adding to the chain."""
    ALLOWANCES = _SAYSO + 6
    """Held by the transaction that is counting a budget, or a standing approval's uses."""


class Locks:
    """This process's. They are on a connection of their own, and go when that does."""

    def __init__(self) -> None:
        self._connection: psycopg.Connection[tuple[object]] | None = None
        self._is_leading = False

    @contextmanager
    def migrating(self) -> Iterator[None]:
        """One process at a time is inside."""
        with self._connect() as own:
            own.execute("SET lock_timeout = '60s'")
            try:
                own.execute("SELECT pg_advisory_lock(%s)", [Lock.MIGRATION])
            except psycopg.OperationalError:
                raise Unavailable("Another Sayso process is still preparing the database. Try again later.") from None
            yield

    @contextmanager
    def alone(self) -> Iterator[None]:
        """No server or worker is running while this is open."""
        with self._connect() as own:
            if own.execute("SELECT pg_try_advisory_lock(%s)", [Lock.IN_USE]).fetchone() != (True,):
                raise Unavailable("A Sayso server or worker is using the database. Stop them all first.")
            yield

    def hold(self) -> None:
        """Say that the store is in use, until the process ends."""
        if self._connection is None:
            own = self._connect()
            # Or a process that is frozen, or whose machine is gone, would keep the lead.
            own.execute(f"SET idle_session_timeout = '{SILENT_SECONDS}s'")
            own.execute("SELECT pg_advisory_lock_shared(%s)", [Lock.IN_USE])
            self._connection = own

    def keep(self, *, would_lead: bool) -> bool:
        """Call it every few seconds. It takes again what an outage let go, and gives whether this process leads."""
        try:
            self.hold()
            assert self._connection  # noqa: S101
            if would_lead and not self._is_leading:
                tried = self._connection.execute("SELECT pg_try_advisory_lock(%s)", [Lock.LEAD])
                self._is_leading = tried.fetchone() == (True,)
            else:
                self._connection.execute("SELECT 1")
        except (psycopg.Error, Unavailable):
            if self._connection:
                self._connection.close()
            self._connection, self._is_leading = None, False
        return self._is_leading

    def _connect(self) -> psycopg.Connection[tuple[object]]:
        try:
            return psycopg.connect(**connection.get_connection_params(), autocommit=True)
        except psycopg.Error as error:
            raise Unavailable(f"SAYSO_DATABASE_URL: {' '.join(str(error).split())}") from None
