"""A new input for a thread whose run has not ended."""

from tests.support.client import ok, refused
from tests.support.puppet import call, script


def said(bot, thread, role):
    return [each["text"] for each in bot.messages(thread) if each["role"] == role]


def test_a_superseded_call_leaves_the_inbox_and_can_never_run(bot, reviewer, thread, ledger, pending_refund):
    body = {"agent": "puppet", "input": "Never mind", "threadId": thread}
    assert refused(bot.post("/runs", body)) == (409, "THREAD_BUSY")
    assert refused(bot.post("/runs", body | {"onBusy": "supersede", "input": {"messages": [7]}})) == (
        422,
        "INVALID_REQUEST",
    )
    assert bot.again(pending_refund)["status"] == "PENDING"
    queued = bot.start("And then this", thread, wait=0, onBusy="queue")
    assert bot.start("Never mind", thread, onBusy=" Supersede")["result"] == "You said: Never mind"
    assert (reviewer.pauses(thread, status="PENDING"), refused(reviewer.approve(pending_refund))) == (
        [],
        (409, "CANCELLED"),
    )
    assert said(bot, thread, "tool") == ["This call was not run: the run was cancelled first."]
    dropped = ok(bot.get(f"/runs/{queued['id']}"))
    assert (dropped["status"], dropped["queuedInput"], ledger.entries) == ("CANCELLED", "And then this", [])


def test_a_started_tool_finishes_before_the_superseding_run_begins(bot, reviewer, thread, ledger):
    ok(reviewer.approve(bot.pause(script([call("slow"), call("refund", order="A", amount=1)]), thread)))
    ledger.wait_for_entries(1)
    new = bot.start("Stop", thread, wait=0, onBusy="supersede")
    assert (new["status"], new["isQueued"]) == ("PENDING", True)
    ledger.release()
    assert ok(bot.get(f"/runs/{new['id']}", wait=30))["result"] == "You said: Stop"
    assert said(bot, thread, "tool") == ["Finished at last.", "This call was not run: the run was cancelled first."]
    assert [entry[0] for entry in ledger.entries] == ["started", "finished"]


def test_queued_inputs_keep_their_order_through_a_restart(own_server, bot, reviewer, admin, thread, pending_refund):
    inputs = [
        ("one", "puppet"),
        ("taken back", "puppet"),
        ("its agent goes", "asker"),
        ("two", "second"),
        ("three", "puppet"),
    ]
    runs = [bot.start(text, thread, agent, wait=0, onBusy="queue") for text, agent in inputs]
    assert ok(bot.post(f"/runs/{runs[1]['id']}/cancel"))["status"] == "CANCELLED"
    assert refused(bot.post("/runs", {"agent": "puppet", "input": "First!", "threadId": thread})) == (
        409,
        "THREAD_BUSY",
    )
    assert [each["status"] for each in ok(bot.get("/threads"))["items"]] == ["INTERRUPTED"]
    own_server.kill()
    own_server.environment["SAYSO_AGENTS"] = "tests.support.hosted:AGENTS"
    own_server.start()
    ok(reviewer.approve(pending_refund))
    assert bot.events(runs[-1]["id"])[-1]["payload"] == {"status": "COMPLETED"}
    assert said(bot, thread, "user")[1:] == ["one", "two", "three"]
    assert ok(bot.get(f"/runs/{runs[2]['id']}"))["error"]["code"] == "AGENT_CHANGED"
    assert refused(bot.post(f"/runs/{runs[2]['id']}/retry")) == (409, "STALE_CHECKPOINT")
    assert " ERROR " not in own_server.log


def test_erasing_a_thread_takes_its_queue_too(bot, admin, thread, pending_refund):
    queued = bot.start("Later", thread, wait=0, onBusy="queue")
    assert admin.http.delete(f"/threads/{thread}?owner=bot").is_success
    assert refused(bot.get(f"/runs/{queued['id']}")) == (404, "NOT_FOUND")
