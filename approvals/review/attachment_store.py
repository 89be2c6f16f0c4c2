"""Keeps the bytes of attachments, once for each thread. Checkpoints, outcomes and events only refer to them."""

from collections.abc import Collection, Iterable
from typing import Any

from django.db.models import F, QuerySet

import sayso
from approvals.db import database
from approvals.models import Attachment, Run, Thread
from sayso.attachments import Fetch
from sayso.errors import InvalidRequest, NotFound

MAX_COPIED_BYTES = 20_000_000
"""In one write. A reference is a few bytes to send, and may be megabytes to copy while every other writer waits."""


def add(run: Run, given: Collection[sayso.Attachment]) -> None:
    """Store those that the run's thread lacks, and count them in the run's size.

    One that is only a reference is copied from another of its owner's threads. If none has it, it is passed over.
    """
    if not given:
        return
    known = set(Attachment.objects.filter(thread=run.thread_id).values_list("digest", flat=True))
    added_bytes = copied_bytes = 0
    for each in sorted(given, key=lambda each: not each.holds_data):
        if each.id in known:
            continue
        known.add(each.id)
        if each.holds_data:
            data: bytes | None = each.data
        else:
            data = _data_in(_owned_by(run.owner_name), each.id) if copied_bytes < MAX_COPIED_BYTES else None
            copied_bytes += len(data or b"")
        if data is not None:
            Attachment.objects.create(thread_id=run.thread_id, run_id=run.pk, digest=each.id, size=len(data), data=data)
            added_bytes += len(data)
    if added_bytes:
        Run.objects.filter(pk=run.pk).update(size=F("size") + added_bytes)
        run.size += added_bytes


def require_stored(thread: Thread, given: Collection[sayso.Attachment]) -> None:
    """After `add`, where a sender is there to be told: raises `InvalidRequest` if one was passed over."""
    sizes = dict(thread.attachments.values_list("digest", "size")) if given else {}
    for each in given:
        if sizes.get(each.id) != each.size:
            raise InvalidRequest(f'No attachment with the id and size of "{each.name}" is at hand. Send its "data".')


def size_to_add(thread: Thread, given: Iterable[sayso.Attachment]) -> int:
    """The bytes that `add` would store."""
    sizes = {each.id: each.size for each in given}
    known = set(thread.attachments.values_list("digest", flat=True)) if sizes else set()
    return sum(size for digest, size in sizes.items() if digest not in known)


def references(given: Iterable[sayso.Attachment]) -> list[dict[str, Any]] | None:
    """For a column that refers to attachments, and is null in the many rows that have none."""
    return [each.reference() for each in given] or None


def fetcher(thread_pk: int) -> Fetch:
    """How a hosted agent reads its own thread's attachments, and no other's."""

    async def fetch(digest: str) -> bytes:
        data = await database.read(_data_in, Attachment.objects.filter(thread=thread_pk), digest)
        if data is None:
            raise NotFound(f'There is no attachment "{digest}".')
        return data

    return fetch


def _owned_by(owner_name: str) -> QuerySet[Attachment]:
    return Attachment.objects.filter(thread__owner__username=owner_name)


def _data_in(rows: QuerySet[Attachment], digest: str) -> bytes | None:
    found = rows.filter(digest=digest).values_list("data", flat=True).first()
    return None if found is None else bytes(found)
