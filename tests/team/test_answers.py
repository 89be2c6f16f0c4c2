"""What rules, quorums, four eyes and deadlines mean for an answer."""

import json
from collections import defaultdict

from tests.api.test_answers import respond
from tests.support.client import answer, ok, refund_call, refused
from tests.support.ledger import eventually
from tests.support.puppet import call, script
from tests.support.team import LARGE, refund

QUESTION = script(call("ask_person", question="Which account?"))
ALLOW_ALL = {"name": "all", "owner": "bot", "effect": "allow"}
TWO = {"name": "two", "effect": "review", "groups": ["finance"], "approvals": 2}


def test_no_rule_approves_a_call_that_does_not_allow_it(settings, bot, reviewer, outsider, thread, ledger):
    settings.rules(ALLOW_ALL, {"name": "rest", "effect": "review", "groups": ["finance"]})
    hosted = bot.pause(script(call("read", path="a")), thread, agent="asker", metadata={"allowed": ["EDITED"]})
    submitted = bot.submit(f"{thread} 2", refund_call(allowedResults=["ANSWERED"]))
    for pause in (hosted, submitted, bot.pause(QUESTION, agent="asker")):
        assert (bot.call_of(pause)["result"], bot.call_of(pause)["rule"]) == (None, "rest")
    assert ledger.entries == []
    assert bot.start(script(call("read", path="a")), agent="asker")["status"] == "COMPLETED"


def test_a_rule_only_narrows_and_a_narrower_one_takes_an_unused_approval_back(settings, bot, reviewer, thread):
    settings.rules(LARGE | {"allowed_results": ["approved", "ANSWERED"]})
    large = bot.pause(refund(900))
    assert bot.call_of(large)["allowedResults"] == ["APPROVED", "REJECTED"]
    assert refused(reviewer.edit(large, {"order": "A", "amount": 1})) == (422, "RESULT_NOT_ALLOWED")
    assert refused(respond(reviewer, large, "Done")) == (422, "RESULT_NOT_ALLOWED")
    small = bot.submit(thread)
    assert refused(reviewer.edit(small, {"order": "A", "amount": 900})) == (422, "RESULT_NOT_ALLOWED")
    ok(reviewer.edit(small, {"order": "A", "amount": 5}))
    settings.rules({"name": "as it is", "effect": "review", "allowed_results": "APPROVED"})
    assert refused(bot.claim(small)) == (409, "DECISIONS_PENDING")
    assert (bot.call_of(small)["result"], bot.call_of(small)["allowedResults"]) == (None, ["REJECTED"])


def test_a_quorum_must_agree_on_one_answer_and_an_approval_is_no_part_of_it(
    settings, bot, reviewer, second_reviewer, thread, ledger
):
    settings.rules(TWO)
    pause = bot.pause(script(call("read", path="a")), thread, agent="asker")
    ok(second_reviewer.approve(pause))
    ok(respond(reviewer, pause, "Empty"))
    assert refused(respond(reviewer, pause, "Empty")) == (409, "ALREADY_DECIDED")
    ok(respond(second_reviewer, pause, "Full"))
    assert (bot.call_of(pause)["result"], "Empty" in json.dumps(bot.again(pause))) == (None, False)
    assert [each.get("response") for each in reviewer.call_of(pause)["decisions"]] == [None, "Empty", "Full"]
    settings.groups("second")
    settings.groups("second", "finance")
    assert ok(respond(reviewer, pause, "Full"))["status"] == "PENDING"
    ok(respond(second_reviewer, pause, "Full"))
    assert (bot.told(pause)[0].endswith("place: Full"), ledger.entries) == (True, [])
    assert settings.server.command("verifyaudit").returncode == 0


def test_a_quorum_can_agree_to_an_edit_where_only_edits_are_allowed(settings, bot, reviewer, second_reviewer, thread):
    settings.rules(TWO | {"allowed_results": ["EDITED"]})
    pause = bot.submit(thread)
    assert refused(reviewer.approve(pause)) == (422, "RESULT_NOT_ALLOWED")
    ok(reviewer.edit(pause, {"amount": 1}))
    ok(second_reviewer.decide(pause, answer(pause, "APPROVED", version=2)))
    assert ok(bot.claim(pause), 201)["arguments"] == {"amount": 1}


def test_four_eyes_and_deadlines_bind_an_answer(settings, bot, reviewer, second_reviewer):
    settings.rules({"name": "asks", "tool": "ask_person", "effect": "review", "four_eyes": True, "expires_seconds": 60})
    pause = bot.pause(QUESTION, agent="asker", requestedBy="first")
    assert refused(respond(reviewer, pause, "Mine")) == (403, "FORBIDDEN")
    settings.move_clock(pause, 61)
    assert refused(respond(second_reviewer, pause, "Late")) == (409, "EXPIRED")
    assert bot.told(pause) == ["This question expired: nobody answered it in time."]


def test_a_rule_that_denies_a_nodes_question_tells_the_node(settings, bot, thread):
    settings.rules({"name": "quiet", "tool": "ask_person", "effect": "deny"})
    assert bot.start({}, thread, agent="interview")["status"] == "COMPLETED"
    declined = ok(bot.get(f"/threads/{thread}/state"))["state"]["declined"]
    assert declined == 'This question was not put to a person. The rule "quiet" denies it.'


def test_notices_tell_of_a_question_and_only_a_webhook_that_asked_hears_of_answers(
    own_server, settings, bot, reviewer, receiver
):
    settings.destination("slack", f"{receiver.url}/slack", topics=["requested", "answered"])
    settings.destination("webhook", f"{receiver.url}/old")
    settings.destination("webhook", f"{receiver.url}/new", topics=["answered"])
    pause = bot.pause(QUESTION, agent="asker")
    eventually(lambda: len(receiver.requests) == 2)
    ok(respond(reviewer, pause, "The secret one"))
    eventually(lambda: not own_server.sql("SELECT 1 FROM approvals_notice WHERE sent_at IS NULL"))
    got = defaultdict(list)
    for path, _, body in receiver.requests:
        got[path].append(body)
    assert [json.loads(each)["type"] for each in (*got["/old"], *got["/new"])] == ["call.requested", "call.answered"]
    assert json.loads(got["/old"][0])["data"]["calls"][0]["question"] == "Which account?"
    assert "Question: Which account?" in got["/slack"][0]
    assert "Answered: Which account?" in got["/slack"][1]
    assert "secret" not in repr(got)
