"""Rules, accounts, keys and the audit log by API. `test_every_route` shows that only admins get in."""

import json
import os
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml
from django.db import connection
from django.test.utils import CaptureQueriesContext
from websockets import ConnectionClosed

from approvals.accounts import credentials, key_use
from approvals.actions import accounts
from approvals.models import Role
from tests.support.client import Client, at_once, meanwhile, next_frame, ok, refused, until
from tests.support.keys import keys_of, lifetime_days
from tests.support.ledger import eventually
from tests.support.server import ROOT
from tests.support.team import LARGE, refund, toml

INVALID, STALE = (422, "INVALID_REQUEST"), (409, "STALE_VERSION")
PAGE = (ROOT / "docs/administer/api.md").read_text()


def as_saved_on_windows(text):
    return "\ufeff" + text.replace("\n", "\r\n")


def put(admin, text, query="", **fields):
    return admin.http.put(f"/rules{query}", json={**ok(admin.get("/rules")), "text": text, **fields})


def patch(admin, account, **fields):
    return admin.http.patch(f"/accounts/{account}", json=fields)


def entries(admin, **query):
    return ok(admin.get("/audit", order="oldest", **query))["items"]


@pytest.fixture
def newcomer(server, admin, thread):
    """Makes an account, named as the thread is, and gives a client with its key."""

    def newcomer(role, *groups, **key_fields):
        ok(admin.post("/accounts", {"name": thread, "role": role, "groups": groups}), 201)
        return Client(server.url, ok(admin.post(f"/accounts/{thread}/keys", key_fields), 201)["key"])

    yield newcomer
    ok(patch(admin, thread, isActive=False))  # Other tests count this server's reviewers.


def test_rules_that_are_put_decide_calls_and_only_one_of_two_at_once_wins(settings, server, admin, bot):
    version = ok(admin.get("/rules"))["version"]
    text = toml({"name": "no refunds", "tool": "refund", "effect": "deny"})
    saved = ok(put(admin, as_saved_on_windows(text)))
    assert (saved["version"], saved["isChanged"]) == (version + 1, True)
    assert ok(admin.get("/rules")) == {"version": version + 1, "text": text}
    assert "no refunds" in bot.start(refund(1))["result"]
    assert ok(admin.http.put("/rules", json=saved)) == {**saved, "isChanged": False}
    assert (
        ok(admin.get("/audit", action=" rules_changed", actor="BOSS"))["items"][0]["details"]["version"] == version + 1
    )

    drafts = [{"version": version + 1, "text": f"# {number}"} for number in range(2)]
    answers = at_once(*(lambda draft=draft: admin.http.put("/rules", json=draft) for draft in drafts))
    assert sorted(each.status_code for each in answers) == [200, 409]


def test_a_put_that_is_wrong_in_any_way_changes_nothing(settings, admin):
    before, text = ok(admin.get("/rules")), toml(LARGE)
    for query in ("", "?dryRun=true"):
        assert refused(put(admin, text, query, version=before["version"] + 1)) == STALE
        assert 'There is no key "efect"' in put(admin, toml({"name": "a", "efect": "deny"}), query).json()["detail"]
    for query in ("?dry_run=true", "?dryrun=true", "?dry=1", "?dryRun", "?dryRun=maybe"):
        assert refused(put(admin, text, query)) == INVALID
    for fields in ({"dryRun": True}, {"version": None}, {"calls": [{"tool": "refund"}]}):
        assert refused(put(admin, text, **fields)) == INVALID
    assert ok(admin.get("/rules")) == before


def test_a_dry_run_reports_what_the_page_does(settings, admin, bot):
    pause, before = bot.pause(refund(987)), ok(admin.get("/rules"))
    text = toml(
        LARGE | {"when": "has(args.amount) && args.amount == 987", "approvals": 3},
        LARGE | {"name": "slip", "when": "has(args.amout) && args.amout > 1"},
    )
    calls = [
        {"tool": "refund", "arguments": {"amount": 987}},
        {"tool": "sh", "arguments": {"command": "ls"}, "kind": "ungated"},
    ]
    report = ok(put(admin, text, "?dryRun=true", calls=calls))
    page = settings.post("/settings/rules", action="replay", text=text).text
    shown = [each.replace("&quot;", '"') for each in re.findall(r'banner warn">(.*?)<', page)]
    assert (report["slips"] + report["warnings"], len(report["warnings"])) == (shown, 1)
    assert "Did you mean args.amount?" in report["slips"][0]
    assert "{different} of the latest {count} call".format(**report["replay"]) in page
    [replayed] = report["replay"]["calls"]
    assert (replayed["interruptionId"], replayed["inForce"]["rule"]) == (pause["id"], None)
    assert (replayed["draft"]["rule"], replayed["draft"]["terms"]["approvals"]) == ("large", 3)
    assert [(each["effect"], each["programs"]) for each in report["tried"]] == [("review", None), ("allow", ["ls"])]
    assert ok(admin.get("/rules")) == before


