"""Keeps every open inbox current.

One pump reads each batch of changes once, and sends the same frames to all. Snapshots go through it too,
so a socket never gets a change that is older than its snapshot.
"""

import asyncio
import logging
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol
from uuid import UUID

from approvals import database
from approvals.dispatch import changes
from approvals.models import AuditAction, AuditEntry, Interruption, InterruptionStatus
from approvals.presenting import interruptions
from approvals.review import credentials
from approvals.review.credentials import Credential
from sayso import exactjson

logger = logging.getLogger(__name__)

SNAPSHOT_SIZE = 100
SIGNED_OUT = 4401
TRY_AGAIN = 4503


class Member(Protocol):
    """One reviewer's socket."""

    credential: Credential

    async def send(self, text_data: str) -> None: ...

    async def close(self, code: int) -> None: ...


@dataclass(frozen=True, slots=True)
class _Batch:
    admitted: set[Credential]
    snapshot: list[str]
    updates: list[str]


class Audience:
    """The sockets of this process."""

    def __init__(self) -> None:
        self._members: set[Member] = set()
        self._joining: set[Member] = set()
        self._changed: set[UUID] = set()
        self._has_work = asyncio.Event()

    def join(self, member: Member) -> None:
        """The member gets a snapshot, and then every change."""
        self._members.add(member)
        self._joining.add(member)
        self._has_work.set()

    def leave(self, member: Member) -> None:
        self._members.discard(member)
        self._joining.discard(member)

    async def work(self) -> None:
        """Pump until cancelled."""
        with changes.interruptions.listening(self._hear):
            while True:
                await self._has_work.wait()
                self._has_work.clear()
                await self._pump()

    def _hear(self, uid: UUID) -> None:
        if self._members:
            self._changed.add(uid)
            self._has_work.set()

    async def _pump(self) -> None:
        members, joining, changed = list(self._members), self._joining, self._changed
        self._joining, self._changed = set(), set()
        try:
            batch = await database.call(_read, {each.credential for each in members}, changed, bool(joining))
        except Exception:
            # They have missed a change. Reconnecting gives each a fresh snapshot.
            logger.exception("The inbox could not be read")
            for member in members:
                await self._drop(member, TRY_AGAIN)
            return
        for member in members:
            if member.credential not in batch.admitted:
                await self._drop(member, SIGNED_OUT)
                continue
            for frame in batch.snapshot if member in joining else batch.updates:
                await self._send(member, frame)

    async def _send(self, member: Member, frame: str) -> None:
        if member in self._members:
            try:
                await member.send(frame)
            except Exception:  # Its connection closed an instant ago.
                self.leave(member)

    async def _drop(self, member: Member, code: int) -> None:
        if member in self._members:
            self.leave(member)
            with suppress(Exception):
                await member.close(code)


def _read(shown_to: Collection[Credential], changed: Collection[UUID], with_snapshot: bool) -> _Batch:
    rows = Interruption.objects.select_related("run", "thread").order_by("pk")
    waiting = rows.filter(status=InterruptionStatus.PENDING)
    pending = waiting.count()
    found = list(rows.filter(uid__in=changed))
    updates = [
        exactjson.dumps({"type": "interruption", "interruption": each, "pending": pending})
        for each in interruptions.many(found, for_reviewer=True)
    ]
    if gone := set(changed) - {row.uid for row in found}:
        updates += [
            exactjson.dumps({"type": "removed", "id": entry.interruption_uid, **entry.details, "pending": pending})
            for entry in AuditEntry.objects.filter(action=AuditAction.ERASED, interruption_uid__in=gone)
        ]
    snapshot = []
    if with_snapshot:
        page = interruptions.many(list(waiting[:SNAPSHOT_SIZE]), for_reviewer=True)
        snapshot = [exactjson.dumps({"type": "snapshot", "interruptions": page, "pending": pending})]
    return _Batch(credentials.still_reviewing(shown_to), snapshot, updates)
