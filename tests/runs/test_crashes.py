"""Every kill here is a SIGKILL of a real server."""

import signal
from contextlib import suppress

import httpx
import pytest

from tests.support.client import ok, refused
from tests.support.ledger import eventually
from tests.support.puppet import call, script

pytestmark = pytest.mark.usefixtures("own_server")


def effects(ledger):
    return [entry[0] for entry in ledger.entries]


def in_mid_tool(bot, reviewer, thread, ledger, *calls):
    pause = bot.pause(script([*calls]), thread)
    ok(reviewer.approve(pause))
    ledger.wait_for_entries(1)
    return pause


def test_a_pause_survives_a_kill(server, bot, reviewer, thread, ledger):
    bot.start("Hello", thread)
    pause = bot.pause(script(call("refund", order="A", amount=100)), thread)
    messages = bot.messages(thread)
    server.restart()
    assert (bot.again(pause), bot.messages(thread), ledger.entries) == (pause, messages, [])
    reviewer.approve(pause)
    assert bot.told(pause) == ["Refunded 100 on A."]


def test_a_decision_survives_a_kill_and_the_run_resumes_by_itself(server, bot, reviewer, thread, ledger):
    server.environment["SAYSO_CONCURRENT_RUNS"] = "1"
    server.restart()
    pause = bot.pause(script(call("refund", order="A", amount=100)), thread)
    # Another run takes the only slot, so that the kill surely falls between the decision and the claim.
    bot.start(script(call("slow_ungated")), "blocker", wait=0)
    ok(reviewer.approve(pause))
    server.kill()
    assert ledger.entries == []
    server.start()
    assert bot.told(pause) == ["Refunded 100 on A."]
    assert ledger.entries == [("refund", "A", 100)]


def test_a_kill_in_mid_tool_goes_to_a_person_and_is_not_run_again(server, bot, reviewer, thread, ledger):
    pause = in_mid_tool(bot, reviewer, thread, ledger, call("slow"), call("refund", order="A", amount=1))
    server.restart()
    assert (bot.run_of(pause)["status"], bot.again(pause)["status"]) == ("INTERRUPTED", "PENDING")
    assert (bot.call_of(pause)["execution"]["status"], effects(ledger)) == ("UNKNOWN", ["started"])
    ok(reviewer.settle(pause, "FAILED", output="Nothing arrived."))
    assert "Nothing arrived." in bot.told(pause)[0]
    assert effects(ledger) == ["started", "refund"]


def test_a_kill_in_an_ungated_tool_tells_the_model(server, bot, thread, ledger):
    run = bot.start(script(call("slow_ungated")), thread, wait=0)
    ledger.wait_for_entries(1)
    server.restart()
    assert "outcome of this call is unknown" in ok(bot.get(f"/runs/{run['id']}", wait=30))["result"]
    assert effects(ledger) == ["started"]


def test_an_idempotent_tool_is_repeated_with_the_same_key(server, bot, reviewer, thread, ledger):
    pause = in_mid_tool(bot, reviewer, thread, ledger, call("slow_idempotent"))
    server.kill()
    ledger.release()
    server.start()
    assert bot.told(pause) == ["Finished at last."]
    first, again, _ = ledger.entries
    assert first == again


def test_not_run_is_allowed_once_the_hung_tool_has_died_with_its_process(server, bot, reviewer, thread, ledger):
    pause = in_mid_tool(bot, reviewer, thread, ledger, call("hang"))
    bot.run_of(pause)
    assert refused(reviewer.settle(pause, "NOT_RUN")) == (409, "STILL_RUNNING")
    server.restart()
    eventually(lambda: not bot.call_of(pause)["execution"]["stillRunning"])
    assert ok(reviewer.settle(pause, "NOT_RUN"))["toolFeedbacks"][0]["version"] == 2


