"""The peer: LangChain's agent with its human-in-the-loop middleware, on default settings.

As a program it reads lines of `SAVER CYCLES [THREAD]`, and answers each with the cycles' milliseconds.
"""

import json
import sqlite3
import sys
import time
from uuid import uuid4

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command


def refund(order: str, amount: int) -> str:
    """Refund an order."""
    return "Refunded."


class Instant(BaseChatModel):
    @property
    def _llm_type(self):
        return "instant"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        call = {"name": "refund", "args": {"order": "A" * 180, "amount": 40}, "id": uuid4().hex}
        said = AIMessage("Done.") if isinstance(messages[-1], ToolMessage) else AIMessage("", tool_calls=[call])
        return ChatResult(generations=[ChatGeneration(message=said)])


def make(saver=None):
    return create_agent(
        Instant(), [refund], middleware=[HumanInTheLoopMiddleware({"refund": True})], checkpointer=saver
    )


served = make()


def cycle(agent, thread):
    config, start = {"configurable": {"thread_id": thread or uuid4().hex}}, time.perf_counter()
    assert agent.invoke({"messages": [{"role": "user", "content": "Refund"}]}, config)["__interrupt__"]
    *_, result, answer = agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), config)["messages"]
    assert (result.content, answer.content) == ("Refunded.", "Done.")
    return (time.perf_counter() - start) * 1000


if __name__ == "__main__":
    durable = SqliteSaver(sqlite3.connect("peer.sqlite3", check_same_thread=False))
    agents = {"memory": make(InMemorySaver()), "sqlite": make(durable)}
    for line in sys.stdin:
        saver, cycles, *thread = line.split()
        print(json.dumps([cycle(agents[saver], "".join(thread)) for _ in range(int(cycles))]), flush=True)
