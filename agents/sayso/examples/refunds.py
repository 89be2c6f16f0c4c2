"""A support agent that refunds orders."""

import re
from decimal import Decimal
from typing import Annotated, Any

from pydantic import Field

from sayso import HumanInTheLoopHook, Message, ReactAgent, Review, ToolCall, ToolContext, tool
from sayso.examples import sandbox, setup

REQUEST = "Refund 40 dollars on order A-1001"


@tool
def issue_refund(order_id: str, amount: Annotated[Decimal, Field(gt=0, decimal_places=2)]) -> str:
    """Refund money on an order.

    Args:
        order_id: The order's id
        amount: In dollars
    """
    with sandbox.shop() as shop:
        update = """UPDATE orders SET refunded_cents = refunded_cents + :cents
                    WHERE id = :id AND refunded_cents + :cents <= total_cents"""
        if not shop.execute(update, {"cents": int(amount * 100), "id": order_id}).rowcount:
            return f"Nothing was refunded: there is no order {order_id} with that much left to refund."
    line = f"Refunded ${amount:.2f} on order {order_id}."
    with (sandbox.folder() / "refunds.txt").open("a") as refunds:
        print(line, file=refunds)
    return line


def review(arguments: dict[str, Any], ctx: ToolContext) -> Review:
    """The facts come from the shop's own records, not from the model."""
    with sandbox.shop() as shop:
        query = "SELECT customer, item, total_cents, refunded_cents FROM orders WHERE id = ?"
        order = shop.execute(query, [arguments["order_id"]]).fetchone()
    if order is None:
        return Review("Money leaves the company.", {"Order": "Not found"})
    customer, item, total, refunded = order
    facts = {
        "Customer": customer,
        "Item": item,
        "Order total": f"${total / 100:.2f}",
        "Refunded so far": f"${refunded / 100:.2f}",
    }
    return Review("Money leaves the company.", facts)


def script(messages: list[Message]) -> str | ToolCall:
    """Stands in for a model."""
    if summary := setup.summary(messages):
        return summary
    order = re.search(r"\bA-\d+", messages[-1].text, re.IGNORECASE)
    amount = re.search(r"(?<![\w.,-])\d[\d,]*(\.\d+)?", messages[-1].text)
    if not (order and amount):
        return "Tell me the order and the amount, such as: Refund 40 dollars on order A-1001."
    return ToolCall("issue_refund", {"order_id": order[0].upper(), "amount": Decimal(amount[0].replace(",", ""))})


agent = ReactAgent(
    name="support",
    description=setup.described("Refunds orders.", "Refund 40 dollars on order A-1001"),
    model=setup.model(script),
    instruction="You are a support agent. Answer in one sentence.",
    tools=[issue_refund],
    hooks=[HumanInTheLoopHook({"issue_refund": review})],
)
