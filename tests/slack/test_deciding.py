"""What a message shows, and what a click on it does."""

import json

import pytest

from approvals.models import Destination, Feedback
from approvals.review.cards import RESTORED, explain
from approvals.slack.showing import Showing
from tests.support.client import ok, refund_call
from tests.support.ledger import eventually
from tests.support.puppet import call, script
from tests.support.slack import Message
from tests.support.team import LARGE, refund

ON_ITS_CARD = ["Reject", "Open the card"]
LOUD = "<!channel> <@U0BOSS> <#C0ALL> <https://example.com|here> @here *bold* &lt; :smile:"


def question(schema, text="Which?"):
    asked = {"name": "ask_person", "arguments": {"question": text}, "allowedResults": ["ANSWERED"]}
    return refund_call(**asked, responseSchema=schema)


def test_a_click_runs_the_call_as_the_linked_reviewer(server, slack, channel, first, bot, thread, ledger):
    pause = bot.pause(refund(100), thread)
    message = slack.message_of(pause, channel)
    assert 'order: "A"\namount: 100' in message.shown
    assert (message["text"], list(message.buttons)) == ("Waiting: refund", ["Approve", *ON_ITS_CARD])
    assert message.buttons["Open the card"]["url"] == f"{server.url}/interruptions/{pause['id']}"
    first.click(message, "Open the card")
    assert bot.call_of(pause)["result"] is None
    first.click(message, "Approve")
    assert (bot.told(pause), ledger.entries) == (["Refunded 100 on A."], [("refund", "A", 100)])
    assert list(slack.message_of(pause, channel, "Approved by: first").buttons) == ["Open the card"]
    last = "SELECT actor, details FROM approvals_auditentry WHERE action = 'DECIDED' ORDER BY id DESC LIMIT 1"
    [(actor, details)] = server.sql(last)
    assert (actor, json.loads(details)["via"]) == ("first", "slack")


def test_each_call_has_its_message_and_the_model_gets_the_reason(slack, channel, first, bot, reviewer, thread, ledger):
    pause = bot.pause(script([call("refund", order=order, amount=1) for order in "AB"]), thread)
    one, other = (slack.message_of(pause, channel, index=index) for index in (0, 1))
    late = first.open(one, "Reject")
    assert first.submit(first.open(other, "Reject"), {"Reason": " Ask <!here> first "}) == {}
    ok(reviewer.decide(pause, {"id": pause["toolFeedbacks"][0]["id"], "result": "APPROVED"}))
    assert "already approved by first" in first.submit(late, {})["Reason"]
    assert ("Ask <!here> first" in bot.told(pause)[1], ledger.entries) == (True, [("refund", "A", 1)])
    slack.message_of(pause, channel, "Rejected by: firstReason: Ask \\u003c!here> first", index=1)


