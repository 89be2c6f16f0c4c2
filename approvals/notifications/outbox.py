"""Queues notices, inside the transaction of the change, and keeps the record of each try."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Min, QuerySet
from django.utils import timezone

from approvals.accounts.names import in_any_case
from approvals.accounts.reviewers import Reviewers
from approvals.db.prepared import prepared
from approvals.models import Channel, Destination, Feedback, Interruption, Notice, Topic
from approvals.wakeups import changes
from sayso import ExecutionStatus, exactjson
from sayso.masking import Masker

TEST = "test"
UPDATE = "message.update"
RETRY_SECONDS = [2, 10, 60, 300, 1800, 7200, 18_000, 36_000]
MAX_RETRY_AFTER_SECONDS = 6 * 3600
KEPT_FOR = timedelta(days=30)
MAX_ARGUMENT_CHARACTERS = 5000
ASKING = (Topic.REQUESTED, Topic.ESCALATED, Topic.UNKNOWN)


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a notice was not taken, in words for an admin, and what its receiver asked of us."""

    text: str
    retry_after_seconds: float | None = None
    is_gone: bool = False
    is_throttled: bool = False
    """Whether the receiver only limits the rate of this kind of notice, which then has not failed."""


def add(interruption: Interruption, news: Mapping[Topic, Sequence[Feedback]]) -> None:
    """One notice for each topic and destination, with the calls that are that destination's business."""
    notices = [
        Notice(
            destination=destination,
            interruption=interruption,
            topic=topic,
            data=_data(interruption, calls),
            due_at=_first_chance(destination),
        )
        for destination in (_destinations() if news else ())
        for topic, rows in news.items()
        if topic in destination.topics
        for calls in _in_messages(destination, [row for row in rows if is_for(destination, row)])
    ]
    if notices:
        Notice.objects.bulk_create(notices)
        changes.notices_due.announce(interruption.uid)


def _in_messages(destination: Destination, rows: list[Feedback]) -> list[list[Feedback]]:
    """In the Slack app, each call has a message of its own, for its buttons."""
    if destination.channel == Channel.SLACK_APP:
        return [[row] for row in rows]
    return [rows] if rows else []


@prepared
def _destinations() -> QuerySet[Destination]:
    return Destination.objects.filter(stopped_at=None)


def _first_chance(destination: Destination) -> datetime:
    now = timezone.now()
    return max(now, destination.held_until or now)


def add_test(destination: Destination) -> None:
    """A notice about nothing, which goes the way of any other, but also to a destination that is held or stopped."""
    changes.notices_due.announce(Notice.objects.create(destination=destination, topic=TEST, data={}).uid)


def add_update(destination: Destination, data: Mapping[str, object]) -> None:
    """A notice that changes an earlier message. It has no interruption, so that it outlives an erasure."""
    changes.notices_due.announce(Notice.objects.create(destination=destination, topic=UPDATE, data=data).uid)


def is_for(destination: Destination, row: Feedback) -> bool:
    """Whether a call is this destination's business."""
    # Unlike `row.groups`: a call that any reviewer may decide is still escalated to particular groups.
    groups = row.terms.groups + (row.terms.escalate_to if row.is_escalated else [])
    return not destination.group or in_any_case(destination.group) in map(in_any_case, groups)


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
    """A response is left out: it may be a password or a code, and nothing about it would show that."""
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
        "question": masker.text(row.description[:MAX_ARGUMENT_CHARACTERS]) if row.is_question else None,
    }


def due(busy: Collection[int]) -> list[Notice]:
    """The oldest notice that is due at each destination, other than these."""
    waiting = Notice.objects.filter(due_at__lte=timezone.now()).exclude(destination__in=busy)
    oldest = waiting.values("destination").annotate(first=Min("pk")).values("first")
    notices = list(Notice.objects.filter(pk__in=oldest).select_related("destination", "interruption__run__thread"))
    for notice in notices:
        if notice.interruption and notice.topic in ASKING:
            _bring_up_to_date(notice, notice.interruption)
    return notices


