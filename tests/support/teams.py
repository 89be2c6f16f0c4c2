"""Nested agents whose models follow a plan in the input, and write down each time that they are asked."""

import os

from sayso import (
    END,
    START,
    AssistantMessage,
    HumanInTheLoopHook,
    KeyStrategy,
    LoopAgent,
    ParallelAgent,
    ReactAgent,
    RoutingAgent,
    ScriptedModel,
    SequentialAgent,
    StateGraph,
    ToolCall,
    ToolMessage,
    UserMessage,
    exactjson,
)
from tests.support import hosted, puppet
from tests.support.ledger import Ledger


def plan(thread, **turns):
    """An input: each agent's calls, one to a turn; or, for a router, the agent to choose."""
    return exactjson.dumps({"thread": thread, **turns})


def refund(order, amount=1):
    return puppet.call("refund", order=order, amount=amount)


def _asked(name, messages):
    start = max(n for n, each in enumerate(messages) if isinstance(each, UserMessage))
    given = exactjson.loads(messages[start].text)
    Ledger(os.environ["LEDGER_DIR"], f"{given['thread']} models").write(name)
    return given, messages[start + 1 :]


def member(name, *helpers, gates=(), **options):
    """It gives the plan to any helper that it calls, and ends by repeating what its tools said."""

    def follow(messages):
        puppet.check_results(messages)
        given, since = _asked(name, messages)
        answers = [n for n, each in enumerate(since) if isinstance(each, AssistantMessage) and not each.tool_calls]
        told = [each.text for each in since[answers[-1] + 1 if answers else 0 :] if isinstance(each, ToolMessage)]
        turns = given.get(name, [])
        if len(told) == len(turns):
            return f"{name}: {' '.join(told)}"
        turn = turns[len(told)]
        if turn == "fail" and not Ledger(os.environ["LEDGER_DIR"], given["thread"]).is_released:
            raise ConnectionError("the model is down")
        turn = puppet.call("read", path="again") if turn == "fail" else turn
        is_helper = isinstance(turn, str)
        return [ToolCall(turn, {"input": exactjson.dumps(given)}, "c") if is_helper else ToolCall(**turn | {"id": "c"})]

    tools = [hosted.refund, hosted.read, hosted.doubt, *hosted.WAITING[:2], *(each.as_tool() for each in helpers)]
    hook = HumanInTheLoopHook(dict.fromkeys(["refund", "doubt", "slow", *gates], "Risky"))
    hooks = options.pop("hooks", [hook])
    return ReactAgent(name=name, model=ScriptedModel(follow), tools=tools, hooks=hooks, **options)


def router(name, *agents):
    return RoutingAgent(name=name, model=ScriptedModel(lambda said: _asked(name, said)[0][name]), agents=agents)


def _note(name):
    def note(state, ctx: hosted.NodeContext):
        hosted.ledger(ctx).write(name)
        return {"steps": name, **({"winner": name} if state.get("compete") else {})}

    return note


def _diamond():
    graph = StateGraph({"steps": KeyStrategy.APPEND})
    for name in ("left", "left again", "right", "join"):
        graph.add_node(name, _note(name))
    graph.add_edge(START, "left").add_edge(START, "right").add_edge("left", "left again")
    return graph.add_edge(["left again", "right"], "join").add_edge("join", END)


def _outer():
    inner = _diamond().compile(interrupt_before=["left again"])
    graph = StateGraph({"steps": KeyStrategy.APPEND}).add_node("first", _note("first")).add_node("inner", inner)
    return graph.add_edge(START, "first").add_edge("first", "inner").add_edge("inner", END)


a, b, c = member("a"), member("b"), member("c")
AGENTS = [
    SequentialAgent(name="sequence", agents=[a, b]),
    router("routed", a, b),
    ParallelAgent(name="parallel", agents=[a, b, c]),
    member("lead", member("deputy", a)),
    member("wary", a, gates=["a"]),
    LoopAgent(name="loop", agent=a, max_rounds=3),
    _diamond().compile(name="diamond"),
    _outer().compile(name="outer"),
]
WITHOUT_B = SequentialAgent(name="sequence", agents=[a, c])
