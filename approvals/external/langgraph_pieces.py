"""Stores and reads the pieces of LangGraph's values. A stored piece always has all of its descendants."""

from collections.abc import Collection, Iterable, Sequence

from django.db.models import QuerySet

from approvals.db.prepared import prepared
from approvals.db.writing import insert
from approvals.errors import MissingPieces
from approvals.models import LangGraphPiece, LangGraphThread
from sayso.remote import langgraph_wire as wire

LOOKED_UP_AT_ONCE = 64
# A tree of any size that can be stored has far fewer. One that was made to be a chain would cost a query for each link.
MAX_LEVELS = 40
_BYTES_PER_ROW = 100


def add(thread: LangGraphThread, pieces: Iterable[bytes], roots: Iterable[str]) -> None:
    """Raises `MissingPieces` unless the thread then has those roots, and the children of these pieces."""
    given = {wire.digest_of(piece): piece for piece in pieces}
    needed = {*roots, *(child for piece in given.values() for child in wire.children_of(piece))}
    stored = {digest for batch in _batches(needed | given.keys()) for digest in _stored_among(thread.pk, batch)}
    if needed - stored - given.keys():
        raise MissingPieces(f'This relies on pieces that thread "{thread.name}" does not have. Send all of them.')
    new = [digest for digest in given if digest not in stored]
    insert([LangGraphPiece(thread_id=thread.pk, digest=digest, data=given[digest]) for digest in new])


def under(thread: LangGraphThread, roots: Collection[str], max_bytes: int) -> dict[str, bytes]:
    """These pieces and their descendants, a level at a time, until there are about that many bytes."""
    found: dict[str, bytes] = {}
    size = 0
    level = roots
    for _ in range(MAX_LEVELS):
        children: dict[str, None] = {}
        for batch in _batches(level):
            for digest, data in _with_digests(thread.pk, batch):
                found[digest] = bytes(data)
                children |= dict.fromkeys(wire.children_of(found[digest]))
                size += len(data) + _BYTES_PER_ROW
                if size > max_bytes:
                    return found
        level = [digest for digest in children if digest not in found]
    return found


def _batches(digests: Iterable[str]) -> Iterable[list[str]]:
    """Each is filled up to the same length, since a statement is prepared anew for each length."""
    listed: Sequence[str] = list(dict.fromkeys(digests))
    for start in range(0, len(listed), LOOKED_UP_AT_ONCE):
        batch = list(listed[start : start + LOOKED_UP_AT_ONCE])
        yield batch + [""] * (LOOKED_UP_AT_ONCE - len(batch))


@prepared
def _stored_among(thread_pk: int, digests: list[str]) -> QuerySet[LangGraphPiece, str]:
    return LangGraphPiece.objects.filter(thread=thread_pk, digest__in=digests).values_list("digest", flat=True)


@prepared
def _with_digests(thread_pk: int, digests: list[str]) -> QuerySet[LangGraphPiece, tuple[str, bytes | memoryview]]:
    return LangGraphPiece.objects.filter(thread=thread_pk, digest__in=digests).values_list("digest", "data")
