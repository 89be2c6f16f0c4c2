"""Edits and retries while children are under way."""

import operator

import pytest
from pydantic import BaseModel

from sayso import (
    END,
    START,
    HumanInTheLoopHook,
    InvalidDefinition,
    InvalidRequest,
    KeyStrategy,
    ParallelAgent,
    ReactAgent,
    RoutingAgent,
    ScriptedModel,
    SequentialAgent,
    StateGraph,
    Structured,
    ToolCall,
)


def fan_out(paid, strategy=KeyStrategy.MERGE, mail=lambda state: None):
    graph = StateGraph({"bill": strategy}).add_node("plan", lambda state: None).add_node("mail", mail)
    graph.add_node("price", lambda state: {"bill": {"amount": 900, "currency": "EUR"}})
    graph.add_node("pay", lambda state: paid.append(state["bill"])).add_edge(START, "plan").add_edge("price", "pay")
    graph.add_conditional_edges("plan", lambda state: state["to"], ["price", "mail"])
    return graph.add_edge(["pay", "mail"], END).compile(interrupt_before=["pay"])


BOTH = {"to": ["price", "mail"]}


def test_an_edit_cannot_turn_a_run_away_from_branches_that_have_begun(config):
    graph = fan_out([])
    graph.invoke(BOTH, config)
    with pytest.raises(InvalidRequest, match="where work has begun"):
        graph.update_state(config, {"to": ["price"]})


def test_a_join_does_not_undo_an_edit_of_a_merged_key(config):
    graph = fan_out([])
    graph.invoke(BOTH, config)
    paused = graph.invoke_and_get_output(None, graph.update_state(config, {"bill": {"amount": 9}}))
    assert graph.invoke(None, paused.config)["bill"] == {"amount": 9, "currency": "EUR"}


def test_an_edit_that_a_keys_function_could_undo_is_refused(config):
    graph = fan_out([], operator.or_)
    graph.invoke(BOTH, config)
    with pytest.raises(InvalidRequest, match='has written "bill"'):
        graph.update_state(config, {"bill": {"amount": 9}})


def test_a_retry_does_not_pass_a_breakpoint_that_the_failure_hid(config):
    paid, answers = [], iter([0, 1])
    graph = fan_out(paid, mail=lambda state: {"sent": 1 / next(answers)})
    with pytest.raises(ZeroDivisionError):
        graph.invoke(BOTH, config)
    assert (graph.invoke(None, graph.get_state(config).config).is_interrupted, paid) == (True, [])


class Verdict(BaseModel):
    amount: int


def decider(name, review="Money"):
    return ReactAgent(
        name=name, model=ScriptedModel(['{"amount": 900}']), output_type=Structured(Verdict, review=review)
    )


@pytest.mark.parametrize(("flow", "review"), [(SequentialAgent, None), (ParallelAgent, "Money")])
def test_no_other_agent_can_overwrite_a_reviewed_decision(flow, review):
    with pytest.raises(InvalidDefinition, match="output_key"):
        flow(name="flow", agents=[decider("first"), decider("second", review)])


def test_a_router_inside_a_flow_gives_its_agents_result():
    router = RoutingAgent(name="router", model=ScriptedModel(["only"]), agents=[decider("only")])
    flow = SequentialAgent(name="flow", agents=[router])
    pause = flow.invoke_and_get_output("Decide")
    answer = pause.tool_feedbacks[0].edit({"amount": 9})
    assert flow.invoke_and_get_output(None, pause.config.with_feedback([answer])).result == Verdict(amount=9)


def test_a_model_is_told_that_an_agent_rejected_after_an_edit_may_have_begun(config):
    inner = decider("inner")
    model = ScriptedModel([[ToolCall("inner", {"input": "Decide"})], "Done."])
    lead = ReactAgent(name="lead", model=model, tools=[inner], hooks=[HumanInTheLoopHook({"inner": ""})])
    pause = lead.invoke_and_get_output("Go", config)
    lead.invoke(None, pause.config.with_feedback([pause.tool_feedbacks[0].approve()]))
    anew = lead.invoke_and_get_output(None, lead.update_state(config, {"note": 1}))
    assert (
        "may have begun"
        in lead.invoke(None, anew.config.with_feedback([anew.tool_feedbacks[0].reject()]))["messages"][2].text
    )
