"""Hints, within this process, that a row has changed. A hint carries an id; the database holds the truth."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from uuid import UUID

from django.db import transaction

Listener = Callable[[UUID], object]


class Topic:
    """Carries ids from the thread that committed a change to listeners on an event loop."""

    def __init__(self) -> None:
        self._listeners: dict[UUID | None, set[Listener]] = {}
        self._loop: asyncio.AbstractEventLoop | None = None

    def announce(self, uid: UUID) -> None:
        """Tell the listeners, once the current transaction has committed."""
        transaction.on_commit(partial(self._send, uid))

    @contextmanager
    def listening(self, listener: Listener, uid: UUID | None = None) -> Iterator[None]:
        """Hear of changes to one row, or to all. Listen first and then read, and no change is missed."""
        self._loop = asyncio.get_running_loop()
        listeners = self._listeners.setdefault(uid, set())
        listeners.add(listener)
        try:
            yield
        finally:
            listeners.discard(listener)
            if not listeners:
                del self._listeners[uid]

    def _send(self, uid: UUID) -> None:
        if self._loop:
            with suppress(RuntimeError):  # The loop has closed.
                self._loop.call_soon_threadsafe(self._deliver, uid)

    def _deliver(self, uid: UUID) -> None:
        for listener in (*self._listeners.get(uid, ()), *self._listeners.get(None, ())):
            listener(uid)


runs_due = Topic()
"""A run can go on."""

runs_cancelled = Topic()
"""A run was ended under its runner."""

runs_at_rest = Topic()
"""A run has paused or finished."""

interruptions = Topic()
"""An interruption is new, or has a new revision."""

events = Topic()
"""A run has new events."""

notices_due = Topic()
"""The outbox has a new notice."""

notes_due = Topic()
"""An interruption's calls want risk notes."""
