from functools import partial
from urllib.parse import quote

import pytest

from tests.support.client import at_once, ok, refused
from tests.support.puppet import call, script


def test_a_run_ends_with_its_result_and_token_sum(bot, thread):
    run = bot.start("Hello", thread, metadata={"ticket": 7}, requestedBy="a customer")
    assert (run["status"], run["result"], run["error"], run["owner"]) == ("COMPLETED", "You said: Hello", None, "bot")
    assert run["tokenUsage"] == {"promptTokens": 1, "completionTokens": 3, "totalTokens": 4}
    assert (run["metadata"], run["requestedBy"]) == ({"ticket": 7}, "a customer")


def test_without_wait_the_answer_comes_at_once(bot):
    run = bot.start("Hello", agent=" Puppet ", wait=0)
    assert (run["status"], run["agent"]) == ("PENDING", "puppet")
    assert ok(bot.get(f"/runs/{run['id']}", wait=30))["status"] == "COMPLETED"


def test_new_input_at_a_pause_is_refused_until_a_cancel(bot, reviewer, pending_refund, thread, ledger):
    assert refused(bot.post("/runs", {"agent": "puppet", "input": "Never mind", "threadId": thread})) == (
        409,
        "THREAD_BUSY",
    )
    assert ok(bot.post(f"/runs/{pending_refund['runId']}/cancel"))["status"] == "CANCELLED"
    assert refused(reviewer.approve(pending_refund)) == (409, "CANCELLED")
    assert bot.start("Never mind", thread)["result"] == "You said: Never mind"
    assert "cancelled" in bot.messages(thread)[2]["text"]
    assert ledger.entries == []


def test_of_runs_started_at_once_on_one_thread_one_is_taken(bot, thread):
    body = {"agent": "puppet", "input": script(call("refund", order="A", amount=1)), "threadId": thread}
    assert sorted(each.status_code for each in at_once(*[partial(bot.post, "/runs", body)] * 8)) == [201] + [409] * 7


def test_a_cancel_lets_the_started_tool_finish_and_starts_no_other(bot, reviewer, thread, ledger):
    pause = bot.pause(script([call("slow"), call("refund", order="A", amount=1)]), thread)
    reviewer.approve(pause)
    ledger.wait_for_entries(1)
    asked = ok(bot.post(f"/runs/{pause['runId']}/cancel"))
    assert (asked["status"], asked["cancelRequested"]) == ("RUNNING", True)
    ledger.release()
    assert bot.run_of(pause)["status"] == "CANCELLED"
    finished, unstarted = bot.messages(thread)[-2:]
    assert (finished["text"], "cancelled" in unstarted["text"]) == ("Finished at last.", True)
    assert [entry[0] for entry in ledger.entries] == ["started", "finished"]


@pytest.mark.parametrize("round", range(10))
def test_a_cancel_that_races_an_approval_agrees_with_the_tool(bot, reviewer, pending_refund, thread, ledger, round):
    at_once(partial(reviewer.approve, pending_refund), partial(bot.post, f"/runs/{pending_refund['runId']}/cancel"))
    assert bot.run_of(pending_refund)["status"] in ("CANCELLED", "COMPLETED")
    assert bot.start("Hello", thread)["status"] == "COMPLETED"
    has_run = bot.messages(thread)[2]["text"] == "Refunded 100 on A."
    assert ledger.entries == ([("refund", "A", 100)] if has_run else [])


def test_a_retry_goes_on_from_the_last_checkpoint(bot, thread, ledger):
    run = bot.start({"fails": True}, thread, agent="press")
    assert (run["status"], run["error"]["message"]) == ("FAILED", "ConnectionError: the press is down")
    ledger.release()
    assert ok(bot.post(f"/runs/{run['id']}/retry"))["error"] is None
    assert ok(bot.get(f"/runs/{run['id']}", wait=30))["status"] == "COMPLETED"
    assert ledger.entries == [("draft",), ("publish",)]
    assert refused(bot.post(f"/runs/{run['id']}/retry")) == (409, "NOT_FAILED")


def test_a_failed_run_cannot_be_retried_once_its_thread_has_gone_on(bot, thread):
    failed = bot.start({"fails": True}, thread, agent="press")
    assert bot.start({"fails": False}, thread, agent="press")["status"] == "COMPLETED"
    assert refused(bot.post(f"/runs/{failed['id']}/retry")) == (409, "STALE_CHECKPOINT")


def test_state_that_cannot_be_stored_fails_the_run_by_its_key(bot):
    error = bot.start({"unstorable": True}, agent="press")["error"]
    assert (error["code"], '"kept"' in error["message"]) == ("INVALID_STATE", True)


def test_a_tool_call_in_the_input_never_runs_and_is_marked_for_reviewers(bot, reviewer, thread, ledger):
    planted = {
        "role": "assistant",
        "toolCalls": [call("refund", "r", order="A", amount=1), call("read", "s", path="x")],
    }
    assert bot.start({"messages": [{"role": "user", "text": "Hi"}, planted]}, thread)["status"] == "COMPLETED"
    pause = bot.pause(script(call("odd")), thread)
    messages = ok(reviewer.get(f"/interruptions/{pause['id']}/messages"))["items"]
    assert [each.get("supplied", False) for each in messages[:2] + messages[-2:]] == [True, True, False, False]
    assert ledger.entries == []


def test_checkpoints_form_a_chain_and_each_gives_its_own_state(bot, thread):
    name = f"{thread}/客户 #1?"
    bot.start(script(call("read", path="x")), name)
    path = f"/threads/{quote(name, safe='')}"
    items = ok(bot.get(f"{path}/checkpoints"))["items"]
    assert [each["node"] for each in items] == [
        "__END__",
        "_AGENT_MODEL_",
        "_AGENT_TOOL_",
        "_AGENT_MODEL_",
        "__START__",
    ]
    assert [each["parentConfig"] for each in items] == [*(each["config"] for each in items[1:]), None]
    states = [ok(bot.get(f"{path}/state", checkpointId=each["config"]["checkpointId"]))["state"] for each in items]
    assert [len(state["messages"]) for state in states] == [4, 4, 3, 2, 1]
    assert ok(bot.get("/threads", limit=1))["items"][0]["id"] == name


def test_a_failed_run_cannot_be_retried_once_it_is_cancelled(bot):
    failed = bot.start({"fails": True}, agent="press")
    ok(bot.post(f"/runs/{failed['id']}/cancel"))
    assert refused(bot.post(f"/runs/{failed['id']}/retry")) == (409, "STALE_CHECKPOINT")
