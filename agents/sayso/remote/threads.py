"""One thread on the server, as a `RemoteSaver` reads and writes it."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID, uuid4

from sayso.config import RunnableConfig
from sayso.errors import NotFound
from sayso.graph.checkpoints import Checkpoint, Pause
from sayso.graph.memory_thread import MemoryThread
from sayso.messages import ToolCall
from sayso.remote import records, wire
from sayso.remote.connection import Connection, segment
from sayso.usage import Usage


class RemoteThread:
    """It writes under a lease of its own, and only after the head that it last read or wrote."""

    def __init__(self, connection: Connection, name: str, lease_seconds: float) -> None:
        self.name = name
        self.lease_seconds = lease_seconds
        self.can_go_on = False
        self.sent_attachments: set[str] = set()
        self._connection = connection
        self._path = f"/threads/{segment(name)}"
        self._lease = uuid4()
        self._head_id: UUID | None = None
        self._copy = MemoryThread(RunnableConfig(name))

    async def read(self) -> MemoryThread:
        """A copy of the thread as it stands. Only new checkpoints are fetched. Raises `NotFound`."""
        copy = self._copy
        while True:
            cursor = len(copy.checkpoints)
            page = await self._connection.get(f"{self._path}/journal", order="oldest", limit=500, cursor=cursor)
            for entry in page["items"]:
                if "metadata" in entry:
                    copy.config = RunnableConfig(self.name, metadata=entry["metadata"])
                saved = wire.SavedCheckpoint.model_validate(entry)
                copy.add(saved.after(copy.checkpoints.get(str(saved.parent_id)), self._connection.attachment))
                self._head_id = saved.id
            if page["nextCursor"] is None:
                self._take_standing(page)
                return copy

    def _take_standing(self, page: dict[str, Any]) -> None:
        copy, run = self._copy, records.Run.model_validate(page["run"])
        self.can_go_on, copy.has_gone_back = page["canGoOn"], page["hasGoneBack"]
        copy.usage, copy.is_paused = Usage(**dict(run.token_usage)), run.status == "INTERRUPTED"
        pauses = map(records.Interruption.model_validate, page["interruptions"])
        copy.pauses = {each.config.checkpoint_id: _pause(each) for each in pauses}
        copy.executions.clear()
        for each in page["executions"]:
            outcome = records.Outcome.model_validate(each).read(self._connection.attachment)
            copy.executions[each["checkpointId"]][each["id"]] = outcome

    def saved(self, checkpoint: Checkpoint) -> wire.SavedCheckpoint:
        """The checkpoint as it is to be written, with the bytes of any attachment that is new to the server."""
        return wire.SavedCheckpoint.of(checkpoint, self.sent_attachments)

    async def write(
        self, checkpoints: Sequence[wire.SavedCheckpoint], act: wire.Act | None, *, branch: bool = False
    ) -> bool:
        """Commit these together; with neither, renew the lease. Gives whether the rules have changed the turn."""
        write = wire.Write(
            checkpoints=checkpoints,
            head_id=self._head_id,
            branch=branch,
            lease=self._lease,
            lease_seconds=self.lease_seconds,
            act=act,
        )
        answer = await self._connection.post(f"{self._path}/checkpoints", write, once=bool(checkpoints or act))
        if checkpoints:
            self._head_id = checkpoints[-1].id
        return bool(answer["hasTurnChanged"])

    async def report(self, report: wire.Report) -> None:
        """An outcome is known nowhere else, so this tries for as long as it takes."""
        await self._connection.post(f"{self._path}/outcomes", report, patience=float("inf"), once=False)

    async def cancel(self) -> None:
        """End its unfinished run, if it has one."""
        with suppress(NotFound):
            page = await self._connection.get(f"{self._path}/journal", limit=1)
            await self._connection.post(f"/runs/{page['run']['id']}/cancel", once=False)


def _pause(stored: records.Interruption) -> Pause:
    gated = tuple(call.read(stored.id) for call in stored.tool_feedbacks)
    ungated = tuple(ToolCall(call.name, call.arguments, call.id) for call in stored.tools_automatically_approved)
    return Pause(stored.id, stored.node, gated, ungated, is_resumed=stored.status == "RESUMED")
