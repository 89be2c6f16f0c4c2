"""The data folder: who holds it, and keeping its tables up to date."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone
from filelock import BaseFileLock, FileLock, Timeout

from sayso.errors import Unavailable


@cache
def _server_lock() -> BaseFileLock:
    return FileLock(settings.SAYSO.data_file("server.lock"), timeout=2, thread_local=False)


def hold() -> None:
    """Take the folder for this process, until it ends. A run marked as running is then surely an orphan."""
    try:
        _server_lock().acquire()
    except Timeout:
        raise Unavailable(f"Another Sayso server is using {settings.SAYSO.data_dir}. Stop it first.") from None


def prepare(*, to_serve: bool = False) -> None:
    """Make a new store, or copy an old one and migrate it. Nothing migrates under a running server."""
    with FileLock(settings.SAYSO.data_file("migration.lock")):
        if to_serve:
            hold()
        executor = MigrationExecutor(connection)
        loader = executor.loader
        if any(key not in loader.graph.nodes for key in loader.applied_migrations if key[0] == "approvals"):
            raise Unavailable(f"The store in {settings.SAYSO.data_dir} is from a later release. Upgrade Sayso.")
        if not executor.migration_plan(loader.graph.leaf_nodes()):
            return
        hold()
        try:
            if loader.applied_migrations:
                copy_to(settings.SAYSO.data_file(f"before-upgrade-{timezone.now():%Y%m%d-%H%M%S-%f}.sqlite3"))
            call_command("migrate", verbosity=0, skip_checks=True)
        finally:
            _server_lock().release()


@contextmanager
def snapshot() -> Iterator[None]:
    """Reads inside it see one state of the store. Unlike `atomic`, it keeps no writer waiting."""
    with connection.cursor() as cursor:
        cursor.execute("BEGIN DEFERRED")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def copy_to(path: Path) -> None:
    """Copy the store as it is at one moment, to a new file that only this user can read."""
    settings.SAYSO.data_file("")
    connection.ensure_connection()
    path.touch(mode=0o600, exist_ok=False)
    try:
        with closing(sqlite3.connect(path)) as copy:
            connection.connection.backup(copy)
    except sqlite3.Error as error:
        path.unlink()
        raise Unavailable(f"The store could not be copied to {path}: {error}.") from error
