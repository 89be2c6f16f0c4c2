"""Backups, pruning, metrics and logs."""

import json
import shutil

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.client import NO_TLS, ok, refused
from tests.support.puppet import call, script


@pytest.mark.sqlite
def test_a_backup_of_a_live_store_restores_with_its_paused_run(own_server, bot, reviewer, pending_refund, ledger):
    assert own_server.command("backup", "copy.sqlite3").returncode == 0
    copy, data = own_server.folder / "copy.sqlite3", own_server.folder / "data"
    assert (copy.stat().st_mode & 0o777, "exists" in own_server.command("backup", "copy.sqlite3").stderr) == (
        0o600,
        True,
    )
    own_server.kill()
    shutil.rmtree(data)
    data.mkdir()
    shutil.copy(copy, data / "sayso.sqlite3")
    own_server.start()
    ok(reviewer.approve(pending_refund))
    assert (len(bot.told(pending_refund)), ledger.entries) == (1, [("refund", "A", 100)])


@pytest.mark.sqlite
def test_a_backup_migrates_nothing(store_with_accounts, tmp_path):
    older = store_with_accounts.copy(tmp_path / "older")
    assert older.command("migrate", "sessions", "zero").returncode == 0
    assert older.command("backup", "copy.sqlite3").returncode == 0
    assert older.sql("SELECT name FROM sqlite_master WHERE name = 'django_session'") == []


def test_prune_erases_only_what_has_been_over_for_long_enough(own_server, bot, reviewer):
    done = bot.pause(script(call("refund", order="A", amount=1)), "old")
    ok(reviewer.approve(done))
    bot.told(done)
    bot.start("Hello", "revived")
    bot.pause(script(call("refund", order="A", amount=1)), "waiting")
    ok(reviewer.approve(bot.submit("unclaimed")))
    doubted = ok(reviewer.approve(bot.pause(script(call("doubt")), "unknown")))
    bot.run_of(doubted)
    ok(bot.post(f"/runs/{doubted['runId']}/cancel"))
    own_server.sql("UPDATE approvals_run SET finished_at = '2001-01-01' WHERE finished_at IS NOT NULL")
    own_server.sql("UPDATE approvals_checkpoint SET created_at = '2001-01-01'")
    bot.start("Hello again", "revived")
    assert own_server.command("prune", "--older-than-days", "30", "--dry-run").stdout == "Would erase 1 thread.\n"
    assert own_server.command("prune", "--older-than-days", "30").stdout == "Erased 1 thread.\n"
    assert {each["id"] for each in ok(bot.get("/threads"))["items"]} == {"revived", "waiting", "unclaimed", "unknown"}
    assert own_server.command("verifyaudit").returncode == 0


def test_metrics_are_for_an_admins_key_and_count_what_waits(own_server, bot, reviewer, admin, pending_refund):
    bot.run_of(ok(reviewer.approve(bot.pause(script(call("doubt"))))))
    url = f"{own_server.url}/metrics"
    assert (refused(httpx.get(url, verify=NO_TLS, timeout=60))[0], refused(reviewer.http.get(url))[0]) == (401, 403)
    figures = {each.name: each.samples[0].value for each in text_string_to_metric_families(admin.http.get(url).text)}
    assert [figures[f"sayso_{name}"] for name in ("calls_waiting", "unknown_outcomes", "notices_failed")] == [2, 1, 0]
    assert figures.get("sayso_workers") == (1 if own_server.database_url else None)
    assert figures["sayso_oldest_call_age_seconds"] > figures["sayso_time_to_decide_median_seconds"] > 0


def test_logs_can_be_json_and_a_stopping_server_is_not_ready(own_server, bot, reviewer, thread, ledger):
    own_server.environment["SAYSO_LOG_FORMAT"] = " JSON"
    own_server.restart()
    ok(reviewer.approve(bot.pause(script([call("connect", password="hunter2!"), call("slow")]), thread)))
    ledger.wait_for_entries(2)
    assert bot.http.get(f"{own_server.url}/readyz").status_code == 200
    own_server.ask_to_stop()
    assert [bot.http.get(f"{own_server.url}/{path}").status_code for path in ("readyz", "healthz")] == [503, 200]
    failure, stopping = (json.loads(line) for line in own_server.log.splitlines() if line.startswith("{"))
    assert (failure["level"], "[hidden] is wrong" in failure["message"], stopping["level"]) == ("WARNING", True, "INFO")
