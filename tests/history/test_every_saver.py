from uuid import uuid4

import pytest

from tests.history.conftest import everything, refusal
from tests.support.puppet import call, script

REFUND = script(call("refund", "c", order="A", amount=100))
UNDECIDED = [({"order": "A", "amount": 100}, None)]


def test_a_branch_after_a_spent_approval_asks_anew_and_leaves_the_old_branch_untouched(driver):
    pause = driver.start("puppet", REFUND, tenant="north")
    driver.approve(pause)
    recorded = everything(driver)
    with refusal("STALE_CHECKPOINT", "ALREADY_DECIDED"):
        driver.approve(pause)

    anew = driver.branch(pause.checkpoint)
    assert (anew.calls, driver.metadata(anew), len(driver.ledger.entries)) == (UNDECIDED, {"tenant": "north"}, 1)
    assert driver.history()[0] == (anew.checkpoint, pause.checkpoint, "BRANCH")
    driver.approve(anew)
    assert driver.ledger.entries == [("refund", "A", 100)] * 2
    assert everything(driver)[-len(recorded) :] == recorded
    assert len(driver.state()["messages"]) == 4


def test_a_branch_from_a_finished_checkpoint_takes_the_thread_back_there(driver):
    first = driver.start("puppet", "One")
    driver.start("puppet", "Two")
    assert driver.branch(first.checkpoint).calls is None
    driver.start("puppet", "Three")
    assert driver.state()["messages"][::2] == ["One", "Three"]
    driver.branch(first.checkpoint, "Four")
    assert driver.state()["messages"][::2] == ["One", "Four"]


def test_a_branch_needs_a_free_thread_and_a_real_checkpoint(driver):
    first = driver.start("puppet", "One")
    with refusal("NOT_FOUND"):
        driver.branch(str(uuid4()))
    driver.start("puppet", REFUND)
    with refusal("THREAD_BUSY"):
        driver.branch(first.checkpoint)
    with refusal("THREAD_BUSY"):
        driver.edit({"note": 1}, first.checkpoint)


def test_an_edge_sees_an_edit_made_at_the_breakpoint_before_it(driver):
    driver.start("router", {"ready": "no"})
    driver.edit({"steps": "edited"})
    assert driver.go_on(driver.edit({"ready": "yes"})).calls is None
    assert driver.state()["steps"] == ["draft", "edited", "publish"]
    assert driver.ledger.entries == [("draft",), ("publish",)]


def test_an_edit_cancels_the_pause_and_its_calls_are_asked_anew(driver):
    pause = driver.start("puppet", REFUND)
    edit = driver.edit({"note": 1})
    with refusal("STALE_CHECKPOINT", "CANCELLED"):
        driver.approve(pause)
    anew = driver.go_on(edit)
    assert (anew.calls, driver.ledger.entries) == (UNDECIDED, [])
    driver.approve(anew)
    assert (driver.state()["note"], "note" in driver.state(pause.checkpoint), len(driver.ledger.entries)) == (
        1,
        False,
        1,
    )


def test_an_edit_can_answer_the_open_call_in_the_tools_place(driver):
    driver.start("puppet", REFUND)
    driver.go_on(driver.edit({"messages": [{"role": "tool", "toolCallId": "c", "text": "Paid in cash."}]}))
    assert (driver.state()["messages"][-1], driver.ledger.entries) == ('["Paid in cash."]', [])


def test_an_edit_of_an_earlier_checkpoint_is_branched_from_with_no_approval(driver):
    pause = driver.start("puppet", REFUND)
    driver.approve(pause)
    edit = driver.edit({"note": 1}, pause.checkpoint)
    assert driver.history()[0] == (edit, pause.checkpoint, "EDIT")
    assert (driver.branch(edit).calls, driver.state()["note"], len(driver.ledger.entries)) == (UNDECIDED, 1, 1)


ANSWER = {"role": "tool", "toolCallId": "c", "text": "Paid."}


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({}, "at least one key"),
        ({"messages": "Hello"}, "must be an object"),
        ({"messages": [{"role": "user", "text": "Never mind"}]}, 'leaves call "c" without its result'),
        ({"messages": [ANSWER, ANSWER]}, "not an open call"),
        ({"messages": [ANSWER, {"role": "assistant", "toolCalls": [call("read", "r", path="x")]}]}, 'leaves call "r"'),
    ],
)
def test_a_bad_edit_is_refused_with_its_reason_and_changes_nothing(driver, values, said):
    pause = driver.start("puppet", REFUND)
    recorded = everything(driver)
    with refusal("INVALID_REQUEST", match=said):
        driver.edit(values)
    assert everything(driver) == recorded
    driver.approve(pause)
    assert driver.ledger.entries == [("refund", "A", 100)]


def test_an_edit_that_its_edge_cannot_take_is_refused(driver):
    driver.start("router", {"ready": "no"})
    with refusal("INVALID_REQUEST", match="KeyError"):
        driver.edit({"ready": "perhaps"})


def test_an_edit_cannot_make_a_started_call_run_again(driver):
    driver.approve(driver.start("puppet", script([call("read", path="x"), call("doubt")])))
    with refusal("CONFLICT", match="already started"):
        driver.edit({"note": 1})
    assert driver.ledger.entries == [("read", "x"), ("doubt",)]


@pytest.mark.parametrize("by", ["branch", "edit"])
def test_going_back_past_a_call_tells_the_model_that_it_may_have_run(driver, by):
    pause = driver.start("puppet", REFUND)
    driver.approve(pause)
    if by == "branch":
        driver.branch(pause.checkpoint, "Hello")
    else:
        driver.edit({"note": 1}, pause.checkpoint)
        driver.start("puppet", "Hello")
    *_, told, _, reply = driver.state()["messages"]
    assert ("may have run the first time" in told, reply, len(driver.ledger.entries)) == (True, "You said: Hello", 1)
