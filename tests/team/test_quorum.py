from functools import partial

import pytest
from websockets import ConnectionClosed

from sayso import exactjson
from tests.support.client import answer, at_once, next_frame, ok, refund_call, refused
from tests.support.puppet import call, script
from tests.support.team import LARGE, refund

TWO = LARGE | {"approvals": 2}


def test_a_call_is_seen_and_decided_only_by_its_group(settings, bot, reviewer, outsider, admin, thread, ledger):
    settings.rules(LARGE | {"groups": ["Finance"]})
    pause = bot.pause(refund(600), thread)
    paths = [f"/interruptions/{pause['id']}{end}" for end in ("", "/messages", "/precedents")]
    for path in (*paths, f"/runs/{pause['runId']}", f"/runs/{pause['runId']}/events"):
        assert refused(outsider.get(path)) == (404, "NOT_FOUND")
    assert (outsider.pauses(thread), refused(outsider.approve(pause))) == ([], (404, "NOT_FOUND"))
    assert (len(admin.pauses(thread)), refused(admin.approve(pause))) == (1, (403, "FORBIDDEN"))
    assert "review" not in bot.call_of(pause)
    ok(reviewer.approve(pause))
    assert (bot.told(pause), ledger.entries) == (["Refunded 600 on A."], [("refund", "A", 600)])


def test_a_reviewer_of_one_call_gets_at_no_other_through_its_run(settings, bot, outsider, thread):
    settings.rules(LARGE)
    first = bot.pause(script(*(call("refund", order="A", amount=amount) for amount in (1, 600))), thread)
    ok(outsider.approve(first))
    assert (len(bot.run_of(first)["interruptions"]), outsider.run_of(first)["interruptions"]) == (1, [])
    assert refused(outsider.get(f"/runs/{first['runId']}/events")) == (403, "FORBIDDEN")


def test_a_quorum_takes_different_people(settings, bot, reviewer, second_reviewer, thread, ledger):
    settings.rules(TWO)
    pause = bot.pause(refund(600), thread)
    [half] = ok(reviewer.approve(pause, note="Checked"))["toolFeedbacks"]
    assert [each["note"] for each in half["decisions"]] == ["Checked"]
    assert (half["result"], half["review"]["approvedBy"], half["review"]["stillCan"]) == (None, ["first"], ["second"])
    assert refused(reviewer.approve(pause)) == (409, "ALREADY_DECIDED")
    assert (bot.run_of(pause)["status"], ledger.entries) == ("INTERRUPTED", [])
    ok(second_reviewer.approve(pause))
    assert (bot.told(pause), len(ledger.entries)) == (["Refunded 600 on A."], 1)


def test_two_approvals_at_once_make_the_quorum(settings, bot, reviewer, second_reviewer, thread, ledger):
    settings.rules(TWO)
    pause = bot.pause(refund(600), thread)
    assert [
        each.status_code for each in at_once(*(partial(each.approve, pause) for each in (reviewer, second_reviewer)))
    ] == [200] * 2
    assert (len(bot.told(pause)), len(ledger.entries)) == (1, 1)


@pytest.mark.parametrize("by", ["first", "second"])
def test_one_rejection_rejects(server, settings, bot, reviewer, thread, ledger, by):
    settings.rules(TWO)
    pause = bot.pause(refund(600), thread)
    ok(reviewer.approve(pause))
    ok(server.client(by).reject(pause, "No"))
    assert ("Their reason: No" in bot.told(pause)[0], ledger.entries) == (True, [])


def test_an_edit_past_a_threshold_goes_to_that_rules_reviewers(
    own_server, settings, bot, reviewer, second_reviewer, outsider, thread, ledger
):
    """On its own server, since new rules would also move other tests' calls in and out of the count."""
    settings.rules(TWO, {"name": "rest", "effect": "review", "approvals": 2})
    pause = bot.pause(refund(40), thread)
    ok(reviewer.approve(pause))
    with outsider.socket() as socket:
        before = next_frame(socket)["pending"]
        [edited] = ok(outsider.edit(pause, {"order": "A", "amount": 4000}, reason="Goodwill"))["toolFeedbacks"]
        removed = next_frame(socket, lambda frame: frame.get("id") == pause["id"])
    assert (before, removed["type"], removed["pending"]) == (1, "removed", 0)
    assert (edited["result"], edited["rule"], edited["review"]["approvedBy"]) == (None, "large", [])
    assert outsider.pauses(thread) == []
    assert ok(outsider.get("/decisions", elsewhere=True))["items"][0]["interruptionId"] == pause["id"]
    ok(reviewer.approve(pause, version=2))
    assert ledger.entries == []
    assert ok(second_reviewer.approve(pause, version=2))["toolFeedbacks"][0]["result"] == "EDITED"
    assert '"amount":4000}. Their reason: Goodwill' in bot.told(pause)[0]
    assert ledger.entries == [("refund", "A", 4000)]


def test_an_approval_of_the_version_before_an_edit_is_stale(settings, bot, reviewer, second_reviewer, thread, ledger):
    settings.rules(TWO)
    pause = bot.pause(refund(600), thread)
    ok(reviewer.edit(pause, {"order": "A", "amount": 700}))
    assert refused(second_reviewer.approve(pause)) == (409, "STALE_VERSION")
    ok(second_reviewer.approve(pause, version=2))
    bot.told(pause)
    assert ledger.entries == [("refund", "A", 700)]


