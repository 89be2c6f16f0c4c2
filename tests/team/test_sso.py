"""Against an OpenID Connect provider on loopback, built on Authlib."""

from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from oidc_provider_mock import run_server_in_thread

from tests.support.client import NO_TLS, ok, refund_call
from tests.support.server import Server
from tests.support.services import free_port
from tests.support.team import LARGE, toml
from tests.web.test_signin import submit, visitor

LOGIN = "/accounts/oidc/sso/login/"


@pytest.fixture(scope="module")
def issuer():
    with pytest.MonkeyPatch.context() as patch, run_server_in_thread() as running:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        with httpx.Client(base_url=f"http://127.0.0.1:{running.server_port}", verify=NO_TLS, timeout=60) as http:
            yield http


def settings_for(issuer):
    named = {
        "URL": str(issuer.base_url),
        "CLIENT_ID": "sayso",
        "CLIENT_SECRET": "s",
        "ADMINS": "Ops",
        "REVIEWERS": "staff, finance",
    }
    return {f"SAYSO_OIDC_{name}": value for name, value in named.items()}


@pytest.fixture(scope="module")
def server(new_server, issuer, tmp_path_factory):
    server = new_server(tmp_path_factory.mktemp("sso"), **settings_for(issuer))
    yield server
    server.kill()
    assert " ERROR " not in server.log, server.log


@pytest.fixture
def sign_in(server, issuer):
    def sign_in(subject, *, to="/", form=None, **claims):
        issuer.put(f"/users/{subject}", json=claims).raise_for_status()
        http = visitor(server)
        asked = http.get(LOGIN, params={"next": to}).headers["Location"]
        return http, http.get(issuer.post(asked, data=form or {"sub": subject}).headers["Location"])

    return sign_in


def account(server, name):
    groups = "SELECT name FROM auth_group g JOIN approvals_account_groups m ON m.group_id = g.id WHERE m.account_id = ?"
    [(number, role)] = server.sql("SELECT id, role FROM approvals_account WHERE username = ?", name)
    return role, sorted(group for [group] in server.sql(groups, number))


def approve(server, http, pause):
    body = {"toolFeedbacks": [{"id": "c1", "result": "APPROVED"}]}
    return http.post(f"/api/v1/interruptions/{pause['id']}/decisions", json=body, headers={"Origin": server.url})


def test_a_new_account_has_no_role_and_can_do_nothing(server, sign_in):
    http, _ = sign_in("1", preferred_username="visitor", groups=["guests"])
    assert account(server, "visitor") == ("none", ["guests"])
    assert "You have no role" in http.get("/", follow_redirects=True).text
    assert {http.get(f"/api/v1/{path}").status_code for path in ("interruptions", "agents", "runs")} == {403}


def test_role_and_groups_follow_the_claims_at_each_sign_in(server, sign_in, bot, thread):
    server.command("loadrules", "-", stdin=toml(LARGE | {"four_eyes": True}).encode())
    large = refund_call(arguments={"amount": 600})
    pause, own = bot.submit(thread, large), bot.submit(thread, large, requestedBy="Lead@Example.com")
    http, back = sign_in(
        "2", to=f"/interruptions/{pause['id']}", preferred_username="lead", email="lead@example.com", groups=["Finance"]
    )
    assert back.headers["Location"] == f"/interruptions/{pause['id']}"
    assert "Max-Age=43200" in next(each for each in back.headers.get_list("Set-Cookie") if "sayso_session" in each)
    assert approve(server, http, own).status_code == 403
    ok(approve(server, http, pause))
    sign_in("2", preferred_username="renamed", groups=["ops"])
    assert account(server, "lead") == ("admin", ["ops"])
    sign_in("2")
    assert (account(server, "lead"), http.get("/api/v1/interruptions").status_code) == (("none", []), 403)


@pytest.mark.parametrize(
    "sign_ins",
    [
        [{"email": "cy@example.com", "email_verified": False}],
        [{"email": "cy@example.com"}, {"email": "another@example.com"}, {}],
        [{"preferred_username": "renamed"}, {"preferred_username": "cy@example.com"}],
    ],
    ids=["unverified", "changed since", "as a sign-in name"],
)
def test_any_email_that_the_provider_has_given_bars_under_four_eyes(server, sign_in, bot, thread, sign_ins):
    server.command("loadrules", "-", stdin=toml(LARGE | {"four_eyes": True}).encode())
    large = refund_call(arguments={"amount": 600})
    own, other = bot.submit(thread, large, requestedBy="Cy@Example.com"), bot.submit(thread, large)
    for claims in sign_ins:
        http, _ = sign_in(thread, **{"preferred_username": "user", "groups": ["finance"]} | claims)
    assert [approve(server, http, each).status_code for each in (own, other)] == [403, 200]
    assert bot.call_of(own).get("result") is None


