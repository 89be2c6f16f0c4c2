import asyncio
import operator
import subprocess
import sys

import pytest

from sayso import (
    END,
    START,
    Cancelled,
    InvalidDefinition,
    InvalidState,
    KeyStrategy,
    NodeContext,
    NotFound,
    OutputType,
    RunnableConfig,
    SaysoError,
    StaleCheckpoint,
    StateGraph,
    StepLimit,
)


def chain(strategies=None, /, **nodes):
    graph = StateGraph(strategies)
    for name, node in nodes.items():
        graph.add_node(name, node)
    for a, b in zip([START, *nodes], [*nodes, END], strict=True):
        graph.add_edge(a, b)
    return graph


def logged(*names):
    return chain({"log": KeyStrategy.APPEND}, **{name: lambda state, name=name: {"log": name} for name in names})


def test_each_key_follows_its_strategy():
    graph = chain(
        {"list": KeyStrategy.APPEND, "map": KeyStrategy.MERGE, "sum": operator.add},
        a=lambda state: {"plain": 1, "list": [1, 2], "map": {"x": 1, "y": 1}, "sum": 1},
        b=lambda state: {"plain": 2, "list": "three", "map": {"y": 2}, "sum": 2},
    )
    assert graph.compile().invoke({}).data == {"plain": 2, "list": [1, 2, "three"], "map": {"x": 1, "y": 2}, "sum": 3}


def test_state_is_read_only_and_a_node_cannot_rewrite_history(config):
    graph = chain(a=lambda state: {"items": [{"n": 1}]}, b=lambda state: state["items"][0].update(n=2)).compile()
    state = graph.invoke({}, config)
    assert state["items"] == [{"n": 1}]
    with pytest.raises(TypeError):
        state["items"] = []
    with pytest.raises(InvalidState, match="holds list, not str"):
        state.value("items", str)
    assert state.value("absent", str) is None


def test_a_conditional_edge_loops_until_it_chooses_the_end():
    graph = StateGraph().add_node("count", lambda state: {"n": state["n"] + 1}).add_edge(START, "count")
    graph.add_conditional_edges("count", lambda state: END if state["n"] == 3 else "count")
    assert graph.compile().invoke({"n": 0})["n"] == 3
    with pytest.raises(StepLimit):
        graph.compile(max_steps=10).invoke({"n": 4})


def test_a_conditional_edge_can_leave_the_start_and_names_a_wrong_choice():
    graph = StateGraph().add_node("a", lambda state: {"ran": True}).add_edge("a", END)
    graph = graph.add_conditional_edges(START, lambda state: state["input"]).compile()
    assert graph.invoke("a")["ran"]
    with pytest.raises(InvalidDefinition, match="chose 'b'"):
        graph.invoke("b")


@pytest.mark.parametrize("where", [{"interrupt_before": ["b"]}, {"interrupt_after": ["a"]}])
def test_a_breakpoint_resumes_from_its_snapshot_with_nothing_doubled(config, where):
    graph = logged("a", "b").compile(**where)
    pause = graph.invoke_and_get_output({"log": "input"}, config)
    snapshot = graph.get_state(config)
    assert (pause.tool_feedbacks, snapshot.next, snapshot.state["log"]) == ([], "b", ["input", "a"])
    assert graph.invoke(snapshot.state, snapshot.config)["log"] == ["input", "a", "b"]
    with pytest.raises(StaleCheckpoint):
        graph.invoke(None, snapshot.config)


def test_a_failed_run_goes_on_from_its_last_checkpoint(config):
    faults = [ConnectionError("down")]

    def flaky(state):
        if faults:
            raise faults.pop()
        return {"log": "b"}

    graph = chain({"log": KeyStrategy.APPEND}, a=lambda state: {"log": "a"}, b=flaky).compile()
    with pytest.raises(ConnectionError):
        graph.invoke({}, config)
    assert graph.invoke(None, graph.get_state(config).config)["log"] == ["a", "b"]


def test_a_node_that_exits_does_not_stop_later_runs():
    with pytest.raises(RuntimeError, match=r"sys\.exit"):
        chain(a=lambda state: sys.exit(1)).compile().invoke({})
    assert logged("a").compile().invoke({})["log"] == ["a"]


def test_a_context_is_passed_by_its_annotation_alone():
    def node(ctx: NodeContext, state, other="default"):
        ctx.progress("Half way")
        return {"seen": (ctx.thread_id, ctx.metadata, state["input"], other)}

    _, progress, finished, end = chain(a=node).compile().stream("x", RunnableConfig("t", metadata={"k": 1}))
    assert (progress.output_type, finished.output_type) == (
        OutputType.GRAPH_NODE_STREAMING,
        OutputType.GRAPH_NODE_FINISHED,
    )
    assert end.state["seen"] == ("t", {"k": 1}, "x", "default")


@pytest.mark.parametrize(
    ("build", "said"),
    [
        (lambda: logged("a").compile(interrupt_before=["b"]), 'names "b", but its nodes are: a'),
        (lambda: logged("a").add_node("b", print).compile(), 'No edge leaves "b"'),
        (lambda: logged("a").add_node("a", print), 'already has a node "a"'),
        (lambda: StateGraph().add_edge(START, "nowhere").compile(), 'names "nowhere"'),
        (lambda: StateGraph({"log": "append"}), "must be a KeyStrategy"),
    ],
)
def test_a_wrongly_built_graph_says_what_is_wrong(build, said):
    with pytest.raises(InvalidDefinition, match=said):
        build()


def test_an_unknown_thread_is_not_found(config):
    with pytest.raises(NotFound):
        logged("a").compile().get_state(config)


def test_the_library_does_not_import_django():
    check = "import sys, sayso, sayso.examples; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


@pytest.mark.parametrize("error", [asyncio.CancelledError, Cancelled("An inner run was cancelled.")])
def test_a_cancellation_inside_a_node_is_its_failure_and_frees_the_thread(config, error):
    async def node(state):
        if state["input"] == "fail":
            raise error

    graph = chain(a=node).compile()
    with pytest.raises(SaysoError, match="cancelled"):
        graph.invoke("fail", config)
    assert graph.invoke("pass", config)["input"] == "pass"


def test_an_edit_that_turns_towards_another_breakpoint_stops_there(config):
    graph = (
        StateGraph()
        .add_node("safe", lambda state: None)
        .add_node("danger", lambda state: None)
        .add_edge("safe", END)
        .add_edge("danger", END)
    )
    graph = graph.add_node("pick", lambda state: None).add_edge(START, "pick")
    graph = graph.add_conditional_edges("pick", lambda state: state["input"]).compile(
        interrupt_before=["safe", "danger"]
    )
    graph.invoke("safe", config)
    assert graph.invoke_and_get_output(None, graph.update_state(config, {"input": "danger"})).tool_feedbacks == []
    assert graph.get_state(config).interruptions[0].node == "danger"
