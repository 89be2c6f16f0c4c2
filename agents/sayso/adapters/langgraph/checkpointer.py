"""A LangGraph checkpointer that keeps its threads on a Sayso server."""

import builtins
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import aclosing
from typing import Any, cast

from sayso import blocking
from sayso.adapters import extra
from sayso.adapters.langgraph.piece_cache import CachedThread
from sayso.adapters.langgraph.remote_store import Loaded, RemoteStore
from sayso.remote import langgraph_wire as wire
from sayso.remote.blocking_client import Client, as_async
from sayso.remote.client import AsyncClient

with extra("langgraph", "langgraph"):
    from langchain_core.runnables import RunnableConfig
    from langgraph.checkpoint.base import (
        WRITES_IDX_MAP,
        BaseCheckpointSaver,
        ChannelVersions,
        Checkpoint,
        CheckpointMetadata,
        CheckpointTuple,
        DeltaChannelHistory,
        PendingWrite,
        get_checkpoint_metadata,
        writes_sort_key,
    )
    from langgraph.checkpoint.serde.base import SerializerProtocol


class SaysoCheckpointer(BaseCheckpointSaver[Any]):
    """For `builder.compile(checkpointer=SaysoCheckpointer())`. One serves blocking and async graphs alike.

    The client is by default the one in `SAYSO_URL` and `SAYSO_API_KEY`, and its account owns the threads.
    Values are serialized in this process, by `serde`. What a thread already holds is neither sent nor stored again.
    """

    # The serializer always runs on the caller's thread. It imports the classes of a state, and on the library's loop
    # it would wait for ever for a module that runs a graph while it is being imported.

    def __init__(self, client: Client | AsyncClient | None = None, *, serde: SerializerProtocol | None = None) -> None:
        super().__init__(serde=serde)
        self._store = RemoteStore(as_async(client).connection)

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return self._to_go_on_from(blocking.run(self._store.first(_one(config))), config)

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return self._to_go_on_from(await self._store.first(_one(config)), config)

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        if limit is not None and limit <= 0:
            return
        count = 0
        for loaded in blocking.iterate(self._store.find(_many(config, before, None if filter else limit))):
            if self._matches(loaded, filter):
                yield self._tuple(loaded)
                count += 1
                if count == limit:
                    return

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        if limit is not None and limit <= 0:
            return
        count = 0
        async with aclosing(self._store.find(_many(config, before, None if filter else limit))) as found:
            async for loaded in found:
                if self._matches(loaded, filter):
                    yield self._tuple(loaded)
                    count += 1
                    if count == limit:
                        return

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        thread, saved = self._packed_checkpoint(config, checkpoint, metadata, new_versions)
        blocking.run(self._store.save(thread, saved))
        return _config(thread.id, _namespace(config), checkpoint["id"])

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        thread, saved = self._packed_checkpoint(config, checkpoint, metadata, new_versions)
        await self._store.save(thread, saved)
        return _config(thread.id, _namespace(config), checkpoint["id"])

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        blocking.run(self._store.save(*self._packed_writes(config, writes, task_id, task_path)))

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        await self._store.save(*self._packed_writes(config, writes, task_id, task_path))

    def delete_thread(self, thread_id: str) -> None:
        """Delete a thread's checkpoints. Its approvals stay, and the audit log records the deletion."""
        blocking.run(self.adelete_thread(thread_id))

    async def adelete_thread(self, thread_id: str) -> None:
        await self._store.delete(str(thread_id))

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        """Copy a thread's checkpoints, one by one. Its approvals are not copied."""
        blocking.run(self.acopy_thread(source_thread_id, target_thread_id))

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        await self._store.copy(str(source_thread_id), str(target_thread_id))

    def get_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        """LangGraph's own would make a request for each ancestor."""
        ancestors = blocking.run(self._store.ancestors(_one(config), channels))
        return {channel: self._history(ancestors, channel) for channel in channels}

    async def aget_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        ancestors = await self._store.ancestors(_one(config), channels)
        return {channel: self._history(ancestors, channel) for channel in channels}

    def get_next_version(self, current: Any, channel: None) -> Any:
        """A number. A thread that was brought over from one of LangGraph's savers goes on with its texts."""
        if isinstance(current, str):
            return f"{int(current.partition('.')[0]) + 1:032}"
        return (current or 0) + 1

    def _packed_checkpoint(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> tuple[CachedThread, wire.Save]:
        thread, namespace = self._store.cache.thread(_thread_id(config)), _namespace(config)
        parent_id = _checkpoint_id(config) or ""
        parents_values = thread.values_at(namespace, parent_id)
        versions = checkpoint["channel_versions"]
        values: dict[str, wire.Value] = {}
        for channel, value in checkpoint["channel_values"].items():
            version, stored = parents_values.get(channel, (None, None))
            # A serializer that encrypts would give other bytes for the same value.
            if stored and version is not None and version == versions.get(channel) and channel not in new_versions:
                values[channel] = stored
            else:
                values[channel] = self._pack(thread, value)
        contents = wire.Contents(
            body=self._pack(thread, {**checkpoint, "channel_values": {}}),
            metadata=self._pack(thread, get_checkpoint_metadata(config, metadata)),
            values=values,
            source=str(metadata.get("source", "")),
            next_nodes=_next_nodes(checkpoint["channel_values"]),
            host_id=_host_id(metadata),
        )
        _note_latest(thread, namespace, checkpoint, values)
        packed = wire.Checkpoint(namespace=namespace, id=checkpoint["id"], parent_id=parent_id, contents=contents)
        return thread, wire.Save(thread_id=thread.id, checkpoint=packed)

    def _packed_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str
    ) -> tuple[CachedThread, wire.Save]:
        thread = self._store.cache.thread(_thread_id(config))
        packed = []
        for position, (channel, value) in enumerate(writes):
            index = WRITES_IDX_MAP.get(channel, position)
            packed.append(
                wire.Write(index=index, channel=channel, value=self._pack(thread, value), task_path=task_path)
            )
        checkpoint_id = _checkpoint_id(config) or ""
        task = wire.Task(namespace=_namespace(config), checkpoint_id=checkpoint_id, id=task_id, writes=packed)
        return thread, wire.Save(thread_id=thread.id, task=task)

    def _pack(self, thread: CachedThread, value: object) -> wire.Value:
        return thread.pack(self.serde.dumps_typed(value))

    def _unpack(self, loaded: Loaded, value: wire.Value) -> Any:
        return self.serde.loads_typed(loaded.thread.unpack(value))

    def _to_go_on_from(self, loaded: Loaded | None, config: RunnableConfig) -> CheckpointTuple | None:
        if loaded is None:
            return None
        read = self._tuple(loaded)
        _note_latest(loaded.thread, loaded.found.namespace, read.checkpoint, loaded.found.contents.values)
        # LangGraph's own savers give back a config that names its checkpoint, with all else that is in it.
        return read._replace(config=config) if _checkpoint_id(config) else read

    def _tuple(self, loaded: Loaded) -> CheckpointTuple:
        found, contents = loaded.found, loaded.found.contents
        values = {channel: self._unpack(loaded, value) for channel, value in contents.values.items()}
        return CheckpointTuple(
            config=_config(found.thread_id, found.namespace, found.id),
            checkpoint=cast(Checkpoint, {**self._unpack(loaded, contents.body), "channel_values": values}),
            metadata=self._unpack(loaded, contents.metadata),
            parent_config=_config(found.thread_id, found.namespace, found.parent_id) if found.parent_id else None,
            pending_writes=self._writes(loaded),
        )

    def _writes(self, loaded: Loaded, channel: str | None = None) -> builtins.list[PendingWrite]:
        writes = [(task_id, write) for task_id, own in loaded.found.writes.items() for write in own]
        writes.sort(key=lambda each: writes_sort_key(each[1].task_path, each[0], each[1].index))
        return [
            (task_id, write.channel, self._unpack(loaded, write.value))
            for task_id, write in writes
            if channel in (None, write.channel)
        ]

    def _matches(self, loaded: Loaded, wanted: Mapping[str, Any] | None) -> bool:
        if not wanted:
            return True
        metadata = self._unpack(loaded, loaded.found.contents.metadata)
        return all(metadata.get(key) == value for key, value in wanted.items())

    def _history(self, ancestors: Sequence[Loaded], channel: str) -> DeltaChannelHistory:
        history: DeltaChannelHistory = {"writes": []}
        for loaded in ancestors:
            history["writes"][:0] = self._writes(loaded, channel)
            if seed := loaded.found.contents.values.get(channel):
                history["seed"] = self._unpack(loaded, seed)
                break
        return history


