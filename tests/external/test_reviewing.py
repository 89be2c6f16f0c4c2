"""`sayso.testing.reviewing`. The adapters' scenarios run on it in `test_adapters_with_no_server.py`."""

import asyncio
import threading
from contextlib import nullcontext, suppress
from datetime import date
from decimal import Decimal
from typing import Annotated

import pytest
from langgraph.checkpoint.conformance import checkpointer_test, validate
from pydantic import AfterValidator

import sayso
from sayso import AsyncClient, Client, InvalidDefinition, InvalidRequest, OutcomeUnknown, Review, ToolFeedback, gate
from sayso.adapters.langgraph import SaysoCheckpointer, arun_with_review, run_with_review
from sayso.testing import ReviewFailed, reviewing
from tests.support import frameworks
from tests.support import langgraph_graphs as graphs
from tests.support.asking import Address
from tests.support.client import at_once, meanwhile
from tests.support.ledger import Ledger

approve = ToolFeedback.approve


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    monkeypatch.delenv("SAYSO_URL", raising=False)
    monkeypatch.delenv("SAYSO_API_KEY", raising=False)


@pytest.fixture
def ledger(tmp_path, thread):
    ledger = Ledger(tmp_path, thread)
    yield ledger
    ledger.release()


def refuse_b(order):
    if order == "B":
        raise ValueError("B is closed")
    return order


def change_in_place(call):
    call.arguments["amount"] = 1
    return call.approve()


@pytest.mark.parametrize(
    ("decide", "cause"),
    [
        (lambda call: None, "It returned None"),
        (lambda call: True, "It returned True"),
        (lambda call: call, "has no result"),
        (lambda call: 1 / 0, "It raised ZeroDivisionError"),
        (lambda call: pytest.fail("Not asked"), "Not asked"),
        (lambda call: next(iter(())), "StopIteration"),
        (lambda call: call.answer("Paid"), "cannot be answered"),
        (lambda call: call.edit({"order": "A", "amount": "forty"}), "amount: 'forty' is not of type 'integer'"),
        (lambda call: call.edit({"amount": 1}), "order: This field is required"),
        (lambda call: call.edit({"order": "B", "amount": 1}), "B is closed"),
        (lambda call: ToolFeedback(call.id, call.name, call.arguments).approve(), "another call"),
        (change_in_place, "To change them, send EDITED"),
    ],
)
def test_a_faulty_decide_runs_nothing_and_fails_the_test_even_if_that_is_caught(decide, cause, ledger):
    @gate
    def refund(order: Annotated[str, AfterValidator(refuse_b)], amount: int):
        ledger.write(order)

    with pytest.raises(ReviewFailed, match=cause) as failed, reviewing(decide), pytest.raises(ReviewFailed):
        refund("A", 100)
    assert ('refund({"order":"A","amount":100})' in str(failed.value), ledger.entries) == (True, [])


@pytest.mark.parametrize("framework", frameworks.EVERY_GATE)
def test_an_agent_that_was_made_before_the_block_is_reviewed_in_it(framework, refund, thread, ledger):
    agent = framework(refund, thread)
    with (
        pytest.raises(ReviewFailed, match="forty"),
        reviewing(lambda call: call.edit({"order": "A", "amount": "forty"})),
    ):
        agent.run()
    agent = framework(refund, thread)
    with reviewing(approve) as calls:
        assert agent.run() == "Refunded 100."
    assert ([(call.name, call.result) for call in calls], ledger.entries) == ([("refund", None)], [("A", 100)])
    with pytest.raises(Exception, match="Set SAYSO_URL"):
        agent.run()


@pytest.mark.parametrize("framework", frameworks.FRAMEWORKS)
def test_an_agent_that_may_pause_does_so_once(framework, refund, thread):
    with reviewing(approve):
        resume = framework(refund, thread, pause=True).run()
        assert resume() == "Refunded 100."


def test_nothing_reaches_a_server_until_the_block_has_ended(client, reviewer, refund, thread):
    gated = gate(client=client, thread_id=thread)(refund)
    client.list_interruptions()
    with reviewing(approve) as calls:
        assert at_once(lambda: gated("A", 1), lambda: gated("B", 2)) == ["Refunded 1.", "Refunded 2."]
        with pytest.raises(InvalidRequest, match="needs a real server"):
            client.start_run("puppet", "Hi", thread_id=thread)
        with pytest.raises(InvalidRequest, match="needs a real server"):
            next(client.events("a-run"))
    assert (len(calls), reviewer.pauses(thread)) == (2, [])
    told = meanwhile(gated, "C", 3)
    reviewer.approve(reviewer.next_pause(thread))
    assert (told(), len(calls)) == ("Refunded 3.", 2)


def test_a_tool_that_outlives_the_block_reports_to_no_server(ledger, caplog):
    @gate
    def slow():
        ledger.write("began")
        ledger.wait_for_release()

    with reviewing(approve):
        done = meanwhile(slow)
        ledger.wait_for_entries(1)
    ledger.release()
    done()
    assert "the block has ended" in caplog.text


async def test_blocks_that_are_open_together_each_have_their_own_reviewer():
    both_are_open = asyncio.Barrier(2)

    async def ask(answer):
        with reviewing(lambda call: call.answer(answer)):
            await both_are_open.wait()
            with reviewing(lambda call: call.answer("inner")):
                assert await AsyncClient().ask("Which?") == "inner"
            return await asyncio.create_task(AsyncClient().ask("Which?"))

    assert await asyncio.gather(ask("one"), ask("two")) == ["one", "two"]


