"""A team that handles a return: one agent works out the order, two checks run side by side, and another agent pays.

The scripted intake agent makes a mistake that real ones do: it takes the customer's latest order, whatever they
named. Find it in the inspector, correct the `claim`, and branch.
"""

import json
import re
from typing import Any

from pydantic import BaseModel, Field

from sayso import (
    END,
    START,
    Message,
    OverAllState,
    ReactAgent,
    StateGraph,
    ToolCall,
    ToolMessage,
    UserMessage,
    tool,
)
from sayso.examples import refunds, sandbox, setup

REQUEST = "office@example.org has sent back the standing desk. Refund it."


class Claim(BaseModel):
    """The order that is being sent back."""

    order_id: str | None = Field(description="Null, if the customer has no such order")


@tool
def find_orders(email: str) -> list[dict[str, str]]:
    """List a customer's orders, oldest first."""
    with sandbox.shop() as shop:
        rows = shop.execute("SELECT id, item FROM orders WHERE customer = ? ORDER BY id", [email.strip().lower()])
        return [{"order_id": order_id, "item": item} for order_id, item in rows]


def script(messages: list[Message]) -> str | ToolCall:
    """Stands in for a model."""
    last = next(each for each in reversed(messages) if each.role != "system" and not each.automatic)
    if isinstance(last, ToolMessage):
        orders = json.loads(last.text)
        return json.dumps({"order_id": orders[-1]["order_id"] if orders else None})
    address = re.search(r"[\w.+-]+@[\w-]+(\.[\w-]+)+", last.text)
    return ToolCall("find_orders", {"email": address[0] if address else ""})


intake = ReactAgent(
    name="intake",
    model=setup.model(script),
    instruction="Look up the customer's orders, and name the one that they are sending back.",
    tools=[find_orders],
    output_type=Claim,
    output_key="claim",
)


def _of_order(state: OverAllState, query: str) -> Any:
    with sandbox.shop() as shop:
        row = shop.execute(query, [state.value("claim", Claim).order_id]).fetchone()
    return row and row[0]


def value_order(state: OverAllState) -> dict[str, Any]:
    """What is left to refund."""
    return {"cents": _of_order(state, "SELECT total_cents - refunded_cents FROM orders WHERE id = ?") or 0}


def check_customer(state: OverAllState) -> dict[str, Any]:
    """Only an open account can be paid."""
    query = "SELECT active FROM customers JOIN orders ON customer = email WHERE id = ?"
    return {"is_active": bool(_of_order(state, query))}


def brief(state: OverAllState) -> dict[str, Any]:
    """Tells the support agent what the checks came to."""
    if not (state["cents"] and state["is_active"]):
        return {"messages": [UserMessage("No open order with money left on it was found. Ask for the details.")]}
    return {"messages": [UserMessage(f"Refund {state['cents'] / 100:.2f} dollars on order {state['claim'].order_id}")]}


_graph = StateGraph().add_node("intake", intake).add_node("support", refunds.agent).add_node("brief", brief)
_graph.add_node("value order", value_order).add_node("check customer", check_customer)
_graph.add_edge(START, "intake").add_edge("intake", "value order").add_edge("intake", "check customer")
_graph.add_edge(["value order", "check customer"], "brief").add_edge("brief", "support").add_edge("support", END)

agent = _graph.compile(name="returns", description=setup.described("A team of agents that handles returns.", REQUEST))
