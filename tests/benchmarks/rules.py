"""Times a pause under 200 rules, beside one under none. Run it with `make bench`."""

import statistics
from contextlib import ExitStack
from functools import partial

from tests.benchmarks.measuring import milliseconds, new_server
from tests.support.team import toml

RULES, PAUSES, WARM_UP = 200, 200, 20


def started(stack, rules):
    server = stack.enter_context(new_server())
    assert server.command("loadrules", "-", stdin=toml(*rules).encode()).returncode == 0
    return partial(server.start().client("bot").pause, "Refund", agent="bench")


def main():
    # The worst case: each rule's globs match, its condition is evaluated, and none holds.
    rules = [
        {"name": str(n), "tool": "ref*", "when": f"args.amount > {1000 + n} && args.order != 'B'", "effect": "deny"}
        for n in range(RULES)
    ]
    with ExitStack() as stack:
        pauses = started(stack, []), started(stack, rules)
        times = [[*map(milliseconds, pauses)] for _ in range(WARM_UP + PAUSES)][WARM_UP:]
    bare, ruled = map(statistics.median, zip(*times, strict=True))
    print(
        f"From POST /runs to its pause: {bare:.1f} ms with no rules, {ruled:.1f} ms with {RULES}: {ruled / bare:.2f} x"
    )


if __name__ == "__main__":
    main()
