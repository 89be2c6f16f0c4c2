from decimal import Decimal
from functools import partial

import pytest

from tests.support.client import answer, as_its_owner_sees, at_once, ok, refused
from tests.support.puppet import call, script

TWO_REFUNDS = script([call("refund", order="A", amount=100), call("refund", order="B", amount=7)])


def test_an_approval_resumes_the_run_and_shows_what_came_of_it(bot, reviewer, pending_refund, ledger):
    [shown] = pending_refund["toolFeedbacks"]
    assert (shown["arguments"], shown["result"], shown["execution"]) == ({"order": "A", "amount": 100}, None, None)
    assert shown["facts"] == [{"label": "Order", "value": "A"}, {"label": "Total", "value": "120"}]
    assert ledger.entries == []

    assert ok(reviewer.approve(pending_refund))["status"] == "RESUMED"
    assert bot.told(pending_refund) == ["Refunded 100 on A."]
    assert ledger.entries == [("refund", "A", 100)]
    after = reviewer.again(pending_refund)
    [done] = after["toolFeedbacks"]
    assert (done["execution"]["status"], done["execution"]["output"]) == ("SUCCEEDED", "Refunded 100 on A.")
    assert [(each["by"], each["result"]) for each in done["decisions"]] == [("first", "APPROVED")]
    assert after["runEnd"]["status"] == "COMPLETED"
    assert after["revision"] > pending_refund["revision"]


def test_each_act_is_in_the_audit_log(server, bot, reviewer, pending_refund):
    reviewer.approve(pending_refund)
    bot.told(pending_refund)
    query = "SELECT action, actor FROM approvals_auditentry WHERE interruption_uid = ? ORDER BY id"
    entries = server.sql(query, pending_refund["id"].replace("-", ""))
    assert entries == [("PAUSED", ""), ("DECIDED", "first"), ("CLAIMED", ""), ("REPORTED", "")]


def test_two_calls_to_one_tool_run_once_each_after_the_last_decision(bot, reviewer, second_reviewer, thread, ledger):
    pause = bot.pause(TWO_REFUNDS, thread)
    assert ok(reviewer.decide(pause, answer(pause, "APPROVED", 1)))["status"] == "PENDING"
    assert (bot.run_of(pause)["status"], ledger.entries) == ("INTERRUPTED", [])
    ok(second_reviewer.decide(pause, answer(pause, " approved ", 0)))
    assert bot.told(pause) == ["Refunded 100 on A.", "Refunded 7 on B."]
    assert ledger.entries == [("refund", "A", 100), ("refund", "B", 7)]


def test_an_ungated_call_waits_for_the_gated_one_beside_it(bot, reviewer, thread, ledger):
    pause = bot.pause(script([call("read", path="x"), call("refund", order="A", amount=1)]), thread)
    assert [each["name"] for each in pause["toolFeedbacks"] + pause["toolsAutomaticallyApproved"]] == ["refund", "read"]
    assert ledger.entries == []
    reviewer.approve(pause)
    bot.told(pause)
    assert ledger.entries == [("read", "x"), ("refund", "A", 1)]


def test_answers_are_matched_by_id_and_results_keep_call_order(bot, reviewer, thread, ledger):
    pause = bot.pause(script([call("refund", order=order, amount=100) for order in "ABC"]), thread)
    edit = answer(pause, "EDITED", 1, arguments={"order": "B", "amount": 40})
    decided = ok(
        reviewer.decide(pause, answer(pause, "REJECTED", 2, reason="Too old"), answer(pause, "APPROVED"), edit)
    )
    approved, edited, rejected = bot.told(pause)
    assert ledger.entries == [("refund", "A", 100), ("refund", "B", 40)]
    assert approved == "Refunded 100 on A."
    assert edited.startswith('A human reviewer edited this call. Its arguments became: {"order":"B","amount":40}')
    assert rejected == decided["toolFeedbacks"][2]["notice"]
    assert rejected.endswith("Too old")
    assert (decided["toolFeedbacks"][1]["originalArguments"]["amount"], decided["toolFeedbacks"][1]["version"]) == (
        100,
        2,
    )


