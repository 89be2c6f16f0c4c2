"""The tool, as a hosted agent's and as an external one's. Each call has a thread, and a ledger, of its own."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from sayso import Client, HumanInTheLoopHook, ReactAgent, Rejected, ScriptedModel, ToolContext, gate
from tests.support import puppet
from tests.support.ledger import Ledger

AT_ONCE = 4
BUDGETED, REMEMBERED = 11, 13


def pay(number: int, amount: int, ctx: ToolContext) -> str:
    """Takes long enough, before its effect and after, to be killed in."""
    time.sleep(0.03)
    Ledger(os.environ["LEDGER_DIR"], thread_of(number)).write(amount)
    time.sleep(0.03)
    return f"Paid {amount}."


def thread_of(number):
    return f"call-{number}"


def reviewed_amount_of(number):
    """Every fifth needs two approvals."""
    return 900 if number % 5 == 0 else 100


def amount_of(number):
    """Every fifth may fit the budget, and every fifth a standing approval."""
    return {1: BUDGETED, 2: REMEMBERED}.get(number % 5, reviewed_amount_of(number))


agent = ReactAgent(
    name="payer", model=ScriptedModel(puppet.follow), tools=[pay], hooks=[HumanInTheLoopHook({"pay": ""})]
)


def work(numbers):
    """Several processes have the same calls, and one that is started again replays those that had not ended."""
    gated = gate(
        client=Client(retry_seconds=600),
        thread_id=lambda given: thread_of(given["number"]),
        replay_key="pay",
        lease_seconds=5,
    )(pay)

    def call(number):
        told = "rejected"
        with suppress(Rejected):
            told = gated(number, amount_of(number))
        Ledger(os.environ["LEDGER_DIR"], f"told-{number}").write(told)

    with ThreadPoolExecutor(AT_ONCE) as pool:
        list(pool.map(call, numbers))


if __name__ == "__main__":
    work(map(int, sys.argv[1:]))
