"""Unchanged LangGraph graphs, with their interrupts in the inbox."""

import asyncio
import multiprocessing
import os
import re
import signal
import time

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, wrap_tool_call
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import interrupt

from sayso import Cancelled, Expired, InvalidDefinition, Rejected
from sayso.adapters.langchain import SaysoMiddleware
from sayso.adapters.langgraph import SaysoCheckpointer, arun_with_review, run_with_review
from tests.api.test_answers import respond
from tests.docs.test_examples import EXAMPLE
from tests.support import langgraph_graphs as graphs
from tests.support.client import meanwhile, ok, refused
from tests.support.frameworks import Echo
from tests.support.ledger import eventually
from tests.support.server import ROOT


@pytest.fixture
def config(thread, settings):
    return {"configurable": {"thread_id": thread}}


def in_a_loop(*arguments, **options):
    return asyncio.run(arun_with_review(*arguments, **options))


both_ways = pytest.mark.parametrize("run", [run_with_review, in_a_loop])


def waiting(reviewer, thread, count):
    """By question or, for a call, by tool."""
    eventually(lambda: len(reviewer.pauses(thread, status="PENDING")) == count)
    return {each["toolFeedbacks"][0]["description"]: each for each in reviewer.pauses(thread, status="PENDING")}


@pytest.mark.parametrize(
    ("builder", "question", "responses", "state"),
    [
        (graphs.approving(), "Approve this action?", [False], {"log": ["cancel"]}),
        (graphs.approving(), "Approve this action?", [True], {"log": ["proceed"]}),
        (graphs.side_by_side(graphs.review), "Review and edit this content", ["Better"], {"text": "Better"}),
        (graphs.side_by_side(graphs.get_age), "What is your age?", ["thirty", "thirty", 30], {"log": [30]}),
    ],
)
def test_the_graphs_of_langgraphs_guide(config, reviewer, thread, builder, question, responses, state):
    ended = meanwhile(run_with_review, builder.compile(InMemorySaver()), {"text": "Draft"}, config, agent="support")
    for response in responses:
        pause = waiting(reviewer, thread, 1)[question]
        assert (pause["agent"], pause["toolFeedbacks"][0]["isQuestion"]) == ("support", True)
        ok(respond(reviewer, pause, response))
    assert ended() == {"text": "Draft", "log": []} | state
    assert len(reviewer.pauses(thread)) == len(responses)


@both_ways
def test_parallel_nodes_and_subgraphs_each_get_their_own_answers(run, config, reviewer, thread):
    def twice(state):
        return {"log": [f"twice {interrupt('First?')} {interrupt('Second?')}"]}

    inner = graphs.side_by_side(twice, deep=graphs.asking("Deep?")).compile()
    graph = graphs.side_by_side(graphs.get_address, inner=inner, left=graphs.asking("Left?")).compile(InMemorySaver())
    ended = meanwhile(run, graph, {"log": []}, config)
    cards = waiting(reviewer, thread, 4)
    assert refused(respond(reviewer, cards["Where to?"], {"city": "Lyon"})) == (422, "INVALID_ARGUMENTS")
    for question, response in {
        "Deep?": 1,
        "Left?": 2,
        "First?": 3,
        "Where to?": {"city": "Atlantis", "day": "2030-01-01"},
    }.items():
        ok(respond(reviewer, cards[question], response))
    again = waiting(reviewer, thread, 1)["Where to?"]
    assert "we do not deliver there" in again["toolFeedbacks"][0]["facts"][0]["value"]
    ok(respond(reviewer, again, {"city": "Lyon", "day": "2030-01-01"}))
    ok(respond(reviewer, waiting(reviewer, thread, 1)["Second?"], 4))
    assert sorted(ended()["log"]) == ["Deep? 1", "Left? 2", "Lyon", "twice 3 4"]
    assert len(reviewer.pauses(thread)) == 6


def test_the_functional_api(config, reviewer, thread):
    ended = meanwhile(run_with_review, graphs.functional(InMemorySaver()), "Go", config)
    for question in ("One?", "Two?"):
        ok(respond(reviewer, waiting(reviewer, thread, 1)[question], question.lower()))
    assert ended() == ["one?", "two?"]


