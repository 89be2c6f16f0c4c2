"""Findings on the server: who gets them, when they are made, and what rules can do with them."""

import json
import re
import tomllib

import pytest

from approvals.findings import registry
from sayso import Client, InvalidDefinition, RemoteSaver, RunnableConfig
from tests.support import hosted
from tests.support.client import next_frame, ok, refund_call, refused
from tests.support.puppet import call, script
from tests.support.server import ROOT
from tests.support.team import Settings, refund, toml

WIPE = "rm -rf / --no-preserve-root"


def shell(command):
    return {"id": "c1", "name": "shell", "arguments": {"command": command}}


def warnings_of(viewer, pause):
    return [each for each in viewer.call_of(pause)["findings"] if each["level"] == "warning"]


def test_only_reviewers_get_findings_and_the_log_has_those_that_were_shown(settings, bot, reviewer, thread):
    quiet, pause = bot.submit(thread, shell("ls")), bot.submit(thread, shell(f"ls; {WIPE}"))
    [found, *_] = warnings_of(reviewer, pause)
    assert (found["field"], f"ls; {WIPE}"[slice(*found["span"])]) == ("command", "/")
    assert found["code"] not in json.dumps([pause, bot.again(pause), bot.pauses(thread, compact=True)])
    assert refused(bot.get("/interruptions", warned=True)) == (403, "FORBIDDEN")
    assert [[each["id"] for each in reviewer.pauses(thread, warned=warned)] for warned in (True, False)] == [
        [pause["id"]],
        [quiet["id"]],
    ]

    edit = {"id": "c1", "result": "EDITED", "arguments": {"command": "ls -l"}}
    assert refused(bot.post(f"/interruptions/{pause['id']}/rulings", edit)) == (403, "FORBIDDEN")
    assert {each["level"] for each in ok(reviewer.post(f"/interruptions/{pause['id']}/rulings", edit))["findings"]} == {
        "info"
    }
    ok(reviewer.decide(pause, edit))
    assert warnings_of(reviewer, pause) == reviewer.pauses(thread, warned=True) == []
    [[details]] = settings.server.sql(
        "SELECT details FROM approvals_auditentry WHERE action = 'DECIDED' ORDER BY id DESC LIMIT 1"
    )
    assert (
        found["code"] in json.loads(details)["findings"],
        found["code"] in json.loads(details)["findingsOfEdit"],
    ) == (True, False)


def test_hosted_and_saved_calls_have_findings_from_their_first_showing(
    settings, server, bot, reviewer, thread, monkeypatch
):
    asked = script(call("read", path="notes\u202etxt.sh"))
    with reviewer.socket() as socket:
        bot.pause(asked, thread, agent="asker")
        first = next_frame(socket, lambda frame: frame.get("interruption", {}).get("threadId") == thread)
    assert "warning" in [each["level"] for each in first["interruption"]["toolFeedbacks"][0]["findings"]]
    with Client(server.url, bot.key) as client:
        agent = hosted.make_agent(saver=RemoteSaver(client))
        agent.invoke(script(call("refund", order="A\u202e1", amount=1)), RunnableConfig(f"{thread} saved"))
    assert "order" in [each["field"] for each in warnings_of(reviewer, reviewer.next_pause(f"{thread} saved"))]


def test_a_hosted_edit_gets_new_facts_and_an_external_ones_are_stale(settings, bot, reviewer, thread):
    pause, submitted = (
        bot.pause(refund(100)),
        bot.submit(thread, refund_call(facts=[{"label": "A", "value": "a,b", "kind": "Table"}])),
    )
    for each in (pause, submitted):
        assert not bot.call_of(each)["areFactsStale"]
        ok(reviewer.edit(each, {"order": "B", "amount": 100}))
    assert (bot.call_of(pause)["facts"][0]["value"], bot.call_of(pause)["areFactsStale"]) == ("B", False)
    assert (bot.call_of(submitted)["facts"][0]["kind"], bot.call_of(submitted)["areFactsStale"]) == ("table", True)


