"""LangGraph graphs for the checkpointer's tests and its benchmark."""

import random
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage, ToolMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.graph import START, MessagesState, StateGraph

WORDS = "the order was sent back and your refund for a desk lamp will reach this card within five days".split()  # noqa: SIM905


def prose(seed, words=40):
    """Another text for each seed, so that no two messages can be stored as one."""
    return " ".join(random.Random(seed).choices(WORDS, k=words))


def extended(messages, updates):
    return [*messages, *(message for update in updates for message in update)]


class DeltaState(TypedDict):
    messages: Annotated[list, DeltaChannel(extended, snapshot_frequency=5)]


def chat(checkpointer, state=MessagesState):
    """Each turn adds one answer."""

    def answer(values):
        number = len(values["messages"])
        return {"messages": [AIMessage(prose(number), id=f"answer-{number}")]}

    builder = StateGraph(state).add_node("answer", answer, input_schema=state)
    return builder.add_edge(START, "answer").compile(checkpointer=checkpointer)


class ShopState(MessagesState):
    order: dict


def shop(checkpointer, ask):
    """It plans a refund, and then calls `ask` in the subgraph `payments`."""

    def plan(state):
        call = {"id": "c1", "name": "refund", "args": {"order": "A-1001", "amount": 40}}
        return {"messages": [AIMessage("", tool_calls=[call])], "order": {"id": "A-1001", "status": "returned"}}

    def refund(state):
        ask()
        result = ToolMessage("Refunded 40.", tool_call_id="c1", name="refund")
        return {"messages": [result], "order": {**state["order"], "status": "refunded"}}

    payments = StateGraph(ShopState).add_node(refund).add_edge(START, "refund").compile()
    builder = StateGraph(ShopState).add_node(plan).add_node("payments", payments)
    return builder.add_edge(START, "plan").add_edge("plan", "payments").compile(checkpointer=checkpointer)
