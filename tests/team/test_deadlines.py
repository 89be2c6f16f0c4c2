from tests.support.client import ok, refund_call, refused
from tests.support.ledger import eventually
from tests.support.team import LARGE, refund

HOUR = LARGE | {"expires_seconds": 3600}
ESCALATING = HOUR | {"on_expiry": "escalate", "escalate_to": ["directors"]}


def test_a_deadline_of_one_second_passes_by_itself_and_the_model_is_told(settings, bot, thread, ledger):
    settings.rules(LARGE | {"expires_seconds": 1})
    pause = bot.pause(refund(600), thread)
    [expired] = ok(bot.get(f"/interruptions/{pause['id']}", wait=30))["toolFeedbacks"]
    assert (expired["result"], expired["source"]) == ("REJECTED", "EXPIRY")
    assert ("This call expired" in bot.told(pause)[0], ledger.entries) == (True, [])


def test_a_decision_after_the_deadline_is_refused_whether_or_not_the_sweep_has_come(
    settings, bot, reviewer, thread, ledger
):
    settings.rules(HOUR)
    pause = bot.pause(refund(600), thread)
    settings.move_clock(pause, 3600)
    assert refused(reviewer.approve(pause)) == (409, "EXPIRED")
    assert (bot.call_of(pause)["source"], len(bot.told(pause)), ledger.entries) == ("EXPIRY", 1, [])


def test_a_deadline_can_cancel_the_run(settings, bot, reviewer, thread, ledger):
    settings.rules(HOUR | {"on_expiry": "cancel"})
    hosted, external = bot.pause(refund(600), thread), bot.submit(f"{thread}-2", refund_call(arguments={"amount": 600}))
    for pause in (hosted, external):
        settings.move_clock(pause, 3600)
        assert refused(reviewer.approve(pause)) == (409, "EXPIRED")
        assert bot.again(pause)["status"] == "CANCELLED"
    assert (bot.run_of(hosted)["status"], ledger.entries) == ("CANCELLED", [])
    assert "expired" in bot.messages(thread)[-1]["text"]


def test_an_escalation_adds_its_group_for_one_more_period(settings, bot, outsider, thread, ledger):
    settings.rules(ESCALATING)
    settings.groups("third", "directors")
    taken, left = bot.pause(refund(600), thread), bot.pause(refund(700))
    assert outsider.pauses(thread) == []
    for pause in (taken, left):
        settings.move_clock(pause, 3600)
    assert outsider.next_pause(thread)["toolFeedbacks"][0]["review"]["isEscalated"]
    ok(outsider.approve(taken))
    settings.move_clock(left, 3600)
    eventually(lambda: bot.call_of(left)["source"] == "EXPIRY")
    assert (len(bot.told(taken)), ledger.entries) == (1, [("refund", "A", 600)])


def test_an_edit_does_not_put_a_deadline_off(settings, bot, reviewer, thread):
    settings.rules(HOUR | {"approvals": 2})
    pause = bot.pause(refund(600), thread)
    edited = ok(reviewer.edit(pause, {"order": "A", "amount": 700}))
    assert edited["toolFeedbacks"][0]["expiresAt"] == pause["toolFeedbacks"][0]["expiresAt"] is not None


def test_a_change_of_rules_counts_the_time_that_a_call_has_waited(settings, bot, outsider, thread):
    settings.rules(ESCALATING)
    settings.groups("third", "directors")
    pause = bot.pause(refund(600), thread)
    settings.move_clock(pause, 4000)
    [escalated] = outsider.next_pause(thread)["toolFeedbacks"]
    settings.rules(ESCALATING | {"name": "renamed"})
    eventually(lambda: outsider.call_of(pause)["rule"] == "renamed")
    assert outsider.call_of(pause)["expiresAt"] == escalated["expiresAt"]
    settings.rules(ESCALATING | {"expires_seconds": 1000})
    assert refused(outsider.approve(pause)) == (409, "EXPIRED")


def test_deadlines_that_passed_while_the_server_was_down_hold(own_server, settings, bot, thread, ledger):
    settings.rules(ESCALATING)
    pause = bot.pause(refund(600), thread)
    own_server.kill()
    settings.move_clock(pause, 7200)
    own_server.start()
    eventually(lambda: bot.run_of(pause)["status"] == "COMPLETED")
    assert (bot.call_of(pause)["source"], ledger.entries) == ("EXPIRY", [])


def test_an_approval_that_is_not_used_in_time_is_asked_anew(settings, bot, reviewer, thread, ledger):
    settings.rules(LARGE | {"use_within_seconds": 900})
    hosted, external = (
        bot.pause(refund(600), thread, resume="manual"),
        bot.submit(f"{thread}-2", refund_call(arguments={"amount": 600})),
    )
    for pause in (hosted, external):
        ok(reviewer.approve(pause))
        settings.move_clock(pause, 900)
    assert refused(bot.claim(external)) == (409, "DECISIONS_PENDING")
    bot.resume(hosted)
    assert "not used in time" in reviewer.next_pause(thread)["toolFeedbacks"][0]["review"]["askedAnew"]
    assert (bot.run_of(hosted)["status"], ledger.entries) == ("INTERRUPTED", [])
    ok(reviewer.approve(hosted, version=2))
    ok(bot.resume(hosted))
    assert (len(bot.told(hosted)), len(ledger.entries)) == (1, 1)
