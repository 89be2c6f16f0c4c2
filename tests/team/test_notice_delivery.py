"""What a receiver asks of Sayso, and what a mail server needs from it."""

import json
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from urllib.parse import quote

import pytest
import trustme
from aiosmtplib import SMTPAuthenticationError, SMTPException
from django.conf import settings as django_settings
from pydantic import AnyUrl

from approvals.models import Destination, Notice
from approvals.notifications import channels
from tests.support.ledger import eventually
from tests.support.receivers import MailReceiver


class Hook:
    """A webhook on the server that the team's tests share."""

    def __init__(self, settings, receiver):
        self._settings, self._receiver = settings, receiver
        settings.destination("webhook", receiver.url, topics=["requested"])
        [(self._number,)] = settings.server.sql("SELECT max(id) FROM approvals_destination")

    def press(self, action):
        self._settings.post(f"/settings/notices/{self._number}", action=action)

    def page(self):
        return self._settings.http.get("/settings/notices").text

    def told(self, count):
        """The interruptions that the receiver has heard of, once that is this many."""
        eventually(lambda: len(self._receiver.requests) >= count)
        return [json.loads(body)["data"].get("interruptionId") for _, _, body in self._receiver.requests]

    def minutes_until_due(self):
        rows = self._settings.server.sql("SELECT due_at FROM approvals_notice WHERE due_at IS NOT NULL")
        times = [datetime.fromisoformat(str(due_at)) for (due_at,) in rows]
        now = datetime.now(UTC)
        return [(each.replace(tzinfo=each.tzinfo or UTC) - now) / timedelta(minutes=1) for each in times]


@pytest.fixture
def hook(settings, receiver):
    # The calls that earlier tests left are told anew if the reset of the rules routes them elsewhere.
    behind = "SELECT id FROM approvals_feedback WHERE judged_under < (SELECT max(id) FROM approvals_ruleset)"
    eventually(lambda: not settings.server.sql(behind))
    hook = Hook(settings, receiver)
    yield hook
    hook.press("remove")


def in_an_hour():
    return format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)


@pytest.mark.parametrize(
    ("status", "header", "minutes"), [(429, lambda: "1800", 30), (503, in_an_hour, 60), (429, lambda: "9" * 400, 360)]
)
def test_retry_after_holds_every_notice_to_that_receiver(hook, receiver, bot, thread, status, header, minutes):
    receiver.statuses, receiver.headers = [status], {"Retry-After": header()}
    refused = bot.submit(thread)
    eventually(lambda: "It asked Sayso to wait" in hook.page())
    later = bot.submit(thread)
    assert hook.minutes_until_due() == pytest.approx([minutes, minutes], abs=2)
    # A test passes the others, so they were not just slow.
    hook.press("test")
    assert hook.told(2) == [refused["id"], None]
    hook.press("retry")
    assert hook.told(4)[2:] == [refused["id"], later["id"]]
    assert "It asked Sayso to wait" not in hook.page()


def test_held_notices_go_by_themselves_when_the_wait_is_over(hook, receiver, bot, thread):
    receiver.statuses, receiver.headers = [429], {"Retry-After": "1"}
    pauses = [bot.submit(thread)["id"], bot.submit(thread)["id"]]
    assert sorted(hook.told(3)[1:]) == sorted(pauses)


def test_a_receiver_that_is_gone_gets_nothing_until_an_admin_turns_it_on_again(hook, receiver, bot, thread):
    receiver.statuses, receiver.headers = [429, 410], {"Retry-After": "600"}
    refused = bot.submit(thread)
    eventually(lambda: "It asked Sayso to wait" in hook.page())
    waiting = bot.submit(thread)
    hook.press("retry")
    eventually(lambda: "Turn on again" in hook.page())
    bot.submit(thread)
    hook.press("retry")
    assert (hook.minutes_until_due(), hook.told(2)) == ([], [refused["id"]] * 2)

    hook.press("turn_on")
    new = bot.submit(thread)
    assert (hook.told(3)[2:], "Turn on again" in hook.page()) == ([new["id"]], False)
    hook.press("retry")
    assert hook.told(5)[3:] == [refused["id"], waiting["id"]]


PASSWORD = "p@ss:w/rd %41"
CA = trustme.CA()
RELAY = CA.issue_cert("127.0.0.1")


@pytest.fixture
def relay(request, monkeypatch, tmp_path):
    """Starts a mail server, and points this process's settings at it."""

    def start(scheme, certificate=RELAY, trusted=CA.cert_pem, password=PASSWORD):
        request.addfinalizer((mail := MailReceiver(scheme, certificate, PASSWORD)).close)
        url = mail.url.replace("://", f"://{quote('me@corp')}:{quote(password, safe='')}@")
        monkeypatch.setattr(django_settings.SAYSO, "smtp_url", AnyUrl(url))
        if trusted:
            trusted.write_to_path(tmp_path / "ca.pem")
            monkeypatch.setattr(django_settings.SAYSO, "smtp_ca_file", tmp_path / "ca.pem")
        return mail

    return start


async def send_a_test():
    destination = Destination(channel="email", address="team@example.com")
    await channels.send(Notice(destination=destination, topic="test", data={}))


@pytest.mark.parametrize("scheme", ["smtp", "smtps"])
@pytest.mark.parametrize("trusted", [CA.cert_pem, RELAY.cert_chain_pems[0]], ids=["its CA", "its own certificate"])
async def test_mail_goes_over_tls_with_a_password_to_a_relay_whose_certificate_is_named(relay, scheme, trusted):
    mail = relay(scheme, trusted=trusted)
    await send_a_test()
    assert (mail.logins, [to for to, _ in mail.messages]) == ([("me@corp", PASSWORD)], [["team@example.com"]])


@pytest.mark.parametrize("scheme", ["smtp", "smtps"])
@pytest.mark.parametrize(
    "given",
    [{"trusted": None}, {"trusted": trustme.CA().cert_pem}, {"certificate": CA.issue_cert("other.example")}],
    ids=["no CA", "another CA", "another host"],
)
async def test_a_relay_that_is_not_trusted_gets_no_password_and_the_setting_is_named(relay, scheme, given):
    mail = relay(scheme, **given)
    with pytest.raises(channels.Undelivered, match=r"certificate was refused.*SAYSO_SMTP_CA_FILE"):
        await send_a_test()
    assert (mail.logins, mail.messages) == ([], [])


async def test_a_plain_relay_takes_mail_that_needs_no_password(request, monkeypatch):
    request.addfinalizer((mail := MailReceiver()).close)
    monkeypatch.setattr(django_settings.SAYSO, "smtp_url", AnyUrl(mail.url))
    await send_a_test()
    assert [to for to, _ in mail.messages] == [["team@example.com"]]


async def test_a_relay_without_tls_gets_no_password(relay):
    mail = relay("smtp", certificate=None)
    with pytest.raises(SMTPException, match="STARTTLS"):
        await send_a_test()
    assert (mail.logins, mail.messages) == ([], [])


async def test_a_wrong_password_sends_nothing(relay):
    mail = relay("smtp", password="wrong")
    with pytest.raises(SMTPAuthenticationError):
        await send_a_test()
    assert mail.messages == []
