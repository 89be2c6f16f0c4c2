"""Writes the audit log, which is one hash chain. Call it inside the transaction of the act.

An entry commits with its act. It joins the chain at the end of that transaction, since only one transaction at a time
can, and on PostgreSQL the others wait from then until the commit.
"""

import hashlib
import hmac
from collections.abc import Sequence
from datetime import UTC, datetime
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from approvals.db import transactions
from approvals.db.prepared import prepared
from approvals.db.writing import insert
from approvals.models import Account, AuditAction, AuditEntry, Feedback, Interruption, Run
from sayso import exactjson

START = "0" * 64


def append(
    action: AuditAction,
    subject: Interruption | Run | None,
    by: Account | None = None,
    *,
    about: Sequence[Feedback] = (),
    payload: object = None,
    **details: object,
) -> None:
    """Record an act. Of the calls that it is `about`, and of its `payload`, only salted digests are kept."""
    interruption, run = (subject, subject.run) if isinstance(subject, Interruption) else (None, subject)
    if run and about:
        details["callDigests"] = {row.call_id: call_digest(run.thread.salt, row.name, row.arguments) for row in about}
    if run and payload is not None:
        details["digest"] = payload_digest(run.thread.salt, payload)
    entry = AuditEntry(
        action=action,
        actor=by.username if by else "",
        run_uid=run.uid if run else None,
        interruption_uid=interruption.uid if interruption else None,
        details=details,
    )
    transactions.before_commit(_add_to_chain, entry, is_very_last=True)


def _add_to_chain(entries: list[AuditEntry]) -> None:
    transactions.lock_audit_log()
    last_number, previous = next(iter(_last()), (0, START))
    now = timezone.now()
    for number, entry in enumerate(entries, last_number + 1):
        entry.pk, entry.at = number, now
        uids = (entry.run_uid, entry.interruption_uid)
        entry.hash = link(previous, number, now, entry.action, entry.actor, *uids, exactjson.dumps(entry.details))
        previous = entry.hash
    insert(entries)


@prepared
def _last() -> QuerySet[AuditEntry, tuple[int, str]]:
    return AuditEntry.objects.order_by("-pk").values_list("pk", "hash")[:1]


def link(
    previous: str,
    number: int,
    at: datetime,
    action: str,
    actor: str,
    run: UUID | None,
    pause: UUID | None,
    details: str,
) -> str:
    """An entry's hash. Stored chains depend on this, so it must never change."""
    fields = [previous, number, moment(at), action, actor, run, pause, details]
    return hashlib.sha256(exactjson.dumps(fields).encode()).hexdigest()


def moment(at: datetime) -> str:
    """A time as the chain writes it."""
    return at.astimezone(UTC).isoformat(timespec="microseconds")


def call_digest(salt: UUID, tool: str, arguments: object) -> str:
    """Stands for a call. The salt is its thread's, so once that is erased no guess can be tried against this."""
    return payload_digest(salt, [tool, arguments])


def payload_digest(salt: UUID, value: object) -> str:
    """The same, for a tool's output or a person's response."""
    return hmac.new(salt.bytes, exactjson.dumps(value).encode(), "sha256").hexdigest()[:32]