def test_an_answer_is_checked_by_its_schema_and_by_its_type():
    with reviewing(lambda call: call.answer({"city": "Lyon", "day": date(2030, 1, 1)})):
        assert Client().ask("Where to?", Address) == Address(city="Lyon", day=date(2030, 1, 1))
    for response, cause in [({"city": "Lyon"}, "day"), ({"city": "Atlantis", "day": "2030-01-01"}, "do not deliver")]:
        with pytest.raises(ReviewFailed, match=cause), reviewing(lambda call, given=response: call.answer(given)):
            Client().ask("Where to?", Address)


def test_numbers_keep_their_digits_and_facts_are_shown():
    @gate(Review("Money", {"Total": 120}))
    def pay(amount: Decimal, account: int):
        return str(amount), account

    with reviewing(lambda call: call.edit('{"amount": 19.990, "account": 18446744073709551617}')) as calls:
        assert pay(Decimal(1), 1) == ("19.990", 2**64 + 1)
    assert (calls[0].description, calls[0].facts) == ("Money", (sayso.Fact("Total", "120"),))


def test_an_unknown_outcome_is_settled_by_decide(ledger):
    @gate
    def wire() -> str:
        ledger.write("sent")
        raise OutcomeUnknown

    findings = iter([("NOT_RUN", ""), ("SUCCEEDED", "It arrived")])
    with reviewing(lambda call: call.settle(*next(findings)) if call.is_unknown else call.approve()) as calls:
        assert wire() == "It arrived"
    assert ([call.is_unknown for call in calls], len(ledger.entries)) == ([False, True, False, True], 2)
    with pytest.raises(ReviewFailed, match=r"call\.settle"), reviewing(approve):
        wire()


async def test_a_cancelled_tool_asks_for_no_settlement():
    began = threading.Event()

    @gate
    async def slow():
        began.set()
        await asyncio.Future()

    with reviewing(approve) as calls:
        task = asyncio.create_task(slow())
        await asyncio.to_thread(began.wait, 20)
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task
    assert len(calls) == 1


def test_the_clients_own_steps_spend_one_approval_once():
    calls = [ToolFeedback("a", "refund", {"amount": 1}), ToolFeedback("b", "refund", {"amount": 2})]
    with reviewing(lambda call: call.approve() if call.id == "a" else call.reject()), Client() as client:
        pause = client.submit(calls, thread_id="t", agent="support", state={"step": 3}, replay_key="k")
        assert (pause.status, client.wait(pause.id).status) == ("PENDING", "DECIDED")
        assert client.resume(pause.id).state == {"step": 3}
        claim = client.claim(pause.id, "a")
        client.renew(claim)
        assert client.report(claim, "SUCCEEDED", "Done").tool_feedbacks[0].execution.output == "Done"
        with pytest.raises(sayso.AlreadyClaimed):
            client.claim(pause.id, "a")
        with pytest.raises(sayso.NotApproved):
            client.claim(pause.id, "b")
        with pytest.raises(sayso.SaysoError, match="other calls"):
            client.submit(calls[:1], thread_id="t", agent="support", replay_key="k")


@pytest.mark.parametrize("ids", [[], ["a", "a"]])
def test_calls_that_a_server_refuses_are_refused(ids, client, thread):
    calls = [ToolFeedback(each, "refund", {"amount": number}) for number, each in enumerate(ids)]
    for place in (nullcontext(), reviewing(approve)):
        with place, pytest.raises(InvalidRequest):
            client.submit(calls, thread_id=thread, agent="support")


def test_a_fault_counts_though_nobody_waits_for_the_decision():
    with pytest.raises(ReviewFailed), reviewing(lambda call: None):
        Client().submit([ToolFeedback("a", "refund", {})], thread_id="t", agent="support")
    with pytest.raises(InvalidDefinition, match="takes a function"), reviewing("APPROVED"):
        pass


def test_a_graph_runs_on_saysos_checkpointer_and_each_block_starts_empty(ledger):
    ledger.release()
    graph, config = graphs.refunding(ledger, SaysoCheckpointer()), {"configurable": {"thread_id": "order-7"}}
    for amount in (1, 2):
        with reviewing(lambda call, amount=amount: call.edit({"order": "A", "amount": amount})):
            assert len(run_with_review(graph, {"messages": "Refund me"}, config)["messages"]) == 4
    assert ledger.entries == [("A", 1), ("A", 2)]
    asking = graphs.side_by_side(graphs.get_address, left=graphs.asking("Left?")).compile(SaysoCheckpointer())
    answers = {"Where to?": {"city": "Lyon", "day": "2030-01-01"}, "Left?": 2}
    with reviewing(lambda call: call.answer(answers[call.description])):
        assert sorted(asyncio.run(arun_with_review(asking, {"log": []}, config))["log"]) == ["Left? 2", "Lyon"]


async def test_its_checkpoints_pass_langgraphs_conformance_tests():
    @checkpointer_test(name="reviewing")
    async def make():
        yield SaysoCheckpointer()

    with reviewing(approve):
        report = await validate(make)
    assert [failure for result in report.results.values() for failure in result.failures] == []
    assert report.passed_all_base()
