"""What `SaysoCheckpointer` and the server say to each other. It needs no LangGraph, so the server can import it.

A value is the bytes that LangGraph's serializer made, kept as a tree of pieces. A leaf holds some of the bytes, and a
branch holds the digests of its children. A thread has each piece once, so values share all that they have in common.
The server never takes a piece without its children, so whoever knows that it has a value's root need send no more.
"""

import base64
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, StringConstraints
from pydantic_core import PydanticCustomError

from sayso.remote.wire import Wire

LEAF, BRANCH = b"L", b"B"
"""A piece's first byte."""
DIGEST_BYTES = 20
MAX_LEAF_BYTES = 2**16
MAX_CHILDREN = 32
MAX_PIECES = 1000
"""In one request."""
MAX_WRITES = 20_000
"""Of one task."""
MAX_PAGE = 200
MISSING_PIECES = "MISSING_PIECES"
"""The code of the refusal of a write that relies on a piece which the thread does not have."""


def digest_of(piece: bytes) -> str:
    return hashlib.sha256(piece).digest()[:DIGEST_BYTES].hex()


def children_of(piece: bytes) -> list[str]:
    if not piece.startswith(BRANCH):
        return []
    return [piece[start : start + DIGEST_BYTES].hex() for start in range(1, len(piece), DIGEST_BYTES)]


def branch_of(children: Sequence[str]) -> bytes:
    return BRANCH + bytes.fromhex("".join(children))


def walk(root: str, pieces: Mapping[str, bytes]) -> Iterator[bytes]:
    """A value's pieces, with its leaves in order. Raises `KeyError` at one that is not there."""
    waiting = [root]
    while waiting:
        piece = pieces[waiting.pop()]
        yield piece
        waiting += reversed(children_of(piece))


def content_of(piece: bytes) -> bytes:
    return piece[1:] if piece.startswith(LEAF) else b""


def _from_base64(given: object) -> object:
    return base64.b64decode(given, validate=True) if isinstance(given, str) else given


def _well_formed(piece: bytes) -> bytes:
    size = len(piece) - 1
    if piece.startswith(LEAF) and size <= MAX_LEAF_BYTES:
        return piece
    if piece.startswith(BRANCH) and size % DIGEST_BYTES == 0 and size <= MAX_CHILDREN * DIGEST_BYTES:
        return piece
    raise PydanticCustomError("piece", "It is neither a leaf nor a branch, or is too large for one")


def _indexable(max_bytes: int) -> AfterValidator:
    """PostgreSQL takes no NUL in a text, and only some 2,700 bytes in an index's entry."""

    def check(text: str) -> str:
        if "\0" in text or len(text.encode()) > max_bytes:
            raise PydanticCustomError("key", "It must have at most {most} bytes, and no NUL", {"most": max_bytes})
        return text

    return AfterValidator(check)


Piece = Annotated[
    bytes,
    BeforeValidator(_from_base64),
    AfterValidator(_well_formed),
    PlainSerializer(lambda piece: base64.b64encode(piece).decode(), return_type=str),
]
Digest = Annotated[str, StringConstraints(pattern=f"^[0-9a-f]{{{2 * DIGEST_BYTES}}}$")]
Id = Annotated[str, _indexable(200)]
Namespace = Annotated[str, _indexable(2000)]
Value = tuple[Id, Digest]
"""The serializer's name for its format, and its root."""


class Contents(Wire):
    """`body` is a checkpoint without its channels' values. The fields after `values` are only for the inspector."""

    body: Value
    metadata: Value
    values: dict[str, Value] = Field(max_length=MAX_WRITES)
    source: Id = ""
    next_nodes: list[str] = []
    host_id: Id = Field("", description="In a subgraph, the checkpoint of the graph around it")


class Checkpoint(Wire):
    namespace: Namespace
    id: Id
    parent_id: Id = ""
    contents: Contents


class Write(Wire):
    """One with a negative index, such as an error or an interrupt, replaces the earlier one. Any other is kept."""

    index: int = Field(ge=-100, lt=MAX_WRITES)
    channel: str
    value: Value
    task_path: str = ""


class Task(Wire):
    """What a node wrote after a checkpoint. It may come before that checkpoint does."""

    namespace: Namespace
    checkpoint_id: Id
    id: Id
    writes: list[Write] = Field(max_length=MAX_WRITES)


class Save(Wire):
    thread_id: str
    pieces: list[Piece] = Field([], max_length=MAX_PIECES)
    checkpoint: Checkpoint | None = None
    task: Task | None = None

    def roots(self) -> list[str]:
        values: list[Value] = []
        if self.checkpoint:
            contents = self.checkpoint.contents
            values += [contents.body, contents.metadata, *contents.values.values()]
        if self.task:
            values += [write.value for write in self.task.writes]
        return [root for _, root in values]


Cursor = tuple[Id, Annotated[int, Field(ge=0, lt=2**63)]]


class Find(Wire):
    """Checkpoints, the highest id first. A field that is left out narrows nothing."""

    thread_id: str | None = None
    namespace: Namespace | None = None
    id: Id | None = None
    before: Id | None = None
    up_to: Id | None = None
    limit: int = Field(MAX_PAGE, ge=1, le=MAX_PAGE)
    cursor: Cursor | None = None


class Found(Checkpoint):
    thread_id: str
    writes: dict[str, list[Write]] = Field(description="By their task's id")


class Page(Wire):
    items: list[Found]
    next_cursor: Cursor | None


class Fetch(Wire):
    thread_id: str
    digests: list[Digest] = Field(max_length=MAX_PIECES)


class Fetched(Wire):
    """Those of the pieces that the thread has, and their descendants, as far as they fit in an answer."""

    pieces: list[Piece]


class Delete(Wire):
    thread_id: str
