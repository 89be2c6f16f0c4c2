"""What Sayso makes of a provider's answers, also of those that only a faulty or unusual one gives."""

import json
import re

import pytest

from tests.support.issuer import ScriptedIssuer
from tests.team.test_sso import LOGIN, account
from tests.web.test_signin import submit, visitor

DISCOVERY = "/.well-known/openid-configuration"
FORMER = "https://former.example.com"
BY_ROLES = {"SAYSO_OIDC_ROLE_CLAIM": "realm_access.roles", "SAYSO_OIDC_ADMINS": "ops", "SAYSO_OIDC_REVIEWERS": "staff"}


def roles(*names):
    return {"realm_access": {"roles": names}}


@pytest.fixture(scope="module")
def issuer():
    issuer = ScriptedIssuer()
    yield issuer
    issuer.close()


@pytest.fixture(scope="module")
def server(new_server, issuer, tmp_path_factory):
    """It takes roles from where Keycloak has them."""
    settings = issuer.settings | BY_ROLES | {"SAYSO_OIDC_FORMER_ISSUER": FORMER}
    server = new_server(tmp_path_factory.mktemp("answers"), **settings)
    yield server
    server.kill()
    assert " ERROR " not in server.log, server.log


def sign_in(server):
    """The browser, and the page at which it ends."""
    http = visitor(server)
    return http, http.get(LOGIN, follow_redirects=True)


def name_on(page):
    return re.search('data-account="(.*?)"', page.text)[1]


@pytest.mark.parametrize(
    ("told", "said"),
    [
        ({"userinfo": {"sub": "another"}}, "about another person"),
        ({"userinfo": {"sub": None}}, "did not say who you are"),
        ({"id_token": {"iss": "https://other.example.com"}}, "another issuer"),
        ({"id_token": {"aud": "another"}}, "another client"),
        ({"id_token": {"exp": 1}}, "has expired"),
    ],
)
def test_claims_that_do_not_hold_together_sign_nobody_in(server, issuer, told, said):
    before = server.sql("SELECT username FROM approvals_account")
    issuer.says("refused", **told)
    http, page = sign_in(server)
    assert (page.status_code, http.get("/api/v1/runs").status_code) == (401, 401)
    assert said in page.text
    assert said in server.log
    assert server.sql("SELECT username FROM approvals_account") == before


@pytest.mark.parametrize(
    ("path", "body", "said"),
    [
        (DISCOVERY, {}, "has no &quot;issuer&quot;"),
        (DISCOVERY, b"", "discovery document is not a JSON object"),
        (DISCOVERY, [], "discovery document is not a JSON object"),
        (DISCOVERY, {"issuer": "x", "authorization_endpoint": None}, "has no &quot;authorization_endpoint&quot;"),
        ("/userinfo", b"<html>", "userinfo is not a JSON object"),
        ("/token", {"error": "invalid_client"}, "SAYSO_OIDC_CLIENT_SECRET"),
        ("/token", 7, "gave no token"),
        ("/token", {"access_token": "a", "id_token": 7, "expires_in": "soon"}, "ID token is not valid"),
    ],
)
def test_an_answer_that_cannot_be_read_gets_a_page_with_the_cause(server, issuer, path, body, said):
    issuer.says("unread")
    issuer.answers[path] = body
    http, page = sign_in(server)
    assert said in page.text
    assert http.get("/api/v1/runs").status_code == 401


def test_an_address_for_every_entra_tenant_is_refused_with_what_to_set(server, issuer):
    issuer.says("tenant", issuer="https://login.microsoftonline.com/{tenantid}/v2.0")
    assert "your tenant&#x27;s ID" in visitor(server).get(LOGIN).text


def test_one_subject_at_two_issuers_is_two_people(server, issuer):
    def account_at(name):
        issuer.says("s" * 255, issuer=f"https://{name}.example.com", userinfo={"preferred_username": "twin"})
        return name_on(sign_in(server)[1])

    assert [account_at(each) for each in ("north", "south", "north")] == ["twin", "twin-2", "twin"]


