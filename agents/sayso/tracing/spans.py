"""Each span that Sayso records. Without an SDK each is the API's empty span, and nothing is worked out for it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace import INVALID_SPAN, Link, Span, SpanKind, StatusCode

from sayso import exactjson
from sayso.errors import OutcomeUnknown, SaysoError, describe
from sayso.feedback import DecisionSource, ExecutionStatus, ToolFeedback
from sayso.messages import AssistantMessage, Message
from sayso.tracing import content, propagation
from sayso.tracing.propagation import is_on
from sayso.usage import Usage

MAX_NAME_CHARACTERS = 200

_tracer = trace.get_tracer("sayso")
_NOTHING = nullcontext(INVALID_SPAN)


def agent(name: str, thread_id: str, run_id: str = "") -> AbstractContextManager[Span]:
    """Around an agent's work up to its next pause. No span stays open through one: its process may end meanwhile."""
    if not is_on():
        return _NOTHING
    attributes = {"gen_ai.agent.name": name, "gen_ai.conversation.id": thread_id, "sayso.run.id": run_id}
    return _until_done(_start_operation("invoke_agent", name, attributes))


def note_stop(span: Span, *, is_paused: bool) -> None:
    """Say how an agent's work ended."""
    span.set_attribute("sayso.paused", is_paused)


def chat(model: object, messages: Sequence[Message]) -> AbstractContextManager[Span]:
    """Around a call to a model, with its retries. The model may name itself in `model`, and its `provider`."""
    if not is_on():
        return _NOTHING
    name, provider = (getattr(model, each, None) for each in ("model", "provider"))
    # In a user's own class either may be an object, whose text could hold a key.
    name, provider = (each if isinstance(each, str) else "" for each in (name, provider))
    attributes = {"gen_ai.request.model": name, "gen_ai.provider.name": provider}
    span = _start_operation("chat", name, attributes, kind=SpanKind.CLIENT)
    content.add_messages(span, "gen_ai.input.messages", messages)
    return _until_done(span)


def note_reply(span: Span, message: AssistantMessage, usage: Usage | None) -> None:
    """Say what a model answered."""
    if not span.is_recording():
        return
    finish_reason = "tool_call" if message.tool_calls else "stop"
    span.set_attribute("gen_ai.response.finish_reasons", [finish_reason])
    if usage:
        span.set_attribute("gen_ai.usage.input_tokens", usage.prompt_tokens)
        span.set_attribute("gen_ai.usage.output_tokens", usage.completion_tokens)
        span.set_attribute("gen_ai.usage.cache_read.input_tokens", usage.cached_tokens)
    content.add_messages(span, "gen_ai.output.messages", [message], finish_reason=finish_reason)


def start_tool(
    name: str, call_id: str, arguments: Mapping[str, Any], thread_id: str = "", asked_in: Context | None = None
) -> Span:
    """The caller ends it. If the call was `asked_in` another trace, it goes there, with a link to the current span."""
    if not is_on():
        return trace.get_current_span(asked_in) if asked_in else INVALID_SPAN
    attributes = {
        "gen_ai.tool.name": name,
        "gen_ai.tool.type": "function",
        "gen_ai.tool.call.id": call_id,
        "gen_ai.conversation.id": thread_id,
    }
    here = trace.get_current_span().get_span_context()
    there = trace.get_current_span(asked_in or Context()).get_span_context()
    if there.is_valid and there.trace_id != here.trace_id:
        links = [Link(here)] if here.is_valid else []
        span = _start_operation("execute_tool", name, attributes, context=asked_in, links=links)
    else:
        span = _start_operation("execute_tool", name, attributes)
    content.add(span, "gen_ai.tool.call.arguments", arguments)
    return span


def tool(
    name: str, call_id: str, arguments: Mapping[str, Any], thread_id: str = "", asked_in: Context | None = None
) -> AbstractContextManager[Span]:
    """The same, around a tool. Without an SDK the trace still reaches it."""
    span = start_tool(name, call_id, arguments, thread_id, asked_in)
    return _NOTHING if span is INVALID_SPAN else _until_done(span)


