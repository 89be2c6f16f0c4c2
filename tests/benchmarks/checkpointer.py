"""`SaysoCheckpointer` beside LangGraph's `SqliteSaver`, on one long conversation. Run it with `make bench`."""

import sqlite3
import statistics
from contextlib import closing
from functools import partial
from itertools import count

from langgraph.checkpoint.sqlite import SqliteSaver

from sayso import Client
from sayso.adapters.langgraph import SaysoCheckpointer
from tests.benchmarks.measuring import in_turns, milliseconds, new_server
from tests.support.langgraphs import chat, prose

TURNS, TIMED = 200, 30
STEPS_IN_A_TURN = 3
SIZE = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"

seeds = count(10**6)


def turn(graph, thread_id=None):
    """The time for each of its steps: the input, the start and the answer each leave a checkpoint."""
    seed = next(seeds)
    config = {"configurable": {"thread_id": thread_id or seed}}
    return [milliseconds(partial(graph.invoke, {"messages": [prose(seed)]}, config)) / STEPS_IN_A_TURN]


def report(measure, ours, theirs, unit):
    print(
        f"{measure}: {ours:.2f} {unit}, against SqliteSaver's {theirs:.2f} {unit}; ours over theirs {ours / theirs:.3f}"
    )


def main():
    with (
        new_server() as server,
        Client(server.start().url, server.key("bot")) as client,
        closing(sqlite3.connect(server.folder / "theirs.sqlite3", check_same_thread=False)) as file,
    ):
        ours, theirs = chat(SaysoCheckpointer(client)), chat(SqliteSaver(file))

        def sizes():
            return server.sql(SIZE)[0][0], file.execute(SIZE).fetchone()[0]

        turn(ours), turn(theirs)
        before = sizes()
        for _ in range(TURNS):
            turn(ours, "long"), turn(theirs, "long")
        grown = [(after - start) / 1e6 for after, start in zip(sizes(), before, strict=True)]
        report(f"The store's growth in {TURNS} turns", *grown, "MB")
        for measure, thread_id in (("A step of a new thread", None), (f"A step after {TURNS} turns", "long")):
            taken = in_turns(TIMED, ours=partial(turn, ours, thread_id), theirs=partial(turn, theirs, thread_id))
            report(measure, *map(statistics.median, taken.values()), "ms")


if __name__ == "__main__":
    main()
