"""A small made-up shop in the data folder. It is all that the example tools can touch."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sayso.examples.setup import settings

QUERY_SECONDS = 5

_FOLDER = settings.data_dir / "sandbox"
_FILES = {
    "exports/orders-2024.csv": 900,
    "exports/orders-2025.csv": 1400,
    "exports/customers-2025.csv": 300,
    "reports/current-quarter.csv": 120,
}
_SHOP = """
CREATE TABLE customers (email TEXT PRIMARY KEY, plan TEXT, active INTEGER, last_seen TEXT);
INSERT INTO customers VALUES
    ('billing@example.com', 'business', 1, '2026-11-30'), ('office@example.org', 'team', 1, '2026-10-12'),
    ('trial-17@example.net', 'trial', 1, '2024-03-08'), ('trial-23@example.net', 'trial', 1, '2024-06-21'),
    ('trial-31@example.net', 'trial', 1, '2024-11-02'), ('trial-64@example.net', 'trial', 1, '2026-09-17');
CREATE TABLE orders (id TEXT PRIMARY KEY, customer TEXT, item TEXT, total_cents INTEGER, refunded_cents INTEGER);
INSERT INTO orders VALUES
    ('A-1001', 'billing@example.com', 'Desk lamp', 12900, 0),
    ('A-1002', 'office@example.org', 'Standing desk', 64900, 0),
    ('A-1003', 'office@example.org', 'Cable tray', 2450, 0),
    ('A-1004', 'billing@example.com', 'Meeting table', 189900, 0),
    ('A-1005', 'billing@example.com', 'Office chair', 74900, 0);
"""
_making = threading.Lock()


def folder() -> Path:
    """The sandbox, which is made on first use."""
    with _making:
        if not (_FOLDER / "shop.sqlite3").exists():
            reset()
    return _FOLDER


def reset() -> None:
    """Put the shop and its files back as they began."""
    for name, rows in _FILES.items():
        path = _FOLDER / "files" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("id,total\n" + "".join(f"{row},{row % 97}.00\n" for row in range(rows)))
    with closing(sqlite3.connect(":memory:")) as new, closing(sqlite3.connect(_FOLDER / "shop.sqlite3")) as kept:
        new.executescript(_SHOP)
        new.backup(kept)


@contextmanager
def shop(*, copy: bool = False) -> Iterator[sqlite3.Connection]:
    """A transaction on the shop's database, or on a copy of it that is then thrown away."""
    with closing(sqlite3.connect(folder() / "shop.sqlite3")) as kept, closing(sqlite3.connect(":memory:")) as spare:
        if copy:
            kept.backup(spare)
        connection = spare if copy else kept
        # ATTACH and VACUUM INTO would reach other files, such as Sayso's own store.
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 100_000)
        connection.execute("PRAGMA max_page_count = 1000")
        # A pragma could lift that limit, and some apply to the whole process.
        connection.set_authorizer(lambda action, *_: sqlite3.SQLITE_DENY * (action == sqlite3.SQLITE_PRAGMA))
        deadline = time.monotonic() + QUERY_SECONDS
        connection.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
        with connection:
            yield connection
