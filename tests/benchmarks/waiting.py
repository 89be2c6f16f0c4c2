"""Measures a server at which 500 external agents wait. Run it with `make bench`."""

import statistics
import threading
import time

import psutil

from sayso import AsyncClient, blocking
from tests.benchmarks.measuring import milliseconds, new_server
from tests.support.client import ok
from tests.support.ledger import eventually

AGENTS, DECISIONS = 500, 100


def standing(name, server):
    process, reviewer = psutil.Process(server.process.pid), server.client("first")
    page = statistics.median(
        milliseconds(lambda: ok(reviewer.get("/interruptions", status="PENDING"))) for _ in range(50)
    )
    stores = sum(each.path.endswith(".sqlite3") for each in process.open_files())
    held = f"{process.memory_info().rss / 1e6:.0f} MB, {process.num_threads()} threads, {stores} open stores"
    print(f"{name:22} {held}; the inbox's first page in {page:.1f} ms")


def wait(server, pause):
    """Gives an event that is set when this agent wakes. Each has its own client, as it would in its own process."""
    woken = threading.Event()
    waiting = blocking.start(AsyncClient(server.url, server.key("bot")).wait(pause["id"]))
    waiting.add_done_callback(lambda _: woken.set())
    return woken


def measure(server):
    bot, reviewer = server.client("bot"), server.client("first")
    pauses = [bot.submit(f"thread-{number}") for number in range(AGENTS)]
    standing("No agent waiting:", server)
    events = [wait(server, pause) for pause in pauses]
    eventually(lambda: len(psutil.Process(server.process.pid).net_connections()) > AGENTS, seconds=60)
    standing(f"{AGENTS} agents waiting:", server)
    answered, woken = [], []
    for pause, event in zip(pauses[:DECISIONS], events, strict=False):
        start = time.perf_counter()
        answered.append(milliseconds(lambda pause=pause: ok(reviewer.approve(pause))))
        assert event.wait(60)
        woken.append((time.perf_counter() - start) * 1000)
    median, own = statistics.median(woken), statistics.median(answered)
    print(f"From a decision to its agent's waking: {median:.1f} ms, {median / own:.2f} x the decision's own answer")


def main():
    with new_server() as server:
        measure(server.start())


if __name__ == "__main__":
    main()
