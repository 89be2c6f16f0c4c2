import json

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.support.client import answer, at_once, next_frame, ok, open_socket
from tests.support.puppet import call, script
from tests.web.test_signin import signed_in

REFUND = script(call("refund", order="A", amount=100))


def decide(socket, pause, *answers):
    socket.send(json.dumps({"type": "decide", "ref": "r", "interruptionId": pause["id"], "toolFeedbacks": answers}))
    return next_frame(socket, lambda frame: frame.get("ref") == "r")


def test_a_socket_gets_a_snapshot_and_then_every_change(own_server, bot, reviewer, thread, ledger):
    earlier = reviewer.again(bot.pause(REFUND))
    with reviewer.socket() as socket:
        assert next_frame(socket) == {"type": "snapshot", "interruptions": [earlier], "pending": 1, "unknown": 0}
        pause = reviewer.again(bot.pause(REFUND, thread))
        assert next_frame(socket) == {"type": "interruption", "interruption": pause, "pending": 2, "unknown": 0}
        assert (
            decide(socket, pause, answer(pause, "EDITED", arguments='{"order":"A","amount":40}'))["type"] == "decided"
        )
        last = next_frame(socket, lambda frame: frame["interruption"]["runEnd"])
    assert (last["interruption"], last["pending"]) == (reviewer.again(pause), 1)
    assert ledger.entries == [("refund", "A", 40)]


def test_after_a_burst_a_live_socket_agrees_with_a_fresh_one(own_server, bot, reviewer):
    def work(number):
        for index in range(15):
            pause = bot.pause(REFUND)
            if (number + index) % 3:
                ok(reviewer.approve(pause))
                bot.told(pause)

    with reviewer.socket() as live:
        next_frame(live)
        at_once(*(lambda number=number: work(number) for number in range(8)))
        last, known = bot.pause(REFUND), {}
        while last["id"] not in known:
            pushed = next_frame(live)["interruption"]
            assert pushed["revision"] >= known.get(pushed["id"], pushed)["revision"]
            known[pushed["id"]] = pushed
    with reviewer.socket() as fresh:
        waiting = sorted(
            (each for each in known.values() if each["status"] == "PENDING"), key=lambda each: each["number"]
        )
        assert (len(known), next_frame(fresh)["interruptions"]) == (121, waiting)


def test_a_refused_decision_says_why(reviewer, second_reviewer, pending_refund):
    with reviewer.socket() as socket:
        error = decide(socket, pending_refund, answer(pending_refund, "EDITED", arguments={"order": "A"}))
        assert (error["code"], list(error["fields"])) == ("INVALID_ARGUMENTS", ["amount"])
        second_reviewer.reject(pending_refund)
        error = decide(socket, pending_refund, answer(pending_refund, "APPROVED"))
        assert (error["code"], "by second" in error["detail"]) == ("ALREADY_DECIDED", True)


def test_a_message_of_the_wrong_shape_gets_an_error_and_the_socket_lives(reviewer, pending_refund):
    about = {"type": "decide", "interruptionId": pending_refund["id"]}
    objects = [{}, {"type": []}, about, about | {"toolFeedbacks": []}, about | {"toolFeedbacks": [{"id": "call_1"}]}]
    with reviewer.socket() as socket:
        for message in [b"\xff", "", "{", "[]", "null", "[" * 10_000, '{"ref": "\\ud800"}', *map(json.dumps, objects)]:
            socket.send(message)
            assert next_frame(socket, lambda frame: frame["type"] == "error")["code"] == "INVALID_REQUEST"
        assert decide(socket, {"id": "x"}, answer(pending_refund, "APPROVED"))["code"] == "NOT_FOUND"
        assert decide(socket, pending_refund, answer(pending_refund, "APPROVED"))["type"] == "decided"


def test_only_a_reviewer_gets_in_and_a_cookie_only_from_our_own_origin(server, bot, reviewer):
    cookie = {"Cookie": f"sayso_session={signed_in(server, 'first').cookies['sayso_session']}"}
    strangers = [
        {},
        {"Authorization": f"Bearer {bot.key}"},
        cookie,
        cookie | {"Origin": "null"},
        cookie | {"Origin": "http://127.0.0.1:1"},
        cookie | {"Origin": "https://elsewhere.example"},
    ]
    for headers in strangers:
        with pytest.raises(InvalidStatus, match="403"), open_socket(server.url, headers):
            pass
    with (
        pytest.raises(InvalidStatus),
        open_socket(server.url, {"Authorization": f"Bearer {reviewer.key}"}, "/ws/other/"),
    ):
        pass
    with open_socket(server.url, cookie | {"Origin": server.url}) as socket:
        assert next_frame(socket)["type"] == "snapshot"


@pytest.mark.parametrize(
    "revoke",
    [
        "UPDATE approvals_account SET is_active = false WHERE username = 'first'",
        "UPDATE approvals_account SET role = 'agent' WHERE username = 'first'",
        "UPDATE approvals_account SET password = 'changed' WHERE username = 'first'",
        "DELETE FROM django_session",
    ],
)
def test_an_open_socket_stops_accepting_and_showing_once_revoked(own_server, bot, pending_refund, revoke):
    cookie = f"sayso_session={signed_in(own_server, 'first').cookies['sayso_session']}"
    with open_socket(own_server.url, {"Cookie": cookie, "Origin": own_server.url}) as socket:
        next_frame(socket)
        own_server.sql(revoke)
        assert decide(socket, pending_refund, answer(pending_refund, "APPROVED"))["type"] == "error"
        bot.pause(REFUND)
        with pytest.raises(ConnectionClosed):
            next_frame(socket)
    assert bot.again(pending_refund) == pending_refund
