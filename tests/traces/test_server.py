"""What a server exports, through the real SDK and exporter."""

import json
import sys
from datetime import datetime

import pytest
from opentelemetry import trace

from approvals.server import traces
from tests.support import teams
from tests.support.client import ok, submission
from tests.support.collector import Caller, paths
from tests.support.mcp_agent import McpAgent, said, waiting
from tests.support.puppet import call, script


def start(bot, headers, input, agent="puppet", **fields):
    return ok(bot.post("/runs", {"agent": agent, "input": input, **fields}, headers, wait=30), 201)


def named(spans, name):
    [span] = [each for each in spans if each.name == name]
    return span


def test_one_trace_runs_from_the_caller_through_a_restart_to_the_tool(server, collector, bot, reviewer, thread):
    caller = Caller()
    run = start(bot, caller.headers, script(call("refund", order="private", amount=100)), threadId=thread)
    [pause] = run["interruptions"]
    collector.of(caller.trace, 2)
    for command, process in server.processes.items():
        process.kill()
        process.start(command)
    decided = ok(reviewer.edit(pause, {"order": "private", "amount": 40}, reason="private"))
    spans = collector.of(caller.trace, 6)
    agent = "invoke_agent puppet"
    inside = [f"{agent} > {each}" for each in ("chat", "sayso.review", "execute_tool refund")]
    assert paths(spans) == [agent, inside[0], inside[1], agent, inside[2], inside[0]]
    before, _, review, after, tool, _ = spans
    assert (before.parent, after.parent, review.parent) == (caller.id, caller.id, before.id)
    assert [each.attributes["sayso.paused"] for each in (before, after)] == [True, False]
    assert after.attributes["sayso.run.id"] == run["id"]
    asked_at, decided_at = (datetime.fromisoformat(decided[name]).timestamp() for name in ("createdAt", "decidedAt"))
    assert (review.start, review.end) == pytest.approx((asked_at, decided_at), abs=(decided_at - asked_at) / 4, rel=0)
    assert review.attributes.items() > {"sayso.review.result": "EDITED", "sayso.interruption.id": pause["id"]}.items()
    assert (tool.attributes["sayso.outcome"], tool.attributes["gen_ai.conversation.id"]) == ("SUCCEEDED", thread)
    assert (review.service, tool.service) == ("sayso", "worker" if "worker" in server.processes else "sayso")
    assert [each.name for each in spans if "private" in each.text] == []


def test_children_and_parallel_branches_are_inside_their_callers(collector, bot, reviewer, thread):
    nested, parallel = Caller(), Caller()
    plan = teams.plan(thread, lead=["deputy"], deputy=["a"], a=[teams.refund("A")])
    ok(reviewer.approve(start(bot, nested.headers, plan, "lead")["interruptions"][0]))
    inner = "invoke_agent lead > execute_tool deputy > invoke_agent deputy > execute_tool a > invoke_agent a"
    assert {f"{inner} > sayso.review", f"{inner} > execute_tool refund"} < set(paths(collector.of(nested.trace, 18)))

    plan = teams.plan(thread, a=[teams.refund("A")], b=[teams.refund("B")])
    run = start(bot, parallel.headers, plan, "parallel")
    ok(reviewer.reject(next(each for each in run["interruptions"] if each["agent"] == "a")))
    bot.run_of({"runId": run["id"]})
    ok(bot.post(f"/runs/{run['id']}/cancel"))
    results = {"a": "REJECTED", "b": "CANCELLED"}
    for name, result in results.items():
        review = collector.find(parallel.trace, {"sayso.review.result": result})
        spans = collector.of(parallel.trace, 1)
        assert paths(spans)[spans.index(review)] == f"invoke_agent parallel > invoke_agent {name} > sayso.review"


@pytest.mark.parametrize("traceparent", ["nonsense", f"00-{'0' * 32}-{'1' * 16}-01", "00-" + "\xe9" * 900])
def test_a_bad_traceparent_is_ignored_and_the_run_has_one_trace_of_its_own(
    collector, bot, reviewer, thread, traceparent
):
    headers = {"traceparent": traceparent.encode("latin-1")}
    run = start(bot, headers, script(call("refund", order="A", amount=1)), threadId=thread)
    ok(reviewer.approve(run["interruptions"][0]))
    spans = collector.of(collector.trace_of(thread), 7)
    assert [each.name for each in spans if not each.parent] == ["sayso.run"]


