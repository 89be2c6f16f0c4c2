"""A saver that keeps threads on a Sayso server."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from uuid import UUID

from sayso import model_feedback
from sayso.config import RunnableConfig, new_id
from sayso.errors import InvalidRequest, NotFound, StaleCheckpoint
from sayso.graph import history
from sayso.graph.checkpoints import Checkpoint, Origin, Pause
from sayso.graph.definition import Graph
from sayso.graph.memory_thread import MemoryThread
from sayso.outputs import StateSnapshot
from sayso.remote import wire
from sayso.remote.blocking_client import Client, as_async
from sayso.remote.client import AsyncClient
from sayso.remote.identity import Identity, RequestedBy
from sayso.remote.journal import RemoteJournal
from sayso.remote.threads import RemoteThread


class RemoteSaver:
    """The agent runs in this process, and its checkpoints and pauses are on the server, where reviewers decide.

    Any process with the same agent and account can resume a thread. One that has been silent in mid-run for
    `lease_seconds` may be replaced, and a tool that it had started is then `UNKNOWN`.

    `requested_by` names the person for whom a run works, whom a four-eyes rule then bars. A function is given the
    run's metadata.
    """

    def __init__(
        self, client: Client | AsyncClient | None = None, *, lease_seconds: float = 30, requested_by: RequestedBy = None
    ) -> None:
        self._requested_by = requested_by
        self._connection = as_async(client).connection
        self._lease_seconds = lease_seconds

    async def start(self, graph: Graph, update: Mapping[str, Any], config: RunnableConfig) -> RemoteJournal:
        """See `Saver`."""
        remote = self._thread(config)
        try:
            copy = await remote.read()
        except NotFound:
            first = graph.first_checkpoint(None, update)
        else:
            first = history.started_after(graph, copy.place, update, model_feedback.ABANDONED)
        return await self._begin(remote, [first], config.metadata, is_branch=False)

    async def branch(self, graph: Graph, update: Mapping[str, Any] | None, config: RunnableConfig) -> RemoteJournal:
        """See `Saver`."""
        remote = self._thread(config)
        copy = await remote.read()
        source = copy.find(config)
        first = history.branched(graph, copy.place_at(source), update)
        return await self._begin(remote, first, config.metadata or copy.configs[source.id].metadata, is_branch=True)

    async def update(self, graph: Graph, values: Mapping[str, Any], config: RunnableConfig) -> RunnableConfig:
        """See `Saver`."""
        remote = self._thread(config)
        copy = await remote.read()
        source, now = copy.find(config), copy.place
        goes_back = now.find(source.id) is None
        top = copy.place_at(source) if goes_back else now
        copies = await history.edited(graph, top, source.id, values, copy.configs[source.id], goes_back=goes_back)
        breakpoints = [
            wire.SavedPause.of(Pause(new_id(), pause.node), each.checkpoint)
            for each in copies
            if (pause := each.open_breakpoint) and not each.stop_at
        ]
        saved = [remote.saved(each.checkpoint) for each in copies]
        await remote.write(saved, wire.Edit(breakpoints=breakpoints))
        edit = next(each.checkpoint for each in copies if each.checkpoint.origin is Origin.EDIT)
        return replace(copy.configs[source.id], checkpoint_id=edit.id)

    async def resume(self, graph: Graph, config: RunnableConfig) -> RemoteJournal | StateSnapshot:
        """See `Saver`."""
        if config.feedback:
            raise InvalidRequest("Under a RemoteSaver only reviewers decide, on the server. Resume with no feedback.")
        remote = self._thread(config)
        copy = await remote.read()
        checkpoint, now = copy.find(config), copy.place
        if (place := now.find(checkpoint.id)) is None:
            raise StaleCheckpoint(
                f'Thread "{config.thread_id}" has moved past this checkpoint. To go back, use config.branch().'
            )
        if not checkpoint.next:
            return copy.snapshot(checkpoint, now)
        if not remote.can_go_on:
            # It is an edit of a run that has ended.
            return await self.branch(graph, None, config)
        await remote.write([], wire.Resume(continued=[*map(UUID, place.continued(was_shown=copy.is_paused))]))
        return RemoteJournal(remote, (await remote.read()).position(checkpoint.id))

    async def snapshot(self, config: RunnableConfig) -> StateSnapshot:
        """See `Saver`."""
        copy = await self._thread(config).read()
        return copy.snapshot(copy.find(config), copy.place)

    async def history(self, config: RunnableConfig) -> list[StateSnapshot]:
        """See `Saver`."""
        try:
            return (await self._thread(config).read()).snapshots()
        except NotFound:
            return []

    async def cancel(self, config: RunnableConfig) -> None:
        """See `Saver`."""
        await self._thread(config).cancel()

    def _thread(self, config: RunnableConfig) -> RemoteThread:
        return RemoteThread(self._connection, config.thread_id, self._lease_seconds)

    async def _begin(
        self, remote: RemoteThread, first: list[Checkpoint], metadata: Mapping[str, Any], *, is_branch: bool
    ) -> RemoteJournal:
        saved = [*map(remote.saved, first)]
        identity = await Identity.of(None, self._requested_by, metadata)
        begin = wire.Begin(metadata=dict(metadata), requested_by=identity.requested_by)
        await remote.write(saved, begin, branch=is_branch)
        run = MemoryThread(RunnableConfig(remote.name), has_gone_back=is_branch)
        run.begin(first, metadata)
        return RemoteJournal(remote, run.position(None))
