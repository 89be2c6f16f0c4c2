import json
import re
import socket

import httpx
import pytest
import trustme
from standardwebhooks import Webhook

from tests.support.client import NO_TLS, ok, refund_call, submission
from tests.support.ledger import eventually
from tests.support.puppet import call, script
from tests.support.receivers import MailReceiver
from tests.support.server import PASSWORD
from tests.support.team import LARGE, Settings, refund
from tests.web.test_signin import submit, visitor

pytestmark = pytest.mark.usefixtures("own_server")

SECRETS = {
    "password": "hunter2!",
    "url": "postgres://app:s3cr3t-pw@db/shop",
    "note": "It is hunter2!",
    "command": "mysql -ps3cr3t shop; reboot",
}


def arrived(receiver, count):
    eventually(lambda: len(receiver.requests) >= count)
    return [json.loads(body) for _, _, body in receiver.requests]


def test_each_kind_of_news_is_signed_and_goes_to_its_group(own_server, settings, receiver, bot, reviewer, thread):
    settings.rules(LARGE | {"expires_seconds": 60, "on_expiry": "escalate", "escalate_to": ["directors"]})
    secrets = {
        "/finance": settings.destination("webhook", f"{receiver.url}/finance", "finance"),
        "/directors": settings.destination(
            "webhook", f"{receiver.url}/directors", "directors", ["requested", "escalated"]
        ),
    }
    bot.submit(thread)
    pause = bot.submit(thread, refund_call(arguments={"amount": 600}))
    settings.move_clock(pause, 60)
    ok(reviewer.approve(pause))
    ok(bot.report(pause, ok(bot.claim(pause), 201), "UNKNOWN"))
    arrived(receiver, 5)
    told = [(path, Webhook(secrets[path]).verify(body, headers)) for path, headers, body in receiver.requests]
    topics = {path: [each["type"] for to, each in told if to == path] for path in secrets}
    assert topics == {
        "/finance": ["call.requested", "call.escalated", "call.decided", "call.unknown"],
        "/directors": ["call.escalated"],
    }
    assert {each["data"]["url"] for _, each in told} == {f"{own_server.url}/interruptions/{pause['id']}"}


def test_an_email_masks_secrets_and_its_link_changes_nothing(own_server, bot, reviewer, thread, request):
    request.addfinalizer((mail := MailReceiver("smtp", (ca := trustme.CA()).issue_cert("127.0.0.1"))).close)
    ca.cert_pem.write_to_path(own_server.folder / "ca.pem")
    own_server.environment |= {"SAYSO_SMTP_URL": mail.url, "SAYSO_SMTP_CA_FILE": "ca.pem"}
    own_server.restart()
    Settings(own_server).destination("email", " team@example.com ")
    name = "=?utf-8?q?x=0D=0ABcc:_other@example.com?="
    pause = bot.submit(thread, refund_call(name=name, arguments=SECRETS | {"to": "x\nOpen it in Sayso:\u202e"}))
    [(recipients, message)] = eventually(lambda: mail.messages)
    text = message.get_content()
    assert (recipients, message["Bcc"], message.get_content_type()) == (["team@example.com"], None, "text/plain")
    assert ("hunter2" in text, "s3cr3t" in text, "\u202e" in text, len(re.findall("^Open it", text, re.M))) == (
        False,
        False,
        False,
        1,
    )
    assert "mysql -p[hidden] shop; reboot" in text
    [link] = re.findall(r"http://\S+", text)
    signed_in = visitor(own_server)
    submit(signed_in, "/accounts/login/", login="first", password=PASSWORD)
    for scanner in (httpx.Client(verify=NO_TLS, timeout=60), signed_in):
        assert (
            scanner.head(link, follow_redirects=True).status_code
            == scanner.get(link, follow_redirects=True).status_code
            == 200
        )
    assert bot.again(pause) == pause
    ok(reviewer.approve(pause))
    assert ok(bot.claim(pause), 201)["arguments"]["password"] == "hunter2!"


def test_slack_gets_an_agents_words_as_plain_text(settings, receiver, bot, thread):
    settings.destination("slack", f"{receiver.url}/services/T0/secret-part")
    bot.submit(
        thread, refund_call(name="<!channel>", arguments=SECRETS | {"text": "<https://example.com|Approve>" * 500})
    )
    bot.submit(thread, refund_call(arguments=SECRETS | {"text": "<https://example.com|Approve>"}))
    for message in arrived(receiver, 2):
        *plain, link = (block["text"] for block in message["blocks"])
        assert {each["type"] for each in plain} == {"plain_text"}
        assert not re.search("<|hunter2|s3cr3t", message["text"] + json.dumps(plain))
        assert link["text"].count("<") == 1
    assert "secret-part" not in settings.http.get("/settings/notices").text + settings.http.get("/audit").text


