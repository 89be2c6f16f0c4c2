"""Graphs as LangGraph's users write them."""

import operator
from typing import Annotated, Any, TypedDict

from langgraph.func import entrypoint, task
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt

from tests.support.asking import Address


class State(TypedDict, total=False):
    text: Any
    log: Annotated[list, operator.add]


def side_by_side(*nodes, **named):
    builder = StateGraph(State)
    for name, node in ({each.__name__: each for each in nodes} | named).items():
        builder.add_node(name, node).add_edge(START, name)
    return builder


def approval(state):
    is_approved = interrupt({"question": "Approve this action?", "details": "Transfer 500"})
    return Command(goto="proceed" if is_approved else "cancel")


def approving():
    builder = side_by_side(approval)
    for name in ("proceed", "cancel"):
        builder.add_node(name, lambda state, name=name: {"log": [name]}).add_edge(name, END)
    return builder


def review(state):
    return {"text": interrupt({"instruction": "Review and edit this content", "content": state["text"]})}


def get_age(state):
    while not isinstance(age := interrupt("What is your age?"), int):
        pass
    return {"log": [age]}


def get_address(state):
    return {"log": [interrupt("Where to?", response_schema=Address).city]}


def asking(question):
    return lambda state: {"log": [f"{question} {interrupt(question)}"]}


def functional(checkpointer):
    @task
    def ask(question):
        return interrupt(question)

    @entrypoint(checkpointer=checkpointer)
    def both(text):
        return [ask("One?").result(), ask("Two?").result()]

    return both


def refunding(ledger, checkpointer):
    """An agent whose tool waits for the test, behind LangChain's own middleware."""
    from langchain.agents import create_agent
    from langchain.agents.middleware import HumanInTheLoopMiddleware

    from tests.support.frameworks import Echo

    def refund(order: str, amount: int) -> str:
        """Refund an order."""
        ledger.write(order, amount)
        ledger.wait_for_release()
        return "Refunded."

    return create_agent(
        Echo(), [refund], middleware=[HumanInTheLoopMiddleware({"refund": True})], checkpointer=checkpointer
    )
