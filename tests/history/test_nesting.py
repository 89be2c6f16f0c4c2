"""Nested agents, with every saver."""

import pytest

from tests.history.conftest import everything, refusal
from tests.support.puppet import call
from tests.support.teams import plan, refund


def asked(driver):
    return [name for (name,) in driver.models.entries]


def paths(stop):
    return [each.path for each in stop.waits]


def test_a_sequence_goes_on_after_its_first_agent_is_approved(driver, thread):
    request = plan(thread, a=[refund("A")], b=[call("read", path="x")])
    pause = driver.start("sequence", request)
    assert (pause.path, driver.ledger.entries) == (["sequence", "a"], [])
    assert driver.state()["messages"] == [request, ""]
    end = driver.approve(pause)
    assert driver.ledger.entries == [("refund", "A", 1), ("read", "x")]
    assert driver.state()["messages"] == [
        *(request, "", "Refunded 1 on A.", "a: Refunded 1 on A."),
        *("", "Contents of x.", "b: Contents of x."),
    ]
    assert (end.result, asked(driver)) == ("b: Contents of x.", ["a", "a", "b", "b"])


def test_a_router_is_not_asked_again_on_resume(driver, thread):
    pause = driver.start("routed", plan(thread, routed="It is for B.", b=[refund("B")]))
    assert paths(pause) == [["routed", "b"]]
    assert driver.approve(pause).result == "b: Refunded 1 on B."
    assert (asked(driver), driver.ledger.entries) == (["routed", "b", "b"], [("refund", "B", 1)])


def test_parallel_branches_pause_and_go_on_by_themselves(driver, thread):
    both = driver.start("parallel", plan(thread, a=[refund("A")], b=[refund("B")], c=[call("read", path="x")]))
    assert (paths(both), driver.ledger.entries) == ([["parallel", "a"], ["parallel", "b"]], [("read", "x")])
    assert paths(driver.approve(both.waits[1])) == [["parallel", "a"]]
    assert driver.ledger.entries == [("read", "x"), ("refund", "B", 1)]
    assert driver.approve(both.waits[0]).calls is None
    assert driver.ledger.entries == [("read", "x"), ("refund", "B", 1), ("refund", "A", 1)]
    assert sorted(asked(driver)) == [*"aabbcc"]
    assert driver.state()["messages"][3::3] == ["a: Refunded 1 on A.", "b: Refunded 1 on B.", "c: Contents of x."]


def test_an_agent_used_as_a_tool_pauses_the_whole_run_and_resumes_inside(driver, thread):
    request = plan(thread, lead=[call("read", path="x"), "deputy"], deputy=["a"], a=[refund("A")])
    pause = driver.start("lead", request)
    assert (pause.path, driver.state(pause.checkpoint)["messages"]) == (["lead", "deputy", "a"], [request, ""])
    end = driver.approve(pause)
    assert end.result == "lead: Contents of x. deputy: a: Refunded 1 on A."
    assert asked(driver) == ["lead", "lead", "deputy", "a", "a", "deputy", "lead"]
    assert (driver.ledger.entries, len(driver.state()["messages"])) == ([("read", "x"), ("refund", "A", 1)], 6)
    # The scripted model counts a token for each message read, and each word or call written.
    assert end.tokens == (2 + 4 + 15) + (2 + 9) + (2 + 8)


def test_a_gated_agent_is_approved_first_and_its_own_call_after(driver, thread):
    outer = driver.start("wary", plan(thread, wary=["a"], a=[refund("A")]))
    assert (outer.path, asked(driver)) == (["wary"], ["wary"])
    inner = driver.approve(outer)
    assert (paths(inner), driver.ledger.entries) == ([["wary", "a"]], [])
    assert driver.approve(inner).result == "wary: a: Refunded 1 on A."


def test_each_round_of_a_loop_asks_anew(driver, thread):
    stop = driver.start("loop", plan(thread, a=[refund("A")]))
    for done in range(3):
        assert (stop.path, len(driver.ledger.entries)) == (["loop", "a"], done)
        stop = driver.approve(stop)
    assert (stop.calls, len(driver.ledger.entries), len(asked(driver))) == (None, 3, 6)


def test_a_join_runs_once_and_branches_merge_in_the_order_of_their_edges(driver):
    driver.start("diamond", {"steps": "input"})
    assert driver.state()["steps"] == ["input", "left", "left again", "right", "join"]
    assert len(driver.ledger.entries) == 4


