"""Answers and questions of agents that run elsewhere."""

from datetime import date

import pytest

import sayso
from sayso import Cancelled, Expired, Rejected, Review, ask_person
from tests.api.test_answers import respond
from tests.support import frameworks
from tests.support.asking import Address
from tests.support.client import meanwhile, ok, refused


def test_a_client_gets_a_typed_answer_and_a_second_process_gets_the_same(client, reviewer, thread):
    def ask():
        return client.ask("Where to?", Address, agent="support", thread_id=thread, replay_key="order-7")

    asked = meanwhile(ask)
    pause = reviewer.next_pause(thread)
    assert (pause["agent"], pause["toolFeedbacks"][0]["description"]) == ("support", "Where to?")
    ok(respond(reviewer, pause, {"city": "Atlantis", "day": "2030-01-01"}))
    pause = reviewer.next_pause(thread)
    assert "we do not deliver there" in pause["toolFeedbacks"][0]["facts"][0]["value"]
    ok(respond(reviewer, pause, {"city": "Lyon", "day": "2030-01-01"}))
    assert asked() == ask() == Address(city="Lyon", day=date(2030, 1, 1))
    assert len(reviewer.pauses(thread)) == 2


def test_a_question_with_no_answer_raises_and_leaves_the_inbox(client, bot, reviewer, thread):
    asked = meanwhile(client.ask, "How many?", options=[1, 2], thread_id=thread)
    ok(reviewer.reject(reviewer.next_pause(thread), "Ask sales"))
    with pytest.raises(Rejected, match="Ask sales"):
        asked()
    asked = meanwhile(client.ask, "How many?", thread_id=thread)
    ok(bot.post(f"/interruptions/{reviewer.next_pause(thread)['id']}/cancel"))
    with pytest.raises(Cancelled):
        asked()
    with pytest.raises(Expired):
        client.ask("How many?", thread_id=thread, timeout_seconds=0.05)
    assert reviewer.pauses(thread, status="PENDING") == []


def test_a_gated_function_returns_the_response_in_place_of_running(client, reviewer, thread):
    @sayso.gate(Review("Slow", allowed_results=["ANSWERED"], response_schema=date), client=client, thread_id=thread)
    def due(order: str) -> date:
        raise AssertionError("It ran")

    asked = meanwhile(due, "A")
    ok(respond(reviewer, reviewer.next_pause(thread), "2030-01-02"))
    assert asked() == date(2030, 1, 2)


@pytest.mark.parametrize("framework", frameworks.EVERY_GATE)
def test_every_gate_tells_its_model_of_an_answer(framework, settings, reviewer, refund, thread, ledger):
    gated = {"refund": Review("Money", allowed_results=["APPROVED", "ANSWERED"])}
    told = meanwhile(framework(refund, thread, gated=gated).run)
    pause = reviewer.next_pause(thread)
    assert refused(reviewer.edit(pause, {"order": "A", "amount": 1})) == (422, "RESULT_NOT_ALLOWED")
    ok(respond(reviewer, pause, "Paid by hand"))
    assert (told(), ledger.entries) == (
        "This call was not run. A person answered in the tool's place: Paid by hand",
        [],
    )


def langchain_asks(arguments, gated, thread):
    gate = frameworks.SaysoMiddleware(gated)
    agent = frameworks.create_agent(
        frameworks.Echo(tool="ask_person", arguments=arguments), [ask_person.function], middleware=[gate]
    )
    return agent.invoke({"messages": "Hi"}, {"configurable": {"thread_id": thread}})["messages"][-1].content


def openai_asks(arguments, gated, thread):
    agents = frameworks.agents
    agent = agents.Agent(
        "a", model=frameworks.openai_model("ask_person", arguments), tools=[agents.function_tool(ask_person.function)]
    )
    return agents.Runner.run_sync(frameworks.openai_agents.gate(agent, gated, thread_id=thread), "Hi").final_output


def pydantic_asks(arguments, gated, thread):
    model = frameworks.pydantic_model("ask_person", arguments)
    agent = frameworks.pydantic_ai.Agent(model, tools=[ask_person.function], capabilities=[frameworks.SaysoGate(gated)])
    return agent.run_sync("Hi", conversation_id=thread).output


@pytest.mark.parametrize("asks", [langchain_asks, openai_asks, pydantic_asks])
def test_every_framework_can_ask_a_person(asks, settings, reviewer, thread):
    told = meanwhile(asks, {"question": "Which?", "options": ["a", "b"]}, {"ask_person": ask_person.review}, thread)
    pause = reviewer.next_pause(thread)
    [shown] = pause["toolFeedbacks"]
    assert (shown["isQuestion"], shown["description"], shown["responseSchema"]["enum"]) == (True, "Which?", ["a", "b"])
    ok(respond(reviewer, pause, "b"))
    assert told() == "A person answered: b"
