"""`sayso.review`, in the process of the agent that waited. The server's times are used, since that may be a new one."""

from datetime import UTC, datetime

from opentelemetry.context import Context

from sayso.remote.records import Interruption
from sayso.tracing import propagation, spans


def asked_in(interruption: Interruption) -> Context:
    """The span in which it was submitted. It is empty if there was none."""
    return propagation.of_parent(interruption.traceparent)


def record(interruption: Interruption, call_id: str, since: datetime | None = None) -> Context:
    """For a call that is decided or cancelled. `since` is when it was asked anew. Gives a parent for its tool."""
    call = next(each for each in interruption.tool_feedbacks if each.id == call_id)
    parent = asked_in(interruption)
    own = spans.review(
        call.read(interruption.id),
        parent or None,
        since or interruption.created_at,
        interruption.decided_at or datetime.now(UTC),
        agent=interruption.agent,
        thread_id=interruption.thread_id,
        rule=call.rule,
    )
    # With no span around the call, the review's own is all that can keep the two in one trace.
    return parent or own
