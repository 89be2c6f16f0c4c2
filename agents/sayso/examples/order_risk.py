"""An agent that rates an order's risk: business steps, a validated decision, a review if it is high, an explanation."""

import re
from typing import Literal

from pydantic import BaseModel, Field

from sayso import Hook, Message, NodeContext, OverAllState, ReactAgent, Structured, UserMessage, exactjson
from sayso.examples import sandbox, setup

HIGH_SCORE = 0.7


class OrderRisk(BaseModel):
    """How likely an order is to be fraud."""

    riskLevel: Literal["LOW", "MEDIUM", "HIGH"]
    score: float = Field(ge=0, le=1)
    reason: str = Field(max_length=200)


def level_fits_score(risk: OrderRisk) -> None:
    """A business rule. The model is shown its message, and tries again."""
    if (risk.riskLevel == "HIGH") != (risk.score >= HIGH_SCORE):
        raise ValueError(f"riskLevel must be HIGH exactly when score is {HIGH_SCORE} or more.")


class Evidence(Hook):
    """Looks the order up before the model is asked."""

    def before_agent(self, state: OverAllState, ctx: NodeContext) -> dict[str, Message]:
        named = re.search(r"\bA-\d+", str(state.get("input")), re.IGNORECASE)
        with sandbox.shop() as shop:
            ctx.progress("Reading the order", step="order", percent=20)
            query = "SELECT customer, total_cents FROM orders WHERE id = ?"
            order = shop.execute(query, [named[0].upper() if named else ""]).fetchone()
            ctx.progress("Checking the customer's history", step="history", percent=40)
            [count] = shop.execute("SELECT count(*) FROM orders WHERE customer = ?", [order and order[0]]).fetchone()
        record = (
            f"The order is for ${order[1] / 100:.2f}. Orders by its customer: {count}."
            if order
            else "There is no such order."
        )
        return {"messages": UserMessage(f"From the shop's records: {record}", automatic=True)}


def script(messages: list[Message]) -> str:
    """Stands in for a model."""
    last = messages[-1].text
    if last.startswith("No decision stands"):
        return "A reviewer did not accept my rating, so the order has none, and nothing about it has changed."
    if decided := re.match(r"This decision is final: (.*)", last):
        risk = OrderRisk(**exactjson.loads(decided[1]))
        step = (
            "It is on hold until someone has called the customer."
            if risk.riskLevel == "HIGH"
            else "It can be sent as usual."
        )
        return (
            f"This order is rated {risk.riskLevel.lower()} risk, with a score of {risk.score:g}. {risk.reason} {step}"
        )
    total = re.search(r"\$(\d+)", last)
    if total is None:
        risk = OrderRisk(
            riskLevel="MEDIUM", score=0.5, reason="It is not in the records, so nothing speaks for or against it."
        )
    elif float(total[1]) > 500:
        risk = OrderRisk(
            riskLevel="HIGH", score=0.92, reason="It is five times as large as any other order in the shop."
        )
    else:
        risk = OrderRisk(riskLevel="LOW", score=0.08, reason="It is of an ordinary size, from a known customer.")
    return risk.model_dump_json()


agent = ReactAgent(
    name="order-risk",
    description=setup.described("Rates orders, and asks a person about a high risk.", "Rate order A-1001, or A-1002"),
    model=setup.model(script),
    instruction="You rate how likely a shop's order is to be fraud.",
    hooks=[Evidence()],
    output_type=Structured(
        OrderRisk,
        rules=[level_fits_score],
        review="A high rating puts the order on hold.",
        review_if=lambda risk: risk.riskLevel == "HIGH",
        explain="Explain it to the shop's staff in two sentences.",
    ),
)
