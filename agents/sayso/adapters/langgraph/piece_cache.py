"""What this process knows of its latest threads, so that it neither sends nor fetches a piece twice.

Nothing here is trusted to be current. Which checkpoints there are is always asked of the server, a piece never
changes, and the server refuses a write that relies on a piece which it no longer has.
"""

import threading
from collections import OrderedDict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from sayso.adapters.langgraph import chunking
from sayso.remote import langgraph_wire as wire

MAX_BYTES = 64 * 2**20
MAX_THREADS = 256
_BYTES_PER_ENTRY = 250

Versioned = Mapping[str, tuple[object, wire.Value]]
"""Each channel's version and value."""


@dataclass(slots=True)
class CachedThread:
    """`on_server` has the digests of the pieces that the server had when it was last heard from."""

    id: str
    pieces: dict[str, bytes] = field(default_factory=dict)
    on_server: set[str] = field(default_factory=set)
    size: int = 0
    _latest: dict[str, tuple[str, Versioned]] = field(default_factory=dict)

    def add(self, pieces: Mapping[str, bytes]) -> None:
        for digest, piece in pieces.items():
            if digest not in self.pieces:
                self.pieces[digest] = piece
                self.size += len(piece) + _BYTES_PER_ENTRY

    def pack(self, serialized: tuple[str, bytes]) -> wire.Value:
        kind, data = serialized
        root, pieces = chunking.cut(bytes(data))
        self.add(pieces)
        return kind, root

    def unpack(self, value: wire.Value) -> tuple[str, bytes]:
        kind, root = value
        return kind, b"".join(map(wire.content_of, wire.walk(root, self.pieces)))

    def under(self, roots: Iterable[str], *, but_for: Collection[str] = ()) -> Iterator[str]:
        """Each digest in these trees once, a child before its parent. It includes those of pieces that are not here."""
        seen: set[str] = set()

        def visit(digests: Iterable[str]) -> Iterator[str]:
            for digest in digests:
                if digest not in seen and digest not in but_for:
                    seen.add(digest)
                    yield from visit(wire.children_of(self.pieces.get(digest, b"")))
                    yield digest

        return visit(roots)

    def note_latest(self, namespace: str, checkpoint_id: str, values: Versioned) -> None:
        if namespace not in self._latest:
            self.size += _BYTES_PER_ENTRY * (1 + len(values))
        self._latest[namespace] = (checkpoint_id, values)

    def values_at(self, namespace: str, checkpoint_id: str) -> Versioned:
        """Empty, unless that is the checkpoint which was last noted."""
        latest_id, values = self._latest.get(namespace, ("", {}))
        return values if latest_id == checkpoint_id else {}


class PieceCache:
    """A thread is dropped whole, so whoever still holds it has all the pieces of its values."""

    def __init__(self) -> None:
        self._threads: OrderedDict[str, CachedThread] = OrderedDict()
        self._lock = threading.Lock()

    def thread(self, thread_id: str) -> CachedThread:
        with self._lock:
            while len(self._threads) > MAX_THREADS or sum(each.size for each in self._threads.values()) > MAX_BYTES:
                self._threads.popitem(last=False)
            thread = self._threads.setdefault(thread_id, CachedThread(thread_id))
            self._threads.move_to_end(thread_id)
            return thread

    def forget(self, thread_id: str) -> None:
        with self._lock:
            self._threads.pop(thread_id, None)