def test_a_submission_has_its_review_once_unless_its_caller_is_not_sampled(collector, bot, reviewer, thread):
    unsampled, caller = Caller("00"), Caller()
    for each in (unsampled, caller):
        pause = ok(bot.post("/interruptions", submission(thread), each.headers), 201)
        assert pause["traceparent"] == each.headers["traceparent"]
        assert reviewer.decide(pause, *[{"id": name, "result": "APPROVED"} for name in ("c1", "absent")]).is_error
        ok(reviewer.reject(pause))
    [review] = collector.of(caller.trace, 1)
    assert (review.parent, review.attributes["sayso.review.result"], review.error) == (caller.id, "REJECTED", None)
    assert collector.of(unsampled.trace, 0) == []


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_gateway_takes_a_trace_from_meta_to_the_upstream(server, collector, reviewer, thread, mode):
    first, second = Caller(), Caller()
    with McpAgent.at(server, "brief", mode=mode) as agent:
        meta = first.headers | {"tracestate": "a=unreviewed", "baggage": "a=unreviewed"}
        held = agent.do("call_tool", "tell", {"order": thread}, meta=meta)
        ok(reviewer.approve(waiting(reviewer, thread)))
        told = said(agent.do("call_tool", "sayso_wait", {"id": held.meta["sayso/interruptionId"]}, meta=second.headers))
    spans = collector.of(first.trace, 3)
    assert paths(spans) == ["tools/call tell", "tools/call tell > sayso.review", "tools/call tell > execute_tool tell"]
    assert (spans[0].parent, spans[2].links) == (first.id, [each.id for each in collector.of(second.trace, 1)])
    assert (json.loads(told)["meta"]["traceparent"], "unreviewed" in told) == (
        f"00-{first.trace}-{spans[2].id}-01",
        False,
    )


def test_the_gateway_reads_the_header_if_meta_is_bad_and_exports_no_error_text(server, collector, reviewer, thread):
    caller = Caller()
    with McpAgent.at(server, "shop", headers=caller.headers) as agent:
        arguments = {"order": thread, "words": "private"}
        refusal = agent.portal.start_task_soon(
            lambda: agent.client.call_tool("refuse", arguments, meta={"traceparent": 7})
        )
        ok(reviewer.approve(waiting(reviewer, thread)))
        assert "private" in str(refusal.exception(30))
    spans = collector.of(caller.trace, 3)
    assert named(spans, "execute_tool refuse").attributes["error.type"] == "tool_error"
    assert [each.name for each in collector.spans if each.service == "sayso" and "private" in each.text] == []


@pytest.mark.parametrize(
    ("variables", "missing", "said"),
    [
        ("OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:1", "opentelemetry.sdk.trace", "pip install opentelemetry-sdk"),
        (
            "OTEL_TRACES_EXPORTER=OTLP\r\nOTEL_EXPORTER_OTLP_PROTOCOL=grpc",
            "",
            "pip install opentelemetry-exporter-otlp-p",
        ),
        ("OTEL_TRACES_EXPORTER=otlp\nOTEL_EXPORTER_OTLP_PROTOCOL=smoke", "", '"smoke" is not one of'),
        ("OTEL_TRACES_EXPORTER=jeager", "", 'names "jeager"'),
        ("OTEL_TRACES_EXPORTER=none\nOTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:1", "", ""),
        ("OTEL_SDK_DISABLED=True\nOTEL_TRACES_EXPORTER=console", "", ""),
        ("OTEL_SERVICE_NAME=shop", "", ""),
    ],
)
def test_settings_that_export_nothing_say_why(variables, missing, said, tmp_path, monkeypatch, caplog):
    (tmp_path / ".env").write_text(variables)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.environ", {})
    monkeypatch.setitem(sys.modules, missing, None)
    monkeypatch.setattr(trace, "set_tracer_provider", lambda provider: pytest.fail("It exports."))
    traces.start()
    assert [said in each for each in caplog.messages] == ([True] if said else [])
