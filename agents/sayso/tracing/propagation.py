"""Takes a trace from one process to the next, and through a pause: as headers, which can also be stored.

Only W3C's trace context travels. Baggage is the caller's own data, and Sayso neither stores it nor passes it on.
"""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from opentelemetry import context, trace
from opentelemetry.context import Context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

Headers = dict[str, str]

TRACEPARENT = "traceparent"
REVIEW_HEADER = "sayso-review-span"
"""Its sender records `sayso.review` itself, so the server must not count the same wait again."""
NAMES = (TRACEPARENT, "tracestate", REVIEW_HEADER)

_W3C = TraceContextTextMapPropagator()
_RECORDS_REVIEW = context.create_key(REVIEW_HEADER)
_UNCHANGED = nullcontext()


def is_on() -> bool:
    """Whether this process has an SDK."""
    return not isinstance(trace.get_tracer_provider(), (trace.ProxyTracerProvider, trace.NoOpTracerProvider))


def current() -> Context:
    """For `within`, on another thread."""
    return context.get_current()


def headers(of: Context | None = None) -> Headers:
    """Those of the current span. They are empty if there is none."""
    of = context.get_current() if of is None else of
    found: Headers = {}
    if of:
        _W3C.inject(found, of)
        if context.get_value(_RECORDS_REVIEW, of):
            found[REVIEW_HEADER] = "caller"
    return found


def read(given: Mapping[str, Any] | None) -> Context:
    """What some headers say. A `traceparent` that is not valid says nothing."""
    found = Context()
    if not given:
        return found
    if isinstance(parent := given.get(TRACEPARENT), str):
        state = given.get("tracestate")
        found = _W3C.extract({TRACEPARENT: parent, "tracestate": state if isinstance(state, str) else ""})
    return context.set_value(_RECORDS_REVIEW, True, found) if given.get(REVIEW_HEADER) else found


def of_parent(traceparent: object) -> Context:
    """The same, for that one header."""
    return read({TRACEPARENT: traceparent})


def within(given: Context) -> AbstractContextManager[None]:
    """Make it current. An empty one also counts, since a task may have inherited another caller's."""
    return _Attached(given) if given or context.get_current() else _UNCHANGED


def recording_review() -> AbstractContextManager[None]:
    """Around a submission whose `sayso.review` this process will record, if it records anything."""
    return within(context.set_value(_RECORDS_REVIEW, True)) if is_on() else _UNCHANGED


class _Attached(AbstractContextManager[None]):
    def __init__(self, given: Context) -> None:
        self._given = given

    def __enter__(self) -> None:
        self._token = context.attach(self._given)

    def __exit__(self, *exception: object) -> None:
        context.detach(self._token)
