from functools import partial

from tests.support.client import answer, at_once, ok, refused
from tests.support.puppet import call, script


def test_retries_of_a_start_get_one_run_and_one_answer(bot, thread, ledger):
    body = {"agent": "puppet", "input": script(call("read", path="x")), "threadId": thread}
    start = partial(bot.post, "/runs", headers={"Idempotency-Key": thread}, wait=30)
    answers = [ok(each, 201) for each in at_once(*[partial(start, body)] * 6)]
    answers.append(ok(start(dict(reversed(body.items()))), 201))
    assert answers == [answers[0]] * 7
    assert (answers[0]["status"], ledger.entries) == ("COMPLETED", [("read", "x")])
    assert refused(start(body | {"input": "Other"})) == (409, "IDEMPOTENCY_KEY_REUSED")


def test_keys_are_per_account_and_path(server, bot, thread):
    key, body = {"Idempotency-Key": thread}, {"agent": "puppet", "input": "Hello"}
    ours = ok(bot.post("/runs", body, key), 201)
    assert ok(server.client("other-bot").post("/runs", body, key), 201)["id"] != ours["id"]
    ok(bot.post(f"/runs/{ours['id']}/cancel", None, key))


def test_a_retried_decision_gets_its_first_answer_and_a_refusal_is_not_kept(bot, reviewer, pending_refund, thread):
    decide = partial(
        reviewer.post, f"/interruptions/{pending_refund['id']}/decisions", headers={"Idempotency-Key": thread}
    )
    assert refused(decide({"toolFeedbacks": [{"id": "nope", "result": "APPROVED"}]}))[0] == 422
    body = {"toolFeedbacks": [answer(pending_refund, "APPROVED")]}
    first = ok(decide(body))
    bot.told(pending_refund)
    assert ok(decide(body)) == first
