"""The requests behind `SaysoCheckpointer`. It moves bytes, and leaves their meaning to the serializer."""

from collections.abc import AsyncGenerator, Collection, Iterable, Iterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass

from sayso.adapters.langgraph.piece_cache import CachedThread, PieceCache
from sayso.errors import NotFound, SaysoError
from sayso.remote import langgraph_wire as wire
from sayso.remote.connection import Connection

# In base64, and beside the checkpoint itself, this stays within the limit on a request's body.
BATCH_BYTES = 2**20


@dataclass(frozen=True, slots=True)
class Loaded:
    """A checkpoint, and the cache that has its values."""

    thread: CachedThread
    found: wire.Found


class RemoteStore:
    """A write names all that it stores, so repeating one after a lost answer changes nothing."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.cache = PieceCache()

    async def save(self, thread: CachedThread, saved: wire.Save) -> None:
        """With those of its pieces that the server lacks."""
        try:
            await self._send(thread, saved, but_for=thread.on_server)
        except SaysoError as error:
            if error.code != wire.MISSING_PIECES:
                raise
            # Another process has deleted the thread, or the store is an earlier backup.
            thread.on_server.clear()
            await self._send(thread, saved, but_for=())

    async def _send(self, thread: CachedThread, saved: wire.Save, *, but_for: Collection[str]) -> None:
        digests = list(thread.under(saved.roots(), but_for=but_for))
        *earlier, last = _batches(thread.pieces[digest] for digest in digests)
        for batch in earlier:
            await self._connection.post("/langgraph/save", wire.Save(thread_id=thread.id, pieces=batch), once=False)
        await self._connection.post("/langgraph/save", saved.model_copy(update={"pieces": last}), once=False)
        thread.on_server.update(digests)

    async def first(self, wanted: wire.Find) -> Loaded | None:
        async with aclosing(self.find(wanted.model_copy(update={"limit": 1}))) as found:
            return await anext(found, None)

    async def find(self, wanted: wire.Find) -> AsyncGenerator[Loaded, None]:
        """A thread that is deleted while it is being read is left out from then on."""
        while True:
            page = await self._page(wanted)
            threads: dict[str, CachedThread | None] = {}
            for found in page.items:
                if found.thread_id not in threads:
                    own = [each for each in page.items if each.thread_id == found.thread_id]
                    threads[found.thread_id] = await self._fetch(found.thread_id, _all_values(own))
                if thread := threads[found.thread_id]:
                    yield Loaded(thread, found)
            if page.next_cursor is None:
                return
            wanted = wanted.model_copy(update={"cursor": page.next_cursor})

    async def ancestors(self, wanted: wire.Find, channels: Collection[str]) -> list[Loaded]:
        """A checkpoint's, the nearest first, back to a stored value of each channel. Only those channels are loaded."""
        thread_id = wanted.thread_id or ""
        target = (await self._page(wanted.model_copy(update={"limit": 1}))).items
        parent_id = target[0].parent_id if target else ""
        chain: list[wire.Found] = []
        page: dict[str, wire.Found] = {}
        visited: set[str] = set()
        values: list[wire.Value] = []
        unseeded = set(channels)
        while parent_id and unseeded and parent_id not in visited:
            visited.add(parent_id)
            if parent_id not in page:
                earlier = wire.Find(thread_id=thread_id, namespace=wanted.namespace, up_to=parent_id)
                page = {each.id: each for each in (await self._page(earlier)).items}
            if (found := page.get(parent_id)) is None:
                break
            chain.append(found)
            values += [each.value for writes in found.writes.values() for each in writes if each.channel in unseeded]
            values += [value for channel, value in found.contents.values.items() if channel in unseeded]
            unseeded -= found.contents.values.keys()
            parent_id = found.parent_id
        thread = await self._fetch(thread_id, values)
        if thread is None:
            raise NotFound(f'Thread "{thread_id}" was deleted while it was being read.')
        return [Loaded(thread, found) for found in chain]

    async def copy(self, source_id: str, target_id: str) -> None:
        """The oldest first, so that a copy which is cut short is an earlier state of its source."""
        everything = [each async for each in self.find(wire.Find(thread_id=source_id))]
        target = self.cache.thread(target_id)
        for loaded in reversed(everything):
            found = loaded.found
            roots = [root for _, root in _all_values([found])]
            target.add({digest: loaded.thread.pieces[digest] for digest in loaded.thread.under(roots)})
            for task_id, writes in found.writes.items():
                task = wire.Task(namespace=found.namespace, checkpoint_id=found.id, id=task_id, writes=writes)
                await self.save(target, wire.Save(thread_id=target_id, task=task))
            await self.save(target, wire.Save(thread_id=target_id, checkpoint=found))

    async def delete(self, thread_id: str) -> None:
        # It has an idempotency key, or a repeat would take what another process has stored since.
        await self._connection.post("/langgraph/delete", wire.Delete(thread_id=thread_id))
        self.cache.forget(thread_id)

    async def _page(self, wanted: wire.Find) -> wire.Page:
        return wire.Page.model_validate(await self._connection.post("/langgraph/find", wanted, once=False))

    async def _fetch(self, thread_id: str, values: Sequence[wire.Value]) -> CachedThread | None:
        """The thread's cache, with these values in it. `None` if the server no longer has them."""
        thread = self.cache.thread(thread_id)
        while True:
            digests = list(thread.under(root for _, root in values))
            missing = [digest for digest in digests if digest not in thread.pieces]
            if not missing:
                thread.on_server.update(digests)
                return thread
            wanted = wire.Fetch(thread_id=thread_id, digests=missing[: wire.MAX_PIECES])
            answer = wire.Fetched.model_validate(await self._connection.post("/langgraph/fetch", wanted, once=False))
            if not answer.pieces:
                return None
            thread.add({wire.digest_of(piece): piece for piece in answer.pieces})


def _all_values(checkpoints: Iterable[wire.Found]) -> list[wire.Value]:
    values: list[wire.Value] = []
    for found in checkpoints:
        values += [found.contents.body, found.contents.metadata, *found.contents.values.values()]
        values += [write.value for writes in found.writes.values() for write in writes]
    return values


def _batches(pieces: Iterable[bytes]) -> Iterator[list[bytes]]:
    """At least one, which may be empty."""
    batch: list[bytes] = []
    size = 0
    for piece in pieces:
        if len(batch) == wire.MAX_PIECES or size + len(piece) > BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(piece)
        size += len(piece)
    yield batch
