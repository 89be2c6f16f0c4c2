"""What `SaysoCheckpointer` stores in a test. It needs no LangGraph."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sayso.errors import SaysoError
from sayso.remote import langgraph_wire as wire

Address = tuple[str, str]
"""A checkpoint's namespace and id."""


@dataclass
class _Thread:
    pieces: dict[str, bytes] = field(default_factory=dict)
    checkpoints: dict[Address, wire.Checkpoint] = field(default_factory=dict)
    writes: dict[Address, dict[str, dict[int, wire.Write]]] = field(default_factory=dict)
    """By checkpoint, task and index."""


class LangGraphStore:
    """The four requests of `langgraph_wire`, on dicts."""

    def __init__(self) -> None:
        self._threads: defaultdict[str, _Thread] = defaultdict(_Thread)

    def answer(self, verb: str, body: Mapping[str, Any]) -> object:
        """As the server's `/langgraph/{verb}`."""
        match verb:
            case "save":
                self._save(wire.Save.model_validate(body))
            case "delete":
                self._threads.pop(wire.Delete.model_validate(body).thread_id, None)
            case "find":
                return self._find(wire.Find.model_validate(body))
            case "fetch":
                wanted = wire.Fetch.model_validate(body)
                pieces = self._threads[wanted.thread_id].pieces
                return wire.Fetched(pieces=[pieces[digest] for digest in wanted.digests if digest in pieces])
        return {}

    def _save(self, saved: wire.Save) -> None:
        thread = self._threads[saved.thread_id]
        sent = {wire.digest_of(piece): piece for piece in saved.pieces}
        needed = [*saved.roots(), *(child for piece in saved.pieces for child in wire.children_of(piece))]
        # A checkpointer that outlives a block remembers what the last one had.
        if not all(digest in sent or digest in thread.pieces for digest in needed):
            raise SaysoError("This write relies on pieces that the thread does not have.", code=wire.MISSING_PIECES)
        thread.pieces |= sent
        if checkpoint := saved.checkpoint:
            thread.checkpoints[checkpoint.namespace, checkpoint.id] = checkpoint
        if task := saved.task:
            writes = thread.writes.setdefault((task.namespace, task.checkpoint_id), {}).setdefault(task.id, {})
            for write in task.writes:
                if write.index < 0 or write.index not in writes:
                    writes[write.index] = write

    def _find(self, wanted: wire.Find) -> wire.Page:
        found = [
            (thread_id, checkpoint)
            for thread_id, thread in self._threads.items()
            if wanted.thread_id in (None, thread_id)
            for checkpoint in thread.checkpoints.values()
            if _matches(checkpoint, wanted)
        ]
        found.sort(key=lambda each: each[1].id, reverse=True)
        start = wanted.cursor[1] if wanted.cursor else 0
        end = start + wanted.limit
        items = [self._with_writes(thread_id, checkpoint) for thread_id, checkpoint in found[start:end]]
        return wire.Page(items=items, next_cursor=("", end) if end < len(found) else None)

    def _with_writes(self, thread_id: str, checkpoint: wire.Checkpoint) -> wire.Found:
        tasks = self._threads[thread_id].writes.get((checkpoint.namespace, checkpoint.id), {})
        writes = {task_id: list(own.values()) for task_id, own in tasks.items()}
        return wire.Found(**dict(checkpoint), thread_id=thread_id, writes=writes)


def _matches(checkpoint: wire.Checkpoint, wanted: wire.Find) -> bool:
    return (
        wanted.namespace in (None, checkpoint.namespace)
        and wanted.id in (None, checkpoint.id)
        and (wanted.before is None or checkpoint.id < wanted.before)
        and (wanted.up_to is None or checkpoint.id <= wanted.up_to)
    )
