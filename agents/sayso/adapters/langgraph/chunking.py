"""Cuts a value's bytes into a tree of pieces, at places that depend on the bytes there and not on their offsets.

So a list with one more message has nearly all of its pieces in common with the last, wherever in a value that list is,
and whichever serializer wrote it. This is content-defined chunking. Where it cuts decides only how much is shared:
a value always reads back as the bytes that it was.
"""

import hashlib
from collections.abc import Iterator

from sayso.remote import langgraph_wire as wire

# A rolling hash is slow in Python. So each byte stands for one bit, and a cut follows a certain run of bits, which
# `bytes.find` looks for. A run of n bits comes about once in 2**n bytes.
_BITS = bytes(hashlib.sha256(bytes([byte])).digest()[0] % 2 for byte in range(256))
_RUN = bytes([0, 0, 1, 0, 1, 1, 0, 1, 1, 1, 0, 1])
_SMALL_RUN_BITS = 8
# Past this a value gets larger pieces, or an image would be thousands of rows.
_LARGE_VALUE_BYTES = 2**20
_USUAL_CHILDREN = 8


def cut(data: bytes) -> tuple[str, dict[str, bytes]]:
    """The root's digest, and all the pieces by theirs."""
    pieces: dict[str, bytes] = {}
    level = list(_leaves(data))
    while True:
        digests = [wire.digest_of(piece) for piece in level]
        pieces.update(zip(digests, level, strict=True))
        if len(digests) == 1:
            return digests[0], pieces
        level = list(_branches(digests))


def _leaves(data: bytes) -> Iterator[bytes]:
    run = _RUN if len(data) > _LARGE_VALUE_BYTES else _RUN[:_SMALL_RUN_BITS]
    shortest = 2 ** len(run)
    longest = min(8 * shortest, wire.MAX_LEAF_BYTES)
    bits = data.translate(_BITS)
    start = 0
    while len(data) - start > 2 * shortest:
        end = bits.find(run, start + shortest, start + longest)
        if end < 0:
            end = start + longest
        if end >= len(data):
            break
        yield wire.LEAF + data[start:end]
        start = end
    yield wire.LEAF + data[start:]


def _branches(digests: list[str]) -> Iterator[bytes]:
    children: list[str] = []
    for digest in digests:
        children.append(digest)
        # With a branch for each child, a level would be no shorter than the one below it.
        is_end = len(children) > 1 and int(digest, 16) % _USUAL_CHILDREN == 0
        if is_end or len(children) == wire.MAX_CHILDREN:
            yield wire.branch_of(children)
            children = []
    if children:
        yield wire.branch_of(children)
