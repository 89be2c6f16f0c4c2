import asyncio
from contextlib import suppress
from typing import Annotated

import agents
import pytest
from langchain_core.tools import InjectedToolCallId, tool
from pydantic import AfterValidator, BaseModel, field_validator

from sayso import Fact, Review, SaysoError
from tests.support.client import at_once, meanwhile, ok
from tests.support.frameworks import FRAMEWORKS, LangChain, OpenAIAgents, PydanticAI

pytestmark = pytest.mark.usefixtures("settings")


@pytest.fixture
def refund(ledger):
    def refund(order: str, amount: int) -> str:
        """Refund an order."""
        ledger.write(order, amount)
        return f"Refunded {100 // amount and amount}."

    return refund


@pytest.fixture(params=FRAMEWORKS, ids=lambda each: each.__name__)
def agent(request, refund, thread):
    return lambda **options: request.param(refund, thread, **options)


def test_an_approved_call_runs_once(agent, reviewer, thread, ledger):
    told = meanwhile(agent().run)
    pause = reviewer.next_pause(thread)
    [shown] = pause["toolFeedbacks"]
    assert (shown["name"], shown["description"]) == ("refund", "Money leaves the company")
    assert shown["schema"]["properties"]["amount"]["type"] == "integer"
    assert ok(reviewer.get(f"/interruptions/{pause['id']}/messages"))["items"][0]["text"] == "Refund me"
    assert ledger.entries == []
    ok(reviewer.approve(pause))
    assert told() == "Refunded 100."
    assert ledger.entries == [("A", 100)]
    assert reviewer.call_of(pause)["execution"]["output"] == "Refunded 100."


def test_a_rejected_call_never_runs_and_the_model_hears_why(agent, reviewer, thread, ledger):
    told = meanwhile(agent().run)
    ok(reviewer.reject(reviewer.next_pause(thread), "Too much"))
    assert "rejected this call, so it was not run. Their reason: Too much" in told()
    assert ledger.entries == []


def test_an_edit_runs_and_the_model_is_told(agent, reviewer, thread, ledger):
    told = meanwhile(agent().run)
    pause = reviewer.next_pause(thread)
    assert reviewer.edit(pause, {"order": "A", "amount": "forty"}).status_code == 422
    ok(reviewer.edit(pause, {"order": "A", "amount": 40}))
    assert (
        told() == 'A human reviewer edited this call. Its arguments became: {"order":"A","amount":40}.\n\nRefunded 40.'
    )
    assert ledger.entries == [("A", 40)]


def test_a_saved_run_that_is_resumed_again_gets_the_stored_result(agent, reviewer, thread, ledger):
    resume = agent(pause=True).run()
    ok(reviewer.edit(reviewer.next_pause(thread), {"order": "A", "amount": 40}))
    first, second = resume(), resume()
    assert first == second
    assert first.endswith("Refunded 40.")
    assert (ledger.entries, len(reviewer.pauses(thread))) == ([("A", 40)], 1)


def test_two_resumes_at_once_run_the_tool_once(agent, reviewer, thread, ledger):
    resume = agent(pause=True).run()
    ok(reviewer.approve(reviewer.next_pause(thread)))
    assert at_once(resume, resume) == ["Refunded 100."] * 2
    assert ledger.entries == [("A", 100)]


def test_the_frameworks_own_approval_lets_nothing_through(agent, reviewer, thread, ledger):
    totals = iter(range(99))
    looked_up = {"refund": lambda arguments, ctx: Review("Changes each time", [Fact("Total", str(next(totals)))])}
    resume = agent(pause=True, gated=looked_up).run()

    def insist(result=resume):
        while callable(result):
            result = result()
        return result

    told = meanwhile(insist)
    ok(reviewer.reject(reviewer.next_pause(thread)))
    assert "rejected" in told()
    assert (ledger.entries, len(reviewer.pauses(thread))) == ([], 1)


