"""Allowing and denying, and rules that change while a call is on its way."""

import pytest

from sayso import Client, Rejected, RemoteSaver, RunnableConfig, gate
from sayso.examples import returns
from tests.support.client import ok, refund_call, refused
from tests.support.hosted import make_agent
from tests.support.ledger import eventually
from tests.support.puppet import call, script
from tests.support.team import LARGE, Settings, refund, toml

DENY = {"name": "never", "tool": "refund", "effect": "deny"}
ALLOW = {"name": "small", "tool": "refund", "when": "args.amount <= 10", "effect": "allow"}
READ = call("read", path="p")


def test_a_tool_with_no_hook_is_denied_or_paused_by_a_rule(settings, bot, reviewer, thread, ledger):
    settings.rules(
        DENY | {"tool": "read", "when": "args.path == 'secret'"}, {"name": "look", "tool": "read", "effect": "review"}
    )
    denied = bot.start(script(call("read", path="secret")), thread, resume="manual")
    assert (denied["status"], 'The rule \\"never\\" denies it' in denied["result"]) == ("COMPLETED", True)
    [shown] = bot.pauses(thread)[0]["toolFeedbacks"]
    assert (shown["result"], shown["source"], shown["rule"]) == ("REJECTED", "RULE", "never")
    pause = bot.pause(script(READ), thread)
    assert ledger.entries == []
    ok(reviewer.approve(pause))
    assert (bot.told(pause), ledger.entries) == (["Contents of p."], [("read", "p")])


def test_a_turn_of_allowed_denied_and_reviewed_calls_waits_whole(settings, bot, reviewer, thread, ledger):
    settings.rules(ALLOW, DENY | {"when": "args.amount > 900"})
    pause = bot.pause(script([call("refund", order="A", amount=amount) for amount in (5, 1000, 100)]), thread)
    assert [each["arguments"]["amount"] for each in pause["toolsAutomaticallyApproved"]] == [5]
    assert ([each["result"] for each in pause["toolFeedbacks"]], ledger.entries) == (["REJECTED", None], [])
    denied, waiting = ({"id": each["id"], "result": "APPROVED"} for each in pause["toolFeedbacks"])
    assert refused(reviewer.decide(pause, denied)) == (409, "ALREADY_DECIDED")
    ok(reviewer.decide(pause, waiting))
    assert "denies it" in bot.told(pause)[1]
    assert ledger.entries == [("refund", "A", 5), ("refund", "A", 100)]


def test_an_allowed_call_runs_with_no_pause(settings, bot, thread, ledger):
    settings.rules(ALLOW)
    assert bot.start(refund(5), thread)["status"] == "COMPLETED"
    assert (ledger.entries, bot.pauses(thread)) == ([("refund", "A", 5)], [])


def test_a_model_that_insists_on_a_denied_call_meets_the_step_limit(settings, bot, thread, ledger):
    settings.rules(DENY)
    run = bot.start(script(*[call("refund", order="A", amount=1)] * 120), thread)
    assert (run["error"]["code"], ledger.entries) == ("STEP_LIMIT", [])


def test_an_external_call_is_allowed_only_by_a_rule_that_names_its_owner(server, settings, bot, thread):
    small = refund_call(arguments={"amount": 5})
    settings.rules(ALLOW)
    assert bot.submit(thread, small)["status"] == "PENDING"
    settings.rules(ALLOW | {"owner": "bot"})
    assert server.client("other-bot").submit(thread, small)["status"] == "PENDING"
    pause = bot.submit(thread, small)
    assert (pause["status"], pause["toolFeedbacks"][0]["source"]) == ("DECIDED", "RULE")
    ok(bot.claim(pause), 201)


def test_what_only_rules_have_decided_is_no_reviewers_to_see_until_it_needs_a_person(settings, bot, outsider, thread):
    settings.rules(ALLOW | {"owner": "bot"}, DENY)
    bot.submit(thread)
    allowed = bot.submit(thread, refund_call(arguments={"amount": 5}))
    claim = ok(bot.claim(allowed), 201)
    assert outsider.pauses(thread) == []
    ok(bot.report(allowed, claim, "UNKNOWN"))
    ok(outsider.settle(allowed, "FAILED"))


def test_an_amount_sent_as_text_is_denied_and_the_rule_is_named(server, settings, thread):
    @gate(client=Client(server.url, server.key("bot")), thread_id=thread)
    def refund(amount):
        raise AssertionError

    settings.rules(LARGE)
    with pytest.raises(Rejected, match='The rule "large" could not be applied'):
        refund("9000")


def test_an_edit_that_a_rule_denies_is_refused(settings, bot, reviewer, thread):
    settings.rules(DENY | {"when": "args.amount > 900"})
    pause = bot.pause(refund(40), thread)
    assert refused(reviewer.edit(pause, {"order": "A", "amount": 4000})) == (422, "DENIED_BY_RULE")
    assert bot.again(pause) == pause


