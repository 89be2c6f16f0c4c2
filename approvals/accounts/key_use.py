"""Records when each key was last used. A request only notes it in memory, so it never waits for a write."""

import time

from django.utils import timezone

from approvals.models import ApiKey

PRECISION_SECONDS = 60

_noted_at: dict[int, float] = {}
_unsaved: set[int] = set()


def note(key: ApiKey) -> None:
    """The key is in use. Any thread may call this."""
    now = time.monotonic()
    if key.pk not in _noted_at or now - _noted_at[key.pk] >= PRECISION_SECONDS:
        _noted_at[key.pk] = now
        _unsaved.add(key.pk)


def save() -> None:
    """A sweep. It makes no statement unless a use has been noted."""
    while _unsaved:
        # One row at a time, since a statement that locked several could deadlock with a revocation.
        ApiKey.objects.filter(pk=_unsaved.pop()).update(last_used_at=timezone.now())
