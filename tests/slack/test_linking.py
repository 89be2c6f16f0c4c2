"""Whose decision a click is."""

from datetime import timedelta

import pytest
from allauth.socialaccount.models import SocialAccount
from django.utils import timezone

from approvals.actions import accounts, slack_links
from approvals.errors import Forbidden
from approvals.models import Account, Role
from tests.slack.conftest import invitation_for
from tests.support.server import PASSWORD
from tests.web.test_signin import signed_in, submit, visitor


def add_reviewer(settings, name):
    """Gives the path of its page."""
    return settings.post("/settings/accounts", name=name, role="reviewer", password=PASSWORD).headers["Location"]


def test_a_confirmed_email_links_a_full_member_until_an_admin_unlinks_them(
    server, slack, settings, channel, new_person, bot, thread
):
    page = add_reviewer(settings, "lead@example.com")
    pause = bot.submit(thread)
    message = slack.message_of(pause, channel)
    flags = ["is_restricted", "is_ultra_restricted", "is_bot", "deleted", "is_stranger"]
    for odd in [*({flag: True} for flag in flags), {"team_id": "T0OTHER"}]:
        (outsider := new_person("lead@example.com", **odd)).click(message, "Approve")
        assert "Only full members" in outsider.told().shown
    (unconfirmed := new_person("lead@example.com", is_email_confirmed=False)).click(message, "Approve")
    assert "not linked" in unconfirmed.told().shown
    assert bot.call_of(pause)["result"] is None

    lead = new_person("Lead@Example.com")
    lead.click(message, "Approve")
    slack.message_of(pause, channel, "Approved by: lead@example.com")
    assert server.audited("SLACK_LINKED")[-1] == "lead@example.com"

    pause = bot.submit(thread)
    message = slack.message_of(pause, channel)
    for fields, why in [
        ({"action": "deactivate"}, "is deactivated"),
        ({"action": "access", "role": "agent"}, "is deactivated"),
        ({"action": "activate"}, "Only a reviewer"),
        ({"action": "access", "role": "reviewer"}, None),
        ({"action": "unlink-slack"}, "not linked"),
    ]:
        assert settings.post(page, **fields).status_code == 302
        if why:
            lead.click(message, "Approve")
            assert why in lead.told().shown
    assert (bot.call_of(pause)["result"], server.audited("SLACK_UNLINKED")[-1]) == (None, "boss")


def test_a_sign_in_links_once_and_only_when_it_is_confirmed(server, slack, settings, channel, new_person, bot, thread):
    add_reviewer(settings, "fourth")
    person, http = new_person(real_name="<b>Bold</b>"), signed_in(server, "fourth")
    expired = invitation_for(person)
    server.sql("UPDATE approvals_slackinvitation SET expires_at = '2020-01-01 00:00:00'")
    assert "has expired" in http.get(expired).text
    path, spare = invitation_for(person), invitation_for(person)
    assert path.rpartition("/")[2].encode() not in server.stored_bytes()
    assert visitor(server).get(path).headers["Location"] == f"/accounts/login/?next={path}"
    assert f"{person.user['profile']['email']} (&lt;b&gt;Bold&lt;/b&gt;)" in http.get(path).text
    assert http.post(path).status_code == 403
    assert "now signed in as fourth" in submit(http, path, account="first").text
    assert "No Slack user is linked" in http.get("/slack").text

    assert submit(http, path, account="fourth").status_code == 302
    assert [settings.post(each).status_code for each in (path, spare)] == [403, 403]
    pause = bot.submit(thread)
    view = person.open(slack.message_of(pause, channel), "Reject")
    person.user["is_restricted"] = True
    assert "Only full members" in person.submit(view, {})["Reason"]
    person.user["is_restricted"] = False
    assert submit(http, "/slack").status_code == 302
    assert "not linked" in person.submit(view, {})["Reason"]
    assert bot.call_of(pause)["result"] is None
    assert (server.audited("SLACK_LINKED")[-1], server.audited("SLACK_UNLINKED")[-1]) == ("fourth", "fourth")


@pytest.mark.django_db
def test_only_an_address_that_was_vouched_for_links_and_the_provider_is_asked_again():
    def from_provider(name, verified):
        account = accounts.add(name, Role.REVIEWER)
        SocialAccount.objects.create(user=account, provider="sso", uid=name)
        accounts.follow_provider(account, Role.REVIEWER, [], ["lead@example.com"], verified)
        Account.objects.update(last_login=timezone.now())
        return account

    member = slack_links.Member("T0OWN", "U0LEAD", "", "lead@example.com")
    from_provider("lead@example.com", [])
    assert slack_links.link_by_email(member) is None
    real, twin = from_provider("real", ["LEAD@example.com"]), from_provider("twin", ["lead@example.com"])
    assert slack_links.link_by_email(member) is None
    accounts.follow_provider(twin, Role.REVIEWER, [], ["lead@example.com"], [])
    assert slack_links.link_by_email(member) == real
    assert slack_links.link_by_email(slack_links.Member("T0OWN", "U0NEXT", "", "lead@example.com")) is None

    Account.objects.update(last_login=timezone.now() - timedelta(days=8))
    with pytest.raises(Forbidden, match="Sign in"):
        slack_links.account_of(member)