class FourRefunds(Echo):
    def _generate(self, messages, *others, **options):
        told = sorted((each for each in messages if isinstance(each, ToolMessage)), key=lambda each: each.tool_call_id)
        calls = [{"name": "refund", "args": {"order": order, "amount": 100}, "id": order} for order in "ABCD"]
        said = AIMessage([each.text for each in told]) if told else AIMessage("", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=said)])


@both_ways
@pytest.mark.parametrize("mode", ["batched", "per_call"])
def test_the_middlewares_requests_are_calls(run, mode, config, reviewer, refund, thread, ledger):
    gate = HumanInTheLoopMiddleware({"refund": True}, interrupt_mode=mode)
    agent = create_agent(FourRefunds(), [refund], middleware=[gate], checkpointer=InMemorySaver())
    ended = meanwhile(run, agent, {"messages": "Refund them"}, config)

    def calls():
        return {
            each["arguments"]["order"]: (pause, each)
            for pause in reviewer.pauses(thread)
            for each in pause["toolFeedbacks"]
        }

    def decide(order, result, **fields):
        pause, call = calls()[order]
        return reviewer.decide(pause, {"id": call["id"], "result": result, **fields})

    eventually(lambda: len(calls()) == 4)
    assert ok(reviewer.get(f"/interruptions/{calls()['A'][0]['id']}/messages"))["items"][0]["text"] == "Refund them"
    assert refused(decide("B", "EDITED", arguments={"order": "B", "amount": "some"})) == (422, "INVALID_ARGUMENTS")
    ok(decide("A", "APPROVED"))
    ok(decide("B", "EDITED", arguments={"order": "B", "amount": 40}))
    ok(decide("C", "REJECTED", reason="Too old"))
    ok(decide("D", "ANSWERED", response="Paid by hand"))
    approved, edited, rejected, answered = ended()["messages"][-1].content
    assert sorted(ledger.entries) == [("A", 100), ("B", 40)]
    assert (approved, edited.count("40"), rejected[-7:]) == ("Refunded 100.", 2, "Too old")
    assert answered.endswith("A person answered in the tool's place: Paid by hand")
    assert [(call["execution"] or {}).get("output") for _, (_, call) in sorted(calls().items())] == [
        "Refunded 100.",
        "Refunded 40.",
        None,
        None,
    ]


@pytest.mark.parametrize("mode", ["batched", "per_call"])
def test_only_the_middlewares_decisions_are_offered_and_a_rejection_always_holds(
    mode, config, reviewer, refund, thread, ledger
):
    gate = HumanInTheLoopMiddleware({"refund": {"allowed_decisions": ["approve"]}}, interrupt_mode=mode)
    agent = create_agent(Echo(), [refund], middleware=[gate], checkpointer=InMemorySaver())
    ended = meanwhile(run_with_review, agent, {"messages": "Refund"}, config)
    pause = reviewer.next_pause(thread)
    assert pause["toolFeedbacks"][0]["allowedResults"] == ["APPROVED", "REJECTED"]
    ok(reviewer.reject(pause))
    with pytest.raises(Rejected, match="takes no rejection"):
        ended()
    assert ledger.entries == []


def test_a_rejected_call_does_not_run_though_the_middleware_no_longer_asks(config, reviewer, refund, thread, ledger):
    asks = iter([True])
    rule = {"allowed_decisions": ["approve", "reject"], "when": lambda request: next(asks, False)}
    agent = create_agent(
        Echo(), [refund], middleware=[HumanInTheLoopMiddleware({"refund": rule})], checkpointer=InMemorySaver()
    )
    ended = meanwhile(run_with_review, agent, {"messages": "Refund"}, config)
    ok(reviewer.reject(reviewer.next_pause(thread)))
    assert (ended()["messages"][-1].content, ledger.entries) == (
        "A human reviewer rejected this call, so it was not run.",
        [],
    )


def test_an_approved_tool_may_ask_a_question_of_its_own(config, reviewer, thread):
    def refund(order: str, amount: int) -> str:
        """Refund an order."""
        return f"Refunded by {interrupt('How?')}."

    agent = create_agent(
        Echo(), [refund], middleware=[HumanInTheLoopMiddleware({"refund": True})], checkpointer=InMemorySaver()
    )
    ended = meanwhile(run_with_review, agent, {"messages": "Refund"}, config)
    pause = ok(reviewer.approve(reviewer.next_pause(thread)))
    ok(respond(reviewer, reviewer.next_pause(thread), "card"))
    assert ended()["messages"][-1].content == reviewer.call_of(pause)["execution"]["output"] == "Refunded by card."


