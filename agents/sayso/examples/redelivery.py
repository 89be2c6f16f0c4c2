"""A graph whose node asks for an address. The person gets a form, and the node gets a `Delivery`."""

from datetime import date
from typing import Any, Literal

from pydantic import BaseModel, Field

from sayso import END, START, AssistantMessage, KeyStrategy, NodeContext, OverAllState, Rejected, StateGraph

REQUEST = "The parcel for order A-1002 came back: no such address."


class Delivery(BaseModel):
    """Where and when to try again."""

    street: str = Field(min_length=1, title="Street and number")
    postcode: str = Field(pattern=r"^[0-9]{5}$", description="Five digits")
    city: str = Field(min_length=1)
    day: date = Field(title="Delivery day")
    speed: Literal["standard", "express"] = "standard"
    leave_with_neighbour: bool = False


def arrange(state: OverAllState, ctx: NodeContext) -> dict[str, Any]:
    """It runs twice: up to the question, and then again with the answer."""
    try:
        to = ctx.ask("Where should the parcel go?", Delivery, facts={"The carrier said": state["input"]})
    except Rejected:
        return {"messages": [AssistantMessage("The parcel stays in the warehouse.")]}
    said = f"The parcel goes to {to.street}, {to.postcode} {to.city} on {to.day:%d %B}, by {to.speed} delivery."
    return {"delivery": to.model_dump(), "messages": [AssistantMessage(said)]}


_graph = StateGraph({"messages": KeyStrategy.APPEND}).add_node("arrange", arrange)
_graph.add_edge(START, "arrange").add_edge("arrange", END)

agent = _graph.compile(name="redelivery", description=f"Asks you for a new address, with a form. Try: {REQUEST}")
