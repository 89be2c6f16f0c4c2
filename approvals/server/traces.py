"""Exports spans, if the standard `OTEL_` variables ask for that. A fault here never keeps the server from starting."""

import logging
import os
from importlib.metadata import entry_points
from typing import Any

from dotenv import dotenv_values
from opentelemetry import trace

from sayso.errors import InvalidDefinition, describe
from sayso.tracing import propagation

logger = logging.getLogger(__name__)

INSTALL = (
    "Install Sayso with its extra otel, or run: pip install opentelemetry-sdk opentelemetry-exporter-otlp-proto-http"
)
_BY_PROTOCOL = {"http/protobuf": "otlp_proto_http", "grpc": "otlp_proto_grpc"}


def start() -> None:
    """Call it once the agents are imported. If they, or `opentelemetry-instrument`, have set an SDK up, that stays."""
    for name, value in dotenv_values(".env", encoding="utf-8-sig").items():
        if name.upper().startswith("OTEL_") and value:
            os.environ.setdefault(name.upper(), value)
    if propagation.is_on() or _setting("OTEL_SDK_DISABLED") == "true":
        return
    try:
        if names := _exporter_names():
            trace.set_tracer_provider(_provider(names))
    except Exception as error:
        logger.warning("OTEL_ variables are set, but no traces will be exported. %s", describe(error))


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip().lower()


def _exporter_names() -> list[str]:
    """With no exporter and no address named, nothing is sent, not even to the standard's default of localhost."""
    has_address = _setting("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or _setting("OTEL_EXPORTER_OTLP_ENDPOINT")
    given = (_setting("OTEL_TRACES_EXPORTER") or ("otlp" if has_address else "")).replace(",", " ").split()
    return [_otlp_name() if name == "otlp" else name for name in given if name != "none"]


def _otlp_name() -> str:
    protocol = _setting("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or _setting("OTEL_EXPORTER_OTLP_PROTOCOL")
    if protocol and protocol not in _BY_PROTOCOL:
        raise InvalidDefinition(f'The protocol "{protocol}" is not one of: {", ".join(_BY_PROTOCOL)}.')
    return _BY_PROTOCOL[protocol or "http/protobuf"]


def _provider(exporter_names: list[str]) -> trace.TracerProvider:
    try:
        from opentelemetry.sdk.resources import OTELResourceDetector, Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError:
        raise InvalidDefinition(INSTALL) from None

    class Provider(TracerProvider):
        def get_tracer(self, instrumenting_module_name: str, *others: Any, **options: Any) -> trace.Tracer:
            # The `mcp` package's spans quote an upstream's errors, credentials and all, and trace every check.
            if instrumenting_module_name == "mcp-python-sdk":
                return trace.NoOpTracer()
            return super().get_tracer(instrumenting_module_name, *others, **options)

    exporters = [_exporter(name) for name in exporter_names]
    ours = Resource.create({"service.name": "sayso"})
    provider = Provider(resource=ours.merge(OTELResourceDetector().detect()))
    for exporter in exporters:
        provider.add_span_processor(BatchSpanProcessor(exporter))
    return provider


def _exporter(name: str) -> Any:
    for found in entry_points(group="opentelemetry_traces_exporter", name=name):
        return found.load()()
    if name == "otlp_proto_http":
        raise InvalidDefinition(INSTALL)
    if name == "otlp_proto_grpc":
        raise InvalidDefinition("For gRPC, run: pip install opentelemetry-exporter-otlp-proto-grpc")
    raise InvalidDefinition(f'OTEL_TRACES_EXPORTER names "{name}", and no installed package has that exporter.')
