"""Takes spans as an OpenTelemetry collector does: OTLP over HTTP, in protobuf."""

import secrets
from dataclasses import dataclass

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.ledger import eventually
from tests.support.loopback import Loopback, QuietHandler


@dataclass(frozen=True)
class Span:
    """`start` and `end` are in seconds. `text` is all that it holds."""

    name: str
    trace: str
    id: str
    parent: str
    start: float
    end: float
    attributes: dict
    links: list
    error: str | None
    service: str
    text: str


class Caller:
    """A span of somebody else's."""

    def __init__(self, flags="01"):
        self.trace, self.id = secrets.token_hex(16), secrets.token_hex(8)
        self.headers = {"traceparent": f"00-{self.trace}-{self.id}-{flags}"}


class Collector(Loopback):
    def __init__(self):
        self.spans = spans = []

        class Handler(QuietHandler):
            def do_POST(self):
                assert self.path == "/v1/traces"
                request = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["Content-Length"])))
                for each in request.resource_spans:
                    spans.extend(_read(span, each.resource) for scope in each.scope_spans for span in scope.spans)
                self.send_response(200)
                self.send_header("Content-Length", "0")
                self.end_headers()

        super().__init__(Handler)

    def of(self, trace, count):
        """A trace's spans as they began, once there are this many."""
        eventually(lambda: sum(each.trace == trace for each in self.spans) >= count)
        return sorted((each for each in self.spans if each.trace == trace), key=lambda each: each.start)

    def trace_of(self, thread):
        """The id of the first trace that names this thread."""
        return self.find(None, {"gen_ai.conversation.id": thread}).trace

    def find(self, trace, attributes):
        """The first span that has these, once there is one."""

        def fits(span):
            return trace in (None, span.trace) and attributes.items() <= span.attributes.items()

        return eventually(lambda: next(filter(fits, self.spans), None))


def paths(spans):
    """Each span's name, after those of the spans that it is in."""
    by_id = {each.id: each for each in spans}

    def path(span):
        return f"{path(by_id[span.parent])} > {span.name}" if span.parent in by_id else span.name

    return [path(each) for each in spans]


def _values(attributes):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in attributes}


def _read(span, resource):
    return Span(
        name=span.name,
        trace=span.trace_id.hex(),
        id=span.span_id.hex(),
        parent=span.parent_span_id.hex(),
        start=span.start_time_unix_nano / 1e9,
        end=span.end_time_unix_nano / 1e9,
        attributes=_values(span.attributes),
        links=[link.span_id.hex() for link in span.links],
        error=span.status.message if span.status.code == span.status.STATUS_CODE_ERROR else None,
        service=_values(resource.attributes)["service.name"],
        text=str(span),
    )
