"""Keeps every open inbox current, and tells reviewers who else has their call open.

One pump reads each batch of changes once. Snapshots go through it too, so a socket never gets a change that is older
than its snapshot.
"""

import asyncio
import logging
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol
from uuid import UUID

from approvals.accounts import key_use
from approvals.accounts.credentials import Credential
from approvals.db import database
from approvals.live import frames
from approvals.serializers.listings import Form
from approvals.wakeups import changes
from approvals.wakeups.presence import Presence
from sayso import exactjson
from sayso.errors import Unavailable

logger = logging.getLogger(__name__)

SIGNED_OUT = 4401
TRY_AGAIN = 4503
ACCESS_SECONDS = 0.5


class Member(Protocol):
    """One reviewer's socket."""

    credential: Credential
    form: Form

    async def send(self, text_data: str) -> None: ...

    async def close(self, code: int) -> None: ...


@dataclass(slots=True)
class _Seat:
    """`open` is the interruption that it looks at, with that one's audience. `told` is who it was told is there."""

    view: frames.View | None = None
    open: tuple[UUID, str] | None = None
    told: tuple[UUID, list[str]] | None = None


class Broadcaster:
    """The sockets of this process."""

    def __init__(self) -> None:
        self._seats: dict[Member, _Seat] = {}
        self._changed: set[UUID] = set()
        self._stamp = 0
        self._must_read = False
        self._has_work = asyncio.Event()
        self.presence = Presence()
        self.presence.on_news = self._has_work.set

    def join(self, member: Member) -> None:
        """The member gets a snapshot, and then every change that is theirs to see."""
        self._seats[member] = _Seat()
        self._read_soon()

    def leave(self, member: Member) -> None:
        if (seat := self._seats.pop(member, None)) and seat.open:
            self._has_work.set()

    def look(self, member: Member, at: tuple[UUID, str] | None) -> None:
        """The member has an interruption open, which has this audience."""
        if seat := self._seats.get(member):
            seat.open, seat.told = at, None
            self._has_work.set()

    async def work(self) -> None:
        """Pump until cancelled."""
        with changes.interruptions.listening(self._hear):
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._watch_access())
                while True:
                    await self._has_work.wait()
                    self._has_work.clear()
                    if self._must_read:
                        await self._pump()
                    await self._tell_company()

    async def _watch_access(self) -> None:
        """A command changes accounts from a process of its own, which gives no hint. Nor does a key that expires."""
        while True:
            await asyncio.sleep(ACCESS_SECONDS)
            for key in (member.credential.key for member in self._seats if member.credential.key):
                if key.is_expired:
                    self._read_soon()
                else:
                    key_use.note(key)
            with suppress(Unavailable):
                if self._seats and (stamp := await database.call(frames.access_stamp)) != self._stamp:
                    self._stamp = stamp
                    self._read_soon()

    def _hear(self, uid: UUID) -> None:
        if self._seats:
            self._changed.add(uid)
            self._read_soon()

    def _read_soon(self) -> None:
        self._must_read = True
        self._has_work.set()

    async def _pump(self) -> None:
        seats, changed = dict(self._seats), self._changed
        self._changed, self._must_read = set(), False
        subscribers = {each: frames.Subscriber(each.credential, each.form, seats[each].view) for each in seats}
        try:
            batch = await database.read(frames.read, set(subscribers.values()), changed)
        except Exception as error:
            # They have missed a change. Reconnecting gives each a fresh snapshot.
            logger.warning("The inbox could not be read: %s", error, exc_info=not isinstance(error, Unavailable))
            for member in seats:
                await self._drop(member, TRY_AGAIN)
            return
        for uid in batch.left_over:
            self._hear(uid)
        for member, seat in seats.items():
            if (view := batch.views.get(subscribers[member])) is None:
                await self._drop(member, SIGNED_OUT)
                continue
            for frame in batch.frames[subscribers[member]]:
                await self._send(member, frame)
            seat.view = view
            self._stamp = max(self._stamp, view.stamp)
            if seat.open:
                seat.open = (seat.open[0], batch.audiences.get(*seat.open))

    async def _tell_company(self) -> None:
        looking: defaultdict[UUID, list[Member]] = defaultdict(list)
        for member, seat in self._seats.items():
            if seat.open and seat.view and seat.view.viewer.is_in(seat.open[1]):
                looking[seat.open[0]].append(member)
        self.presence.here = {str(uid): [each.credential.account.username for each in looking[uid]] for uid in looking}
        for uid, members in looking.items():
            told = (uid, self.presence.at(str(uid)))
            for member in members:
                if (held := self._seats.get(member)) and held.told != told:
                    held.told = told
                    await self._send(member, exactjson.dumps({"type": "viewers", "id": uid, "names": told[1]}))

    async def _send(self, member: Member, frame: str) -> None:
        if member in self._seats:
            try:
                await member.send(frame)
            except Exception as error:
                # Left open, it would go on answering pings, and its reviewer would take it for live.
                logger.warning("An inbox's socket is closed, since a frame could not be sent to it: %r", error)
                await self._drop(member, TRY_AGAIN)

    async def _drop(self, member: Member, code: int) -> None:
        if member in self._seats:
            self.leave(member)
            with suppress(Exception):
                await member.close(code)
