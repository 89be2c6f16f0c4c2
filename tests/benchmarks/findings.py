"""Scores the finders on labelled calls, and times them. Run it with `make bench`."""

from collections import Counter
from functools import partial
from uuid import uuid4

from approvals.findings import Call, registry, runner
from tests.benchmarks.measuring import compare, cycle, in_turns, milliseconds, new_server, times
from tests.findings import cases

ROUNDS, CYCLES = 150, 4
LIMIT = 5 * 2**20
AT_THE_LIMIT = {
    "prose": {"body": "The quick brown fox jumps over the lazy dog. " * (LIMIT // 45)},
    "a shell command": {"command": "echo a | " * (LIMIT // 9)},
    "SQL": {"query": "SELECT 1; " * (LIMIT // 10)},
    "addresses": {"body": "https://a.example.com/x a@example.com " * (LIMIT // 38)},
    "digits": {"body": "4 " * (LIMIT // 2)},
    "many values": {"rows": ["a"] * (LIMIT // 4)},
}


def score(name):
    warned, total = Counter(), Counter()
    for case in cases.read(cases.FOLDER / f"{name}.jsonl"):
        total[case["label"]] += 1
        warned[case["label"]] += runner.examine(cases.call_of(case), registry.built_in()).is_warned
    shares = [f"{label} {warned[label]} of {count} ({warned[label] / count:.1%})" for label, count in total.items()]
    print(f"Warned in the {name} set: {', '.join(shares)}")


def cost_of_a_cycle():
    """Both kinds take turns on one server. Two servers differ by more than findings cost."""
    with new_server(SAYSO_AGENTS="tests.benchmarks.unexamined:agent") as server:
        times(partial(cycle, server.start()), 100)  # For a full history.
        cycles = {"with": lambda: cycle(server, f"read-{uuid4()}"), "without": lambda: cycle(server, f"bare-{uuid4()}")}
        taken = in_turns(ROUNDS, **{name: partial(times, work, CYCLES) for name, work in cycles.items()})
    compare("A cycle with findings", taken["with"], "With none", taken["without"])


def main():
    for name in ("held_out", "practice"):
        score(name)
    for name, arguments in AT_THE_LIMIT.items():
        taken = milliseconds(partial(runner.examine, Call("tool", arguments), registry.built_in()))
        print(f"A call of 5 MiB of {name}: {taken:,.0f} ms")
    cost_of_a_cycle()


if __name__ == "__main__":
    main()
