"""Reads a batch of changes once, and words it for each viewer."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from uuid import UUID

from django.db.models import Count, Max

from approvals.dispatch.changes import ANY
from approvals.models import AuditAction, AuditEntry, Interruption, InterruptionStatus
from approvals.presenting import interruptions
from approvals.review import credentials
from approvals.review.audiences import Viewer
from approvals.review.credentials import Credential
from sayso import exactjson

SNAPSHOT_SIZE = 100

_ACCESS = [AuditAction.ACCOUNT_ADDED, AuditAction.ACCOUNT_CHANGED, AuditAction.GROUP_REMOVED, AuditAction.KEYS_REVOKED]


@dataclass(frozen=True, slots=True)
class View:
    """What a socket's last snapshot was made for. With any other, that snapshot may be wrong."""

    viewer: Viewer
    stamp: int


@dataclass(slots=True)
class Batch:
    """Credentials that are not in `views` no longer hold. `audiences` are those of the changed interruptions."""

    views: dict[Credential, View]
    audiences: dict[UUID, str] = field(default_factory=dict)
    snapshots: dict[Viewer, str] = field(default_factory=dict)
    updates: dict[Viewer, list[str]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class _Change:
    uid: UUID
    revision: int
    past_audience: str
    audience: str | None = None
    json: str = ""

    def frame(self, viewer: Viewer, pending: int) -> str | None:
        if self.audience is not None and viewer.is_in(self.audience):
            return f'{{"type":"interruption","interruption":{self.json},"pending":{pending}}}'
        if viewer.is_in(self.past_audience):
            return exactjson.dumps({"type": "removed", "id": self.uid, "revision": self.revision, "pending": pending})
        return None


def access_stamp() -> int:
    """A number that rises when any account changes, in whichever process."""
    return AuditEntry.objects.filter(action__in=_ACCESS).aggregate(last=Max("pk"))["last"] or 0


def read(shown: Collection[tuple[Credential, View | None]], changed: Collection[UUID]) -> Batch:
    """`shown` has each socket's credential, and the view that it has so far. With `ANY`, all get a snapshot."""
    stamp, accounts = access_stamp(), credentials.still_reviewing({credential for credential, _ in shown})
    batch = Batch(
        {credential: View(Viewer.of(account, account.groups.all()), stamp) for credential, account in accounts.items()}
    )
    waiting = Interruption.objects.filter(status=InterruptionStatus.PENDING)
    counts = dict(waiting.values_list("audience").annotate(Count("pk")))
    changes = _changes(changed) if changed else []
    batch.audiences = {each.uid: each.audience for each in changes if each.audience is not None}
    for credential, before in shown:
        if (view := batch.views.get(credential)) is None:
            continue
        viewer = view.viewer
        if viewer not in batch.updates:
            pending = _pending(counts, viewer)
            batch.updates[viewer] = [frame for each in changes if (frame := each.frame(viewer, pending))]
        if (view != before or ANY in changed) and viewer not in batch.snapshots:
            rows = waiting.filter(viewer.sees).select_related("run__thread").order_by("pk")[:SNAPSHOT_SIZE]
            page = interruptions.many(list(rows), for_reviewer=True)
            snapshot = {"type": "snapshot", "interruptions": page, "pending": _pending(counts, viewer)}
            batch.snapshots[viewer] = exactjson.dumps(snapshot)
    return batch


def _pending(counts: Mapping[str, int], viewer: Viewer) -> int:
    return sum(count for audience, count in counts.items() if viewer.is_in(audience))


def _changes(changed: Collection[UUID]) -> list[_Change]:
    rows = list(Interruption.objects.select_related("run__thread").filter(uid__in=changed).order_by("pk"))
    changes = [
        _Change(row.uid, row.revision, row.past_audience, row.audience, exactjson.dumps(shown))
        for row, shown in zip(rows, interruptions.many(rows, for_reviewer=True), strict=True)
    ]
    if gone := set(changed) - {row.uid for row in rows}:
        erased = AuditEntry.objects.filter(action=AuditAction.ERASED, interruption_uid__in=gone)
        changes += [
            _Change(uid, details["revision"], details["audience"])
            for uid, details in erased.values_list("interruption_uid", "details")
            if uid
        ]
    return changes
