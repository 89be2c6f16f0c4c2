from functools import partial
from uuid import uuid4

import pytest

from tests.support.client import at_once, ok, refused
from tests.support.puppet import call, script


@pytest.fixture
def manual(bot, thread):
    return bot.pause(script(call("refund", order="A", amount=100)), thread, resume="manual")


def test_a_manual_run_waits_for_its_owner(bot, reviewer, manual, ledger):
    assert refused(bot.resume(manual)) == (409, "DECISIONS_PENDING")
    assert ok(reviewer.approve(manual))["status"] == "DECIDED"
    assert [each["status"] for each in bot.run_of(manual)["interruptions"]] == ["DECIDED"]
    assert refused(reviewer.resume(manual)) == (403, "FORBIDDEN")
    assert refused(bot.resume(manual, {"config": manual["config"] | {"checkpointId": str(uuid4())}})) == (
        409,
        "STALE_CHECKPOINT",
    )
    assert ledger.entries == []

    resumed = ok(bot.resume(manual, {"config": manual["config"]}))
    assert (resumed["status"], resumed["snapshot"]["config"], resumed["snapshot"]["next"]) == (
        "RESUMED",
        manual["config"],
        "_AGENT_TOOL_",
    )
    assert bot.told(manual) == ["Refunded 100 on A."]


def test_many_resumes_at_once_run_the_tool_once(bot, reviewer, manual, ledger):
    reviewer.approve(manual)
    assert {each.status_code for each in at_once(*[partial(bot.resume, manual)] * 12)} == {200}
    bot.told(manual)
    ok(bot.resume(manual))
    assert ledger.entries == [("refund", "A", 100)]


def test_a_cancel_voids_an_approval_that_was_not_used(bot, reviewer, manual, ledger):
    reviewer.approve(manual)
    assert ok(bot.post(f"/interruptions/{manual['id']}/cancel"))["status"] == "CANCELLED"
    assert refused(bot.resume(manual)) == (409, "CANCELLED")
    assert (bot.run_of(manual)["status"], ledger.entries) == ("CANCELLED", [])


def test_a_breakpoint_is_an_interruption_that_resume_continues(bot, thread, ledger):
    pause = bot.pause({"steps": "input"}, thread, agent="careful-press")
    assert (pause["status"], pause["node"], pause["toolFeedbacks"]) == ("PENDING", "publish", [])
    assert ledger.entries == [("draft",)]
    ok(bot.resume(pause))
    assert bot.run_of(pause)["status"] == "COMPLETED"
    assert ok(bot.get(f"/threads/{thread}/state"))["state"] == {"steps": ["input", "draft", "publish"]}


def test_waiting_on_an_interruption_ends_with_its_decision(bot, reviewer, manual):
    path = f"/interruptions/{manual['id']}"
    assert ok(bot.get(path, wait=0.05))["status"] == "PENDING"
    waited, _ = at_once(partial(bot.get, path, wait=50), partial(reviewer.approve, manual))
    assert ok(waited)["status"] == "DECIDED"
