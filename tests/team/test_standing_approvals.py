"""A standing approval is its giver's own yes, and never more."""

import json
from functools import partial

import pytest

from tests.support.client import at_once, ok, refund_call, refused
from tests.support.team import LARGE, refund

REVERSED = "A\u202e1"


@pytest.fixture(autouse=True)
def none_is_left(admin):
    yield
    for each in in_force(admin):
        admin.http.delete(f"/standing-approvals/{each['id']}")


@pytest.fixture
def submit(settings, bot, thread):
    def submit(amount=40, order="A", thread=thread, by=bot, call=None, **fields):
        made = refund_call(arguments={"order": order, "amount": amount}) | (call or {})
        return by.submit(thread, made, **fields)

    return submit


def in_force(viewer):
    return ok(viewer.get("/standing-approvals"))["items"]


def remember(reviewer, pause, **wish):
    return reviewer.approve(pause, remember={"scope": "THREAD", "seconds": 3600} | wish)


def is_covered(pause):
    return pause["toolFeedbacks"][0]["standingApprovalId"] is not None


def test_it_covers_only_the_same_call_until_more_is_chosen(submit, server, reviewer, thread):
    given_on = submit()
    ok(remember(reviewer, given_on))
    covered = submit(40.0)["toolFeedbacks"][0]
    [given] = in_force(reviewer)
    assert (covered["result"], covered["source"], covered["standingApprovalId"]) == (
        "APPROVED",
        "REVIEWER",
        given["id"],
    )
    assert [each["by"] for each in covered["decisions"]] == ["first"]
    others = [
        submit(41),
        submit("40"),
        submit(thread=f"{thread} 2"),
        submit(agent="another"),
        submit(isBranch=True),
        submit(checkpointId=given_on["config"]["checkpointId"]),
        submit(by=server.client("other-bot")),
        submit(call={"name": "Refund"}),
        submit(call={"schema": {"type": "object", "required": ["order"]}}),
        submit(call={"arguments": {"order": "A", "amount": 40, "force": True}}),
        submit(call={"allowedResults": ["ANSWERED", "REJECTED"]}),
    ]
    assert not any(map(is_covered, others))

    ok(remember(reviewer, others[0], scope="owner", sameFields=["order"], when="args.amount <= 50"))
    later = [submit(*each, thread=f"{thread} 3") for each in [(50, "A"), (51, "A"), (5, "B"), (None, "A")]]
    assert [*map(is_covered, later)] == [True, False, False, False]


def test_uses_are_counted_atomically_and_all_of_it_is_audited(submit, server, reviewer, thread):
    given_on = submit()
    ok(remember(reviewer, given_on, scope="OWNER", sameFields=[], uses=3))
    [given] = in_force(reviewer)
    pauses = at_once(*(partial(submit, number, thread=f"{thread} {number}") for number in range(12)))
    assert (sum(map(is_covered, pauses)), in_force(reviewer)) == (3, [])
    assert ok(reviewer.get("/standing-approvals", ended=True))["items"][0]["used"] == 3
    assert reviewer.http.delete(f"/standing-approvals/{given['id']}").status_code == 204
    entries = server.sql("SELECT action, actor, details FROM approvals_auditentry ORDER BY id")
    own = [
        (action, actor) for action, actor, said in entries if json.loads(said).get("standingApproval") == given["id"]
    ]
    assert own == [("STANDING_GIVEN", "first"), *[("DECIDED", "first")] * 3, ("STANDING_REVOKED", "first")]
    assert server.command("verifyaudit").returncode == 0


def test_it_neither_comes_from_nor_covers_a_call_that_needs_more(submit, settings, reviewer):
    settings.rules(
        {"name": "two", "when": "args.amount == 2", "effect": "review", "approvals": 2},
        {"name": "eyes", "when": "args.amount == 4", "effect": "review", "four_eyes": True},
        {"name": "never", "when": "args.amount == 5", "effect": "review", "remember_seconds": 0},
        {"name": "soon", "when": "args.amount == 9", "effect": "review", "use_within_seconds": 60},
        {"name": "no", "when": "args.amount == 6", "effect": "deny"},
        {"name": "theirs", "when": "args.amount == 7", "effect": "review", "groups": ["directors"]},
    )
    ok(remember(reviewer, submit(), sameFields=[]))
    needing_more = [submit(2), submit(4), submit(5), submit(order=REVERSED)]
    assert not any(map(is_covered, [*needing_more, submit(6), submit(7)]))
    for pause in needing_more:
        assert refused(remember(reviewer, pause)) == (422, "INVALID_REQUEST")
        assert (reviewer.call_of(pause)["rememberSeconds"], reviewer.call_of(pause)["decisions"]) == (0, [])
    assert is_covered(submit(8))
    assert "at most 60" in remember(reviewer, submit(9, agent="another")).text