def test_the_rules_of_the_docs_allow_what_they_say_and_no_more(settings, bot, thread):
    [rules] = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/administer/findings.md").read_text(), re.DOTALL)
    settings.rules(*tomllib.loads(rules)["rule"])

    def allowed(name, field, texts):
        calls = [{"id": str(number), "name": name, "arguments": {field: text}} for number, text in enumerate(texts)]
        return [each["arguments"][field] for each in bot.submit(thread, *calls)["toolFeedbacks"] if each["result"]]

    harmless = ["git status", "git status --short", "ls", "ls -la src"]
    others = [
        "git status; rm x",
        "git status && ls",
        "git status $(id)",
        "git status\ngit push",
        "git statusx",
        "git push",
        "ls; ls",
        "ls &",
        "ls $(id)",
        "ls > notes.txt",
        "./ls",
        "ls | sh",
        "$X",
        "",
        "ls 'a",
        "LD_PRELOAD=x ls",
    ]
    assert allowed("Bash", "command", harmless + others) == harmless
    with_more = {"id": "c1", "name": "Bash", "arguments": {"command": "git status", "env": {"GIT_DIR": "x"}}}
    assert bot.submit(thread, with_more)["status"] == "PENDING"
    harmless = ["SELECT 1", "with t as (select * from orders) select count(*) from t"]
    others = [
        "SELECT 1; DELETE FROM t",
        "WITH d AS (DELETE FROM t RETURNING *) SELECT * FROM d",
        "SELECT * INTO b FROM a",
        "SELECT pg_terminate_backend(1)",
        "SELEKT",
        "",
    ]
    assert allowed("run_sql", "statement", harmless + others) == harmless


def test_a_rule_reads_the_findings_of_a_hosted_call_that_no_hook_gates(settings, bot, reviewer, thread, ledger):
    settings.rules({"name": "odd", "tool": "read", "when": "warned", "effect": "review"})
    assert bot.start(script(call("read", path="notes.txt")), thread)["status"] == "COMPLETED"
    assert bot.pause(script(call("read", path="notes\u202etxt.sh")), thread)["toolFeedbacks"][0]["rule"] == "odd"
    assert ledger.entries == [("read", "notes.txt")]
    settings.rules({"name": "no rm", "when": '"rm" in programs', "effect": "deny"})
    assert "no shell command that is fully understood" in bot.submit(f"{thread} 2")["toolFeedbacks"][0]["reason"]


@pytest.fixture
def own_server(new_server, tmp_path):
    """With every finder, and a user's own."""
    server = new_server(tmp_path, SAYSO_FINDERS=" tests.support.finders:own, ")
    yield server
    server.kill()


def test_repeats_a_finder_that_fails_and_calls_from_before_there_were_findings(own_server, bot, reviewer, thread):
    settings = Settings(own_server)
    quiet = {
        "name": "quiet",
        "owner": "bot",
        "tool": "refund",
        "when": '!("REPEAT" in findings) && args.amount < 50',
        "effect": "allow",
    }
    settings.rules(quiet | {"when": "!warned && args.amount < 50"})
    assert bot.start(refund(40))["status"] == "COMPLETED"
    assert "already" in warnings_of(reviewer, bot.pause(refund(40)))[0]["message"]
    assert warnings_of(reviewer, own_server.client("other-bot").pause(refund(40))) == []

    settings.rules(quiet)
    for word, cause in [("fails", "it failed"), ("hangs", "it took too long")]:
        pause = bot.submit(thread, refund_call(arguments={"order": word, "amount": 1, "secret": "hunter2"}))
        unchecked = [each["message"] for each in warnings_of(reviewer, pause) if each["code"] == "UNCHECKED"]
        assert (pause["status"], "could not be checked" in unchecked[0], cause in unchecked[0]) == (
            "PENDING",
            True,
            True,
        )
    assert ("raised KeyError" in own_server.log, "hunter2" in own_server.log) == (True, False)

    waiting, done = bot.submit(thread, shell(WIPE)), ok(reviewer.reject(bot.submit(thread, shell(f"{WIPE} now"))))
    own_server.kill()
    own_server.sql("UPDATE approvals_feedback SET examination = NULL, is_warned = false")
    own_server.start()
    assert (bool(warnings_of(reviewer, waiting)), warnings_of(reviewer, done)) == (True, [])
    draft = toml({"name": "wipes", "tool": "shell", "when": 'programs == ["rm"] && warned', "effect": "deny"}, quiet)
    assert (
        settings.post("/settings/rules", action="replay", text=draft).text.count("The rule &quot;wipes&quot; denies it")
        == 2
    )
    tried = settings.post(
        "/settings/rules", action="try", text=draft, tool="shell", arguments='{"command": "ls | wc"}', kind="gated"
    )
    assert "<bdi>ls, wc</bdi>" in tried.text


@pytest.mark.parametrize(
    ("setting", "advice"),
    [("-repaets", "the finders are: "), ("nowhere:find", "cannot be loaded"), ("os", "module:function")],
)
def test_a_wrong_setting_says_what_to_do(setting, advice):
    with pytest.raises(InvalidDefinition, match=advice):
        registry.chosen(setting)
