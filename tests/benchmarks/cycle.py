"""Times a cycle (start, pause, approve, tool, answer) with an instant model. Run it with `make bench`."""

import os
import statistics
import tempfile
import time
from pathlib import Path

from sayso import HumanInTheLoopHook, ReactAgent, RunnableConfig, ScriptedModel, ToolCall, ToolMessage
from tests.support.client import ok
from tests.support.server import Server

WARM_UP, ROUNDS, CYCLES = 20, 10, 30


def refund(order: str, amount: int) -> str:
    return "Refunded."


def instant(messages):
    return "Done." if isinstance(messages[-1], ToolMessage) else [ToolCall("refund", {"order": "A", "amount": 40})]


agent = ReactAgent(
    name="bench", model=ScriptedModel(instant), tools=[refund], hooks=[HumanInTheLoopHook({"refund": ""})]
)


def in_memory():
    pause = agent.invoke_and_get_output("Refund", RunnableConfig())
    assert agent.invoke_and_get_output(None, pause.config.with_feedback([pause.tool_feedbacks[0].approve()])).is_end


def measures(server):
    bot, reviewer, disk = server.client("bot"), server.client("first"), (server.folder / "disk").open("wb", buffering=0)

    def over_http():
        pause = bot.pause("Refund", agent="bench")
        ok(reviewer.approve(pause))
        assert bot.run_of(pause)["status"] == "COMPLETED"

    def floor():
        """What no durable cycle over HTTP can avoid: three requests, and a write to the disk for five promises."""
        for _ in range(3):
            ok(bot.http.get(f"{server.url}/healthz"))
        for _ in range(5):
            disk.write(bytes(4096))
            os.fsync(disk.fileno())

    return {"Cycle in memory": in_memory, "Cycle over HTTP": over_http, "Three empty requests, five syncs": floor}


def milliseconds(work):
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def main():
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder), SAYSO_AGENTS="tests.benchmarks.cycle:agent")
        server.make_accounts()
        try:
            works = measures(server.start())
            times = {name: [milliseconds(work) for _ in range(WARM_UP)] for name, work in works.items()}
            # In turns, so that a busy moment on the machine falls on all of them alike.
            for _ in range(ROUNDS):
                for name, work in works.items():
                    times[name] += [milliseconds(work) for _ in range(CYCLES)]
        finally:
            server.kill()
    floor = statistics.median(list(times.values())[-1][WARM_UP:])
    for name, each in times.items():
        median, p99 = statistics.median(each[WARM_UP:]), statistics.quantiles(each[WARM_UP:], n=100)[-1]
        print(f"{name:34} median {median:6.2f} ms   p99 {p99:6.2f} ms   {median / floor:5.2f} x the last")


if __name__ == "__main__":
    main()
