"""What an agent's own process records."""

import json
import subprocess
import sys
from contextlib import contextmanager, suppress
from datetime import datetime
from importlib.metadata import version

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes
from packaging.version import Version

import sayso
from sayso import AssistantMessage, ModelReply, ToolCall, ToolFeedback, Usage
from sayso.adapters.langgraph import run_with_review
from sayso.testing import reviewing
from sayso.tracing import content
from tests.docs.test_examples import EXAMPLE
from tests.support import frameworks, langgraph_graphs
from tests.support.client import meanwhile, ok, submission
from tests.support.collector import Caller, paths
from tests.support.server import ROOT


@pytest.fixture
def traced(tracer, collector):
    """Around some work. Gives a function that gives the spans of its trace."""

    @contextmanager
    def traced(name="request"):
        with tracer.start_as_current_span(name) as span:
            yield lambda: collector.of(f"{span.get_span_context().trace_id:032x}", 1)

    return traced


@pytest.mark.parametrize("framework", frameworks.EVERY_GATE)
def test_every_gate_records_the_review_and_the_tool_under_the_current_span(framework, traced, tracer, thread):
    def refund(order: str, amount: int) -> str:
        """Refund an order."""
        tracer.start_span("bank").end()
        return "private"

    with reviewing(ToolFeedback.approve), traced() as spans:
        framework(refund, thread, {"order": "private", "amount": 1}).run()
    tool = "request > execute_tool refund"
    assert paths(spans()) == ["request", "request > sayso.review", tool, f"{tool} > bank"]
    assert [each.name for each in spans() if "private" in each.text] == []


@pytest.mark.usefixtures("settings")
def test_a_run_that_is_resumed_in_another_trace_ends_the_first(traced, collector, refund, bot, reviewer, thread):
    with traced("asking") as asking:
        resume = frameworks.PydanticAI(refund, thread, pause=True).run()
    pause = ok(reviewer.approve(reviewer.next_pause(thread)))
    with traced("resuming") as resuming:
        resume(), resume()
    # The server exports in order, so by this one's span it would have sent a second review of that call.
    later = Caller()
    ok(reviewer.reject(ok(bot.post("/interruptions", submission(f"{thread}-2"), later.headers), 201)))
    collector.of(later.trace, 1)
    assert paths(asking()) == ["asking", "asking > sayso.review", "asking > execute_tool refund"]
    _, review, tool = asking()
    times = [datetime.fromisoformat(pause[name]).timestamp() for name in ("createdAt", "decidedAt")]
    assert ([review.start, review.end], review.service) == (pytest.approx(times, abs=0.001, rel=0), "agent")
    assert tool.links == [each.id for each in resuming()]


def test_the_client_sends_its_trace_with_a_run(traced, client, collector):
    with traced() as spans:
        client.start_run("sequence", '{"thread": "t"}')
    assert "request > invoke_agent sequence > invoke_agent b > chat" in paths(collector.of(spans()[0].trace, 6))


def test_with_no_span_around_it_a_call_is_still_one_trace(tracer, collector, thread):
    with reviewing(ToolFeedback.approve):
        meanwhile(sayso.gate(thread_id=thread)(frameworks.new_call_id))()
    spans = collector.of(collector.trace_of(thread), 2)
    assert paths(spans) == ["sayso.review", "sayso.review > execute_tool new_call_id"]


def test_a_graphs_own_interrupt_is_one_review(traced, thread):
    class Unwritten:
        write = wait_for_release = staticmethod(lambda *entry: None)

    graph = langgraph_graphs.refunding(Unwritten, InMemorySaver())
    with reviewing(ToolFeedback.approve), traced() as spans:
        run_with_review(graph, {"messages": "Refund me"}, {"configurable": {"thread_id": thread}}, agent="support")
    agent = "request > invoke_agent support"
    assert paths(spans()) == ["request", agent, f"{agent} > sayso.review", f"{agent} > execute_tool refund"]


class Model:
    model, provider = "small", "acme"

    async def complete(self, request, stream):
        if len(request.messages) > 1:
            raise ValueError("private fault")
        return ModelReply(
            AssistantMessage(tool_calls=[ToolCall("pay", {"to": "private"}, "c")]), Usage(7, 3, 10, cached_tokens=5)
        )


@pytest.mark.parametrize("is_wanted", [False, True])
def test_texts_are_left_out_unless_they_are_asked_for(is_wanted, traced, monkeypatch):
    def pay(to: str) -> str:
        """Pay."""
        raise KeyError(to)

    monkeypatch.setenv(content.VARIABLE, " True" if is_wanted else "false")
    agent = sayso.ReactAgent(name="payer", model=Model(), tools=[pay], hooks=[sayso.HumanInTheLoopHook({"pay": ""})])
    with traced() as found, suppress(ValueError):
        pause = agent.invoke_and_get_output("private")
        agent.invoke(None, pause.config.with_feedback([pause.tool_feedbacks[0].edit({"to": "private"}, "private")]))
    _, _, chat, review, failed, tool, _ = spans = found()
    assert (chat.name, chat.attributes["gen_ai.provider.name"]) == ("chat small", "acme")
    counts = [chat.attributes[f"gen_ai.usage.{each}_tokens"] for each in ("input", "output", "cache_read.input")]
    assert counts == [7, 3, 5]
    assert [each.attributes["error.type"] for each in (tool, failed)] == ["tool_error", "ValueError"]
    known = set(filter(lambda each: isinstance(each, str), vars(gen_ai_attributes).values()))
    # The oldest SDK that Sayso supports comes with conventions from before these names.
    if Version(version("opentelemetry-sdk")) >= Version("1.40"):
        assert {name for each in spans for name in each.attributes if name.startswith("gen_ai.")} < known
    if not is_wanted:
        assert [each.name for each in spans if "private" in each.text] == []
        return
    [message] = json.loads(chat.attributes["gen_ai.input.messages"])
    assert message == {"role": "user", "parts": [{"type": "text", "content": "private"}]}
    assert (review.attributes["sayso.review.reason"], tool.error) == ("private", "KeyError: 'private'")
    assert tool.attributes["gen_ai.tool.call.arguments"] == '{"to":"private"}'


def test_the_example_prints_what_its_page_says():
    [(code, printed)] = EXAMPLE.findall((ROOT / "docs/operate/traces.md").read_text())
    assert subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60) == printed
