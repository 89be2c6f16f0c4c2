from collections import Counter
from functools import partial

import pytest

from tests.support.client import answer, at_once, ok, refund_call, refused
from tests.support.ledger import eventually

KEY = {"Idempotency-Key": "random per claimer"}


def run_out(server, claim):
    """Move the end of its lease into the past."""
    server.sql(
        "UPDATE approvals_execution SET lease_until = '2001-01-01' WHERE claim_id = ?",
        claim["claimId"].replace("-", ""),
    )


@pytest.fixture
def lapsed(server, bot, approved):
    claim = ok(bot.claim(approved, KEY), 201)
    run_out(server, claim)
    eventually(lambda: bot.again(approved)["status"] == "PENDING")
    return claim


def test_of_fifty_claims_at_once_one_wins(server, bot, approved):
    claims = at_once(*(partial(bot.claim, approved, {"Idempotency-Key": str(n)}) for n in range(50)))
    assert Counter(each.json().get("code") for each in claims) == {None: 1, "ALREADY_CLAIMED": 49}
    stored = "SELECT count(*) FROM approvals_execution WHERE checkpoint_id = ?"
    assert server.sql(stored, approved["config"]["checkpointId"].replace("-", "")) == [(1,)]


def test_no_call_is_claimed_until_all_are_decided_and_then_only_an_approved_one(bot, reviewer, thread):
    pause = bot.submit(thread, refund_call(), refund_call(id="c2"), toolsAutomaticallyApproved=[refund_call(id="c3")])
    assert refused(bot.claim(pause)) == (409, "DECISIONS_PENDING")
    ok(reviewer.decide(pause, answer(pause, "APPROVED")))
    assert refused(bot.claim(pause)) == (409, "DECISIONS_PENDING")
    ok(reviewer.decide(pause, answer(pause, "REJECTED", 1)))
    assert refused(bot.claim(pause, id="c2")) == (409, "NOT_APPROVED")
    assert refused(bot.claim(pause, id="c3"))[0] in (404, 422)
    assert ok(bot.claim(pause), 201)["arguments"] == {"order": "A", "amount": 100}


def test_an_approval_is_listed_as_unclaimed_until_it_is_claimed_or_cancelled(bot, reviewer, thread, approved):
    cancelled = ok(reviewer.approve(bot.submit(thread)))
    ok(reviewer.reject(bot.submit(thread)))
    ok(bot.resume(approved))
    assert [each["id"] for each in reviewer.pauses(thread, unclaimed=True)] == [approved["id"], cancelled["id"]]
    ok(bot.claim(approved), 201)
    ok(bot.post(f"/interruptions/{cancelled['id']}/cancel"))
    assert reviewer.pauses(thread, unclaimed=True) == []


def test_a_retried_claim_gets_the_same_claim_until_that_has_an_outcome(bot, approved):
    claim = ok(bot.claim(approved, KEY), 201)
    assert ok(bot.claim(approved, KEY), 201) == claim
    assert refused(bot.claim(approved)) == (409, "ALREADY_CLAIMED")
    ok(bot.report(approved, claim, "succeeded", "Done"))
    assert refused(bot.claim(approved, KEY)) == (409, "ALREADY_CLAIMED")


def test_an_outcome_is_said_once_and_only_by_its_claimer(bot, reviewer, approved):
    claim = ok(bot.claim(approved), 201)
    assert refused(bot.report(approved, {"claimId": approved["id"]}, "FAILED")) == (404, "NOT_FOUND")
    assert refused(reviewer.report(approved, claim, "FAILED")) == (403, "FORBIDDEN")
    assert refused(bot.settle(approved, "NOT_RUN")) == (403, "FORBIDDEN")
    ok(bot.report(approved, claim, "SUCCEEDED", "Done"))
    ok(bot.report(approved, claim, "SUCCEEDED", "Done again"))
    assert refused(bot.report(approved, claim, "NOT_RUN")) == (409, "ALREADY_DECIDED")
    assert bot.call_of(approved)["execution"]["output"] == "Done"


