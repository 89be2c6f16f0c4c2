from contextlib import ExitStack

import pytest

from tests.support.client import ok, payloads, refused, until
from tests.support.provider import Latch, answers, calls, chunk, repeats, says, stalls, streams

NDJSON = "application/x-ndjson"


def kinds(events):
    return [event["eventType"] for event in events]


def status(client, events):
    return ok(client.get(f"/runs/{events[0]['requestId']}", wait=30))["status"]


@pytest.fixture
def paused(bot, provider, thread):
    provider.replies = [calls("refund", order="A", amount=1), says("All ", "done")]
    return bot.pause("Refund", thread, agent="talker")


def test_a_stream_stays_open_through_a_pause_and_tells_the_whole_run(bot, reviewer, provider, thread, ledger):
    provider.replies = [calls("refund", order="A", amount=1), says("All ", "done")]
    with bot.stream_run("talker", threadId=thread) as stream:
        events = until(stream, "INTERRUPTION")
        pause = events[-1]["payload"]
        assert pause == bot.again(pause)
        reviewer.approve(pause)
        events += stream
    assert [event["sequence"] for event in events] == list(range(1, len(events) + 1))
    assert ("".join(payloads(events, "TOKEN")), payloads(events, "RESULT")) == ("All done", ["All done"])
    assert (events[-1]["eventType"], events[-1]["payload"]) == ("COMPLETE", {"status": "COMPLETED"})
    nodes, stored = payloads(events, "NODE"), ok(bot.get(f"/threads/{thread}/checkpoints", order="oldest"))["items"]
    assert [(each["node"], each["checkpointId"]) for each in nodes] == [
        (each["node"], each["config"]["checkpointId"]) for each in stored
    ]
    assert (nodes[2]["outputType"], nodes[2]["message"]["text"]) == ("AGENT_TOOL_FINISHED", "Refunded 1 on A.")


def test_a_reader_can_reconnect_at_any_number_in_either_format_after_a_restart(own_server, bot, reviewer, paused):
    own_server.restart()
    reviewer.approve(paused)
    run_id = paused["runId"]
    events = bot.events(run_id)
    own_server.restart()
    for seen in range(len(events)):
        assert bot.events(run_id, seen, accept=NDJSON) == events[seen:]
        assert bot.events(run_id, 1, Last_Event_ID=str(seen)) == events[seen:]
    assert bot.get(f"/runs/{run_id}/events", after=len(events)).status_code == 204


def test_the_wire_format_and_text_that_imitates_it(bot):
    text = "x\n\nid: 99\nevent: complete\ndata: {}\n\n\u2028\x85\r"
    run = bot.start(text)
    body = bot.get(f"/runs/{run['id']}/events").text
    blocks = [block.splitlines() for block in body.removesuffix("\n\n").split("\n\n")]
    assert [block[:2] for block in blocks[:2]] == [["id: 1", "event: node"], ["id: 2", "event: token"]]
    assert {len(block) for block in blocks} == {3}
    assert payloads(bot.events(run["id"], accept=NDJSON), "RESULT") == [f"You said: {text}"]


@pytest.mark.parametrize(("accept", "heartbeat"), [("text/event-stream", ": heartbeat"), (NDJSON, "")])
def test_heartbeats_fill_a_pause(bot, paused, accept, heartbeat):
    with bot.http.stream("GET", f"/runs/{paused['runId']}/events?after=3", headers={"Accept": accept}) as response:
        assert next(response.iter_lines()) == heartbeat


@pytest.mark.parametrize(
    ("accept", "given"),
    [
        ("*/*", "application/json"),
        ("application/json, text/event-stream;q=0.5", "application/json"),
        ("Text/Event-Stream", "text/event-stream"),
        (f"{NDJSON}, */*", NDJSON),
        ("text/event-stream; charset=utf-8", "text/event-stream"),
    ],
)
def test_accept_chooses_the_answer(bot, accept, given):
    response = bot.post("/runs", {"agent": "puppet", "input": "Hello"}, {"Accept": accept})
    assert (response.status_code, response.headers["Content-Type"].split(";")[0]) == (201, given)


