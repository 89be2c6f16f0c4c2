"""The tool as an MCP server's, which this module is when it is run, and an impatient client of the gateway."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from random import Random

from mcp.server.mcpserver import MCPServer

from tests.chaos.agents import reviewed_amount_of, thread_of
from tests.support.ledger import Ledger
from tests.support.mcp_agent import McpAgent, said, status, stdio_entry, write_config

REPEAT_OF = "A repeat of "
DIES_AT_EVERY = 40


def pay(number: int, amount: int) -> str:
    time.sleep(0.03)
    Ledger(os.environ["LEDGER_DIR"], thread_of(number)).write(amount)
    if number % DIES_AT_EVERY == 0:
        os._exit(1)
    time.sleep(0.03)
    return f"Paid {amount}."


def settings(folder):
    entry = stdio_entry(folder) | {"command": sys.executable, "args": ["-m", __name__], "holdSeconds": 1}
    return write_config(Path(folder), payer=entry)


def ask(storm, number):
    """Gives what it was told in the end. Each try has a connection of its own, to any server, in either protocol."""
    random, call_id, is_repeat = Random(f"{storm.seed} {number}"), None, False
    while not storm.is_over.is_set():
        # A retry that crosses its answer is a new call, which only a person can know for a repeat.
        request = ("pay", {"number": number, "amount": reviewed_amount_of(number)})
        if is_repeat or (call_id and random.random() < 0.5):
            request = ("sayso_wait", {"id": call_id})
        result = None
        with suppress(Exception):
            server, mode = random.choice(storm.site.servers), random.choice(["auto", "legacy"])
            with McpAgent.at(server, "payer", mode=mode) as agent:
                result = agent.do("call_tool", *request, read_timeout_seconds=random.uniform(0.05, 1.5))
        if result is None:
            storm.counts["MCP requests timed out or cut off"] += 1
            time.sleep(0.2)
        elif REPEAT_OF in said(result):
            call_id, is_repeat = said(result).partition(REPEAT_OF)[2], True
        elif status(result) in ("PENDING", "UNKNOWN"):
            call_id = result.meta["sayso/interruptionId"]
        elif not result.is_error or status(result) == "REJECTED":
            return said(result)
    return None


if __name__ == "__main__":
    payer = MCPServer("payer", log_level="CRITICAL")
    payer.tool(structured_output=False)(pay)
    payer.run()