def test_a_look_alike_of_a_group_gives_neither_its_role_nor_its_calls(server, sign_in, bot, thread):
    server.command("loadrules", "-", stdin=toml(LARGE).encode())
    pause = bot.submit(thread, refund_call(arguments={"amount": 600}))
    http, _ = sign_in(thread, preferred_username="alike", groups=["staff", "op\u017f", "\ufb01nance"])
    assert (account(server, "alike")[0], approve(server, http, pause).status_code) == ("reviewer", 404)


def test_a_group_that_is_sent_as_a_path_also_counts_by_its_name(server, sign_in):
    sign_in("path", preferred_username="path", groups=["/staff", "/sales/ops"])
    assert account(server, "path") == ("reviewer", ["/sales/ops", "/staff", "sales/ops", "staff"])


@pytest.mark.parametrize(
    ("claims", "said"),
    [
        ({"_claim_names": {"groups": "src1"}}, "over 200 groups"),
        ({}, "sent no &quot;groups&quot; claim"),
        ({"groups": ["<b>guests"]}, "It has: &lt;b&gt;guests."),
    ],
)
def test_someone_with_no_role_is_told_why(sign_in, thread, claims, said):
    assert said in sign_in(thread, **claims)[0].get("/", follow_redirects=True).text


def test_an_account_with_no_password_is_told_where_to_change_it(server, sign_in):
    http, _ = sign_in("7", preferred_username="keyless", groups=["staff"])
    assert "change your password there" in http.get("/accounts/password/").text
    submit(http, "/accounts/password/", password1="a long password", password2="a long password")
    assert submit(visitor(server), "/accounts/login/", login="keyless", password="a long password").status_code == 200


def test_a_name_that_is_taken_does_not_join_that_account(server, sign_in):
    http, _ = sign_in("3", preferred_username="Boss", groups="staff")
    assert (account(server, "Boss-2")[0], account(server, "boss")[0]) == ("reviewer", "admin")
    assert http.get("/settings/accounts").status_code == 403


def test_a_deactivated_account_stays_out(server, sign_in):
    sign_in("4", preferred_username="leaver", groups=["staff"])
    server.command("deactivate", "leaver")
    assert sign_in("4", groups=["staff"])[0].get("/api/v1/interruptions").status_code == 401


def test_the_api_marks_an_account_whose_role_the_provider_will_set_again(server, admin, sign_in):
    claims = {"preferred_username": "managed", "groups": ["staff"]}
    sign_in("subject-managed", **claims)
    changed = admin.http.patch("/accounts/managed", json={"role": "agent"}).json()
    assert (changed["role"], changed["hasSingleSignOn"], changed["hasPassword"]) == ("agent", True, False)
    assert admin.get("/accounts/boss").json()["hasSingleSignOn"] is False
    sign_in("subject-managed", **claims)
    assert account(server, "managed") == ("reviewer", ["staff"])


def test_a_refusal_or_another_browsers_answer_signs_nobody_in(server, issuer, sign_in):
    assert sign_in("5", form={"action": "deny"})[1].status_code == 401
    asked, other = visitor(server).get(LOGIN).headers["Location"], visitor(server)
    assert other.get(issuer.post(asked, data={"sub": "5"}).headers["Location"]).status_code == 401
    assert other.get("/api/v1/interruptions").status_code == 401


def test_a_link_cannot_change_the_scopes(server):
    asked = visitor(server).get(LOGIN, params={"scope": "phone"}).headers["Location"]
    assert set(parse_qs(urlsplit(asked).query)["scope"][0].split()) == {"openid", "profile", "email"}


def test_the_way_back_is_the_public_address_and_never_another_site(issuer, sign_in, empty_store, tmp_path):
    assert sign_in("6", to="https://example.com/")[1].headers["Location"] == "/"
    behind = Server(tmp_path, forks=True, **settings_for(issuer), SAYSO_BASE_URL="https://sayso.example.com")
    behind.take_store(empty_store)
    behind.port = free_port()
    try:
        asked = parse_qs(
            urlsplit(
                visitor(behind.start()).get(LOGIN, headers={"Host": "sayso.example.com"}).headers["Location"]
            ).query
        )
    finally:
        behind.kill()
    assert asked["redirect_uri"] == [f"https://sayso.example.com{LOGIN}callback/"]
    assert asked["code_challenge_method"] == ["S256"]