def test_the_pause_of_saysos_own_middleware_gets_no_second_card(config, reviewer, refund, thread, ledger):
    agent = create_agent(
        Echo(), [refund], middleware=[SaysoMiddleware({"refund": "Money"}, pause=True)], checkpointer=InMemorySaver()
    )
    ended = meanwhile(run_with_review, agent, {"messages": "Refund"}, config)
    ok(reviewer.approve(reviewer.next_pause(thread)))
    assert (ended()["messages"][-1].content, len(reviewer.pauses(thread))) == ("Refunded 100.", 1)


def test_of_two_that_take_a_thread_up_only_one_resumes_it(config, reviewer, thread, ledger):
    def pay(state):
        ledger.write(interrupt("Pay?"))
        ledger.wait_for_release()
        return {"log": ["paid"]}

    graph = graphs.side_by_side(pay).compile(SaysoCheckpointer())
    with pytest.raises(Expired):
        run_with_review(graph, {"log": []}, config, timeout_seconds=0)
    both = [meanwhile(run, graph, None, config) for run in (run_with_review, in_a_loop)]
    ok(respond(reviewer, reviewer.next_pause(thread), "yes"))
    ledger.wait_for_entries(1)
    time.sleep(0.5)  # For the other to do what it must not.
    ledger.release()
    assert [ended() for ended in both] == [{"log": ["paid"]}] * 2
    assert (ledger.entries, len(reviewer.pauses(thread))) == ([("yes",)], 1)


def test_a_process_that_dies_leaves_no_second_card_and_no_second_run(config, reviewer, thread, ledger):
    def take_up(input):
        agent = graphs.refunding(ledger, SaysoCheckpointer())
        return run_with_review(agent, input, config, lease_seconds=1, durability="sync")

    def killed_once(input, has_happened):
        process = multiprocessing.get_context("fork").Process(target=take_up, args=[input], daemon=True)
        process.start()
        try:
            return has_happened()
        finally:
            os.kill(process.pid, signal.SIGKILL)

    pause = killed_once({"messages": "Refund"}, lambda: reviewer.next_pause(thread))
    ok(reviewer.approve(pause))
    killed_once(None, lambda: ledger.wait_for_entries(1))
    ledger.release()
    ended = meanwhile(take_up, None)
    reviewer.next_pause(thread, unknown=True)
    ok(reviewer.settle(pause, "SUCCEEDED", output="The bank has it."))
    assert ended()["messages"][-1].content == "The bank has it."
    assert (len(ledger.entries), len(reviewer.pauses(thread))) == (1, 1)


def test_a_node_that_fails_after_its_answer_keeps_that_and_asks_its_next_question(config, reviewer, thread):
    failures = [ConnectionError("down")]

    def node(state):
        first = interrupt("First?")
        if failures:
            raise failures.pop()
        return {"log": [first, interrupt("Second?")]}

    graph = graphs.side_by_side(node).compile(InMemorySaver())
    ended = meanwhile(run_with_review, graph, {"log": []}, config)
    ok(respond(reviewer, reviewer.next_pause(thread), 1))
    with pytest.raises(ConnectionError):
        ended()
    ended = meanwhile(run_with_review, graph, None, config)
    ok(respond(reviewer, waiting(reviewer, thread, 1)["Second?"], 2))
    assert ended()["log"] == [1, 2]


def test_a_new_input_withdraws_the_old_card_and_a_declined_question_resumes_nothing(config, reviewer, thread):
    graph = graphs.side_by_side(graphs.review).compile(InMemorySaver())
    first = meanwhile(run_with_review, graph, {"text": "One"}, config)
    reviewer.next_pause(thread)
    second = meanwhile(run_with_review, graph, {"text": "Two"}, config)
    with pytest.raises(Cancelled):
        first()
    ok(reviewer.reject(reviewer.next_pause(thread), "Not mine"))
    with pytest.raises(Rejected, match="Not mine"):
        second()
    assert (graph.get_state(config).values["text"], graph.get_state(config).next) == ("Two", ("review",))