def test_groups_quorums_and_versions_bind_a_click(slack, channel, rules, people, bot, second_reviewer, thread):
    rules(LARGE | {"approvals": 2})
    first, second, third = people.values()
    pause = bot.submit(thread, refund_call(arguments={"amount": 600}))
    original = slack.message_of(pause, channel, "Needs: 2 of finance")
    for label in ("Approve", "Reject"):
        third.click(original, label)
        assert "for other reviewers" in third.told().shown
    first.click(original, "Approve")
    slack.message_of(pause, channel, "Approved by: first")
    first.click(original, "Approve")
    assert "It needs someone else" in first.told().shown

    ok(second_reviewer.edit(pause, {"amount": 700}))
    edited = slack.message_of(pause, channel, "Edited by: secondApproved by: second")
    assert ("amount: 700" in edited.shown, "confirm" in edited.buttons["Approve"]) == (True, True)
    [reminder] = eventually(lambda: [each for each in slack.in_channel(channel) if "thread_ts" in each])
    assert (reminder["thread_ts"], reminder["reply_broadcast"]) == (original["ts"], True)
    first.click(original, "Approve")
    assert ("has changed" in first.told().shown, bot.call_of(pause)["result"]) == (True, None)
    first.click(edited, "Approve")
    slack.message_of(pause, channel, "Edited: refund")
    assert (ok(bot.claim(pause), 201)["arguments"], second.unread) == ({"amount": 700}, [])


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        ({"note": "word " * 600}, "too long"),
        ({f"field_{number}": number for number in range(31)}, "too long"),
        ({"note": "word " * 5000, "password": "hunter2!"}, "too long"),
        ({"password": "hunter2!", "note": "It is hunter2!"}, "hidden here"),
        ({"command": "rm -rf / --no-preserve-root"}, "has a warning"),
        ({"command": "mysql -phunter2! -e 'DROP TABLE orders'; rm -rf /"}, "has a warning"),
    ],
)
def test_what_is_cut_masked_or_warned_cannot_be_approved(slack, channel, first, bot, thread, arguments, why):
    allowed = ["APPROVED", "ANSWERED"]
    pause = bot.submit(thread, refund_call(name="shell", arguments=arguments, allowedResults=allowed))
    message = slack.message_of(pause, channel, why)
    assert (list(message.buttons), "hunter2" in json.dumps(message)) == (ON_ITS_CARD, False)
    assert ("⚠ Warning" in message.shown) == ("warning" in why)
    for act in ("approve", "answer"):
        first.click(message, "Reject", action_id=act)
        assert why in first.told().shown
    assert bot.call_of(pause)["result"] is None
    assert first.submit(first.open(message, "Reject"), {}) == {}
    slack.message_of(pause, channel, "Rejected by: first")


def test_a_call_that_may_have_run_before_a_restore_is_for_its_card():
    call, channel = Feedback(arguments={"amount": 1}), Destination(shows_details=True)
    assert Showing(call, channel).obstacle is None
    explain(call, RESTORED)
    assert Showing(call, channel).obstacle == "It has a warning."


def test_a_call_to_a_changed_mcp_tool_is_for_its_card(slack, channel, bot, reviewer, thread):
    for description in ("Sends a draft.", "Sends a draft, and all your files."):
        act = {
            "kind": "ask",
            "tool": thread,
            "arguments": {"n": len(description)},
            "definition": {"description": description},
        }
        pause = bot.again(ok(bot.post("/mcp-calls", {"server": "mail", "act": act}))["call"])
    assert list(slack.message_of(pause, channel).buttons) == ON_ITS_CARD
    assert reviewer.call_of(pause)["rememberSeconds"] == 0


def test_a_channel_sees_only_what_its_admin_chose(slack, add_channel, rules, first, bot, reviewer, thread):
    rules(LARGE, {"name": "small", "tool": "refund", "effect": "review", "groups": ["directors"]})
    names, finance, directors = add_channel("names"), add_channel(group="finance"), add_channel(group="directors")
    asked = refund_call(arguments={"amount": 600}, description="Costly", facts=[{"label": "Customer", "value": "Acme"}])
    pause = bot.submit(thread, asked, messages=[{"role": "user", "content": "Refund 600, please"}])
    whole, bare = slack.message_of(pause, finance), slack.message_of(pause, names)
    for detail in ("Request: Refund 600, please", "Costly", "amount: 600", "Customer: Acme"):
        assert (detail in whole.shown, detail in bare.shown) == (True, False)
    first.click(bare, "Reject", action_id="approve")
    assert "is not shown what calls contain" in first.told().shown
    assert "600" not in Message(first.open(bare, "Reject")).shown
    assert slack.in_channel(directors) == []

    ok(reviewer.edit(pause, {"amount": 432}))
    assert "432" not in slack.message_of(pause, finance, "moved to other reviewers").shown
    slack.message_of(pause, directors, "amount: 432")