def _note_latest(
    thread: CachedThread, namespace: str, checkpoint: Checkpoint, values: Mapping[str, wire.Value]
) -> None:
    versions = checkpoint["channel_versions"]
    versioned = {channel: (versions.get(channel), value) for channel, value in values.items()}
    thread.note_latest(namespace, checkpoint["id"], versioned)


def _thread_id(config: RunnableConfig) -> str:
    return str(config["configurable"]["thread_id"])


def _namespace(config: RunnableConfig) -> str:
    return config["configurable"].get("checkpoint_ns") or ""


def _checkpoint_id(config: RunnableConfig | None) -> str | None:
    given = (config or {}).get("configurable", {}).get("checkpoint_id")
    return str(given) if given else None


def _config(thread_id: str, namespace: str, checkpoint_id: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread_id, "checkpoint_ns": namespace, "checkpoint_id": checkpoint_id}}


def _one(config: RunnableConfig) -> wire.Find:
    return wire.Find(thread_id=_thread_id(config), namespace=_namespace(config), id=_checkpoint_id(config))


def _many(config: RunnableConfig | None, before: RunnableConfig | None, limit: int | None) -> wire.Find:
    given = (config or {}).get("configurable", {})
    return wire.Find(
        thread_id=str(given["thread_id"]) if "thread_id" in given else None,
        namespace=given.get("checkpoint_ns"),
        id=_checkpoint_id(config),
        before=_checkpoint_id(before),
        limit=min(limit or wire.MAX_PAGE, wire.MAX_PAGE),
    )


def _host_id(metadata: CheckpointMetadata) -> str:
    """Of the graphs around a subgraph, the nearest has the longest namespace."""
    parents = metadata.get("parents") or {}
    return str(parents[max(parents, key=len)]) if parents else ""


def _next_nodes(values: Mapping[str, Any]) -> list[str]:
    """For the inspector's labels: the nodes of a `StateGraph` that these channels will start."""
    nodes = ["__start__"] if "__start__" in values else []
    for channel, value in values.items():
        kind, _, rest = channel.partition(":")
        # The channel of a deferred node also says whether all other nodes have finished.
        held, is_due = value if isinstance(value, tuple) and len(value) == 2 else (value, True)
        if channel == "__pregel_tasks":
            nodes += [send.node for send in value if hasattr(send, "node")]
        elif kind == "branch" and is_due:
            nodes.append(rest.removeprefix("to:"))
        elif kind == "join" and is_due:
            awaited, _, node = rest.rpartition(":")
            if held == set(awaited.split("+")):
                nodes.append(node)
    return list(dict.fromkeys(nodes))