def test_a_faulty_wish_records_nothing(submit, reviewer):
    pause = submit()
    faults = {
        "at most 86400": {"seconds": 86_401},
        "seconds": {"seconds": None},
        '"ordr"': {"sameFields": ["ordr"]},
        "not valid CEL": {"when": "args.amount <"},
        "uses": {"uses": 0},
        "no such field": {"use": 1},
    }
    for cause, wish in faults.items():
        response = remember(reviewer, pause, **wish)
        assert (response.status_code, cause in response.json()["detail"]) == (422, True), response.text
    edit = reviewer.edit(pause, {"amount": 1}, remember={"scope": "THREAD", "seconds": 5})
    assert (edit.status_code, reviewer.again(pause)["status"], in_force(reviewer)) == (422, "PENDING", [])


def test_revoking_stops_the_calls_that_have_not_started(submit, bot, reviewer, outsider, admin):
    ok(remember(reviewer, submit(), sameFields=["order"]))
    started, unstarted = submit(1), submit(2)
    claim = ok(bot.claim(started), 201)
    [given] = in_force(admin)
    assert [each["interruptionId"] for each in given["latestUses"]] == [unstarted["id"], started["id"]]
    address = f"/standing-approvals/{given['id']}"
    assert in_force(outsider) == []
    assert [each.http.delete(address).status_code for each in (bot, outsider, admin)] == [403, 404, 204]
    assert (bot.again(unstarted)["status"], bot.claim(unstarted).status_code) == ("PENDING", 409)
    assert not is_covered(submit(3))
    ok(bot.report(started, claim, "SUCCEEDED"))


def test_it_ends_with_its_time_its_givers_right_and_its_thread(submit, settings, server, reviewer, admin, thread):
    settings.rules(LARGE)
    ok(remember(reviewer, submit(600)))
    settings.groups("first")
    settings.groups("first", "finance")
    assert not is_covered(submit(600))

    ok(remember(reviewer, submit(), seconds=0.001))
    assert (in_force(reviewer), is_covered(submit())) == ([], False)

    ok(remember(reviewer, submit(), scope="OWNER"))
    elsewhere = submit(thread=f"{thread} 2")
    assert admin.http.delete(f"/threads/{thread}?owner=bot").status_code == 204
    assert (in_force(reviewer), server.client("bot").claim(elsewhere).status_code) == ([], 409)


def test_a_call_that_is_asked_anew_is_a_persons(submit, settings, bot, reviewer):
    ok(remember(reviewer, submit()))
    unknown, tightened = submit(), submit()
    ok(bot.report(unknown, ok(bot.claim(unknown), 201), "UNKNOWN"))
    assert not is_covered(ok(reviewer.settle(unknown, "NOT_RUN")))
    assert reviewer.call_of(unknown)["rememberSeconds"] == 0
    settings.rules({"name": "eyes", "effect": "review", "four_eyes": True})
    assert (bot.claim(tightened).status_code, bot.again(tightened)["status"]) == (409, "PENDING")


def test_a_hosted_run_goes_on_without_a_pause_but_a_branch_is_asked(settings, bot, reviewer, admin, thread, ledger):
    first = bot.pause(refund(40), thread)
    ok(remember(reviewer, first, sameFields=["order"]))
    bot.told(first)
    assert bot.start(refund(30), thread)["status"] == "COMPLETED"
    branch = ok(bot.post("/runs", {"branchFrom": first["config"]["checkpointId"], "threadId": thread}, wait=30), 201)
    assert branch["status"] == "INTERRUPTED"
    assert refused(remember(reviewer, branch["interruptions"][0])) == (422, "INVALID_REQUEST")
    assert ledger.entries == [("refund", "A", 40), ("refund", "A", 30)]