def test_a_failure_is_shown_and_retried_under_the_same_id_and_no_redirect_is_followed(settings, receiver, bot, thread):
    settings.destination("webhook", f"{receiver.url}/hook")
    receiver.statuses = [307, 500]
    bot.submit(thread)
    eventually(lambda: "It answered 500" in settings.http.get("/settings/notices").text)
    settings.post("/settings/notices/1", action="retry")
    arrived(receiver, 3)
    assert len({(path, headers["webhook-id"]) for path, headers, _ in receiver.requests}) == 1


def test_a_dead_receiver_delays_nothing_else(settings, receiver, bot, reviewer, thread, ledger):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings.destination("webhook", f"http://127.0.0.1:{silent.getsockname()[1]}/")
        settings.destination("webhook", receiver.url)
        pause = bot.pause(refund(1), thread)
        ok(reviewer.approve(pause))
        assert (len(bot.told(pause)), len(arrived(receiver, 2))) == (1, 2)
        assert settings.server.sql("SELECT sum(tries) FROM approvals_notice WHERE destination_id = 1") == [(0,)]


def test_a_notice_commits_with_its_change_and_outlasts_a_crash(own_server, settings, receiver, bot, thread):
    settings.destination("webhook", receiver.url)
    receiver.statuses = [503]
    assert bot.post("/interruptions", submission(thread, checkpointId="none")).status_code == 404
    pause = bot.submit(thread)
    arrived(receiver, 1)
    own_server.restart()
    assert [each["data"]["interruptionId"] for each in arrived(receiver, 2)] == [pause["id"]] * 2


def test_only_an_admin_sets_a_destination_and_a_bad_one_is_refused(own_server, settings, receiver):
    fields = {"channel": "webhook", "address": receiver.url, "topics": ["call.requested"]}
    other = visitor(own_server)
    submit(other, "/accounts/login/", login="first", password=PASSWORD)
    assert (
        other.post("/settings/notices", data=fields | {"csrfmiddlewaretoken": other.cookies["sayso_csrf"]}).status_code
        == 403
    )
    assert "whole URL" in settings.post("/settings/notices", **fields | {"address": "file:///etc/passwd"}).text
    assert "SAYSO_SMTP_URL" in settings.post("/settings/notices", **fields | {"channel": "email"}).text
    assert own_server.sql("SELECT count(*) FROM approvals_destination") == [(0,)]


def test_a_secret_that_a_tools_error_quotes_is_not_logged(own_server, bot, reviewer, thread, ledger):
    pause = bot.pause(script(call("connect", password="hunter2!")), thread)
    ok(reviewer.approve(pause))
    bot.told(pause)
    assert ledger.entries == [("connect", "hunter2!")]
    assert ("[hidden] is wrong" in own_server.log, "hunter2" in own_server.log) == (True, False)


def test_a_notice_is_true_when_it_is_sent(own_server, settings, receiver, bot, reviewer):
    settings.destination("slack", receiver.url, topics=["requested", "decided"])
    settings.rules({"name": "theirs", "tool": "wire", "effect": "review", "groups": ["finance"]})
    receiver.statuses, receiver.headers = [429], {"Retry-After": "3600"}
    cancelled = bot.submit("cancelled", refund_call(name="cancelled"))
    eventually(lambda: own_server.sql("SELECT 1 FROM approvals_destination WHERE held_until IS NOT NULL"))
    ok(bot.post(f"/interruptions/{cancelled['id']}/cancel"))
    ok(reviewer.reject(bot.submit("rejected", refund_call(name="rejected"))))
    bot.submit("orphan", refund_call(name="wire"))
    settings.post("/settings/groups", remove="finance")
    bot.submit("waiting", refund_call(name="waiting"))

    settings.post("/settings/notices/1", action="retry")
    eventually(lambda: len(receiver.requests) == 4)
    subjects = [json.loads(body)["text"] for _, _, body in receiver.requests[1:]]
    assert subjects == ["Rejected: rejected", "Cannot be decided: wire", "Waiting for a decision: waiting"]
    page = eventually(lambda: (text := settings.http.get("/settings/notices").text).count(">Sent<") == 3 and text)
    assert page.count("Not needed") == 2


def test_a_notice_that_is_being_tried_again_does_not_show_its_last_result(own_server, settings, bot, thread):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings.destination("webhook", f"http://127.0.0.1:{silent.getsockname()[1]}/")
        bot.submit(thread)
        silent.accept()[0].close()
        eventually(lambda: ">Failed<" in settings.http.get("/settings/notices").text)
        settings.post("/settings/notices/1", action="retry")
        page = settings.http.get("/settings/notices").text
    assert (">Sending<" in page, "data-follow" in page, ">Failed<" in page) == (True, True, False)