def test_a_cancel_leaves_a_started_call_its_outcome(bot, approved):
    claim = ok(bot.claim(approved), 201)
    ok(bot.post(f"/interruptions/{approved['id']}/cancel"))
    ok(bot.claim(approved, claimId=claim["claimId"]), 201)
    assert ok(bot.report(approved, claim, "SUCCEEDED"))["toolFeedbacks"][0]["execution"]["status"] == "SUCCEEDED"


def test_a_lease_of_one_second_lapses_by_itself(bot, reviewer, thread, approved):
    ok(bot.claim(approved, leaseSeconds=1), 201)
    assert reviewer.next_pause(thread, unknown=True)["toolFeedbacks"][0]["execution"]["status"] == "UNKNOWN"


def test_a_lease_that_has_run_out_is_not_renewed_however_late_the_sweep(server, bot, approved):
    claim = ok(bot.claim(approved, KEY), 201)
    run_out(server, claim)
    assert refused(bot.claim(approved, claimId=claim["claimId"])) == (409, "EXPIRED")
    assert refused(bot.claim(approved, KEY)) == (409, "EXPIRED")
    assert refused(bot.claim(approved)) == (409, "ALREADY_CLAIMED")


def test_a_late_report_settles_a_lapsed_claim(bot, approved, lapsed):
    settled = ok(bot.report(approved, lapsed, "SUCCEEDED", "Late"))
    assert (settled["status"], settled["toolFeedbacks"][0]["execution"]["output"]) == ("RESUMED", "Late")


def test_a_reviewers_finding_stands_beside_a_later_report(bot, reviewer, approved, lapsed):
    ok(reviewer.settle(approved, "FAILED"))
    execution = ok(bot.report(approved, lapsed, "SUCCEEDED", "Late"))["toolFeedbacks"][0]["execution"]
    assert (execution["status"], execution["lateOutcome"]) == ("FAILED", {"status": "SUCCEEDED", "output": "Late"})


def test_a_call_that_never_ran_needs_a_new_approval(bot, reviewer, approved, lapsed):
    ok(reviewer.settle(approved, "NOT_RUN"))
    assert refused(bot.claim(approved)) == (409, "DECISIONS_PENDING")
    assert refused(reviewer.approve(approved)) == (409, "STALE_VERSION")
    ok(reviewer.approve(approved, version=2))
    assert ok(bot.claim(approved), 201)["claimId"] != lapsed["claimId"]


@pytest.mark.parametrize("is_approved_anew", [False, True])
def test_success_reported_after_not_run_is_shown_and_the_call_is_not_claimed_again(
    bot, reviewer, approved, lapsed, is_approved_anew
):
    ok(reviewer.settle(approved, "NOT_RUN"))
    if is_approved_anew:
        ok(reviewer.edit(approved, {"order": "A", "amount": 5}, version=2))
    ok(bot.report(approved, lapsed, "SUCCEEDED", "Refunded"))
    shown = reviewer.call_of(approved)
    assert (shown["execution"]["status"], shown["arguments"]["amount"]) == ("SUCCEEDED", 100)
    [voided] = shown["voidedExecutions"]
    assert (voided["settledBy"], voided["lateOutcome"]["output"]) == ("first", "Refunded")
    assert refused(bot.claim(approved)) == (409, "ALREADY_CLAIMED")
    assert reviewer.again(approved)["status"] == "RESUMED"


def test_a_late_report_never_lands_on_a_later_claim(bot, reviewer, approved, lapsed):
    ok(reviewer.settle(approved, "NOT_RUN"))
    ok(reviewer.approve(approved, version=2))
    ok(bot.claim(approved), 201)
    [shown] = ok(bot.report(approved, lapsed, "SUCCEEDED", "First"))["toolFeedbacks"]
    assert (shown["execution"]["status"], shown["voidedExecutions"][0]["lateOutcome"]["output"]) == ("CLAIMED", "First")


def test_a_claim_survives_a_crash_and_gets_a_moment_to_be_renewed(own_server, bot, approved):
    claim = ok(bot.claim(approved), 201)
    own_server.kill()
    run_out(own_server, claim)
    own_server.start()
    assert refused(bot.claim(approved)) == (409, "ALREADY_CLAIMED")
    assert ok(bot.claim(approved, claimId=claim["claimId"]), 201) == claim
