"""Questions and answers with no server."""

import asyncio
import json
from decimal import Decimal

import pytest

from sayso import (
    HumanInTheLoopHook,
    InvalidArguments,
    InvalidDefinition,
    InvalidRequest,
    NodeContext,
    Rejected,
    ResultNotAllowed,
    Review,
    RunnableConfig,
    ToolCall,
    ToolContext,
    ask_person,
)
from tests.support import asking
from tests.support.ledger import Ledger
from tests.support.puppet import call, script


@pytest.fixture
def ledger(tmp_path, monkeypatch, thread):
    monkeypatch.setenv("LEDGER_DIR", str(tmp_path))
    return Ledger(tmp_path, thread)


def resume(agent, pause, *answers):
    return agent.invoke_and_get_output(None, pause.config.with_feedback(answers))


def test_each_call_takes_only_what_it_allows_and_an_answered_one_never_runs(thread, ledger):
    asked = script([call("ask_person", question="Which?", options=["a", "b"]), call("refund", order="A", amount=1)])
    pause = asking.asker.invoke_and_get_output(asked, RunnableConfig(thread))
    question, refund = pause.tool_feedbacks
    assert (question.description, question.allowed_results) == ("Which?", ("REJECTED", "ANSWERED"))
    for wrong, error in [
        (question.approve(), ResultNotAllowed),
        (question.edit({"question": "What?"}), ResultNotAllowed),
        (question.answer("c"), InvalidArguments),
        (question.answer(None), InvalidArguments),
        (refund.answer(object()), InvalidArguments),
        (refund.answer({"left": 1}).approve(), InvalidRequest),
    ]:
        with pytest.raises(error):
            resume(asking.asker, pause, wrong)
    with pytest.raises(InvalidArguments) as refusal:
        resume(asking.asker, pause, refund.answer({}))
    assert refusal.value.fields == {"left": "This field is required"}
    end = resume(asking.asker, pause, refund.answer({"left": 2**70}), question.answer("b"))
    assert json.loads(end.result) == [
        "A person answered: b",
        f'This call was not run. A person answered in the tool\'s place: {{"left":{2**70}}}',
    ]
    assert ledger.entries == []


def test_an_answer_goes_only_to_the_question_that_was_shown():
    amounts = iter([40, 400, 400])

    def pay(state, ctx: NodeContext):
        return {"paid": ctx.ask("Pay?", Decimal, facts={"Due": next(amounts)})}

    graph = asking.one_node("pay", pay).compile()
    pause = graph.invoke_and_get_output({})
    pause = resume(graph, pause, pause.tool_feedbacks[0].answer(40))
    assert [(each.facts[0].value, each.result) for each in pause.tool_feedbacks] == [
        ("40", "ANSWERED"),
        ("400", None),
    ]
    exact = Decimal("0.10000000000000000001")
    assert resume(graph, pause, pause.tool_feedbacks[1].answer(exact)).state["paid"] == exact


def test_a_node_cannot_swallow_its_question_and_may_ask_from_tasks_and_after_a_breakpoint():
    async def ask(ctx, text):
        return ctx.ask(text)

    async def both(state, ctx: NodeContext):
        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(ask(ctx, text)) for text in ("A?", "B?")]
        except BaseException:
            return {"got": "nothing"}
        return {"got": [task.result() for task in tasks]}

    graph = asking.one_node("both", both).compile(interrupt_before=["both"])
    pause = resume(graph, graph.invoke_and_get_output({}))
    first, second = pause.tool_feedbacks
    with pytest.raises(InvalidArguments, match="response: It must be a text that is not empty"):
        resume(graph, pause, first.answer("  "))
    assert resume(graph, pause, first.answer("a"), second.answer("b")).state["got"] == ["a", "b"]


def test_a_declined_question_fails_a_node_that_does_not_catch_it():
    def node(state, ctx: NodeContext):
        ctx.ask("Why?")

    graph = asking.one_node("node", node).compile()
    pause = graph.invoke_and_get_output({})
    with pytest.raises(Rejected, match=r"declined to answer this question\. Their reason: Private"):
        resume(graph, pause, pause.tool_feedbacks[0].reject("Private"))


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda: ToolContext().ask("Why?"), "give its agent the tool ask_person"),
        (lambda: ask_person("Why?"), "ask_person.review"),
        (lambda: HumanInTheLoopHook({"a": Review(allowed_results=["MAYBE"])}), "'MAYBE' is not one of"),
        (lambda: HumanInTheLoopHook({"a": Review(allowed_results=[])}), "at least one"),
        (lambda: HumanInTheLoopHook({"a": Review(response_schema=int)}), 'needs "ANSWERED"'),
    ],
)
def test_a_mistake_says_what_to_do(mistake, advice):
    with pytest.raises(InvalidDefinition, match=advice):
        mistake()


async def test_a_hook_with_its_own_review_still_words_the_card_and_describes_it_once():
    described = []

    class Loud(HumanInTheLoopHook):
        async def review(self, call, context):
            description, facts = await super().review(call, context)
            return description.upper(), facts

    hook = Loud({"a": lambda arguments, ctx: described.append(1) or Review("quiet", allowed_results=["APPROVED"])})
    card = await hook.card(ToolCall("a", {}), ToolContext(), {})
    assert (card.description, card.allowed_results, described) == ("QUIET", ("APPROVED", "REJECTED"), [1])
