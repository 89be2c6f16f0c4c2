import httpx

from tests.support.client import NO_TLS, answer, ok, refused
from tests.support.ledger import eventually
from tests.support.server import PASSWORD, ROOT


def visitor(server):
    return httpx.Client(base_url=server.url, verify=NO_TLS, timeout=60)


def submit(http, path, headers=None, **fields):
    http.get(path)
    return http.post(path, data={"csrfmiddlewaretoken": http.cookies["sayso_csrf"], **fields}, headers=headers)


def signed_in(server, name):
    http = visitor(server)
    assert submit(http, "/accounts/login/", login=name, password=PASSWORD).status_code == 302
    return http


def test_pages_need_a_sign_in_and_nobody_can_sign_up(server):
    http = visitor(server)
    assert http.get("/").headers["Location"] == "/accounts/login/?next=/"
    assert http.get("/chat").status_code == 302
    assert http.get("/accounts/signup/").status_code == 404


def test_a_name_works_in_any_case_and_with_spaces_around(server):
    assert signed_in(server, " First ").get("/").status_code == 200


def test_a_name_outside_ascii_works_in_any_case(own_server):
    own_server.command("adduser", "Émile", "--role", "reviewer", "--password-stdin", stdin=PASSWORD.encode())
    assert 'data-account="Émile"' in signed_in(own_server, "émile").get("/").text


def test_an_expired_session_is_deleted_and_a_live_one_stays(server):
    old, live = signed_in(server, "first"), signed_in(server, "first")
    key = old.cookies["sayso_session"]
    server.sql("UPDATE django_session SET expire_date = '2020-01-01 00:00:00' WHERE session_key = ?", key)
    eventually(lambda: not server.sql("SELECT 1 FROM django_session WHERE session_key = ?", key))
    assert live.get("/").status_code == 200


def test_an_agent_account_is_sent_to_the_chat(server):
    assert signed_in(server, "bot").get("/").headers["Location"] == "/chat"


def test_signing_in_never_leads_to_another_site(server):
    for target, reached in [("https://elsewhere.example/", "/"), ("//elsewhere.example", "/"), ("/chat", "/chat")]:
        response = submit(visitor(server), "/accounts/login/", login="first", password=PASSWORD, next=target)
        assert response.headers["Location"] == reached


def test_guessing_is_throttled_for_each_name_whatever_the_host_header(own_server):
    http = visitor(own_server)
    for number in range(5):
        assert (
            "do not match"
            in submit(http, "/accounts/login/", {"Host": f"h{number}.example"}, login="first", password="guess").text
        )
    assert "Too many failed attempts" in submit(http, "/accounts/login/", login="FIRST", password=PASSWORD).text
    assert signed_in(own_server, "second").get("/").status_code == 200


def test_a_cookie_acts_only_from_our_own_origin(server, pending_refund, ledger):
    http = signed_in(server, "first")
    path, body = (
        f"/api/v1/interruptions/{pending_refund['id']}/decisions",
        {"toolFeedbacks": [answer(pending_refund, "REJECTED")]},
    )
    for headers in ({}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "http://["}):
        assert refused(http.post(path, json=body, headers=headers)) == (403, "FORBIDDEN")
    ok(http.post(path, json=body, headers={"Origin": server.url}))


def test_changing_the_password_ends_other_sessions(own_server):
    here, elsewhere = signed_in(own_server, "first"), signed_in(own_server, "first")
    response = submit(
        here, "/accounts/password/", oldpassword=PASSWORD, password1="another long one", password2="another long one"
    )
    assert "successfully changed" in here.get(response.headers["Location"]).text
    assert refused(elsewhere.get("/api/v1/runs"))[0] == 401


def test_every_kind_of_answer_carries_the_strict_policy(server):
    for path in ("/accounts/login/", "/nothing", "/api/v1/runs", "/api/v1/docs", "/static/approvals/sayso.css"):
        policy = visitor(server).get(path).headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'")
        assert "unsafe" not in policy


def test_a_static_file_is_sent_whole_in_part_or_not_again(server):
    http, path = visitor(server), "/static/approvals/sayso.css"
    whole, content = http.get(path), (ROOT / path[1:]).read_bytes()
    assert (whole.content, whole.headers["Content-Type"]) == (content, 'text/css; charset="utf-8"')
    assert http.get(path, headers={"Range": "bytes=3-9"}).content == content[3:10]
    kept = http.get(path, headers={"If-None-Match": whole.headers["ETag"]})
    assert (kept.status_code, "Content-Type" in kept.headers) == (304, False)
    assert (http.head(path).status_code, http.post(path).status_code) == (200, 405)
    assert http.get(f"{path}x").status_code == 404


def test_behind_a_proxy_cookies_are_secure_and_other_hosts_refused(own_server):
    own_server.environment["SAYSO_BASE_URL"] = "https://sayso.example.com"
    own_server.environment["SAYSO_HSTS"] = "Preload"
    own_server.restart()
    http = visitor(own_server)
    headers = http.get("/accounts/login/", headers={"Host": "sayso.example.com"}).headers
    assert "Secure" in headers["Set-Cookie"]
    assert headers["Strict-Transport-Security"] == "max-age=31536000; includeSubDomains; preload"
    assert "Strict-Transport-Security" in http.get("/static/approvals/sayso.css").headers
    assert http.get("/accounts/login/", headers={"Host": "elsewhere.example"}).status_code == 400
