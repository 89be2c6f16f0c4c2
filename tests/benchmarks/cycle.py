"""Times a cycle beside LangChain's agent, with an instant model. Run it with `make bench`."""

import os
import statistics
from functools import partial

from sayso import RunnableConfig
from tests.benchmarks import peers
from tests.benchmarks.measuring import agent, compare, cycle, in_turns, new_server, per_second, times
from tests.support.client import ok

ROUNDS, CYCLES = 10, 30


def in_memory():
    pause = agent.invoke_and_get_output("Refund", RunnableConfig())
    assert agent.invoke_and_get_output(None, pause.config.with_feedback([pause.tool_feedbacks[0].approve()])).is_end


def floor(server):
    """What no durable cycle over HTTP can avoid: three requests, and a write to the disk for five promises."""
    for _ in range(3):
        ok(server.client("bot").http.get(f"{server.url}/healthz"))
    with (server.folder / "disk").open("ab", buffering=0) as disk:
        for _ in range(5):
            disk.write(bytes(4096))
            os.fsync(disk.fileno())


def beside_the_library(server):
    with peers.in_process() as peer:
        taken = in_turns(
            ROUNDS,
            memory=partial(times, in_memory, CYCLES),
            their_memory=partial(peer.times, "memory", CYCLES),
            http=partial(times, partial(cycle, server), CYCLES),
            their_sqlite=partial(peer.times, "sqlite", CYCLES),
            floor=partial(times, partial(floor, server), CYCLES),
        )
    compare("A cycle in memory", taken["memory"], "LangChain, InMemorySaver", taken["their_memory"])
    compare("A durable cycle: Sayso's is over HTTP", taken["http"], "LangChain, SqliteSaver", taken["their_sqlite"])
    print(f"  Three empty requests and five syncs take {statistics.median(taken['floor']):.1f} ms")


def beside_the_server(server):
    ours = partial(cycle, server)
    with peers.development_server() as theirs:
        taken = in_turns(ROUNDS, ours=partial(times, ours, CYCLES), theirs=partial(times, theirs, 3))
        compare("A cycle over HTTP", taken["ours"], "langgraph dev", taken["theirs"])
        rates = in_turns(3, ours=lambda: [per_second(ours, 8)], theirs=lambda: [per_second(theirs, 8)])
        compare("Cycles with 16 clients (more is better)", rates["ours"], "langgraph dev", rates["theirs"], "a second")


def main():
    with new_server() as server:
        beside_the_library(server.start())
        beside_the_server(server)


if __name__ == "__main__":
    main()
