"""How messages reach Slack and are kept true, and how clicks reach Sayso."""

import json
import socket
import threading
from functools import partial
from urllib.parse import urlencode

import pytest
from pydantic import ValidationError

from approvals.environment import Environment
from tests.support.client import at_once, ok, refund_call
from tests.support.ledger import eventually
from tests.support.team import LARGE, refund

LARGE_CALL = refund_call(arguments={"amount": 600})


def is_quiet(server):
    return not server.sql("SELECT 1 FROM approvals_notice WHERE due_at IS NOT NULL")


def erase(admin, thread):
    assert admin.http.delete(f"/threads/{thread}", params={"owner": "bot"}).is_success


def test_a_message_follows_deadlines_outcomes_and_erasure(
    server, slack, settings, channel, rules, bot, reviewer, admin, thread
):
    rules(LARGE | {"expires_seconds": 60, "on_expiry": "escalate", "escalate_to": ["directors"]})
    pause = bot.submit(thread, LARGE_CALL)
    ts = slack.message_of(pause, channel, "Deadline")["ts"]
    settings.move_clock(pause, 60)
    slack.message_of(pause, channel, "Needs: 1 of finance or directors")
    ok(reviewer.approve(pause))
    slack.message_of(pause, channel, "Approved: refund")
    ok(bot.report(pause, ok(bot.claim(pause), 201), "UNKNOWN"))
    assert list(slack.message_of(pause, channel, "Outcome unknown").buttons) == ["Open the card"]
    ok(reviewer.settle(pause, "NOT_RUN"))
    assert "Approve" in slack.message_of(pause, channel, "Waiting: refund").buttons
    settings.move_clock(pause, 120)
    slack.message_of(pause, channel, "Expired: refund")
    eventually(lambda: server.sql("SELECT revision FROM approvals_slackmessage") == [(None,)])
    erase(admin, thread)
    eventually(lambda: slack.messages[ts].shown == "This call was erased.")
    assert "600" not in "".join(each.shown for each in slack.in_channel(channel))


def test_a_superseded_call_is_cancelled_and_one_erased_in_flight_is_blanked(slack, channel, first, bot, admin, thread):
    pause = bot.pause(refund(100), thread)
    message = slack.message_of(pause, channel)
    bot.start("Never mind", thread, onBusy="supersede")
    slack.message_of(pause, channel, "Cancelled: refund")
    first.click(message, "Approve")
    assert "was cancelled" in first.told().shown

    slack.before["chat.postMessage"].append(lambda: erase(admin, f"{thread}-2"))
    bot.submit(f"{thread}-2")
    eventually(lambda: slack.in_channel(channel)[-1].shown == "This call was erased.")


def test_rate_limits_are_waited_out_and_are_no_failures(server, slack, add_channel, bot, reviewer, thread):
    channels, start = [add_channel(), add_channel()], len(slack.calls)
    slack.limit("chat.postMessage", 1)
    pause = bot.submit(thread)
    [deleted, _] = [slack.message_of(pause, each) for each in channels]
    times = [at for method, at, _ in slack.calls[start:] if method == "chat.postMessage"]
    assert (len(times), times[-1] - times[0] >= 1) == (3, True)
    eventually(lambda: server.sql("SELECT tries, error FROM approvals_notice") == [(1, ""), (1, "")])

    del slack.messages[deleted["ts"]]
    slack.limit("chat.update", 1)
    ok(reviewer.reject(pause))
    slack.message_of(pause, channels[1], "Rejected")
    eventually(lambda: is_quiet(server) and len(server.sql("SELECT id FROM approvals_slackmessage")) == 1)


def test_an_admin_names_a_channel_as_they_have_it_and_learns_what_is_wrong(server, slack, settings, add_channel):
    for given in (" #Approvals ", "https://example.slack.com/archives/C0123ABCD", "C0ABSENT"):
        add_channel(given=given)
    added = server.sql("SELECT id, address FROM approvals_destination ORDER BY id")
    assert [address for _, address in added] == ["#approvals", "C0123ABCD", "C0ABSENT"]
    for number, _ in added:
        settings.post(f"/settings/notices/{number}", action="test")
    eventually(lambda: is_quiet(server))
    assert "Invite the app to the channel" in settings.http.get("/settings/notices").text
    assert "A test from Sayso" in slack.in_channel("C0APPROVALS")[0].shown
    fields = {"slack-channel": "#a, #b", "slack-topics": "call.requested"}
    assert "This field is required" in settings.post("/settings/notices", **fields).text
    assert "Give one channel" in settings.post("/settings/notices", **fields, **{"slack-shows": "names"}).text


def test_only_a_fresh_signed_request_counts(server, slack, channel, first, bot, thread):
    pause = bot.submit(thread)
    body = urlencode({"payload": json.dumps(first.clicking(slack.message_of(pause, channel), "Approve"))})
    headers = [{"X-Slack-Request-Timestamp": each} for each in ("soon", "9" * 400)]
    headers += [{"X-Slack-Signature": each} for each in ("", "é".encode())]
    for wrong in ({"secret": "another"}, {"age": 310}, {"age": -310}, *headers):
        assert slack.post(server, body, **wrong).status_code == 401
    assert slack.post(server, "payload=%7B").status_code == 422
    assert slack.by_http(server, {"type": "shortcut"}) is None
    assert bot.call_of(pause)["result"] is None
    assert slack.post(server, body, age=200).status_code == 200
    slack.message_of(pause, channel, "Approved")


