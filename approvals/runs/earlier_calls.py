"""An owner's latest calls to a tool, for the finders that know a repeat or an unusual amount."""

from collections.abc import Collection
from datetime import datetime
from operator import attrgetter
from typing import Any

from django.db.models import BigIntegerField, CharField, F, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce, Substr
from django.db.models.lookups import Exact
from django.utils import timezone

from approvals.db.prepared import prepared
from approvals.findings import Earlier
from approvals.models import Execution, Feedback, Thread
from approvals.review import loaders
from sayso import exactjson
from sayso.feedback import APPROVING

LOOKED_AT = 100
# Among the latest calls of all owners, so that the time does not grow with the store.
SEARCHED = 1000
MAX_CHARACTERS = 4000

_FATES: dict[str | None, Any] = {"CLAIMED": "ran", "SUCCEEDED": "ran", "UNKNOWN": "unknown", "FAILED": "failed"}


def of(
    owner: str, thread: str, tool: str, *, but_for: Collection[int] = (), before: datetime | None = None
) -> list[Earlier]:
    """Oldest first. `but_for` are the numbers of calls to leave out. Large calls are left out too."""
    now = before or timezone.now()
    found = []
    for pk, start, result, status, cancelled_at, at, is_in_thread in _reviewed(owner, thread, tool):
        if pk not in but_for and at <= now and len(start) <= MAX_CHARACTERS:
            fate = _FATES.get(status) or _fate_before_running(result, is_cancelled=bool(cancelled_at))
            found.append(Earlier(exactjson.loads(start), fate, now - at, bool(is_in_thread)))
    for start, status, at, thread_name in _unreviewed(owner, tool):
        if at < now and len(start) <= MAX_CHARACTERS and status in _FATES:
            found.append(Earlier(exactjson.loads(start)["arguments"], _FATES[status], now - at, thread_name == thread))
    return sorted(found, key=attrgetter("age"))[:LOOKED_AT][::-1]


def _fate_before_running(result: str, *, is_cancelled: bool) -> Any:
    if is_cancelled or (result and result not in APPROVING):
        return "rejected"
    return "approved" if result else "waiting"


def _start_of(column: str) -> Substr:
    return Substr(column, 1, MAX_CHARACTERS + 1, output_field=CharField())


def _latest_of(rows: QuerySet[Any]) -> QuerySet[Any]:
    newest_first = rows.order_by("-pk")
    # A bound is quicker than a list of the latest, which the database would have to build.
    oldest = Coalesce(Subquery(newest_first.values("pk")[SEARCHED : SEARCHED + 1]), 0, output_field=BigIntegerField())
    return newest_first.filter(pk__gt=oldest)


@prepared
def _reviewed(owner: str, thread: str, tool: str) -> QuerySet[Any]:
    to_tool = Feedback.objects.filter(name=tool)
    status = Subquery(loaders.standing_executions().filter(feedback=OuterRef("pk")).values("status")[:1])
    rows = _latest_of(to_tool).filter(interruption__owner_name=owner)
    own_thread = Subquery(Thread.objects.filter(owner__username=owner, name=thread).values("pk")[:1])
    pause = ("interruption__cancelled_at", "interruption__created_at", Exact(F("interruption__thread"), own_thread))
    return rows.values_list("pk", _start_of("arguments"), "result", status, *pause)[:LOOKED_AT]


@prepared
def _unreviewed(owner: str, tool: str) -> QuerySet[Any]:
    """Hosted calls that ran with no person asked, as a rule's small refunds do."""
    rows = _latest_of(Execution.objects.filter(unreviewed_tool=tool)).filter(checkpoint__run__owner_name=owner)
    return rows.values_list(_start_of("unreviewed"), "status", "claimed_at", "checkpoint__thread__name")[:LOOKED_AT]
