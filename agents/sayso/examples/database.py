"""An agent that runs SQL on the shop's database."""

import re
import sqlite3
from typing import Any

from sayso import Fact, HumanInTheLoopHook, Message, ReactAgent, Review, ToolCall, ToolContext, tool
from sayso.examples import sandbox, setup

REQUEST = "Deactivate the trial accounts that have not been seen since 2024."

_CLEAN_UP = "UPDATE customers\nSET active = 0\nWHERE plan = 'trial' AND last_seen < '2025-01-01'"


@tool
def run_sql(statement: str) -> str:
    """Run one SQLite statement.

    The tables are customers(email, plan, active, last_seen) and orders(id, customer, item, total_cents).
    """
    with sandbox.shop() as shop:
        return _run(shop, statement)


def _run(shop: sqlite3.Connection, statement: str) -> str:
    cursor = shop.execute(statement)
    rows = cursor.fetchmany(50)
    return "\n".join(" | ".join(map(str, row)) for row in rows) or f"Rows changed: {max(cursor.rowcount, 0)}"


def review(arguments: dict[str, Any], ctx: ToolContext) -> Review:
    """What the statement does to a copy of the database."""
    try:
        with sandbox.shop(copy=True) as copy:
            before = _customers(copy)
            facts = [Fact("Tried on a copy", _run(copy, arguments["statement"]))]
            if (after := _customers(copy)) != before:
                facts.append(Fact.diff("What changed among its customers", before, after))
    except sqlite3.Error as error:
        facts = [Fact("Tried on a copy", f"It fails: {error}")]
    return Review("It runs on the shop's live database.", facts)


def _customers(shop: sqlite3.Connection) -> str:
    try:
        return _run(shop, "SELECT * FROM customers")
    except sqlite3.OperationalError:  # The statement has renamed or dropped the table.
        return ""


def script(messages: list[Message]) -> str | ToolCall:
    """Stands in for a model."""
    if summary := setup.summary(messages):
        return summary
    request = messages[-1].text.strip()
    if re.match(r"(select|update|delete from|insert|create|drop|alter)\b", request, re.IGNORECASE):
        return ToolCall("run_sql", {"statement": request})
    if "trial" in request.lower():
        return ToolCall("run_sql", {"statement": _CLEAN_UP})
    return "Give me a SQL statement, or ask me to deactivate old trial accounts."


agent = ReactAgent(
    name="database",
    description=setup.described("Runs SQL on a shop's database.", "SELECT * FROM customers"),
    model=setup.model(script),
    instruction="You look after a shop's database. Answer in one sentence.",
    tools=[run_sql],
    hooks=[HumanInTheLoopHook({"run_sql": review})],
)