def test_a_late_repeat_of_an_approval_does_not_touch_the_next_call_with_that_id(bot, reviewer, thread, ledger):
    first = bot.pause(
        script(call("refund", "same", order="A", amount=1), call("refund", "same", order="B", amount=2)), thread
    )
    reviewer.approve(first)
    [second] = bot.run_of(first)["interruptions"]
    assert refused(reviewer.approve(first)) == (409, "ALREADY_DECIDED")
    ok(bot.resume(first))
    assert (bot.call_of(second)["id"], bot.call_of(second)["result"]) == ("same", None)
    assert (bot.run_of(first)["status"], ledger.entries) == ("INTERRUPTED", [("refund", "A", 1)])


@pytest.mark.parametrize(
    ("arguments", "field"),
    [
        ({"order": "A", "amount": "lots"}, "amount"),
        ({"amount": 40}, "order"),
        ({"order": "A", "amount": 4, "tip": 1}, "tip"),
        ("{", ""),
        ([], ""),
    ],
)
def test_a_bad_edit_names_its_field_and_leaves_the_call_pending(reviewer, pending_refund, ledger, arguments, field):
    response = reviewer.edit(pending_refund, arguments)
    assert (refused(response), list(response.json()["fields"])) == ((422, "INVALID_ARGUMENTS"), [field])
    assert as_its_owner_sees(reviewer.again(pending_refund)) == pending_refund
    assert ledger.entries == []


@pytest.mark.parametrize(
    "bad",
    [
        {"id": "call_2"},
        {"id": "call_2", "result": None},
        {"id": "call_2", "result": "APPROVE"},
        {"id": "call_2", "result": True},
        {"id": "nope", "result": "APPROVED"},
        {"id": "call_1", "result": "REJECTED"},
        {"id": "call_2", "result": "EDITED"},
        {"id": "call_2", "result": "APPROVED", "arguments": {"order": "B", "amount": 9000}},
    ],
)
def test_one_bad_answer_records_none(bot, reviewer, thread, ledger, bad):
    pause = bot.pause(TWO_REFUNDS, thread)
    assert refused(reviewer.decide(pause, answer(pause, "APPROVED"), bad)) == (422, "INVALID_REQUEST")
    assert as_its_owner_sees(reviewer.again(pause)) == pause
    ok(reviewer.approve(pause))
    bot.told(pause)
    assert len(ledger.entries) == 2


def test_a_tool_feedback_can_be_sent_back_with_its_result_set(bot, reviewer, pending_refund, ledger):
    ok(reviewer.decide(pending_refund, pending_refund["toolFeedbacks"][0] | {"result": "APPROVED"}))
    assert bot.told(pending_refund) == ["Refunded 100 on A."]


@pytest.mark.parametrize("round", range(10))
def test_of_an_approval_and_a_rejection_at_once_one_wins(bot, reviewer, second_reviewer, pending_refund, ledger, round):
    yes, no = at_once(partial(reviewer.approve, pending_refund), partial(second_reviewer.reject, pending_refund))
    loser, winner, result = (no, "first", "APPROVED") if yes.is_success else (yes, "second", "REJECTED")
    assert refused(loser) == (409, "ALREADY_DECIDED")
    assert f"by {winner}" in loser.json()["detail"]
    bot.told(pending_refund)
    assert bot.call_of(pending_refund)["result"] == result
    assert ledger.entries == ([("refund", "A", 100)] if yes.is_success else [])


def test_untouched_values_survive_an_edit(bot, reviewer, thread, ledger):
    extra = {"z": 1, "2": Decimal("1.10"), "a": 2**64}
    transfer = call("transfer", account=2**53 + 1, amount=Decimal("19.990"), memo="退款\0", extra=extra, urgent=False)
    pause = bot.pause(script(transfer), thread)
    exact = pause["toolFeedbacks"][0]["argumentsJson"]
    assert '"amount":19.990' in reviewer.get(f"/interruptions/{pause['id']}").text
    ok(reviewer.edit(pause, exact.replace("false", "true"), reason="Quick\0"))
    assert "Quick\0" in bot.told(pause)[0]
    assert ledger.entries == [("transfer", 2**53 + 1, "19.990", "退款\0", f"{{'z': 1, '2': 1.10, 'a': {2**64}}}", True)]


def test_a_note_is_for_reviewers_alone(bot, reviewer, second_reviewer, pending_refund):
    reviewer.decide(pending_refund, answer(pending_refund, "REJECTED", reason="No", note="Looks like fraud"))
    assert "fraud" not in str([bot.told(pending_refund), bot.again(pending_refund), ok(bot.resume(pending_refund))])
    assert second_reviewer.call_of(pending_refund)["decisions"][0]["note"] == "Looks like fraud"
