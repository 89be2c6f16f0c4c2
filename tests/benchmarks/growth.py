"""How a long thread, and a full store, weigh on the server. Run it with `make bench`."""

import sqlite3
import statistics
from contextlib import closing
from functools import partial

from tests.benchmarks import peers
from tests.benchmarks.measuring import compare, cycle, in_turns, milliseconds, new_server, times
from tests.support.readers import megabytes

CYCLES, STORED, PENDING, FEW = 200, 100_000, 10_000, 100


def long_thread(server, peer):
    def size():
        return server.sql("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")[0][0]

    cycle(server)
    before = size()
    times(partial(cycle, server, "long"), CYCLES)
    peer.times("sqlite", CYCLES, "long")
    ours, theirs = (size() - before) / 1e6, peer.stored_bytes() / 1e6
    compare(f"Stored for {CYCLES} cycles on one thread", [ours], "LangChain, SqliteSaver", [theirs], "MB")
    taken = in_turns(
        20,
        first=partial(times, partial(cycle, server), 1),
        late=partial(times, partial(cycle, server, "long"), 1),
        their_first=partial(peer.times, "sqlite", 1),
        their_late=partial(peer.times, "sqlite", 1, "long"),
    )
    first, late, their_first, their_late = map(statistics.median, taken.values())
    compare(
        "A cycle after those, against a thread's first",
        [late / first],
        "LangChain, SqliteSaver",
        [their_late / their_first],
        "times",
    )


def fill(server, stored, pending):
    """Copies the rows of one paused run. The last `pending` copies wait, and the others are over."""
    server.client("bot").pause("Refund", agent="bench")
    server.kill()
    new_id, is_over = "printf('%032x', n)", f"n <= {stored - pending}"
    tables = {
        "thread": {"name": "n"},
        "run": {"uid": new_id, "thread_id": "n", "status": f"iif({is_over}, 'COMPLETED', status)"},
        "checkpoint": {"id": new_id, "thread_id": "n", "run_id": "n", "parent_id": "NULL"},
        "interruption": {
            "uid": new_id,
            "thread_id": "n",
            "run_id": "n",
            "checkpoint_id": new_id,
            "status": f"iif({is_over}, 'RESUMED', status)",
        },
        "feedback": {"interruption_id": "n"},
    }
    numbers = f"WITH RECURSIVE numbers(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < {stored})"
    with closing(sqlite3.connect(server.folder / "data/sayso.sqlite3")) as store, store:
        for table, changed in tables.items():
            columns = [row[1] for row in store.execute(f"PRAGMA table_info(approvals_{table})")]
            values = ", ".join(({"id": "n"} | changed).get(each, f'"{each}"') for each in columns)
            first = f"(SELECT * FROM approvals_{table} LIMIT 1)"
            store.execute(f"{numbers} INSERT INTO approvals_{table} SELECT {values} FROM numbers, {first}")
    return server.start()


def first_page(server):
    with server.client("first").socket() as socket:
        socket.recv()


def full_store(few, many):
    taken = [[milliseconds(partial(first_page, server)) for server in (few, many)] for _ in range(30)]
    small, large = map(statistics.median, zip(*taken, strict=True))
    print(f"Inbox with {STORED:,} stored, {PENDING:,} waiting: {large:.1f} ms, {large / small:.2f} x with {FEW}")
    small, large = map(megabytes, (few, many))
    print(f"Memory with {PENDING:,} paused runs: {large:.0f} MB, against {small:.0f} MB with {FEW}")


def main():
    with new_server() as server, peers.in_process() as peer:
        print(f"Memory when idle: {megabytes(server.start()):.0f} MB")
        long_thread(server, peer)
    with new_server() as few, new_server() as many:
        full_store(fill(few.start(), FEW, FEW), fill(many.start(), STORED, PENDING))


if __name__ == "__main__":
    main()
