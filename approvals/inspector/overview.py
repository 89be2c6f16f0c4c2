"""Figures for the overview's plots."""

import math
import statistics
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any

from django.db.models import Case, Count, Exists, Min, OuterRef, Q, Sum, Value, When
from django.utils import timezone

from approvals.models import Execution, Feedback, InterruptionStatus, Run, states
from sayso import DecisionSource, ExecutionStatus
from sayso.feedback import QUESTION_TOOL

BOUNDS_SECONDS = [60, 600, 3600, 4 * 3600, 86400]
MAX_DECISIONS = 10_000
MAX_BARS = 15


def figures(days: int) -> dict[str, Any]:
    """What waits now, and what has happened in the last `days`."""
    now = timezone.now()
    since = now - timedelta(days=days)
    return {
        "boundsSeconds": BOUNDS_SECONDS,
        "waiting": waiting(now),
        "decisions": decision_times(since),
        "tools": _outcomes(since),
        "agents": _tokens(since),
    }


def _with_status(status: ExecutionStatus) -> Exists:
    return Exists(Execution.objects.filter(feedback=OuterRef("pk"), status=status))


def waiting(now: datetime) -> dict[str, Any]:
    """The calls that need a person, by their age."""
    undecided = Q(result="", interruption__cancelled_at=None)
    calls = Feedback.objects.filter(
        undecided | _with_status(ExecutionStatus.UNKNOWN), interruption__status=InterruptionStatus.PENDING
    )
    younger = {
        str(bound): Count("pk", filter=Q(interruption__created_at__gt=now - timedelta(seconds=bound)))
        for bound in BOUNDS_SECONDS
    }
    found = calls.aggregate(**younger, count=Count("pk"), oldest=Min("interruption__created_at"))
    running_totals = [0, *(found[bound] for bound in younger), found["count"]]
    return {
        "count": found["count"],
        "oldestSeconds": (now - found["oldest"]).total_seconds() if found["oldest"] else None,
        "buckets": [after - before for before, after in pairwise(running_totals)],
    }


def decision_times(since: datetime) -> dict[str, Any]:
    """From a pause to the decision that completed a call's review. Those asked anew or approved ahead are left out."""
    decided = Feedback.objects.filter(source=DecisionSource.REVIEWER, decided_at__gte=since, asked_anew="")
    decided = decided.filter(standing_uid=None)
    moments = decided.order_by("-pk").values_list("decided_at", "interruption__created_at")[:MAX_DECISIONS]
    seconds = sorted((at - asked).total_seconds() for at, asked in moments if at)
    buckets = Counter(bisect_right(BOUNDS_SECONDS, each) for each in seconds)
    return {
        "count": len(seconds),
        "isCapped": len(seconds) == MAX_DECISIONS,
        "medianSeconds": statistics.median(seconds) if seconds else None,
        "slowSeconds": seconds[math.ceil(len(seconds) * 9 / 10) - 1] if seconds else None,
        "buckets": [buckets[number] for number in range(len(BOUNDS_SECONDS) + 1)],
    }


def _outcomes(since: datetime) -> list[dict[str, Any]]:
    never_ran = ~Exists(Execution.objects.filter(feedback=OuterRef("pk")))
    outcome = Case(
        When(_with_status(ExecutionStatus.UNKNOWN), then=Value("UNKNOWN")),
        When(_with_status(ExecutionStatus.FAILED), then=Value("FAILED")),
        When(result__in=["REJECTED", "ANSWERED"], then="result"),
        When((Q(result="") | never_ran) & Q(interruption__cancelled_at__isnull=False), then=Value("CANCELLED")),
        When(result="", then=Value("WAITING")),
        default="result",
    )
    calls = Feedback.objects.filter(interruption__created_at__gte=since).annotate(outcome=outcome)
    by_tool: defaultdict[str, Counter[str]] = defaultdict(Counter)
    counts = calls.order_by().values_list("name", "outcome", "source").annotate(count=Count("pk"))
    for name, kind, source, count in counts:
        state = states.of_decided_call(kind, source)
        by_tool[name]["DECLINED" if (name, state) == (QUESTION_TOOL, "REJECTED") else state] += count
    return _largest([{"name": name, "parts": dict(parts)} for name, parts in by_tool.items()])


def _tokens(since: datetime) -> list[dict[str, Any]]:
    """A hosted agent's tokens include those of the agents inside it."""
    sums = Run.objects.filter(created_at__gte=since).values_list("agent")
    return _largest(
        [
            {"name": agent, "parts": {"PROMPT": prompt, "COMPLETION": completion}}
            for agent, prompt, completion in sums.annotate(Sum("prompt_tokens"), Sum("completion_tokens"))
        ]
    )


def _largest(bars: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """The longest first. Past a screenful, the rest are added up in one with no name."""
    ordered = sorted(bars, key=lambda bar: (-sum(bar["parts"].values()), bar["name"]))
    rest = sum((Counter(bar["parts"]) for bar in ordered[MAX_BARS:]), Counter[str]())
    return ordered[:MAX_BARS] + ([{"name": None, "parts": dict(rest)}] if rest else [])