def note_outcome(span: Span, status: ExecutionStatus | str, output: str) -> None:
    """Say what a tool did."""
    if not span.is_recording():
        return
    span.set_attribute("sayso.outcome", str(status))
    if status == ExecutionStatus.SUCCEEDED:
        content.add(span, "gen_ai.tool.call.result", output)
    else:
        _note_error(span, OutcomeUnknown.code if status == ExecutionStatus.UNKNOWN else "tool_error", output)


def review(
    call: ToolFeedback,
    parent: Context | None,
    asked_at: datetime,
    ended_at: datetime,
    *,
    agent: str,
    thread_id: str,
    rule: str | None = None,
) -> Context:
    """Record a wait that is over, with its stored times. A call with no result was cancelled. Gives its context."""
    result = "EXPIRED" if call.source is DecisionSource.EXPIRY else call.result or "CANCELLED"
    attributes = {
        "gen_ai.agent.name": agent,
        "gen_ai.conversation.id": thread_id,
        "gen_ai.tool.name": call.name,
        "gen_ai.tool.call.id": call.id,
        "sayso.interruption.id": call.interruption_id,
        "sayso.review.result": result,
        "sayso.review.source": call.source,
        "sayso.review.rule": rule,
    }
    span = _start("sayso.review", attributes, context=parent, start_time=_nanoseconds(asked_at))
    content.add(span, "gen_ai.tool.call.arguments", call.arguments)
    content.add(span, "sayso.review.reason", call.reason)
    content.add(span, "sayso.review.response", call.response)
    span.end(_nanoseconds(max(asked_at, ended_at)))
    return trace.set_span_in_context(span, Context())


def mcp_call(tool_name: str, server: str) -> AbstractContextManager[Span]:
    """Around a client's request to a gate, by the conventions for MCP."""
    if not is_on():
        return _NOTHING
    attributes = {"mcp.method.name": "tools/call", "gen_ai.tool.name": tool_name, "gen_ai.agent.name": server}
    return _until_done(_start(f"tools/call {tool_name}", attributes, kind=SpanKind.SERVER))


def headers_of_new_run(agent_name: str, thread_id: str) -> propagation.Headers:
    """Its caller's or, with none, those of a new trace. Each stretch of the run would otherwise begin its own."""
    if not is_on() or trace.get_current_span().get_span_context().is_valid:
        return propagation.headers()
    span = _start("sayso.run", {"gen_ai.agent.name": agent_name, "gen_ai.conversation.id": thread_id})
    span.end()
    return propagation.headers(trace.set_span_in_context(span))


def made_current(span: Span) -> AbstractContextManager[object]:
    """For one from `start_tool`. It stays open."""
    return _NOTHING if span is INVALID_SPAN else propagation.within(trace.set_span_in_context(span))


def _start_operation(operation: str, subject: str, attributes: Mapping[str, object], **options: Any) -> Span:
    return _start(f"{operation} {subject}".strip(), {"gen_ai.operation.name": operation, **attributes}, **options)


def _start(name: str, attributes: Mapping[str, object], **options: Any) -> Span:
    given = {key: _as_name(value) for key, value in attributes.items() if value}
    return _tracer.start_span(_as_name(name), attributes=given, **options)


def _as_name(value: object) -> str:
    """Callers and models choose these. Half a surrogate pair would cost an exporter its whole batch."""
    return exactjson.storable(str(value)[:MAX_NAME_CHARACTERS])


@contextmanager
def _until_done(span: Span) -> Iterator[Span]:
    # Not the API's own `use_span`, which records an error's text and its stack. Those often quote arguments.
    try:
        with made_current(span):
            yield span
    except Exception as error:
        _note_error(span, error.code if isinstance(error, SaysoError) else type(error).__qualname__, describe(error))
        raise
    finally:
        span.end()


def _note_error(span: Span, kind: str, text: str) -> None:
    span.set_attribute("error.type", kind)
    span.set_status(StatusCode.ERROR, exactjson.storable(text) if content.is_wanted(span) else None)


def _nanoseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 10**6) * 1000