@pytest.mark.parametrize("pause", [False, True])
def test_a_later_run_that_makes_the_same_call_is_asked_anew(agent, reviewer, thread, ledger, pause):
    made = agent(pause=pause)
    for _ in range(2):
        result = meanwhile(made.run)
        ok(reviewer.approve(reviewer.next_pause(thread)))
        assert (result()() if callable(result()) else result()) == "Refunded 100."
    assert ledger.entries == [("A", 100)] * 2


def test_a_tool_that_raises_is_recorded_as_failed(agent, reviewer, thread):
    told = meanwhile(agent(arguments={"order": "A", "amount": 0}).run)
    pause = ok(reviewer.approve(reviewer.next_pause(thread)))
    with suppress(ZeroDivisionError):
        told()
    execution = reviewer.call_of(pause)["execution"]
    assert (execution["status"], "by zero" in execution["output"]) == ("FAILED", True)


def test_invalid_arguments_go_back_to_the_model_and_not_to_a_reviewer(agent, reviewer, thread, ledger):
    assert "amount" in agent(arguments={"order": "A"}).run()
    assert (reviewer.pauses(thread), ledger.entries) == ([], [])


def test_silence_is_not_yes(agent, reviewer, thread, ledger):
    assert "no reviewer approved it in time" in agent(timeout_seconds=0.2).run()
    assert ([each["status"] for each in reviewer.pauses(thread)], ledger.entries) == (["CANCELLED"], [])


def test_a_wrong_key_runs_nothing(agent, monkeypatch, ledger):
    monkeypatch.setenv("SAYSO_API_KEY", "wrong")
    with pytest.raises(Exception, match="key"):
        agent().run()
    assert ledger.entries == []


def test_a_wrong_name_does_not_leave_its_tool_open(agent, ledger):
    with pytest.raises(SaysoError, match=r"pay_back.*refund"):
        agent(gated={"pay_back": ""}).run()
    assert ledger.entries == []


def test_a_tools_own_timeout_does_not_count_the_wait_for_a_reviewer(reviewer, thread, ledger):
    @agents.function_tool(timeout=0.05)
    async def refund(order: str, amount: int) -> str:
        ledger.write(order, amount)
        await asyncio.Event().wait()

    told = meanwhile(OpenAIAgents(refund, thread).run)
    ok(reviewer.approve(reviewer.next_pause(thread)))
    ok(reviewer.settle(reviewer.next_pause(thread, unknown=True), "FAILED"))
    assert "a human reviewer found that it failed" in told()
    assert ledger.entries == [("A", 100)]


class Refund(BaseModel):
    order: str
    amount: int


def test_a_lone_model_is_shown_and_edited_as_its_fields(reviewer, thread):
    def refund(asked: Refund) -> str:
        return repr(asked)

    told = meanwhile(PydanticAI(refund, thread).run)
    pause = reviewer.next_pause(thread)
    assert pause["toolFeedbacks"][0]["arguments"] == {"order": "A", "amount": 100}
    ok(reviewer.edit(pause, {"order": "B", "amount": 1}))
    assert told().endswith("Refund(order='B', amount=1)")


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_what_a_validator_makes_of_an_argument_is_what_is_shown(framework, reviewer, thread):
    def refund(order: Annotated[str, AfterValidator(str.lower)], amount: int, fee: int = 5) -> str:
        """Refund an order."""
        return f"{order} {fee}"

    told = meanwhile(framework(refund, thread).run)
    pause = ok(reviewer.approve(reviewer.next_pause(thread)))
    shown = pause["toolFeedbacks"][0]["arguments"]
    assert told() == f"{shown['order']} {shown['fee']}"


def test_the_validators_of_langchains_args_schema_are_run_before_the_review(reviewer, thread):
    class Checked(Refund):
        call_id: Annotated[str, InjectedToolCallId]
        _lower = field_validator("order")(lambda order: order.lower())

    @tool(args_schema=Checked)
    def refund(order, amount, call_id):
        """Refund an order."""
        return f"{order} {call_id}"

    told = meanwhile(LangChain(refund, thread).run)
    pause = ok(reviewer.approve(reviewer.next_pause(thread)))
    assert (pause["toolFeedbacks"][0]["arguments"], told()) == ({"order": "a", "amount": 100}, "a call_1")
