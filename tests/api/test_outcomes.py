import pytest

from tests.support.client import as_its_owner_sees, ok, refused
from tests.support.ledger import eventually
from tests.support.puppet import call, script


def effects(ledger):
    return [entry[0] for entry in ledger.entries]


@pytest.fixture
def approved(bot, reviewer, thread):
    """Approves a call to this tool, and waits until its run is at rest."""

    def approved(tool):
        pause = bot.pause(script(call(tool)), thread)
        ok(reviewer.approve(pause))
        bot.run_of(pause)
        return pause

    return approved


def test_a_tool_that_raises_may_have_had_an_effect(bot, approved, ledger):
    pause = approved("explode")
    assert "may have had an effect" in bot.told(pause)[0]
    assert (bot.call_of(pause)["execution"]["status"], effects(ledger)) == ("FAILED", ["explode"])


def test_a_result_that_is_not_json_gets_a_text_form(bot, approved):
    assert bot.told(approved("odd")) == ["(range(0, 3), <class 'object'>)"]


def test_not_run_is_refused_while_the_tool_runs_and_its_late_outcome_settles_it(bot, reviewer, approved, ledger):
    pause = approved("hang")
    assert (bot.run_of(pause)["status"], bot.again(pause)["status"]) == ("INTERRUPTED", "PENDING")
    assert bot.call_of(pause)["execution"]["status"] == "UNKNOWN"
    assert refused(reviewer.settle(pause, "NOT_RUN")) == (409, "STILL_RUNNING")
    ledger.release()
    assert ok(bot.get(f"/interruptions/{pause['id']}", wait=30))["status"] == "RESUMED"
    assert bot.told(pause) == ["Finished at last."]
    assert effects(ledger) == ["started", "finished"]


def test_an_unknown_outcome_goes_to_a_person_whose_word_the_model_gets(
    bot, reviewer, second_reviewer, approved, ledger
):
    pause = approved("doubt")
    assert pause["id"] in [each["id"] for each in ok(reviewer.get("/interruptions", unknown=True))["items"]]
    assert refused(bot.settle(pause, "SUCCEEDED")) == (403, "FORBIDDEN")
    assert refused(bot.resume(pause)) == (409, "DECISIONS_PENDING")
    settled = ok(reviewer.settle(pause, "succeeded", output="Paid, says the bank."))
    assert settled["toolFeedbacks"][0]["execution"]["settledBy"] == "first"
    assert refused(second_reviewer.settle(pause, "NOT_RUN")) == (409, "ALREADY_DECIDED")
    assert (bot.told(pause), effects(ledger)) == (["Paid, says the bank."], ["doubt"])


def test_not_run_spends_the_approval_and_asks_anew(bot, reviewer, approved, ledger):
    pause = approved("doubt")
    [anew] = ok(reviewer.settle(pause, "NOT_RUN"))["toolFeedbacks"]
    assert (anew["result"], anew["version"], anew["execution"], len(anew["voidedExecutions"])) == (None, 2, None, 1)
    assert refused(reviewer.approve(pause)) == (409, "STALE_VERSION")
    assert (bot.run_of(pause)["status"], effects(ledger)) == ("INTERRUPTED", ["doubt"])
    ok(reviewer.approve(pause, version=2))
    bot.run_of(pause)
    assert effects(ledger) == ["doubt", "doubt"]


def test_a_call_that_has_not_started_cannot_be_settled(reviewer, pending_refund):
    assert refused(reviewer.settle(pending_refund, "SUCCEEDED"))[0] == 409
    assert as_its_owner_sees(reviewer.again(pending_refund)) == pending_refund


def test_an_unknown_outcome_stays_listed_after_a_cancel_and_cannot_revive_the_run(
    bot, reviewer, approved, thread, ledger
):
    pause = approved("doubt")
    assert ok(bot.post(f"/runs/{pause['runId']}/cancel"))["status"] == "CANCELLED"
    assert "unknown" in bot.messages(thread)[-1]["text"]
    assert reviewer.again(pause)["status"] == "PENDING"
    assert ok(reviewer.settle(pause, "NOT_RUN"))["status"] == "CANCELLED"
    assert refused(reviewer.approve(pause, version=2)) == (409, "CANCELLED")
    assert (bot.run_of(pause)["status"], effects(ledger)) == ("CANCELLED", ["doubt"])


def test_an_ungated_call_that_times_out_tells_the_model_and_asks_nobody(bot, thread, ledger):
    run = bot.start(script(call("hang_ungated")), thread)
    assert (run["status"], "outcome of this call is unknown" in run["result"]) == ("COMPLETED", True)


def test_an_outcome_that_comes_after_a_settlement_is_shown_beside_it(bot, reviewer, approved, ledger):
    pause = approved("hang")
    ok(reviewer.settle(pause, "FAILED"))
    bot.told(pause)
    ledger.release()
    late = eventually(lambda: bot.call_of(pause)["execution"]["lateOutcome"])
    assert late == {"status": "SUCCEEDED", "output": "Finished at last."}
    assert bot.call_of(pause)["execution"]["status"] == "FAILED"
