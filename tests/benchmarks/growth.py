"""How a long thread, and a full store, weigh on the server. Run it with `make bench`."""

import sqlite3
import statistics
import tempfile
from contextlib import ExitStack, closing
from functools import partial

import psutil

from sayso import HumanInTheLoopHook, ReactAgent, ScriptedModel, ToolCall, ToolMessage
from tests.benchmarks.cycle import milliseconds, refund
from tests.support.client import ok
from tests.support.server import Server

CYCLES, STORED, PENDING, FEW = 200, 100_000, 10_000, 100


def instant(messages):
    return (
        "Done." if isinstance(messages[-1], ToolMessage) else [ToolCall("refund", {"order": "A" * 180, "amount": 40})]
    )


agent = ReactAgent(
    name="bench", model=ScriptedModel(instant), tools=[refund], hooks=[HumanInTheLoopHook({"refund": ""})]
)


def started(stack):
    server = Server(stack.enter_context(tempfile.TemporaryDirectory()), SAYSO_AGENTS="tests.benchmarks.growth:agent")
    server.make_accounts()
    stack.callback(server.kill)
    return server.start()


def cycle(server, thread):
    pause = server.client("bot").pause("Refund", thread, agent="bench")
    ok(server.client("first").approve(pause))
    assert server.client("bot").run_of(pause)["status"] == "COMPLETED"


def long_thread(server):
    def size():
        return server.sql("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")[0][0]

    cycle(server, None)
    before = size()
    for _ in range(CYCLES):
        cycle(server, "long")
    print(f"Stored for {CYCLES} cycles on one thread: {(size() - before) / 1e6:.2f} MB")
    times = [[milliseconds(partial(cycle, server, thread)) for thread in (None, "long")] for _ in range(20)]
    first, late = map(statistics.median, zip(*times, strict=True))
    print(f"A cycle after {CYCLES} others: {late:.1f} ms, {late / first:.2f} x a thread's first")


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
    times = [[milliseconds(partial(first_page, server)) for server in (few, many)] for _ in range(30)]
    small, large = map(statistics.median, zip(*times, strict=True))
    print(f"Inbox with {STORED:,} stored, {PENDING:,} waiting: {large:.1f} ms, {large / small:.2f} x with {FEW}")
    small, large = (psutil.Process(each.process.pid).memory_info().rss / 1e6 for each in (few, many))
    print(f"Memory with {PENDING:,} paused runs: {large:.0f} MB, against {small:.0f} MB with {FEW}")


def main():
    with ExitStack() as stack:
        long_thread(started(stack))
    with ExitStack() as stack:
        full_store(fill(started(stack), FEW, FEW), fill(started(stack), STORED, PENDING))


if __name__ == "__main__":
    main()
