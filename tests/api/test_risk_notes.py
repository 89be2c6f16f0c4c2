import pytest

from tests.support.client import ok
from tests.support.ledger import eventually
from tests.support.provider import Latch, answers, chunk, says, stalls, streams
from tests.support.puppet import call, script

RATING = '{"level": "high", "reasons": ["It cannot be undone"]}'
REFUND = script(call("refund", order="A", amount=100))


def turn_on(server, provider):
    server.environment |= {"SAYSO_RISK_NOTES": "true", "SAYSO_MODEL": "judge", "SAYSO_MODEL_URL": provider.url}
    server.restart()


@pytest.fixture
def with_notes(own_server, provider):
    turn_on(own_server, provider)


def note_once(status, reviewer, pause):
    return eventually(lambda: (note := reviewer.call_of(pause)["riskNote"])["status"] == status and note)


def test_there_are_no_notes_unless_they_are_asked_for(reviewer, provider, pending_refund):
    assert ("riskNote" in reviewer.call_of(pending_refund), provider.requests) == (False, [])


def test_a_note_is_validated_explained_and_shown_to_reviewers_alone(own_server, with_notes, bot, reviewer, provider):
    provider.replies = [says('{"level": "APPROVED"}'), says(RATING), says("Check ", "the total.")]
    pause = bot.pause(REFUND, metadata={"token": "secret"})
    note = note_once("DONE", reviewer, pause)
    assert note == {
        "model": "judge",
        "status": "DONE",
        "level": "HIGH",
        "reasons": ["It cannot be undone"],
        "explanation": "Check the total.",
    }
    assert bot.call_of(pause) == pause["toolFeedbacks"][0]
    assert '"amount":100' in provider.requests[0]["messages"][1]["content"]
    assert "secret" not in str(provider.requests)


def test_a_stalled_model_delays_no_decision(own_server, with_notes, bot, reviewer, provider, thread, ledger):
    provider.replies = [streams(stalls)]
    pause = bot.pause(REFUND, thread)
    eventually(lambda: provider.requests)
    ok(reviewer.approve(pause))
    assert (bot.told(pause), reviewer.call_of(pause)["riskNote"]["status"]) == (["Refunded 100 on A."], "RATING")


def test_a_note_that_ends_after_a_cancel_leaves_the_run_cancelled(own_server, with_notes, bot, reviewer, provider):
    provider.replies = [streams(latch := Latch(), chunk("stop", content=RATING)), says("Check.")]
    pause = bot.submit("thread")
    eventually(lambda: provider.requests)
    ok(bot.post(f"/interruptions/{pause['id']}/cancel"))
    latch.set()
    note_once("DONE", reviewer, pause)
    assert [each["status"] for each in ok(bot.get("/runs", external=True))["items"]] == ["CANCELLED"]


@pytest.mark.parametrize("replies", [[answers(401, {})] * 2, [says("Approve it!")] * 3, [says(RATING), says("")]])
def test_a_failed_note_leaves_the_call_as_it_was(own_server, with_notes, bot, reviewer, provider, replies):
    provider.replies = list(replies)
    pause = bot.pause(REFUND)
    note_once("FAILED", reviewer, pause)
    assert (bot.again(pause)["status"], bot.call_of(pause)) == ("PENDING", pause["toolFeedbacks"][0])


def test_a_provider_with_no_schema_mode_is_asked_in_the_prompt(own_server, with_notes, bot, reviewer, provider):
    provider.replies = [answers(400, {"error": "No response_format"}), says(RATING), says("Check.")]
    assert note_once("DONE", reviewer, bot.pause(REFUND))["level"] == "HIGH"


def test_a_restart_takes_up_the_notes_that_are_still_wanted(own_server, with_notes, bot, reviewer, provider):
    provider.replies = [streams(Latch()), streams(Latch()), says(RATING), says("Check.")]
    decided, waiting = bot.pause(REFUND), bot.pause(REFUND)
    eventually(lambda: len(provider.requests) == 2)
    reviewer.reject(decided)
    own_server.restart()
    assert note_once("DONE", reviewer, waiting)["explanation"] == "Check."
    assert reviewer.call_of(decided)["riskNote"]["status"] == "SKIPPED"