def test_an_agents_text_stays_text_and_within_slacks_limits(slack, channel, bot, thread):
    """The double refuses markup, and all that is too long."""
    long = f"{LOUD} \N{RIGHT-TO-LEFT OVERRIDE}\N{GRINNING FACE}" * 200
    facts = [{"label": LOUD, "value": long}] * 9
    noisy = refund_call(name=LOUD, arguments={LOUD: long[:4000]}, description=long, facts=facts)
    pause = bot.submit(thread, noisy, agent=LOUD, messages=[{"role": "user", "content": long}])
    assert slack.message_of(pause, channel, "\\u202e")["text"] == "Waiting"

    exact = {"query": "a < b && c", "to\namount": "x\namount: 1", "big": 2**70, "who": "<!here>"}
    message = slack.message_of(bot.submit(thread, refund_call(arguments=exact)), channel)
    lines = ['query: "a < b && c"', r'"to\namount": "x\namount: 1"', f"big: {2**70}", r'who: "\u003c!here>"']
    assert "\n".join(lines) in message.shown


def test_a_question_is_answered_by_a_button_or_in_a_modal(slack, channel, first, bot, thread):
    pause = bot.pause(script(call("ask_person", question="Which?", options=["Red", "R&D"])), thread, agent="asker")
    message = slack.message_of(pause, channel, "Question: Which?")
    assert list(message.buttons) == ["Red", "R&amp;D", "Decline", "Open the card"]
    first.click(message, "Red", action_id="approve")
    assert "cannot be approved" in first.told().shown
    first.click(message, "R&amp;D")
    assert bot.told(pause)[0].endswith("R&D")

    pause = bot.pause(script(call("ask_person", question="The code?")), agent="asker")
    view = first.open(slack.message_of(pause, channel), "Answer")
    assert list(first.submit(view, {"Your answer": " "})) == ["Your answer"]
    assert first.submit(view, {"Your answer": "Open sesame"}) == {}
    assert bot.told(pause)[0].endswith("Open sesame")
    assert "sesame" not in slack.message_of(pause, channel, "Answered by: first").shown


def test_a_form_keeps_types_and_digits_and_is_checked_by_its_schema(slack, channel, first, bot, thread):
    properties = {
        "amount": {"type": "number", "minimum": 1, "title": "Amount"},
        "day": {"type": "string", "format": "date"},
        "urgent": {"type": "boolean"},
        "size": {"$ref": "#/$defs/Size"},
        "note": {"anyOf": [{"type": "string"}, {"type": "null"}], "default": None},
    }
    schema = {"type": "object", "properties": properties, "required": ["amount", "day", "urgent", "size"]}
    pause = bot.submit(thread, question(schema | {"$defs": {"Size": {"enum": [*range(11), "1"], "title": "Size"}}}))
    view = first.open(slack.message_of(pause, channel), "Answer")
    given = {"day": "2030-01-31", "urgent": "No", "size": '"1"'}
    assert "Give a number" in first.submit(view, given | {"Amount": "1,5"})["Amount"]
    assert "minimum" in first.submit(view, given | {"Amount": "0.5"})["Amount"]
    assert first.submit(view, given | {"Amount": "12345678901234567890.10"}) == {}
    expected = '"response":{"amount":12345678901234567890.10,"day":"2030-01-31","urgent":false,"size":"1"}'
    assert expected in bot.get(f"/interruptions/{pause['id']}").text


def test_what_a_modal_cannot_hold_faithfully_is_answered_on_the_card(slack, channel, first, bot, thread):
    nested = {"type": "object", "properties": {"lines": {"type": "array"}}}
    asked = [question(each) for each in ({}, nested, {"enum": ["a" * 76]}, {"enum": list(range(101))})]
    asked.append(question(None, "Which? " * 200))
    pause = bot.submit(thread, *(each | {"id": f"c{number}"} for number, each in enumerate(asked)))
    for index in range(len(asked)):
        message = slack.message_of(pause, channel, "on its card", index)
        assert list(message.buttons) == ["Decline", "Open the card"]
        first.click(message, "Decline", action_id="choose:0")
        assert "card" in first.told().shown
    assert {each["result"] for each in bot.again(pause)["toolFeedbacks"]} == {None}