def test_the_manuals_pipeline_checks_a_pull_request_and_applies_it_on_merge(settings, server, admin, bot, tmp_path):
    [script] = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    workflow = yaml.safe_load(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])
    _, check, apply = (step.get("run") for step in workflow["jobs"]["rules"]["steps"])
    environment = {"SAYSO_URL": f"{server.url}/", "SAYSO_API_KEY": f"{admin.key}\n", "NUMBER": "7"}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def run(step):
        done = subprocess.run(["sh", "-euc", step], cwd=tmp_path, env=environment, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    bot.pause(refund(654))
    text = toml(
        {"name": "grosse", "tool": "refund", "when": "has(args.amount) && args.amount == 654", "effect": "deny"}
    ).replace("ss", "ß")
    (tmp_path / "rules.toml").write_bytes(as_saved_on_windows(text).encode())
    (tmp_path / "sync_rules.py").write_text(script)
    commit = "git init -q; git add .; git -c user.name=test -c user.email=test@example.com commit -qm Rules"
    assert run(f"{commit}; git update-ref refs/pull/7/head HEAD; git remote add origin .")[0] == 0

    status, printed = run(check)
    assert (status, ok(admin.get("/rules"))["text"]) == (0, ""), printed
    assert ('+name = "große"' in printed, "1 to 'refund': from review to deny" in printed) == (True, True)
    assert run(apply)[0] == 0
    for content, cause in [(b"", "would be removed"), (b"[[rule]", "not valid TOML"), (text.encode("utf-16"), "UTF-8")]:
        (tmp_path / "rules.toml").write_bytes(content)
        status, printed = run(apply)
        assert (status, cause in printed) == (1, True), printed
    (tmp_path / "rules.toml").write_text("")
    for setting, cause in [("SAYSO_API_KEY=", "Usage:"), ("SAYSO_URL=htp://127.0.0.1", "cannot be reached")]:
        status, printed = run(f"{setting} {apply}")
        assert (status, cause in printed, "Traceback" in printed) == (1, True, False), printed
    assert ok(admin.get("/rules"))["text"] == text


def test_an_account_is_added_changed_and_deactivated_by_its_name_in_any_case(settings, admin, newcomer, thread):
    clerk, shouted = newcomer(" Reviewer", "FINANCE"), thread.upper()
    account = ok(admin.get(f"/accounts/{shouted}"))
    assert account in ok(admin.get("/accounts"))["items"]
    assert (account["name"], account["groups"], account["hasPassword"]) == (thread, ["finance"], False)
    assert refused(admin.post("/accounts", {"name": shouted, "role": "agent"})) == (409, "CONFLICT")
    assert ok(patch(admin, shouted, **account | {"groups": ["Finance "]})) == account
    assert ok(patch(admin, thread, role="agent"))["groups"] == ["finance"]
    assert refused(patch(admin, thread, **account)) == STALE
    for fields in ({"name": "other"}, {"active": False}, {"role": "boss"}, {"role": "admin", "groups": ["a\0"]}):
        assert refused(patch(admin, thread, **fields)) == INVALID
    assert refused(clerk.get("/accounts")) == (403, "FORBIDDEN")
    while_active = ok(admin.get(f"/accounts/{thread}"))
    assert [admin.http.delete(f"/accounts/{shouted}").status_code for _ in range(2)] == [204, 204]
    assert refused(patch(admin, thread, **while_active)) == STALE
    assert clerk.get("/agents").status_code == 401
    assert ok(patch(admin, thread, isActive=True))["isActive"]
    assert clerk.get("/agents").status_code == 200
    told = [(each["actor"], each["action"]) for each in entries(admin, account=shouted)]
    assert told == [("boss", action) for action in ("ACCOUNT_ADDED", "KEY_ADDED", *["ACCOUNT_CHANGED"] * 3)]
    assert [admin.get(f"/accounts/{name}").status_code for name in ("nobody", "%00")] == [404, 404]


@pytest.mark.parametrize("loss", [{"groups": []}, {"role": "agent", "isActive": False}])
def test_an_approval_is_void_for_good_once_its_giver_loses_the_right(settings, admin, bot, newcomer, thread, loss):
    settings.rules(LARGE)
    pause = bot.submit(thread, {"id": "c1", "name": "refund", "arguments": {"amount": 600}})
    ok(newcomer("reviewer", "finance").approve(pause))
    ok(patch(admin, thread, **loss))
    ok(patch(admin, thread, role="reviewer", groups=["finance"], isActive=True))
    assert (bot.claim(pause).status_code, bot.call_of(pause)["result"]) == (409, None)
    assert [each["details"]["approvers"] for each in entries(admin, threadId=thread, action="VOIDED")] == [[thread]]


def test_an_admin_with_only_a_key_removes_neither_itself_nor_the_last_who_can_sign_in(admin, newcomer, thread):
    pipeline = newcomer("admin")
    for name, refusal in [(thread.upper(), INVALID), ("Boss", (409, "CONFLICT"))]:
        assert refused(patch(pipeline, name, role="reviewer")) == refusal
        assert refused(patch(pipeline, name, groups=["never"], isActive=False)) == refusal
        assert refused(pipeline.http.delete(f"/accounts/{name}")) == refusal
    assert entries(admin, actor=thread) == []


def test_a_key_is_shown_once_and_is_in_neither_the_store_nor_the_log(server, admin, newcomer, thread):
    first, address, retry = newcomer("agent"), f"/accounts/{thread}/keys", {"Idempotency-Key": thread}
    made = ok(admin.post(address, headers=retry), 201)
    again = admin.post(address, headers=retry)
    assert (refused(again), made["prefix"] in again.text) == ((409, "ALREADY_SHOWN"), True)
    key = made.pop("key")
    assert keys_of(server, thread)[:-1] == [made]
    assert (made["expiresAt"], made["lastUsedAt"]) == (None, None)
    ok(Client(server.url, key).get("/agents"))
    eventually(lambda: keys_of(server, thread)[0]["lastUsedAt"])
    assert keys_of(server, thread)[1]["lastUsedAt"] is None

    for unclear in ("/sayso_", f"/{key}", f"?prefix={made['prefix']}"):
        assert refused(admin.http.delete(address + unclear)) == INVALID
    assert refused(admin.http.request("DELETE", address, json=made)) == INVALID
    assert (key[12:].encode() in server.stored_bytes(), key[12:] in server.log) == (False, False)
    assert [admin.http.delete(f"{address}/{made['prefix']}").status_code for _ in range(2)] == [204, 404]
    assert [each.get("/agents").status_code for each in (Client(server.url, key), first)] == [401, 200]
    assert (admin.http.delete(address).status_code, first.get("/agents").status_code) == (204, 401)


def test_a_key_takes_its_expiry_from_the_api_or_the_command(server, admin, newcomer, thread):
    newcomer("agent", expiresAt="2090-01-31T09:00:00+02:00")
    assert server.command("addkey", thread, "--expires-in-days", "90").returncode == 0
    by_command, by_api = keys_of(server, thread)
    moment = datetime(2090, 1, 31, 7, tzinfo=UTC)
    assert (lifetime_days(by_command), datetime.fromisoformat(by_api["expiresAt"])) == (90, moment)
    assert datetime.fromisoformat(entries(admin, account=thread)[1]["details"]["expiresAt"]) == moment
    for wrong in ("2001-01-01T00:00:00Z", "9999-12-31T23:59:59-12:00", "2090-01-31T09:00:00", 90, ""):
        assert refused(admin.post(f"/accounts/{thread}/keys", {"expiresAt": wrong})) == INVALID


def test_a_socket_a_stream_and_a_wait_end_with_their_key(settings, server, reviewer, newcomer, thread):
    leaver = newcomer("reviewer")
    pause = leaver.pause(refund(100))
    wait = meanwhile(leaver.get, f"/interruptions/{pause['id']}", wait=60)
    with leaver.stream("GET", f"/runs/{pause['runId']}/events") as events:
        until(events, "INTERRUPTION")
        # A socket reads its key's expiry as it opens, so that time must really pass.
        soon = str(datetime.now(UTC).replace(tzinfo=None) + timedelta(seconds=3))
        server.sql("UPDATE approvals_apikey SET expires_at = ? WHERE prefix = ?", soon, leaver.key[:12])
        with leaver.socket() as socket, pytest.raises(ConnectionClosed) as closed:
            next_frame(socket, lambda frame: False)
        ok(reviewer.reject(pause, "A secret"))
        assert (closed.value.rcvd.code, list(events)) == (4401, [])
    assert "key expired on" in wait().json()["detail"]
    assert [key["isExpired"] for key in keys_of(server, thread)] == [True]


@pytest.mark.django_db(transaction=True)
def test_a_key_in_steady_use_costs_one_write_a_minute(monkeypatch):
    headers = {"authorization": f"Bearer {accounts.add_key(accounts.add('busy', Role.AGENT))}"}

    def writes():
        credentials.check(headers, can_act=True)
        with CaptureQueriesContext(connection) as statements:
            key_use.save()
        return len(statements)

    monkeypatch.setattr(key_use, "_noted_at", {})
    key_use.save()
    assert [writes() for _ in range(3)] == [1, 0, 0]
    monkeypatch.setattr(key_use, "PRECISION_SECONDS", 0)
    assert writes() == 1


def test_the_audit_log_is_filtered_and_paged_and_equals_its_export(settings, admin, bot, reviewer, thread):
    ok(reviewer.approve(bot.submit(thread)))
    story = entries(admin, threadId=thread)
    export = settings.http.get("/audit", params={"about": thread, "export": "jsonl"}).text
    assert story == [json.loads(line) for line in export.splitlines()]
    paused, decided = story
    for query, wanted in [
        ({"actor": " First"}, [decided]),
        ({"action": "paused"}, [paused]),
        ({"tool": "REFUND", "action": ""}, story),
        ({"tool": "\0"}, []),
        ({"since": decided["at"]}, [decided]),
        ({"until": decided["at"]}, [paused]),
        ({"cursor": paused["number"]}, [decided]),
    ]:
        assert entries(admin, threadId=thread, **query) == wanted, query
    for query in ({"action": "APPROVED"}, {"thread_id": thread}, {"since": "yesterday"}):
        assert refused(admin.get("/audit", **query)) == INVALID
