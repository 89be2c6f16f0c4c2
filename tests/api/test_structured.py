"""The five ways to a structured result, on a hosted agent."""

from tests.library.test_scanning import OBJECT, OTHER, RISK
from tests.support.client import ok, payloads, refused, until
from tests.support.ledger import eventually
from tests.support.provider import Latch, calls, chunk, says, streams

SHOWN = {"level": "HIGH", "score": 0.92, "reason": RISK.reason}


def test_a_reader_gets_business_steps_and_one_result_and_no_fragment(bot, provider, thread, ledger):
    provider.replies = [calls("read", path="x"), says(*f"Certainly!\n```JSON\n{OBJECT}\n```")]
    run = bot.start("Rate", thread, agent="rater")
    events = bot.events(run["id"])
    assert payloads(events, "RESULT") == [run["result"]] == [SHOWN]
    assert '"score":0.920' in bot.get(f"/runs/{run['id']}/events").text
    assert [each["step"] for each in payloads(events, "PROGRESS")] == [
        "order",
        "history",
        "model",
        "model",
        "validation",
    ]
    assert (payloads(events, "TOKEN"), "Certainly" in str(events), ledger.entries) == ([], False, [("read", "x")])
    assert ok(bot.get(f"/threads/{thread}/state"))["state"]["output"] == SHOWN


def test_a_run_is_validating_while_its_rules_run(bot, provider, thread, ledger):
    provider.replies = [says('{"level": "LOW", "score": 0, "reason": "wait"}')]
    path = f"/runs/{bot.start('Rate', thread, agent='rater', wait=0)['id']}"
    eventually(lambda: ok(bot.get(path))["status"] == "VALIDATING")
    ledger.release()
    assert ok(bot.get(path, wait=30))["status"] == "COMPLETED"


def test_a_broken_rule_gives_a_warning_a_second_call_and_the_result(bot, provider):
    provider.replies = [says('{"level": "HIGH", "score": 0.1}'), says(OBJECT)]
    events = bot.events(bot.start("Rate", agent="rater")["id"])
    [warning] = payloads(events, "WARNING")
    assert (warning["code"], payloads(events, "RESULT")) == ("SCHEMA_VALIDATION_FAILED", [SHOWN])
    assert "needs a score of 0.5" in provider.requests[1]["messages"][-1]["content"]


def test_answers_that_never_fit_are_kept_for_admins_alone_and_a_retry_asks_afresh(bot, admin, provider, thread):
    provider.replies = [*[says('{"level": "raw words"}')] * 3, says(OBJECT)]
    run = bot.start("Rate", thread, agent="rater")
    *events, error, _ = bot.events(run["id"])
    assert (len(payloads(events, "WARNING")), error["code"], error["retryable"]) == (
        2,
        "SCHEMA_VALIDATION_FAILED",
        True,
    )
    assert "raw words" not in str([run, events, error, bot.messages(thread)])
    assert ok(admin.get(f"/runs/{run['id']}"))["rawTexts"] == ['{"level": "raw words"}'] * 3
    ok(bot.post(f"/runs/{run['id']}/retry"))
    assert payloads(bot.events(run["id"]), "RESULT") == [SHOWN]


def test_a_decision_is_reviewed_across_a_restart_and_then_explained(own_server, bot, reviewer, provider):
    provider.replies = [says(OBJECT), says("Really it is ", OTHER)]
    pause = bot.pause("Rate", agent="decider")
    own_server.restart()
    assert refused(reviewer.edit(pause, SHOWN | {"level": "?"})) == (422, "INVALID_ARGUMENTS")
    ok(reviewer.edit(pause, SHOWN | {"score": 0.6}))
    events, final = bot.events(pause["runId"]), SHOWN | {"score": 0.6}
    assert ("".join(payloads(events, "TOKEN")), payloads(events, "RESULT")) == (f"Really it is {OTHER}", [final])
    assert [node["result"] for node in payloads(until(iter(events), "TOKEN"), "NODE") if "result" in node] == [final]
    assert bot.call_of(pause)["execution"]["status"] == "SUCCEEDED"


def test_a_crash_in_the_explanation_keeps_the_decision_and_asks_nobody_again(own_server, bot, reviewer, provider):
    provider.replies = [says(OBJECT), streams(chunk(content="It is"), Latch()), says("It is risky.")]
    with bot.stream_run("decider") as stream:
        pause = until(stream, "INTERRUPTION")[-1]["payload"]
        reviewer.approve(pause)
        until(stream, "TOKEN")
        own_server.restart()
    assert (bot.run_of(pause)["result"], len(provider.requests)) == (SHOWN, 3)


def test_streamed_text_that_proves_invalid_is_withdrawn(bot, provider):
    provider.replies = [says("It looks fine."), says("It looks risky. ", OBJECT)]
    stream = iter(bot.events(bot.start("Review", agent="writer")["id"]))
    *void, warning = until(stream, "WARNING")
    assert (payloads(void, "TOKEN"), void[-2]["responseId"]) == (["It looks fine."], warning["responseId"])
    rest = list(stream)
    assert ("".join(payloads(rest, "TOKEN")), payloads(rest, "RESULT")) == (f"It looks risky. {OBJECT}", [SHOWN])


def test_each_item_is_sent_as_soon_as_it_is_whole(bot, provider):
    provider.replies = [
        streams(chunk(content=f"[{OBJECT}, {OBJECT[:20]}"), latch := Latch(), chunk("stop", content=f"{OBJECT[20:]}]"))
    ]
    with bot.stream_run("lister") as stream:
        assert until(stream, "ITEM")[-1]["payload"] == {"index": 0, "data": SHOWN}
        latch.set()
        rest = list(stream)
    assert (payloads(rest, "ITEM"), payloads(rest, "RESULT")) == ([{"index": 1, "data": SHOWN}], [[SHOWN, SHOWN]])


def test_a_long_list_is_stored_in_several_batches_and_in_order(bot, provider):
    provider.replies = [says(f"[{', '.join([OTHER] * 1000)}]")]
    events = bot.events(bot.start("Rate", agent="lister")["id"])
    assert [item["index"] for item in payloads(events, "ITEM")] == list(range(1000))
    assert [event["eventType"] for event in events[-4:]] == ["NODE", "NODE", "RESULT", "COMPLETE"]