def test_accounts_follow_a_provider_that_has_moved(server, issuer):
    for address in (FORMER, issuer.url, issuer.url):
        issuer.says("mover", issuer=address, userinfo={"preferred_username": "mover"})
        assert name_on(sign_in(server)[1]) == "mover"


@pytest.mark.parametrize(("name", "has_id_token"), [("second", True), ("third", False)])
def test_an_identity_stored_by_subject_alone_keeps_its_account_from_other_issuers(server, issuer, name, has_id_token):
    claims = {"userinfo": {"sub": name}} | ({"id_token": {"iss": issuer.url, "sub": name}} if has_id_token else {})
    server.sql(
        "INSERT INTO socialaccount_socialaccount (provider, uid, extra_data, last_login, date_joined, user_id) "
        "VALUES ('sso', ?, ?, '2026-01-01', '2026-01-01', (SELECT id FROM approvals_account WHERE username = ?))",
        *(name, json.dumps(claims), name),
    )
    other = "https://other.example.com"
    for address in [other, issuer.url, other] if has_id_token else [issuer.url, other, issuer.url]:
        issuer.says(name, issuer=address)
        assert (name_on(sign_in(server)[1]) == name) == (address == issuer.url)


@pytest.mark.parametrize(
    ("more", "role"), [({}, "reviewer"), ({"azp": "another"}, "none"), ({"sub": "another"}, "none")]
)
def test_roles_are_read_from_an_access_token_that_is_about_this_sign_in(server, issuer, more, role):
    issuer.says("keycloak", userinfo={"preferred_username": "keycloak"}, access_token=roles("staff") | more)
    sign_in(server)
    assert account(server, "keycloak")[0] == role


@pytest.mark.parametrize("overage", [{"_claim_names": {"groups": "src1"}}, {"hasgroups": True}])
def test_a_reviewer_whose_groups_were_left_out_is_told_and_can_go_on(server, issuer, overage):
    issuer.says("many", id_token=roles("staff") | overage)
    http = visitor(server)
    page = http.get(LOGIN, params={"next": "/chat"}, follow_redirects=True)
    assert "over 200 groups" in page.text
    assert '<a href="/chat">Continue' in page.text
    assert http.get("/api/v1/interruptions").status_code == 200


def test_only_a_verified_email_gives_a_role_or_a_group(new_server, issuer, tmp_path):
    by_email = {"SAYSO_OIDC_GROUPS_CLAIM": "email", "SAYSO_OIDC_ADMINS": "lead@example.com"}
    server, lead = new_server(tmp_path, **issuer.settings, **by_email), {"email": "lead@example.com"}
    try:
        for id_token, userinfo, is_admin in [
            ({}, lead | {"email_verified": True}, True),
            ({}, lead | {"email_verified": False}, False),
            ({}, lead | {"email_verified": "false"}, False),
            ({}, lead | {"email_verified": "true"}, True),
            ({}, lead, False),
            (lead | {"xms_edov": True}, lead, True),
            ({"email": "own@example.com", "email_verified": True}, lead, False),
        ]:
            issuer.says("lead", id_token=id_token, userinfo=userinfo)
            page = sign_in(server)[1]
            assert account(server, name_on(page)) == (("admin", [lead["email"]]) if is_admin else ("none", []))
            assert ("has not verified your email" in page.text) != is_admin
            vouched_for = server.sql("SELECT verified_email FROM approvals_account WHERE verified_email != ''")
            assert vouched_for == ([(lead["email"],)] if is_admin else [])
    finally:
        server.kill()


def test_the_last_admin_who_loses_the_role_at_sign_in_is_shown_a_way_back(server, issuer):
    issuer.says("last", id_token=roles("ops"))
    sign_in(server)
    assert "no admin" not in server.command("deactivate", "boss").stdout
    issuer.says("last", id_token=roles("staff"))
    http, page = sign_in(server)
    assert http.get("/settings/accounts").status_code == 403
    assert "sayso adduser NAME --role admin" in page.text
    assert "sayso adduser NAME --role admin" in server.log
    server.command("adduser", "rescuer", "--role", "admin", "--password-stdin", stdin=b"a long password")
    submit(http := visitor(server), "/accounts/login/", login="rescuer", password="a long password")
    assert http.get("/settings/accounts").status_code == 200
