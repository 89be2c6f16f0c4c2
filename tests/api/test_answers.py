"""Answers and questions of hosted agents, and of those that submit their calls."""

import subprocess
import sys

import pytest

from sayso import Client, RemoteSaver, RunnableConfig
from tests.support import asking, release
from tests.support.client import answer, ok, refund_call, refused, submission
from tests.support.ledger import eventually
from tests.support.puppet import call, script


def respond(reviewer, pause, response, index=0, **fields):
    return reviewer.decide(pause, answer(pause, "ANSWERED", index, response=response, **fields))


def test_a_call_allows_no_answer_unless_it_says_so(bot, reviewer, pending_refund):
    [shown] = pending_refund["toolFeedbacks"]
    assert (shown["allowedResults"], shown["responseSchema"]) == (["APPROVED", "REJECTED", "EDITED"], None)
    assert refused(respond(reviewer, pending_refund, "Done")) == (422, "RESULT_NOT_ALLOWED")


def test_the_model_is_told_the_answer_and_the_tool_never_runs(bot, reviewer, thread, ledger):
    calls = [
        call("read", path="a"),
        call("ask_person", question="Which?", options=["x", "y"]),
        call("ask_person", question="Why?"),
    ]
    pause = bot.pause(script(calls), thread, agent="asker")
    assert [(each["isQuestion"], each["responseSchema"]) for each in pause["toolFeedbacks"]] == [
        (False, {"type": "string"}),
        (True, {"type": "string", "enum": ["x", "y"]}),
        (True, {"type": "string"}),
    ]
    assert refused(reviewer.edit(pause, {"path": "b"})) == (422, "RESULT_NOT_ALLOWED")
    assert refused(reviewer.decide(pause, answer(pause, "APPROVED", response="Empty"))) == (422, "INVALID_REQUEST")
    for index, response in [(0, 7), (0, " "), (0, None), (1, "z")]:
        assert refused(respond(reviewer, pause, response, index)) == (422, "INVALID_ARGUMENTS")
    ok(respond(reviewer, pause, "It is empty.", reason="I looked"))
    assert refused(respond(reviewer, pause, "It is full.")) == (409, "ALREADY_DECIDED")
    ok(reviewer.decide(pause, answer(pause, "answered", 1, response="y"), answer(pause, "REJECTED", 2)))
    assert bot.told(pause) == [
        "This call was not run. A person answered in the tool's place: It is empty.\n\nTheir reason: I looked",
        "A person answered: y",
        "A person declined to answer this question.",
    ]
    assert ledger.entries == []


def test_a_submitted_call_that_is_answered_cannot_be_claimed(bot, reviewer, thread):
    schema = {"type": "object", "properties": {"on": {"type": "string", "format": "date"}}, "required": ["on", "n"]}
    pause = bot.submit(thread, refund_call(allowedResults=["approved", "ANSWERED"], responseSchema=schema))
    assert respond(reviewer, pause, {"on": "31.12.2030"}).json()["fields"].keys() == {"on", "n"}
    response = {"on": "2030-12-31", "n": 2**70, "word": f"quince{thread}"}
    ok(respond(reviewer, pause, response))
    shown = bot.call_of(pause)
    assert (shown["result"], shown["response"], shown["allowedResults"]) == (
        "ANSWERED",
        response,
        ["APPROVED", "REJECTED", "ANSWERED"],
    )
    assert refused(bot.claim(pause)) == (409, "NOT_APPROVED")
    assert [each["id"] for each in ok(bot.get("/interruptions", q=f"QUINCE{thread}"))["items"]] == [pause["id"]]


@pytest.mark.parametrize(
    "fields",
    [{"allowedResults": []}, {"allowedResults": ["MAYBE"]}, {"allowed_results": ["APPROVED"]}, {"responseSchema": {}}],
)
def test_a_submission_that_would_allow_other_results_than_it_means_is_refused(bot, thread, fields):
    assert refused(bot.post("/interruptions", submission(thread, refund_call(**fields)))) == (422, "INVALID_REQUEST")