def test_two_branches_that_replace_one_key_fail_naming_it(driver):
    with refusal("MERGE_CONFLICT", match='"left" and "right" both wrote "winner"'):
        driver.start("diamond", {"compete": True})
    assert ("join",) not in driver.ledger.entries


def test_a_breakpoint_in_a_branch_of_a_subgraph_is_continued_there(driver):
    stop = driver.start("outer", {"steps": []})
    assert (stop.calls, stop.path) == ([], ["outer", "inner"])
    assert sorted(driver.ledger.entries) == [("first",), ("left",), ("right",)]
    assert driver.approve(stop).calls is None
    assert driver.state()["steps"] == ["first", "left", "left again", "right", "join"]
    assert len(driver.ledger.entries) == 5


def test_a_failed_branch_is_retried_without_its_siblings(driver, thread):
    with pytest.raises(Exception, match="the model is down"):
        driver.start("parallel", plan(thread, a=[refund("A")], b=["fail"], c=[call("read", path="x")]))
    driver.ledger.release()
    assert driver.approve(driver.retry()).calls is None
    assert driver.ledger.entries == [("read", "x"), ("read", "again"), ("refund", "A", 1)]
    assert sorted(asked(driver)) == [*"aabbbcc"]


@pytest.mark.parametrize(
    ("agent", "turns", "told"),
    [
        ("parallel", {"a": [refund("A")], "b": [call("read", path="x"), refund("B")]}, "Contents of x."),
        ("lead", {"lead": ["deputy"], "deputy": [refund("A")]}, "This agent was stopped"),
    ],
)
def test_a_cancel_voids_every_pause_and_leaves_the_thread_fit_for_more(driver, thread, agent, turns, told):
    stop = driver.start(agent, plan(thread, **turns))
    driver.cancel()
    for each in stop.waits:
        with refusal("STALE_CHECKPOINT", "CANCELLED"):
            driver.approve(each)
    assert driver.start(agent, plan(thread)).calls is None
    assert any(text.startswith(told) for text in driver.state()["messages"])
    assert not [entry for entry in driver.ledger.entries if entry[0] == "refund"]


@pytest.mark.parametrize(
    ("agent", "turns"),
    [
        ("sequence", {"a": [call("read", path="x")], "b": [refund("B")]}),
        ("lead", {"lead": [call("read", path="x"), "deputy"], "deputy": [refund("B")]}),
        ("loop", {"a": [call("read", path="x"), refund("B")]}),
    ],
)
def test_a_branch_inside_a_child_asks_anew_and_redoes_nothing_before_it(driver, thread, agent, turns):
    pause = driver.start(agent, plan(thread, **turns))
    driver.approve(pause)
    driver.cancel()
    recorded, effects, models = everything(driver), driver.ledger.entries, asked(driver)
    anew = driver.branch(pause.checkpoint)
    assert (anew.path, anew.calls) == (pause.path, pause.calls)
    assert (driver.ledger.entries, asked(driver)) == (effects, models)
    driver.approve(anew)
    assert driver.ledger.entries[len(effects)] == ("refund", "B", 1)
    assert everything(driver)[-len(recorded) :] == recorded


def test_an_edit_of_a_paused_parallel_run_asks_every_branch_anew_and_keeps_finished_work(driver, thread):
    before = driver.start("parallel", plan(thread, a=[refund("A")], b=[refund("B")], c=[call("read", path="x")]))
    anew = driver.go_on(driver.edit({"note": 1}))
    with refusal("STALE_CHECKPOINT", "CANCELLED"):
        driver.approve(before)
    assert (paths(anew), driver.state(anew.checkpoint)["note"]) == (paths(before), 1)
    for each in anew.waits:
        driver.approve(each)
    assert driver.ledger.entries == [("read", "x"), ("refund", "A", 1), ("refund", "B", 1)]
    assert (sorted(asked(driver)), driver.state()["note"]) == ([*"aabbcc"], 1)


def test_an_edit_inside_a_child_is_handed_back_to_its_flow(driver, thread):
    driver.start("sequence", plan(thread, a=[refund("A")]))
    answer = {"role": "tool", "toolCallId": "c", "text": "Paid in cash."}
    assert driver.go_on(driver.edit({"messages": [answer], "note": 1})).calls is None
    state = driver.state()
    assert (state["messages"][2:], state["note"]) == (["Paid in cash.", "a: Paid in cash.", "b: "], 1)
    assert driver.ledger.entries == []
