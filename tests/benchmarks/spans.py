"""Times what tracing adds to a cycle with no SDK, which is too little to see in the cycle. Run it with `make bench`."""

import statistics
import timeit
from functools import partial

from sayso import AssistantMessage
from sayso.tracing import propagation, spans
from tests.benchmarks.measuring import cycle, new_server, times

REQUESTS, WRITES = 3, 12
REPEATS = 2000
MESSAGE = AssistantMessage("Done.")


def tracing_of_a_cycle():
    """Each call that a hosted cycle makes. Each of its transactions counts as a write."""
    for _ in range(REQUESTS):
        with propagation.within(propagation.read({})):
            pass
    for _ in range(WRITES):
        with propagation.within(propagation.current()):
            pass
    spans.headers_of_new_run("bench", "thread")
    propagation.headers()
    propagation.is_on()
    for _ in range(2):
        with propagation.within(propagation.read(None)), spans.agent("bench", "thread") as of_agent:
            with spans.chat(None, ()) as of_model:
                spans.note_reply(of_model, MESSAGE, None)
            spans.note_stop(of_agent, is_paused=False)
    with spans.tool("refund", "call", {}) as of_tool:
        spans.note_outcome(of_tool, "SUCCEEDED", "")


def main():
    assert not propagation.is_on()
    added = statistics.median(timeit.repeat(tracing_of_a_cycle, number=REPEATS, repeat=7)) / REPEATS * 1000
    with new_server() as server:
        whole = statistics.median(times(partial(cycle, server.start()), 50))
    print(f"Tracing with no SDK: {added * 1000:.0f} microseconds of a cycle's {whole:.1f} ms, or {added / whole:.2%}")


if __name__ == "__main__":
    main()
