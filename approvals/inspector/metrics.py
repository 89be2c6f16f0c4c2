"""Figures for Prometheus. All are read from the store, so they are the same after a restart."""

from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.utils import timezone
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from approvals.inspector import overview
from approvals.models import MOVING, Execution, Run
from approvals.notifications import outbox
from sayso import ExecutionStatus


class _Figures(Collector):
    def collect(self) -> Iterator[Metric]:
        now = timezone.now()
        waiting, decided = overview.waiting(now), overview.decision_times(now - timedelta(hours=1))
        unknown = Execution.objects.filter(status=ExecutionStatus.UNKNOWN, feedback__isnull=False)
        gauges = [
            ("calls_waiting", "Calls that need a person", waiting["count"]),
            ("oldest_call_age_seconds", "How long the oldest of them has waited", waiting["oldestSeconds"] or 0),
            ("unknown_outcomes", "Gated calls whose outcome nobody has settled", unknown.count()),
            (
                "runs_moving",
                "Runs that are at work, or due to be",
                Run.objects.filter(status__in=MOVING, is_queued=False).count(),
            ),
            ("notices_failed", "Notices whose last try failed", outbox.failed().count()),
            ("time_to_decide_median_seconds", "Over the last hour's decisions", decided["medianSeconds"]),
            ("time_to_decide_p90_seconds", "Over the last hour's decisions", decided["slowSeconds"]),
        ]
        if settings.SAYSO.database_url:
            from approvals.wakeups import jobs

            gauges.append(("workers", "Processes that take runs, heard from in the last 30 seconds", jobs.workers()))
        for name, meaning, value in gauges:
            yield GaugeMetricFamily(f"sayso_{name}", meaning, float("nan") if value is None else value)


def exposition() -> bytes:
    """In Prometheus's text format."""
    registry = CollectorRegistry()
    registry.register(_Figures())
    return generate_latest(registry)