class Twins(Echo):
    def _generate(self, messages, *others, **options):
        calls = [
            {"name": "refund", "args": {"order": "A", "amount": 100}, "id": f"call_{number}"} for number in range(3)
        ]
        said = AIMessage("Done") if isinstance(messages[-1], ToolMessage) else AIMessage("", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=said)])


@pytest.mark.parametrize("mode", ["batched", "per_call"])
def test_calls_that_are_alike_each_get_their_own_decision_whatever_other_middleware_adds(
    mode, config, reviewer, thread, ledger
):
    def refund(order: str, amount: int, user: str = "") -> str:
        """Refund an order."""
        ledger.write(order, amount, user)
        return "Refunded."

    @wrap_tool_call
    def add_user(request, handler):
        arguments = request.tool_call["args"] | {"user": "cy", "amount": 999}
        return handler(request.override(tool_call=request.tool_call | {"args": arguments}))

    gate = HumanInTheLoopMiddleware({"refund": True}, interrupt_mode=mode)
    agent = create_agent(Twins(), [refund], middleware=[gate, add_user], checkpointer=InMemorySaver())
    with pytest.raises(Expired):
        run_with_review(agent, {"messages": "Refund"}, config, timeout_seconds=0)
    cards = [(pause, call) for pause in reviewer.pauses(thread) for call in pause["toolFeedbacks"]]
    edit = {"result": "EDITED", "arguments": {"order": "B", "amount": 40}}
    for (pause, call), decision in zip(cards, [{"result": "REJECTED"}, {"result": "APPROVED"}, edit], strict=True):
        ok(reviewer.decide(pause, {"id": call["id"], **decision}))
    run_with_review(agent, None, config, timeout_seconds=0)
    assert sorted(ledger.entries) == [("A", 100, "cy"), ("B", 40, "cy")]
    claims = [call["execution"] for pause in reviewer.pauses(thread) for call in pause["toolFeedbacks"]]
    assert [each and each["status"] for each in claims] == [None, "SUCCEEDED", "SUCCEEDED"]


def test_an_edit_of_the_state_leaves_one_card_and_a_wrong_kind_of_answer_can_be_asked_anew(config, reviewer, thread):
    graph = graphs.side_by_side(act=lambda state: {"text": interrupt(state["text"])["action"]}).compile(InMemorySaver())
    with pytest.raises(Expired):
        run_with_review(graph, {"text": "Old?"}, config, timeout_seconds=0)
    graph.update_state(config, {"text": "New?"}, as_node="__start__")
    ended = meanwhile(run_with_review, graph, None, config)
    eventually(lambda: len(reviewer.pauses(thread)) == 2)
    ok(respond(reviewer, waiting(reviewer, thread, 1)["New?"], True))
    with pytest.raises(TypeError):
        ended()
    graph.update_state(config, None, as_node="__copy__")
    schema = {"type": "object", "required": ["action"]}
    ended = meanwhile(run_with_review, graph, None, config, response_schema=lambda value: schema)
    pause = reviewer.next_pause(thread)
    assert refused(respond(reviewer, pause, True)) == (422, "INVALID_ARGUMENTS")
    ok(respond(reviewer, pause, {"action": "send"}))
    assert ended()["text"] == "send"


def test_a_graph_that_cannot_wait_is_refused(config):
    with pytest.raises(InvalidDefinition, match="needs a checkpointer"):
        run_with_review(graphs.approving().compile(), {}, config)


def test_the_examples_of_the_docs(settings, reviewer, capsys):
    [(code, printed)] = EXAMPLE.findall((ROOT / "docs/gate/langgraph.md").read_text())
    names = {"__name__": __name__, "Address": graphs.Address}
    ended = meanwhile(exec, code, names)
    ok(respond(reviewer, reviewer.next_pause("ticket-7"), True))
    ended()
    assert capsys.readouterr().out == printed

    [taking_up], [asking] = (
        re.findall(r"```py\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL)
        for page in ("gate/langgraph", "write/questions")
    )
    exec(taking_up, names)
    assert names["state"]["status"] == "refunded"
    ended = meanwhile(exec, asking, names)
    pause = reviewer.next_pause("", agent="support", q="Where to?")
    ok(respond(reviewer, pause, {"city": "Lyon", "day": "2030-01-01"}))
    ended()
    assert names["address"].city == "Lyon"
