import pytest
from pydantic import BaseModel

from sayso import (
    END,
    START,
    InvalidDefinition,
    KeyStrategy,
    LoopAgent,
    MergeConflict,
    NoRoute,
    ParallelAgent,
    ReactAgent,
    RoutingAgent,
    ScriptedModel,
    SequentialAgent,
    StateGraph,
    Structured,
)


def says(name, *turns, **options):
    return ReactAgent(name=name, model=ScriptedModel(turns or (lambda messages: f"I am {name}")), **options)


def test_a_childs_outputs_carry_its_name_and_the_end_has_the_sum_of_their_tokens():
    flow = SequentialAgent(name="flow", agents=[says("a"), ParallelAgent(name="both", agents=[says("b"), says("c")])])
    first, *middle, last = flow.stream("Hello")
    assert [(each.agent, each.sub_graph) for each in (first, last)] == [("flow", False)] * 2
    counted = [each for each in middle if each.token_usage]
    assert [(each.agent, each.sub_graph) for each in counted] == [("a", True), ("b", True), ("c", True)]
    assert last.token_usage.total_tokens == sum(each.token_usage.total_tokens for each in counted) == 4 + 5 + 5
    assert sum(each.is_end for each in middle) == sum(each.is_start for each in middle) == 0


def test_a_loop_stops_when_its_condition_holds_and_counts_afresh_in_each_run(config):
    writer = says("writer", "draft", "good", "draft", "draft", "draft")
    loop = LoopAgent(name="loop", agent=writer, max_rounds=3, until=lambda state: state["messages"][-1].text == "good")
    assert len(loop.invoke("Write", config)["messages"]) == 3
    assert len(loop.invoke("Again", config)["messages"]) == 7


@pytest.mark.parametrize(
    "answers", [["billing-eu"], [' "Billing-EU".\n'], ["I choose billing-eu"], ["billing or billing-eu", "billing-eu"]]
)
def test_a_router_reads_its_models_choice_as_models_write_it(answers):
    router = RoutingAgent(name="desk", model=ScriptedModel(answers), agents=[says("billing"), says("billing-eu")])
    assert [each.text for each in router.invoke("Hello")["messages"]] == ["Hello", "I am billing-eu"]


def test_a_router_whose_model_names_no_agent_fails_and_lists_them():
    router = RoutingAgent(name="desk", model=ScriptedModel(["sales", "sales"]), agents=[says("a"), says("b")])
    with pytest.raises(NoRoute, match="Its agents are: a, b"):
        router.invoke("Hello")


def test_parallel_agents_with_one_output_key_conflict_and_with_two_do_not():
    def both(*keys):
        return ParallelAgent(name="both", agents=[says(n, output_key=key) for n, key in zip("ab", keys, strict=True)])

    state = both("first", "second").invoke("Hello")
    assert (state["first"].text, state["second"].text) == ("I am a", "I am b")
    with pytest.raises(MergeConflict, match='"answer"'):
        both("answer", "answer").invoke("Hello")


def test_a_conditional_edge_fans_out_and_a_strategy_function_sees_every_branch():
    graph = StateGraph({"total": lambda old, new: (old or 0) + new, "seen": KeyStrategy.APPEND})
    for name, amount in {"one": 1, "ten": 10, "hundred": 100}.items():
        graph.add_node(name, lambda state, amount=amount: {"total": amount}).add_edge(name, "sum")
    graph.add_node("sum", lambda state: {"seen": state["total"]}).add_edge("sum", END)
    graph.add_conditional_edges(START, lambda state: ["hundred", "one"])
    assert graph.compile().invoke({"total": 1000})["seen"] == [1101]


class Verdict(BaseModel):
    pay: int


@pytest.mark.parametrize("wrap", ["graph", "router in a sequence"])
def test_a_rejected_decision_is_never_the_result_of_what_holds_it(config, wrap):
    judge = says("judge", '{"pay": 900}', output_type=Structured(Verdict, review="Money"))
    if wrap == "graph":
        outer = StateGraph().add_node("judge", judge).add_edge(START, "judge").add_edge("judge", END).compile()
    else:
        router = RoutingAgent(name="desk", model=ScriptedModel(["judge"]), agents=[judge])
        outer = SequentialAgent(name="flow", agents=[router])
    pause = outer.invoke_and_get_output("Judge", config)
    end = outer.invoke_and_get_output(None, pause.config.with_feedback([pause.tool_feedbacks[0].reject()]))
    assert (end.is_end, end.result, end.state["output"]) == (True, None, None)


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: SequentialAgent(name="f", agents=[]), "at least one agent"),
        (lambda: ParallelAgent(name="f", agents=[len]), "takes agents"),
        (lambda: SequentialAgent(name="f", agents=[says("a"), says("a")]), 'two different agents named "a"'),
        (lambda: LoopAgent(name="f", agent=says("a"), max_rounds=0), "above zero"),
    ],
)
def test_a_flow_that_cannot_work_is_refused_when_it_is_built(make, said):
    with pytest.raises(InvalidDefinition, match=said):
        make()


def test_mermaid_text_has_children_as_subgraphs_and_keeps_names_as_text():
    inner = StateGraph().add_node('say "<b>"', len).add_edge(START, 'say "<b>"').add_edge('say "<b>"', END)
    assert SequentialAgent(name="flow", agents=[inner.compile(name="inner")]).to_mermaid().splitlines() == [
        "flowchart TD",
        '  n0(["start"])',
        '  subgraph n1["inner"]',
        '    n2(["start"])',
        '    n3["say #34;#60;b#62;#34;"]',
        '    n4(["end"])',
        "  end",
        '  n5(["end"])',
        *("  n2 --> n3", "  n3 --> n4", "  n0 --> n2", "  n4 --> n5"),
    ]


def test_a_router_asks_again_when_its_model_rules_an_agent_out():
    agents = [ReactAgent(name=name, model=ScriptedModel([name])) for name in ("refunds", "billing")]
    router = RoutingAgent(name="router", model=ScriptedModel(["Not refunds.", "billing"]), agents=agents)
    assert router.invoke_and_get_output("Help").result == "billing"