def test_a_stream_is_refused_with_a_problem_like_any_other(server, bot, paused):
    path = f"/runs/{paused['runId']}/events"
    assert refused(server.client("other-bot").get(path))[0] == 404
    for response in (
        bot.get(path, after=-1),
        bot.get(path, after=99),
        bot.http.get(path, headers={"Last-Event-ID": "x"}),
    ):
        assert refused(response) == (422, "INVALID_REQUEST")
    assert refused(bot.post("/runs", {"agent": "nobody", "input": "Hi"}, {"Accept": NDJSON}))[0] == 404


def test_text_is_sent_while_the_model_is_still_writing(bot, provider):
    provider.replies = [streams(chunk(content="Once "), latch := Latch(), chunk("stop", content="upon"))]
    with bot.stream_run("talker") as stream:
        assert until(stream, "TOKEN")[-1]["payload"] == "Once "
        latch.set()
        assert payloads(stream, "TOKEN") == ["upon"]


def test_a_flood_of_progress_is_merged_and_ends_on_the_latest(bot, provider):
    provider.replies = [calls("count", to=5000), says("Done")]
    progress = payloads(bot.events(bot.start("Count", agent="talker")["id"]), "PROGRESS")
    assert (progress[0]["message"], len(progress) < 5000) == ("Counted 1", True)
    assert progress[-1] == {"step": "count", "message": "Counted 5000", "percent": 100}


def test_a_dropped_answer_is_retried_under_a_new_response_id(bot, provider):
    provider.replies = [streams(chunk(content="Once upon")), says("Once upon a time")]
    events = bot.events(bot.start("Go", agent="talker")["id"])
    assert kinds(events) == ["NODE", "TOKEN", "WARNING", "TOKEN", "NODE", "NODE", "RESULT", "COMPLETE"]
    void, warning, text, node = (event["responseId"] for event in events[1:5])
    assert void == warning != text == node


def test_text_that_a_crash_cut_off_is_voided_too(own_server, bot, provider):
    provider.replies = [streams(chunk(content="Once upon"), stalls), says("Once upon a time")]
    with bot.stream_run("talker") as stream:
        seen = until(stream, "TOKEN")
        own_server.restart()
    warning, token, *_ = bot.events(seen[0]["requestId"], len(seen))
    assert (warning["payload"]["code"], token["payload"]) == ("RECOVERED", "Once upon a time")
    assert token["responseId"] != seen[-1]["responseId"]


@pytest.mark.parametrize(
    ("pieces", "code"),
    [
        ([repeats(chunk(content="word "))], "OUTPUT_TOO_LARGE"),
        ([b"data: [DONE]\n\n", stalls], "EMPTY_RESPONSE"),
        ([stalls], "MODEL_TIMEOUT"),
    ],
    ids=["endless", "empty", "stalled"],
)
def test_a_limit_ends_the_stream_with_its_code(bot, provider, pieces, code):
    provider.replies = [streams(*pieces)]
    with bot.stream_run("limited") as stream:
        *_, error, complete = stream
    assert (error["eventType"], error["code"], list(error["payload"])) == ("ERROR", code, ["message"])
    assert (complete["payload"], provider.closed.wait(10)) == ({"status": "FAILED"}, True)


def test_after_a_retry_complete_is_still_last_and_there_is_no_gap(bot, provider):
    provider.replies = [answers(400, {"error": "No credit"}), says("Hi")]
    run_id = bot.start("Hello", agent="talker")["id"]
    failed = bot.events(run_id)
    ok(bot.post(f"/runs/{run_id}/retry"))
    events = bot.events(run_id)
    assert kinds(failed) == ["NODE", "ERROR", "COMPLETE"]
    assert kinds(events) == ["NODE", "WARNING", "PROGRESS", "TOKEN", "NODE", "NODE", "RESULT", "COMPLETE"]
    assert bot.events(run_id, len(failed)) == events[3:]


def test_an_unknown_outcome_is_told_as_a_second_interruption(bot, reviewer):
    with bot.stream_run("puppet", '[[{"name": "doubt"}]]') as stream:
        reviewer.approve(until(stream, "INTERRUPTION")[-1]["payload"])
        assert until(stream, "INTERRUPTION")[-1]["payload"]["toolFeedbacks"][0]["execution"]["status"] == "UNKNOWN"