def test_four_eyes_bars_the_owner_and_the_requester(settings, bot, reviewer, second_reviewer, thread):
    settings.rules(LARGE | {"four_eyes": True})
    large = refund_call(arguments={"amount": 600})
    for pause in (reviewer.submit(thread, large), bot.submit(thread, large, requestedBy=" First ")):
        assert refused(reviewer.approve(pause)) == refused(reviewer.edit(pause, {"amount": 1})) == (403, "FORBIDDEN")
        assert ok(second_reviewer.approve(pause))["status"] == "DECIDED"


@pytest.mark.parametrize("act", ["branch", "edit", "start"])
def test_four_eyes_bars_an_admin_who_had_a_hand_in_the_thread(
    settings, bot, admin, reviewer, second_reviewer, thread, ledger, act
):
    settings.groups("boss", "finance")
    settings.rules(LARGE | {"four_eyes": True})
    if act == "start":
        ok(
            admin.post(
                "/runs",
                {"agent": "puppet", "input": refund(600), "threadId": thread, "requestedBy": "first"},
                owner="bot",
            ),
            201,
        )
    else:
        first = bot.pause(refund(600), thread, requestedBy="first")
        branch = {"branchFrom": first["config"]["checkpointId"], "cancelRun": first["runId"], "requestedBy": "other"}
        edit = partial(admin.http.patch, f"/threads/{thread}/state?owner=bot", json={"values": {"n": 1}})
        assert (admin.post("/runs", branch) if act == "branch" else edit()).is_success
    pause = admin.next_pause(thread)
    assert refused(admin.approve(pause)) == refused(reviewer.approve(pause)) == (403, "FORBIDDEN")
    ok(second_reviewer.approve(pause))
    bot.told(pause)
    assert len(ledger.entries) == 1


def test_an_approval_counts_only_while_its_giver_may_approve(settings, bot, reviewer, second_reviewer, thread):
    settings.rules(TWO, {"name": "rest", "effect": "review", "groups": ["finance"]})
    half, whole = bot.submit(thread, refund_call(arguments={"amount": 600})), bot.submit(thread)
    ok(reviewer.approve(half))
    ok(reviewer.approve(whole))
    settings.groups("first")
    ok(second_reviewer.approve(half))
    assert refused(bot.claim(half)) == refused(bot.claim(whole)) == (409, "DECISIONS_PENDING")


def test_admins_are_shown_a_call_that_too_few_may_approve(settings, bot, admin, thread):
    settings.rules(TWO)
    settings.groups("second")
    pause = bot.pause(refund(600), thread)
    assert admin.call_of(pause)["review"]["isStuck"]
    assert "its calls cannot be decided" in settings.http.get("/settings/rules").text
    settings.groups("third", "finance")
    assert not admin.call_of(pause)["review"]["isStuck"]


def test_only_its_group_settles_a_call(settings, bot, reviewer, admin, thread):
    settings.rules(LARGE)
    pause = ok(reviewer.approve(bot.submit(thread, refund_call(arguments={"amount": 600}))))
    ok(bot.report(pause, ok(bot.claim(pause), 201), "UNKNOWN"))
    assert refused(admin.settle(pause, "SUCCEEDED")) == (403, "FORBIDDEN")
    ok(reviewer.settle(pause, "SUCCEEDED"))


def test_an_open_socket_stops_showing_and_accepting_for_one_who_leaves_or_is_deactivated(
    own_server, settings, bot, reviewer, thread, ledger
):
    settings.rules(LARGE)
    pause = bot.pause(refund(600), thread)
    with reviewer.socket() as socket:
        assert next_frame(socket)["pending"] == 1
        settings.groups("first")
        assert next_frame(socket) == {"type": "snapshot", "interruptions": [], "pending": 0, "unknown": 0}
        bot.pause(refund(700))
        decision = {
            "type": "decide",
            "ref": 1,
            "interruptionId": pause["id"],
            "toolFeedbacks": [answer(pause, "APPROVED")],
        }
        socket.send(exactjson.dumps(decision))
        assert next_frame(socket)["code"] == "NOT_FOUND"
        assert own_server.command("deactivate", "first").returncode == 0
        with pytest.raises(ConnectionClosed, match="4401"):
            next_frame(socket)
    assert ledger.entries == []


def test_reviewers_are_told_who_else_has_a_call_open(settings, bot, reviewer, second_reviewer, outsider, thread):
    settings.rules(LARGE)
    look = exactjson.dumps({"type": "view", "interruptionId": bot.pause(refund(600), thread)["id"]})

    def names(socket):
        return next_frame(socket, lambda frame: frame["type"] == "viewers")["names"]

    with reviewer.socket() as first, outsider.socket() as third:
        third.send(look)
        assert next_frame(third, lambda frame: "ref" in frame)["code"] == "NOT_FOUND"
        first.send(look)
        assert names(first) == ["first"]
        with second_reviewer.socket() as second:
            second.send(look)
            assert names(first) == names(second) == ["first", "second"]
        assert names(first) == ["first"]


def test_like_calls_are_those_that_the_reviewer_may_see_with_the_closest_first(
    settings, bot, reviewer, outsider, thread
):
    settings.rules(LARGE | {"tool": "*"})

    def submit(order, amount):
        return bot.submit(thread, refund_call(name=thread, arguments={"order": order, "amount": amount}))

    ok(reviewer.reject(submit("A", 1), "Refunded already"))
    ok(reviewer.approve(submit("B", 2)))
    ok(reviewer.approve(submit("A", 600)))
    [found] = ok(outsider.get(f"/interruptions/{submit('A', 3)['id']}/precedents"))["items"]
    assert found["counts"] == {"APPROVED": 1, "REJECTED": 1}
    assert [each["reason"] for each in found["closest"]] == ["Refunded already", None]