def test_a_cancel_that_waited_for_a_tool_survives_a_kill(server, bot, reviewer, thread, ledger):
    pause = in_mid_tool(bot, reviewer, thread, ledger, call("slow_idempotent"))
    ok(bot.post(f"/runs/{pause['runId']}/cancel"))
    server.restart()
    assert bot.run_of(pause)["status"] == "CANCELLED"
    assert (bot.call_of(pause)["execution"]["status"], effects(ledger)) == ("UNKNOWN", ["started"])


def test_a_run_that_kills_the_server_fails_after_three_tries(server, bot, reviewer, thread, ledger):
    pause = bot.pause(script(call("poison")), thread, resume="manual")
    ok(reviewer.approve(pause))
    with suppress(httpx.TransportError):
        bot.resume(pause)
    for _ in range(2):
        assert server.process.wait(30) == -signal.SIGKILL
        server.launch()
    assert server.process.wait(30) == -signal.SIGKILL
    server.restart()
    run = bot.run_of(pause)
    assert (run["status"], run["error"]["code"], effects(ledger)) == ("FAILED", "CRASH_LOOP", ["poison"] * 3)
    assert bot.start("Hello")["status"] == "COMPLETED"

    assert ok(bot.post(f"/runs/{run['id']}/retry"))["status"] == "INTERRUPTED"
    ok(reviewer.settle(pause, "FAILED"))
    assert (bot.run_of(pause)["status"], effects(ledger)) == ("COMPLETED", ["poison"] * 3)


def test_sigterm_lets_a_started_tool_finish_and_starts_no_other(server, bot, reviewer, thread, ledger):
    pause = in_mid_tool(bot, reviewer, thread, ledger, call("slow"), call("refund", order="A", amount=1))
    server.ask_to_stop()
    ledger.release()
    assert server.process.wait(30) == 0
    assert effects(ledger) == ["started", "finished"]
    assert "ERROR" not in server.log
    server.restart()
    assert bot.told(pause) == ["Finished at last.", "Refunded 1 on A."]
    assert effects(ledger) == ["started", "finished", "refund"]


@pytest.mark.parametrize(("agents", "missing"), [("WITHOUT_REFUND", '"refund"'), ("unnamed", '"puppet"')])
def test_a_run_whose_code_is_gone_fails_by_name_and_can_be_retried(
    server, bot, reviewer, pending_refund, ledger, agents, missing
):
    server.environment["SAYSO_AGENTS"] = f"tests.support.hosted:{agents}"
    server.restart()
    reviewer.approve(pending_refund)
    error = bot.run_of(pending_refund)["error"]
    assert (error["code"], missing in error["message"]) == ("AGENT_CHANGED", True)
    server.environment["SAYSO_AGENTS"] = "tests.support.hosted:AGENTS"
    server.restart()
    ok(bot.post(f"/runs/{pending_refund['runId']}/retry"))
    assert bot.told(pending_refund) == ["Refunded 100 on A."]


def test_an_outcome_is_kept_until_a_locked_store_takes_it(server, bot, reviewer, thread, ledger):
    pause = in_mid_tool(bot, reviewer, thread, ledger, call("slow"))
    with server.store_locked():
        ledger.release()
        eventually(lambda: "The store cannot be used" in server.log, seconds=60)
    assert bot.told(pause) == ["Finished at last."]
    assert effects(ledger) == ["started", "finished"]


def test_a_tool_whose_schema_changed_during_the_pause_is_asked_anew(server, bot, reviewer, pending_refund, ledger):
    server.environment["SAYSO_AGENTS"] = "tests.support.hosted:WITH_FEE"
    server.restart()
    ok(reviewer.approve(pending_refund))
    [[anew]] = [each["toolFeedbacks"] for each in bot.run_of(pending_refund)["interruptions"]]
    assert (anew["result"], anew["arguments"]["fee"], anew["facts"][-1]["label"], ledger.entries) == (
        None,
        5,
        "Asked anew",
        [],
    )
    assert refused(reviewer.approve(pending_refund)) == (409, "STALE_VERSION")
    ok(reviewer.approve(pending_refund, version=2))
    bot.told(pending_refund)
    assert ledger.entries == [("refund with fee", 5)]