def test_each_question_gets_its_own_answer_across_restarts_and_is_audited_and_erased(
    own_server, bot, reviewer, admin, thread, ledger
):
    survey = bot.start({}, "survey", agent="survey")
    pause = bot.pause({}, thread, agent="interview")
    ok(respond(reviewer, pause, {"city": "Atlantis", "day": "2030-01-01"}))
    for index, response in enumerate([{"city": "Lyon", "day": "2030-01-01"}, True, False], 1):
        [pause] = bot.run_of(pause)["interruptions"]
        if index == 2:
            own_server.kill()
            own_server.start()
        ok(respond(reviewer, pause, response, index))
    assert bot.run_of(pause)["status"] == "COMPLETED"
    assert "city: we do not deliver there" in bot.call_of(pause, 1)["facts"][0]["value"]
    state = ok(bot.get(f"/threads/{thread}/state"))["state"]
    assert (state["to"], state["sure"], len(ledger.entries)) == ("Lyon, Tuesday", [True, False], 5)

    colours = {"left": "red", "right": "blue", "deep": "green"}
    for each in survey["interruptions"]:
        ok(respond(reviewer, each, colours[each["node"]]))
    eventually(lambda: bot.run_of(each)["status"] == "COMPLETED")
    assert ok(bot.get("/threads/survey/state"))["state"] == colours

    assert own_server.command("verifyaudit").returncode == 0
    assert not own_server.sql("SELECT 1 FROM approvals_auditentry WHERE details LIKE ?", "%Lyon%")
    own_server.sql("UPDATE approvals_feedback SET response = 'true' WHERE response = 'false'")
    assert "has an answer that is in no entry" in own_server.command("verifyaudit").stderr
    assert admin.http.delete(f"/threads/{thread}?owner=bot").is_success
    assert own_server.command("verifyaudit").returncode == 0
    assert not own_server.sql("SELECT 1 FROM approvals_decision WHERE response LIKE ?", "%Lyon%")


def test_a_node_asks_through_a_remote_saver(server, reviewer, thread, ledger, monkeypatch):
    monkeypatch.setenv("LEDGER_DIR", str(server.folder))
    with Client(server.url, server.key("bot")) as client:
        graph = asking.one_node("interview", asking.interview).compile(RemoteSaver(client), name="interview")
        output = graph.invoke_and_get_output({}, RunnableConfig(thread))
        for index, response in enumerate([{"city": "Lyon", "day": "2030-01-01"}, False, True]):
            ok(respond(reviewer, reviewer.next_pause(thread), response, index))
            output = graph.invoke_and_get_output(None, output.config)
    assert (output.state["to"], output.state["sure"]) == ("Lyon, Tuesday", [False, True])


RELEASED_PROGRAM = """
import sys, sayso
url, key, thread, run = sys.argv[1:]
assert not hasattr(sayso, "ask_person")
client = sayso.Client(url, key)
[listed] = client.list_interruptions(thread_id=thread)
[of_run] = client.get_run(run).interruptions
for each in (listed, of_run, client.get_interruption(listed.id), client.cancel(listed.id)):
    print(each.tool_feedbacks[0].result, each.tool_feedbacks[0].reason)
"""


def test_the_first_release_reads_an_answered_call_as_one_that_did_not_run(server, bot, reviewer, thread, tmp_path):
    pause = bot.pause(script([call("ask_person", question=each) for each in "AB"]), thread, agent="asker")
    ok(respond(reviewer, pause, "Yes"))
    with Client(server.url, bot.key) as client:
        assert client.get_interruption(pause["id"]).tool_feedbacks[0].result == "ANSWERED"
    program = [sys.executable, "-c", RELEASED_PROGRAM, server.url, bot.key, thread, pause["runId"]]
    done = subprocess.run(
        program, cwd=release.check_out(tmp_path / "release") / "agents", capture_output=True, text=True
    )
    assert done.stdout == "REJECTED A person answered: Yes\n" * 4, done.stderr
