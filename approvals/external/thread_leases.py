"""Lets one process at a time run a thread of another framework's graph, which has no lock of its own.

It is advice to the owner's own processes. What keeps a gated tool from running twice is its claim, and not this.
"""

import hashlib
from datetime import timedelta

from django.utils import timezone

from approvals.models import Account, ThreadLease
from sayso.remote import wire

KEPT_FOR = timedelta(days=30)


def hold(owner: Account, asked: wire.Hold) -> wire.Held:
    """Take, renew or give up a lease. It needs the lock of its thread's name."""
    thread = {"owner": owner, "thread_digest": hashlib.sha256(asked.thread_id.encode()).hexdigest()}
    rows, now = ThreadLease.objects.filter(**thread), timezone.now()
    if asked.lease_seconds is None:
        rows.filter(holder=asked.holder).delete()
        return wire.Held(is_held=False)
    another = rows.exclude(holder=asked.holder).first()
    if another and another.until > now:
        return wire.Held(is_held=False)
    columns = {"holder": asked.holder, "until": now + timedelta(seconds=asked.lease_seconds)}
    if not rows.update(**columns):
        ThreadLease.objects.create(**thread, **columns)
    return wire.Held(is_held=True, was_cut_off=another is not None)


def forget_old() -> None:
    """A sweep, for those whose thread nobody took up again."""
    old = ThreadLease.objects.filter(until__lt=timezone.now() - KEPT_FOR)
    if old.exists():
        old.delete()