def _bring_up_to_date(notice: Notice, interruption: Interruption) -> None:
    """A notice that asks for a person may be sent long after it was queued. This changes it in memory only."""
    queued = {call["id"]: call for call in notice.data["calls"]}
    rows = Feedback.objects.filter(interruption=interruption, call_id__in=queued)
    if notice.topic == Topic.UNKNOWN:
        waiting = list(rows.filter(executions__status=ExecutionStatus.UNKNOWN))
    else:
        undecided = [] if interruption.cancelled_at else rows.filter(result="")
        # A call that has been edited or asked anew since has a notice of its own.
        same = [row for row in undecided if row.version == queued[row.call_id]["version"]]
        waiting = [row for row in same if is_for(notice.destination, row)]
    reviewers = Reviewers.of_all()
    for call in queued.values():
        call["isWaiting"] = call["isStuck"] = False
    for row in waiting:
        call = queued[row.call_id]
        call |= _call(row)
        call["isWaiting"] = True
        call["isStuck"] = not row.result and len(reviewers.deciders(row, interruption)) < row.terms.approvals


def is_outdated(notice: Notice) -> bool:
    """Whether it would ask a person for what is no longer wanted. A webhook is a record, and gets every event."""
    if notice.topic not in ASKING or notice.destination.channel == Channel.WEBHOOK:
        return False
    return not any(call["isWaiting"] for call in notice.data["calls"])


def drop(notice: Notice) -> None:
    """Record that it was not needed."""
    Notice.objects.filter(pk=notice.pk).update(due_at=None, error="")


@transaction.atomic
def record(notice: Notice, failure: Failure | None) -> None:
    """Note how a try went. One that failed is due again later, until there have been enough."""
    now, row = timezone.now(), Notice.objects.filter(pk=notice.pk)
    if failure is None and notice.topic == UPDATE:
        row.delete()  # Its record would only push the other notices off their page.
        return
    if failure is None:
        row.update(tries=notice.tries + 1, error="", sent_at=now, due_at=None)
        return
    if failure.is_throttled:
        until = now + timedelta(seconds=failure.retry_after_seconds or 0)
        Notice.objects.filter(destination=notice.destination, topic=notice.topic, due_at__lt=until).update(due_at=until)
        return
    is_last_try = notice.topic == TEST or failure.is_gone
    waits = [] if is_last_try else RETRY_SECONDS[notice.tries :]
    due_at = now + timedelta(seconds=waits[0]) if waits else None
    row.update(tries=notice.tries + 1, error=failure.text, due_at=due_at)
    if failure.is_gone:
        _stop(notice.destination_id)
    elif failure.retry_after_seconds:
        seconds = min(failure.retry_after_seconds, MAX_RETRY_AFTER_SECONDS)
        _hold(notice.destination_id, until=now + timedelta(seconds=seconds))


def _hold(destination_id: int, until: datetime) -> None:
    """A receiver that is overloaded means all of its notices, not just the one that it refused."""
    Destination.objects.filter(pk=destination_id).update(held_until=until)
    Notice.objects.filter(destination=destination_id, due_at__lt=until).exclude(topic=TEST).update(due_at=until)


def _stop(destination_id: int) -> None:
    """Notices that wait are given up, and count as failed, so that an admin can still have them sent."""
    Destination.objects.filter(pk=destination_id, stopped_at=None).update(stopped_at=timezone.now())
    waiting = Notice.objects.filter(destination=destination_id, due_at__isnull=False)
    waiting.update(due_at=None, error="The destination was stopped.")


def failed() -> QuerySet[Notice]:
    """Notices whose last try failed."""
    return Notice.objects.filter(sent_at=None).exclude(error="")


@transaction.atomic
def retry(destination: Destination) -> int:
    """Make all that have failed or are held there due now, unless it is stopped. Gives how many."""
    if not Destination.objects.filter(pk=destination.pk, stopped_at=None).update(held_until=None):
        return 0
    unsent = Notice.objects.filter(destination=destination, sent_at=None).exclude(due_at=None, error="")
    return unsent.update(due_at=timezone.now())


def forget_old() -> None:
    """Drop the record of notices that are long over."""
    Notice.objects.filter(due_at=None, created_at__lt=timezone.now() - KEPT_FOR).delete()
