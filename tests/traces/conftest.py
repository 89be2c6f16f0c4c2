import pytest
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from sayso.tracing import spans
from tests.external.conftest import client, refund, settings  # noqa: F401
from tests.support import services
from tests.support.collector import Collector
from tests.support.mcp_agent import write_config
from tests.support.mcp_upstream import HttpShop


@pytest.fixture(scope="package")
def collector():
    collector = Collector()
    yield collector
    collector.close()


@pytest.fixture(scope="package")
def server(new_server, collector, tmp_path_factory):
    """It exports. On PostgreSQL, a worker among its `processes` runs the agents."""
    folder = tmp_path_factory.mktemp("traces")
    shop = HttpShop(folder)
    given = write_config(folder, shop={"url": shop.url}, brief={"url": shop.url, "holdSeconds": 0.05})
    given |= {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_BSP_SCHEDULE_DELAY": "50"}
    if services.REDIS_URL:
        given |= {"SAYSO_REDIS_URL": services.REDIS_URL}
    server = new_server(folder, **given, SAYSO_LEASE_SECONDS="15")
    server.processes = {"serve": server}
    if services.REDIS_URL:
        server.processes["worker"] = server.another("worker", OTEL_SERVICE_NAME="worker").start("worker")
    yield server
    for each in server.processes.values():
        each.kill()
    shop.stop()
    assert " ERROR " not in server.log, server.log


@pytest.fixture
def tracer(collector, monkeypatch):
    """An SDK in this process. `set_tracer_provider` could not be undone for the tests that follow."""
    provider = TracerProvider(resource=Resource({"service.name": "agent"}))
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(f"{collector.url}/v1/traces")))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    monkeypatch.setattr(spans, "_tracer", provider.get_tracer("sayso"))
    yield provider.get_tracer("application")
    provider.shutdown()
