import pytest

from tests.support.client import as_its_owner_sees, next_frame, ok, refused, until
from tests.support.puppet import call, script


def patch(client, thread, values, **query):
    return client.http.patch(f"/threads/{thread}/state", json={"values": values}, params=query)


def test_only_an_admin_edits_or_erases_and_only_the_owner_or_an_admin_branches(server, bot, reviewer, admin, thread):
    bot.start("Hello", thread)
    body = {"branchFrom": ok(bot.get(f"/threads/{thread}/state"))["config"]["checkpointId"]}
    assert refused(patch(bot, thread, {"a": 1})) == refused(bot.http.delete(f"/threads/{thread}")) == (403, "FORBIDDEN")
    for stranger in (reviewer, server.client("other-bot")):
        assert refused(stranger.post("/runs", body))[0] == refused(patch(stranger, thread, {"a": 1}))[0] == 404
    assert refused(bot.post("/runs", body | {"agent": "second"})) == (422, "INVALID_REQUEST")
    run = ok(admin.post("/runs", body, wait=30), 201)
    assert (run["owner"], run["threadId"], run["status"]) == ("bot", thread, "COMPLETED")
    assert server.sql(
        "SELECT actor FROM approvals_auditentry WHERE action = 'BRANCHED' AND run_uid = ?", run["id"].replace("-", "")
    ) == [("boss",)]


def test_a_failed_run_is_retried_from_an_edit(bot, admin, thread, ledger):
    failed = bot.start({"fails": True}, thread, agent="press")
    ok(patch(admin, thread, {"fails": False}, owner="bot"))
    ok(bot.post(f"/runs/{failed['id']}/retry"))
    assert ok(bot.get(f"/runs/{failed['id']}", wait=30))["status"] == "COMPLETED"
    assert ledger.entries == [("draft",), ("publish",)]


def test_a_thread_at_work_is_neither_edited_nor_erased(bot, admin, thread, ledger):
    bot.start(script(call("slow_ungated")), thread, wait=0)
    ledger.wait_for_entries(1)
    assert refused(patch(admin, thread, {"a": 1}, owner="bot")) == (409, "THREAD_BUSY")
    assert refused(admin.http.delete(f"/threads/{thread}?owner=bot")) == (409, "THREAD_BUSY")


def test_a_branchs_state_is_rebuilt_from_the_store_after_a_restart(own_server, bot, thread):
    bot.start("One", thread)
    fork = ok(bot.get(f"/threads/{thread}/state"))["config"]["checkpointId"]
    bot.start("Two", thread)
    ok(bot.post("/runs", {"branchFrom": fork, "input": "Three"}, wait=30), 201)
    own_server.restart()
    assert [each["text"] for each in bot.messages(thread)][::2] == ["One", "Three"]


@pytest.mark.usefixtures("own_server")
def test_erasing_leaves_no_payload_and_tells_sockets_and_streams(server, bot, reviewer, admin, thread):
    kept = bot.pause(script(call("odd")))
    refund = script(call("refund", order="private-words", amount=1))
    body = {"agent": "puppet", "input": refund, "threadId": thread, "metadata": {"a": "private-words"}}
    [first] = ok(bot.post("/runs", body, {"Idempotency-Key": "k"}, wait=30), 201)["interruptions"]
    reviewer.edit(first, {"order": "private-words", "amount": 2}, reason="private-words")
    bot.told(first)
    pause = bot.pause(refund, thread)
    with reviewer.socket() as socket, bot.stream("GET", f"/runs/{pause['runId']}/events") as stream:
        next_frame(socket)
        until(stream, "INTERRUPTION")
        assert admin.http.delete(f"/threads/{thread}?owner=bot").status_code == 204
        removed = next_frame(socket, lambda frame: frame.get("id") == pause["id"])
        assert (removed, list(stream)) == (
            {"type": "removed", "id": pause["id"], "revision": 2, "pending": 1, "unknown": 0},
            [],
        )
    assert refused(reviewer.approve(pause))[0] == 404
    assert refused(bot.post("/runs", body, {"Idempotency-Key": "k"}))[0] == 404
    assert as_its_owner_sees(reviewer.again(kept)) == kept
    assert ("DECIDED", "first") in server.sql("SELECT action, actor FROM approvals_auditentry")
    assert b"private-words" not in server.stored_bytes()


def test_an_edit_does_not_revive_a_failed_run_that_was_cancelled(bot, admin, thread):
    failed = bot.start({"fails": True}, thread, agent="press")
    stopped_at = ok(bot.get(f"/threads/{thread}/state"))["config"]["checkpointId"]
    bot.post(f"/runs/{failed['id']}/cancel")
    ok(
        admin.http.patch(
            f"/threads/{thread}/state?owner=bot", json={"values": {"fails": False}, "checkpointId": stopped_at}
        )
    )
    assert refused(bot.post(f"/runs/{failed['id']}/retry")) == (409, "STALE_CHECKPOINT")


def test_a_reviewer_is_told_that_a_branchs_call_may_have_run(bot, reviewer, pending_refund):
    reviewer.approve(pending_refund)
    bot.told(pending_refund)
    [anew] = ok(bot.post("/runs", {"branchFrom": pending_refund["config"]["checkpointId"]}, wait=30), 201)[
        "interruptions"
    ]
    assert "may already have run" in anew["toolFeedbacks"][0]["facts"][-1]["value"]


def test_a_graph_that_never_ends_fails_with_its_step_limit(bot):
    run = bot.start({"n": 0, "to": -1}, agent="short-counter")
    assert (run["status"], run["error"]["code"]) == ("FAILED", "STEP_LIMIT")


def test_a_dry_run_shows_an_edit_and_stores_nothing(bot, admin, thread, pending_refund):
    before = ok(bot.get(f"/threads/{thread}/checkpoints"))
    tried = admin.http.patch(f"/threads/{thread}/state?owner=bot", json={"values": {"tier": "gold"}, "dryRun": True})
    assert ok(tried)["state"]["tier"] == "gold"
    assert ok(bot.get(f"/threads/{thread}/checkpoints")) == before
    assert bot.again(pending_refund)["status"] == "PENDING"


def test_an_edit_made_before_the_thread_moved_on_is_refused(bot, reviewer, admin, thread, pending_refund):
    seen = pending_refund["config"]["checkpointId"]
    reviewer.approve(pending_refund)
    bot.run_of(pending_refund)
    body = {"values": {"tier": "gold"}, "checkpointId": seen, "headId": seen}
    assert refused(admin.http.patch(f"/threads/{thread}/state?owner=bot", json=body)) == (409, "STALE_CHECKPOINT")


def test_a_run_gives_way_to_a_branch_only_if_the_branch_begins(bot, thread, pending_refund):
    body = {"branchFrom": pending_refund["config"]["checkpointId"], "cancelRun": pending_refund["runId"]}
    assert refused(bot.post("/runs", {**body, "input": {"messages": 1}})) == (422, "INVALID_REQUEST")
    assert bot.again(pending_refund)["status"] == "PENDING"
    ok(bot.post("/runs", body), 201)
    assert bot.again(pending_refund)["status"] == "CANCELLED"


def test_a_reviewer_is_warned_however_far_back_a_branch_began(bot, reviewer, thread, pending_refund):
    reviewer.approve(pending_refund)
    bot.run_of(pending_refund)
    [first] = ok(bot.get(f"/threads/{thread}/checkpoints", order="oldest", limit=1))["items"]
    [call] = bot.pause(None, branchFrom=first["config"]["checkpointId"])["toolFeedbacks"]
    assert "may already have run" in call["facts"][-1]["value"]
