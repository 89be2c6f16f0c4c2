"""What answers a client's requests in a server's place, while a test is inside `sayso.testing.reviewing`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol


class StandIn(Protocol):
    """It is asked on the library's loop."""

    async def answer(self, method: str, path: str, given: Mapping[str, Any]) -> Any:
        """What a server would answer. `given` is the request's body, or its query."""


# For the whole process, since a plain thread inherits no context variable, and would reach the real server.
_open: list[StandIn] = []
_own: ContextVar[StandIn | None] = ContextVar("sayso_stand_in", default=None)


def current() -> StandIn | None:
    """That of the caller's own block or, for a caller that is in none, of the latest one that is open."""
    still_open = _open.copy()
    if (own := _own.get()) in still_open:
        return own
    return still_open[-1] if still_open else None


@contextmanager
def answering(stand_in: StandIn) -> Iterator[None]:
    """Meanwhile, no client in this process sends anything."""
    outer = _own.get()
    _open.append(stand_in)
    _own.set(stand_in)
    try:
        yield
    finally:
        _open.remove(stand_in)
        _own.set(outer)  # Not `reset`: an async fixture may end in another context than it began in.
