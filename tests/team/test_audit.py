import csv
import hashlib
import io
import json

import pytest

from tests.support.client import Client, ok, refund_call
from tests.support.team import LARGE, Settings, refund

LOG = "approvals_auditentry"


@pytest.fixture(scope="module")
def history(new_server, tmp_path_factory):
    """A stopped server with one of each act behind it, its log as both exports, and a page of that."""
    server = new_server(tmp_path_factory.mktemp("history"))
    try:
        bot, reviewer, admin, settings = *map(server.client, ("bot", "first", "boss")), Settings(server)
        settings.rules(LARGE)
        settings.post("/settings/accounts", name="-2+3", role="reviewer", password="correct horse battery")
        formula = Client(server.url, server.command("addkey", "--", "-2+3").stdout.strip())
        for thread, by in (("kept", formula), ("erased", reviewer)):
            pause = bot.pause(refund(100), thread)
            ok(by.edit(pause, {"order": f"private-{thread}", "amount": 40}))
            bot.told(pause)
        ok(admin.http.patch("/threads/erased/state?owner=bot", json={"values": {"n": "private"}}))
        assert admin.http.delete("/threads/erased?owner=bot").status_code == 204
        pause = ok(reviewer.approve(bot.submit("outside", refund_call(id='=1+1,"é'))))
        claim = ok(bot.claim(pause, id='=1+1,"é'), 201)
        ok(bot.report(pause, claim, "SUCCEEDED", "private"))
        queries = {"jsonl": "export=jsonl", "csv": "export=csv", "page": "action=DECIDED&about=kept"}
        return server, {name: settings.http.get(f"/audit?{query}").text for name, query in queries.items()}
    finally:
        server.kill()


@pytest.fixture
def store(history, tmp_path):
    return history[0].copy(tmp_path / "copy")


def test_every_act_is_in_a_chain_that_verifies_after_an_erasure(store):
    acts = {action for [action] in store.sql(f"SELECT action FROM {LOG}")}
    assert acts >= {"PAUSED", "DECIDED", "CLAIMED", "REPORTED", "RULES_CHANGED", "EDITED_STATE", "KEY_ADDED", "ERASED"}
    assert store.sql(f"SELECT * FROM {LOG} WHERE details LIKE '%private%'") == []
    done = store.command("verifyaudit")
    [(number, last)] = store.sql(f"SELECT id, hash FROM {LOG} ORDER BY id DESC LIMIT 1")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, f"Head: {number}:{last}")


@pytest.mark.parametrize(
    "statements",
    [
        [f"UPDATE {LOG} SET actor = 'second' WHERE id = 9"],
        [f"UPDATE {LOG} SET details = 'not JSON' WHERE id IN (9, 12)"],
        pytest.param([f"UPDATE {LOG} SET at = 'never' WHERE id = 9"], marks=pytest.mark.sqlite),
        [f"DELETE FROM {LOG} WHERE id = 9"],
        [f"UPDATE {LOG} SET id = 1019 - id WHERE id IN (9, 10)", f"UPDATE {LOG} SET id = id - 1000 WHERE id > 1000"],
    ],
    ids=["changed", "garbled", "undated", "removed", "reordered"],
)
def test_the_first_entry_that_is_wrong_is_named(store, statements):
    for statement in statements:
        store.sql(statement)
    done = store.command("verifyaudit")
    assert (done.returncode, "Entry 9 " in done.stderr) == (1, True)


def test_a_head_that_was_kept_shows_an_end_that_was_cut_off(store):
    head = store.command("verifyaudit").stdout.split()[-1]
    assert store.command("verifyaudit", "--head", f" {head.upper()} ").returncode == 0
    store.sql(f"DELETE FROM {LOG} WHERE id = (SELECT max(id) FROM {LOG})")
    assert "was removed" in store.command("verifyaudit", "--head", head).stderr
    store.command("addkey", "bot")
    assert "rewritten" in store.command("verifyaudit", "--head", head).stderr


@pytest.mark.parametrize(
    ("statement", "said"),
    [
        ("UPDATE approvals_feedback SET arguments = replace(arguments, '40', '4')", "another call"),
        ("UPDATE approvals_decision SET by_id = 'second'", "no longer holds"),
        ("UPDATE approvals_feedback SET result = 'REJECTED'", "in no entry"),
        pytest.param("DELETE FROM approvals_feedback", "no longer holds", marks=pytest.mark.sqlite),
        ("UPDATE approvals_ruleset SET text = replace(text, '500', '5000')", "other rules"),
    ],
)
def test_a_change_to_what_an_entry_is_about_is_found(store, statement, said):
    store.sql(statement)
    assert said in store.command("verifyaudit").stderr


def test_an_export_can_be_checked_with_no_server(history):
    previous = "0" * 64
    for entry in map(json.loads, history[1]["jsonl"].splitlines()):
        *fields, details, stored = entry.values()
        compact = {"separators": (",", ":"), "ensure_ascii": False}
        previous = hashlib.sha256(
            json.dumps([previous, *fields, json.dumps(details, **compact)], **compact).encode()
        ).hexdigest()
        assert previous == stored
    assert entry["action"] == "EXPORTED"


def test_no_cell_of_the_csv_is_a_formula(history):
    rows = list(csv.DictReader(io.StringIO(history[1]["csv"].removeprefix("\ufeff"))))
    assert not any(cell.startswith(("=", "+", "-", "@")) for row in rows for cell in row.values())
    assert "'-2+3" in {row["actor"] for row in rows}
    assert '=1+1,"é' in {json.loads(row["details"]).get("call") for row in rows}


def test_the_page_filters_by_act_and_thread(history):
    assert (history[1]["page"].count("<tr>"), "-2+3" in history[1]["page"]) == (2, True)