def test_slow_work_is_acknowledged_first_and_what_was_typed_is_not_lost(slack, channel, first, bot, reviewer, thread):
    pause, is_acknowledged = bot.submit(thread), threading.Event()
    view = first.open(slack.message_of(pause, channel), "Reject")
    slack.before["users.info"].append(lambda: is_acknowledged.wait(9) and None)
    assert first.submit(view, {"Reason": "Too much"}) == {}
    ok(reviewer.approve(pause))
    is_acknowledged.set()
    assert "already approved by first.You typed:Too much" in first.told().shown


def test_a_restart_loses_no_update_and_a_repeat_does_not_revive_a_voided_approval(
    server, slack, settings, channel, rules, first, bot, reviewer, thread
):
    rules(LARGE | {"approvals": 2})
    pause = bot.submit(thread, LARGE_CALL)
    click = first.clicking(slack.message_of(pause, channel), "Approve")
    for _ in range(2):
        first.deliver(click)
    slack.message_of(pause, channel, "Approved by: first")
    eventually(lambda: is_quiet(server))

    has_died = threading.Event()
    slack.before["chat.update"].append(lambda: server.kill() or has_died.set() or (500, {}, {}))
    settings.groups("first")
    assert has_died.wait(20)
    assert " ERROR " not in server.log
    server.start()
    assert "Approved by" not in slack.message_of(pause, channel, "is void").shown
    settings.groups("first", "finance")
    first.deliver(click)
    assert (reviewer.call_of(pause)["review"]["approvedBy"], len(slack.in_channel(channel))) == ([], 1)


def test_socket_mode_takes_clicks_and_modals_and_connects_again(slack, channel, first, bot, thread, monkeypatch):
    pause = bot.submit(thread, *(refund_call(id=each, allowedResults=["APPROVED", "ANSWERED"]) for each in "ab"))
    one, other = (slack.message_of(pause, channel, index=index) for index in (0, 1))
    [old] = eventually(lambda: slack.connections)
    old.send(json.dumps({"type": "disconnect", "reason": "warning"}))
    eventually(lambda: len(slack.connections) == 2)
    monkeypatch.setattr(first, "deliver", partial(slack.by_socket, connection=old))
    first.click(one, "Approve")

    before = list(slack.connections)
    slack.before["apps.connections.open"].append(lambda: (503, {}, "Away"))
    for each in before:
        each.socket.shutdown(socket.SHUT_RDWR)
    eventually(lambda: slack.connections and slack.connections[-1] not in before)
    monkeypatch.setattr(first, "deliver", slack.by_socket)
    view = first.open(other, "Answer")
    assert list(first.submit(view, {"Your answer": " "})) == ["Your answer"]
    assert first.submit(view, {"Your answer": "Done already"}) == {}
    eventually(lambda: [each["result"] for each in bot.again(pause)["toolFeedbacks"]] == ["APPROVED", "ANSWERED"])


@pytest.mark.postgres
def test_of_two_servers_one_posts_either_takes_a_click_and_the_other_takes_over(
    server, slack, channel, first, bot, thread, request
):
    other = server.another("other").start()
    request.addfinalizer(other.kill)
    pause = other.client("bot").submit(thread)
    click = first.clicking(slack.message_of(pause, channel), "Approve")
    at_once(*(partial(slack.by_http, each, click) for each in (server, other)))
    slack.message_of(pause, channel, "Approved by: first")
    assert (len(slack.in_channel(channel)), len(slack.connections)) == (1, 1)

    [old] = slack.connections
    server.kill()
    request.addfinalizer(server.start)
    pause = other.client("bot").submit(thread)
    eventually(lambda: slack.connections and old not in slack.connections)
    slack.by_socket(first.clicking(slack.message_of(pause, channel), "Approve"))
    slack.message_of(pause, channel, "Approved by: first")


@pytest.mark.parametrize(
    ("given", "setting", "said"),
    [
        ({"bot_token": "xoxb-1"}, "bot_token", "also set SAYSO_SLACK_APP_TOKEN"),
        ({"app_token": "xapp-1"}, "bot_token", "since SAYSO_SLACK_APP_TOKEN is set"),
        ({"signing_secret": "abc"}, "bot_token", "since SAYSO_SLACK_SIGNING_SECRET is set"),
        ({"bot_token": "xapp-1", "signing_secret": "abc"}, "bot_token", "starts with xoxb-"),
        ({"bot_token": "xoxb-1", "app_token": "xoxb-1"}, "app_token", "starts with xapp-"),
        ({"bot_token": "xoxb-1", "signing_secret": "“abc”"}, "signing_secret", "Signing Secret"),
    ],
)
def test_a_half_made_configuration_is_named(given, setting, said):
    with pytest.raises(ValidationError) as raised:
        Environment(**{f"slack_{name}": value for name, value in given.items()})
    [fault] = raised.value.errors()
    assert (fault["loc"], said in fault["msg"]) == ((f"slack_{setting}",), True)