@pytest.mark.parametrize("tighter", [DENY, LARGE | {"approvals": 2}], ids=["denied", "asked again"])
class TestRulesTightenAfterAnApproval:
    def check(self, shown, tighter):
        expected = ("REJECTED", "RULE", 1) if tighter is DENY else (None, None, 2)
        assert (shown["result"], shown["source"], shown["version"], shown["execution"]) == (*expected, None)

    def test_hosted(self, settings, bot, reviewer, thread, ledger, tighter):
        pause = bot.pause(script([call("slow"), call("refund", order="A", amount=600)]), thread)
        ok(reviewer.approve(pause))
        ledger.wait_for_entries(1)
        settings.rules(tighter)
        ledger.release()
        assert bot.run_of(pause)["status"] == ("COMPLETED" if tighter is DENY else "INTERRUPTED")
        self.check(bot.call_of(pause, 1), tighter)
        assert [each[0] for each in ledger.entries] == ["started", "finished"]

    def test_submitted(self, settings, bot, reviewer, thread, tighter):
        pause = ok(reviewer.approve(bot.submit(thread, refund_call(arguments={"amount": 600}))))
        settings.rules(tighter)
        assert refused(bot.claim(pause))[0] == 409
        self.check(bot.call_of(pause), tighter)

    def test_remote_saver(self, server, settings, bot, reviewer, thread, ledger, tighter, monkeypatch):
        monkeypatch.setenv("LEDGER_DIR", str(server.folder))
        agent = make_agent(saver=RemoteSaver(Client(server.url, server.key("bot"))))
        paused = agent.invoke_and_get_output(refund(600), RunnableConfig(thread))
        pause = ok(reviewer.approve(reviewer.next_pause(thread)))
        settings.rules(tighter)
        assert agent.invoke_and_get_output(None, paused.config).is_end == (tighter is DENY)
        self.check(bot.call_of(pause), tighter)
        assert ledger.entries == []


def test_a_remote_agent_goes_straight_on_from_a_denial(server, settings, thread, ledger):
    settings.rules(DENY)
    agent = make_agent(saver=RemoteSaver(Client(server.url, server.key("bot"))))
    assert "denies it" in agent.invoke_and_get_output(refund(1), RunnableConfig(thread)).result


@pytest.mark.parametrize("first", ["slow", "slow_ungated"])
def test_a_call_that_needed_no_approval_is_asked_about_once_a_rule_says_so(
    settings, bot, reviewer, thread, ledger, first
):
    run = bot.start(script([call(first), READ]), thread, wait=30 if first == "slow" else 0)
    for pause in run["interruptions"]:
        ok(reviewer.approve(pause))
    ledger.wait_for_entries(1)
    settings.rules({"name": "look", "tool": "read", "effect": "review"})
    ledger.release()
    pause = reviewer.next_pause(thread)
    assert (pause["toolFeedbacks"][-1]["name"], pause["toolsAutomaticallyApproved"], len(ledger.entries)) == (
        "read",
        [],
        2,
    )
    ok(reviewer.decide(pause, {"id": pause["toolFeedbacks"][-1]["id"], "result": "APPROVED"}))
    assert bot.told(pause) == ["Finished at last.", "Contents of p."]
    assert len(ledger.entries) == 3


def test_looser_rules_undo_no_rejection_and_approve_nothing(settings, bot, reviewer, thread):
    settings.rules(LARGE | {"approvals": 2}, DENY)
    denied, half = bot.submit(thread), bot.submit(thread, refund_call(arguments={"amount": 600}))
    ok(reviewer.approve(half))
    settings.rules({"name": "all", "owner": "bot", "effect": "allow"})
    eventually(lambda: bot.call_of(half)["approvalsNeeded"] == 1)
    assert (refused(bot.claim(denied)), refused(bot.claim(half))) == ((409, "NOT_APPROVED"), (409, "DECISIONS_PENDING"))


def test_rules_from_a_command_reach_a_call_that_waits(server, settings, bot, outsider, thread, ledger):
    pause = bot.pause(refund(1), thread)
    assert server.command("loadrules", "-", stdin=b'[[rule]]\nname="no"\ntool="refund"\neffect="deny"').returncode == 0
    eventually(lambda: bot.run_of(pause)["status"] == "COMPLETED")
    assert ledger.entries == []


def test_a_slip_in_a_new_rule_shows_in_a_dry_run_and_rejects_nothing_by_itself(
    own_server, settings, bot, reviewer, thread
):
    slip = {"name": "slip", "when": "args.statement == 'x'", "effect": "deny"}
    mended, tried = bot.submit(thread), bot.submit(thread)
    said = own_server.command("loadrules", "-", "--dry-run", stdin=toml(slip).encode()).stdout
    assert "2 to 'refund': from review to deny, by 'slip'" in said
    settings.rules(slip)
    eventually(lambda: bot.again(tried)["revision"] > tried["revision"])
    assert (refused(reviewer.approve(tried)), bot.call_of(tried)["rule"]) == ((409, "ALREADY_DECIDED"), "slip")
    settings.rules()
    ok(reviewer.approve(mended))


def test_rules_hold_for_a_structured_decision_and_inside_a_team(own_server, bot):
    own_server.environment["SAYSO_AGENTS"] = "sayso.examples:AGENTS"
    own_server.restart()
    settings = Settings(own_server)
    settings.rules(
        {"name": "risks", "agent": "order-risk", "effect": "allow"}, DENY | {"tool": "issue_*", "agent": "returns"}
    )
    assert bot.start("Rate order A-1002", agent="order-risk")["result"]["riskLevel"] == "HIGH"
    assert bot.start(returns.REQUEST, agent="returns")["status"] == "COMPLETED"
    assert list(own_server.folder.glob("data/sandbox/refunds.txt")) == []
    settings.rules({"name": "risks", "tool": "*risk*", "effect": "deny"})
    denied = bot.start("Rate order A-1002", agent="order-risk")
    assert (denied["status"], denied["result"]) == ("COMPLETED", None)
