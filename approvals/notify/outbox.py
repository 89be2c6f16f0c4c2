"""Queues notices, inside the transaction of the change, and keeps the record of each try."""

from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta
from typing import Any

from django.db.models import Min, QuerySet
from django.utils import timezone

from approvals.dispatch import changes
from approvals.models import Destination, Feedback, Interruption, Notice, Topic
from approvals.prepared import prepared
from sayso import exactjson
from sayso.masking import Masker

TEST = "test"
RETRY_SECONDS = [2, 10, 60, 300, 1800, 7200, 18_000, 36_000]
KEPT_FOR = timedelta(days=30)
MAX_ARGUMENT_CHARACTERS = 5000


def add(interruption: Interruption, news: Mapping[Topic, Sequence[Feedback]]) -> None:
    """One notice for each topic and destination, with the calls that are that destination's business."""
    notices = [
        Notice(destination=destination, interruption=interruption, topic=topic, data=_data(interruption, calls))
        for destination in (_destinations() if news else ())
        for topic, rows in news.items()
        if topic in destination.topics and (calls := [row for row in rows if _is_for(destination, row)])
    ]
    if notices:
        Notice.objects.bulk_create(notices)
        changes.notices_due.announce(interruption.uid)


@prepared
def _destinations() -> QuerySet[Destination]:
    return Destination.objects.all()


def add_test(destination: Destination) -> None:
    """A notice about nothing, which goes the way of any other."""
    changes.notices_due.announce(Notice.objects.create(destination=destination, topic=TEST, data={}).uid)


def _is_for(destination: Destination, row: Feedback) -> bool:
    # Unlike `row.groups`: a call that any reviewer may decide is still escalated to particular groups.
    groups = row.terms.groups + (row.terms.escalate_to if row.is_escalated else [])
    return not destination.group or destination.group.casefold() in map(str.casefold, groups)


def _data(interruption: Interruption, rows: Sequence[Feedback]) -> dict[str, Any]:
    thread = interruption.run.thread
    return {
        "interruptionId": str(interruption.uid),
        "threadId": thread.name,
        "owner": thread.owner_id,
        "agent": interruption.agent,
        "calls": [*map(_call, rows)],
    }


def _call(row: Feedback) -> dict[str, Any]:
    masker = Masker(row.arguments)
    fits = len(exactjson.dumps(row.arguments)) <= MAX_ARGUMENT_CHARACTERS
    return {
        "id": row.call_id,
        "name": row.name,
        "version": row.version,
        "arguments": masker.value(row.arguments) if fits else None,
        "rule": row.rule or None,
        "groups": row.groups,
        "approvalsNeeded": row.terms.approvals,
        "approvedBy": row.approvers,
        "expiresAt": None if row.result else row.due_at,
        "result": row.result or None,
        "source": row.source or None,
        "decidedBy": row.decided_by_id,
        "reason": row.reason and masker.text(row.reason),
    }


def due(busy: Collection[int]) -> list[Notice]:
    """The oldest notice that is due at each destination, other than these."""
    waiting = Notice.objects.filter(due_at__lte=timezone.now()).exclude(destination__in=busy)
    oldest = waiting.values("destination").annotate(first=Min("pk")).values("first")
    return list(Notice.objects.filter(pk__in=oldest).select_related("destination"))


def record(notice: Notice, error: str | None) -> None:
    """Note how a try went. One that failed is due again later, until there have been enough."""
    now, waits = timezone.now(), [] if notice.topic == TEST else RETRY_SECONDS[notice.tries :]
    Notice.objects.filter(pk=notice.pk).update(
        tries=notice.tries + 1,
        error=error or "",
        sent_at=None if error else now,
        due_at=now + timedelta(seconds=waits[0]) if error and waits else None,
    )


def failed() -> QuerySet[Notice]:
    """Notices whose last try failed."""
    return Notice.objects.filter(sent_at=None).exclude(error="")


def retry(destination: Destination) -> int:
    """Make all that have failed there due now. Gives how many."""
    return failed().filter(destination=destination).update(due_at=timezone.now())


def forget_old() -> None:
    """Drop the record of notices that are long over."""
    Notice.objects.filter(due_at=None, created_at__lt=timezone.now() - KEPT_FOR).delete()