def test_closing_the_stream_of_a_start_cancels_the_run_and_the_model_call(bot, provider, thread):
    provider.replies = [streams(chunk(content="Once "), stalls), says("Hi")]
    with bot.stream_run("talker", threadId=thread) as stream:
        seen = until(stream, "TOKEN")
    assert (provider.closed.wait(10), status(bot, seen)) == (True, "CANCELLED")
    assert bot.start("Hello", thread, agent="talker")["result"] == "Hi"


def test_a_cancel_closes_the_model_call_and_nothing_is_parsed(bot, provider):
    provider.replies = [streams(chunk(content='[{"level": "LOW", "score": 0}]'), stalls)]
    with bot.stream_run("lister") as stream:
        ok(bot.post(f"/runs/{until(stream, 'ITEM')[0]['requestId']}/cancel"))
        assert [event["payload"] for event in stream] == [{"status": "CANCELLED"}]
    assert provider.closed.wait(10)


def test_closing_a_get_or_a_stream_that_asked_to_continue_cancels_nothing(bot, provider):
    provider.replies = [streams(chunk(content="Once "), latch := Latch(), chunk("stop", content="upon"))]
    with bot.stream_run("talker", onDisconnect="continue") as stream:
        seen = until(stream, "TOKEN")
    with bot.stream("GET", f"/runs/{seen[0]['requestId']}/events") as stream:
        until(stream, "TOKEN")
    assert ok(bot.get(f"/runs/{seen[0]['requestId']}", wait=0.2))["status"] == "RUNNING"
    latch.set()
    assert status(bot, seen) == "COMPLETED"


def test_closing_the_stream_after_a_pause_cancels_nothing(bot, reviewer, thread, ledger):
    with bot.stream_run("puppet", '[[{"name": "slow"}]]', threadId=thread) as stream:
        pause = until(stream, "INTERRUPTION")[-1]["payload"]
        reviewer.approve(pause)
        ledger.wait_for_entries(1)
    assert not bot.run_of(pause, wait=0.2)["cancelRequested"]
    ledger.release()
    assert bot.told(pause) == ["Finished at last."]


def test_stopping_the_server_does_not_cancel_a_streamed_run(own_server, bot, provider):
    provider.replies = [streams(chunk(content="Once "), stalls), says("Hi")]
    with bot.stream_run("talker") as stream:
        seen = until(stream, "TOKEN")
        own_server.ask_to_stop()
        assert own_server.process.wait(30) == 0
    assert "Traceback" not in own_server.log
    own_server.restart()
    assert status(bot, seen) == "COMPLETED"


def test_a_retried_start_streams_the_same_run(bot, thread):
    body = {"agent": "puppet", "input": "Hello"}
    with bot.stream("POST", "/runs", body, Idempotency_Key=thread) as stream:
        events = list(stream)
    with bot.stream("POST", "/runs", body, Idempotency_Key=thread, Last_Event_ID="2") as stream:
        assert list(stream) == events[2:]


def test_a_stream_ends_once_its_key_is_revoked(own_server, bot, paused):
    with bot.stream("GET", f"/runs/{paused['runId']}/events") as stream:
        until(stream, "INTERRUPTION")
        own_server.sql("DELETE FROM approvals_apikey")
        assert list(stream) == []


def test_the_first_connection_does_not_cancel_a_start_that_was_retried(bot, provider, thread):
    provider.replies = [streams(chunk(content="Once "), latch := Latch(), chunk("stop", content="upon"))]
    body = {"agent": "talker", "input": "Hello"}
    with ExitStack() as first:
        [start] = until(first.enter_context(bot.stream("POST", "/runs", body, Idempotency_Key=thread)), "NODE")
        with bot.stream("POST", "/runs", body, Idempotency_Key=thread) as second:
            first.close()
            assert ok(bot.get(f"/runs/{start['requestId']}", wait=0.2))["status"] == "RUNNING"
            latch.set()
            assert payloads(second, "RESULT") == ["Once upon"]


def test_a_new_run_is_streamed_from_its_start_whatever_was_seen_before(bot):
    with bot.stream("POST", "/runs", {"agent": "puppet", "input": "Hello"}, Last_Event_ID="50") as stream:
        assert next(stream)["sequence"] == 1
