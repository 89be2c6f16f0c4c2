"""The state at a LangGraph checkpoint, and what its nodes then wrote."""

from collections.abc import Iterable, Mapping
from typing import Any

from approvals.external import langgraph_saver
from approvals.inspector.langgraph_values import (
    MAX_BYTES,
    LangChainMessage,
    NotShown,
    Reader,
    Stored,
    for_page,
    is_message,
)
from approvals.models import LangGraphCheckpoint, LangGraphThread

MAX_WRITES = 200
MAX_DELTA_ANCESTORS = 1000
INPUT = "__start__"

_REMOVE_ALL = "__remove_all__"
_SHOWN_APART = {INPUT: "input", "__interrupt__": "interrupt", "__resume__": "resume", "__error__": "error"}


def is_state(channel: str) -> bool:
    """The other channels are how LangGraph decides what runs next."""
    return not channel.startswith(("branch:", "join:", "__pregel_", "__no_writes__", *_SHOWN_APART))


def writes_after(row: LangGraphCheckpoint) -> list[dict[str, Any]]:
    """In the order in which LangGraph applies them."""
    tasks = langgraph_saver.writes_after(row)
    ordered = sorted(
        ((write["taskPath"], task_id, write["index"], write) for task_id, own in tasks.items() for write in own),
        key=lambda each: each[:3],
    )
    return [write for *_, write in ordered]


def at(row: LangGraphCheckpoint, thread: LangGraphThread) -> dict[str, Any]:
    """`rebuilt` names the keys that are stored only as their updates."""
    reader = Reader(thread)
    stored: dict[str, Stored] = row.contents["values"]
    metadata = reader.read(row.contents["metadata"])
    state = {channel: reader.read(value) for channel, value in stored.items() if is_state(channel)}
    counters = metadata.get("counters_since_delta_snapshot") if isinstance(metadata, dict) else None
    deltas = [channel for channel in counters if channel not in stored] if isinstance(counters, dict) else []
    rebuilt = _rebuilt(row, deltas, reader)
    writes = [each for each in writes_after(row) if is_state(each["channel"]) or each["channel"] in _SHOWN_APART]
    return {
        "state": _state_for_page(state | rebuilt),
        "rebuilt": list(rebuilt),
        "input": _input(reader.read(stored[INPUT])) if INPUT in stored else None,
        "writes": [_write(each, reader) for each in writes[:MAX_WRITES]],
        "writeCount": len(writes),
        "metadata": for_page(metadata),
    }


def _state_for_page(state: Mapping[str, Any]) -> dict[str, Any]:
    return {key: for_page(value, is_conversation=True) for key, value in state.items()}


def _input(given: object) -> dict[str, Any]:
    return _state_for_page(given if isinstance(given, dict) else {"input": given})


def _write(write: Mapping[str, Any], reader: Reader) -> dict[str, Any]:
    value = reader.read(write["value"])
    # A node that a `Send` started has only a number in its path.
    _, is_named, node = write["taskPath"].partition("__pregel_pull, ")
    return {
        "node": node if is_named else None,
        "key": _SHOWN_APART.get(write["channel"], write["channel"]),
        "value": for_page([value] if is_message(value) else value, is_conversation=True),
    }


def _rebuilt(row: LangGraphCheckpoint, channels: Iterable[str], reader: Reader) -> dict[str, Any]:
    """A `DeltaChannel` has a value at only some checkpoints, and the server does not have its reducer."""
    newest_first: dict[str, list[Stored]] = {channel: [] for channel in channels}
    unseeded = set(newest_first)
    siblings = LangGraphCheckpoint.objects.filter(thread=row.thread_id, namespace=row.namespace)
    bytes_left = MAX_BYTES
    for _ in range(MAX_DELTA_ANCESTORS):
        parent = siblings.filter(checkpoint_id=row.parent_id).first() if unseeded and row.parent_id else None
        if parent is None:
            unseeded.clear()
            break
        bytes_left -= langgraph_saver.size_of(parent)
        if bytes_left < 0:
            break
        for write in reversed(writes_after(parent)):
            if write["channel"] in unseeded:
                newest_first[write["channel"]].append(write["value"])
        for channel in unseeded & parent.contents["values"].keys():
            newest_first[channel].append(parent.contents["values"][channel])
            unseeded.remove(channel)
        row = parent
    rebuilt = dict.fromkeys(unseeded, "[Not shown: it has too many updates]")
    for channel, found in newest_first.items():
        if found and channel not in unseeded:
            rebuilt[channel] = _combined(channel, found[::-1], reader)
    return rebuilt


def _combined(channel: str, stored: list[Stored], reader: Reader) -> Any:
    """Messages are put together as `add_messages` would. Anything else is left as its list of updates."""
    updates = [reader.read(each) for each in stored]
    messages: dict[object, Any] = {}
    for update in updates:
        for message in update if isinstance(update, list) else [update]:
            if channel == "messages" and isinstance(message, str) and not isinstance(message, NotShown):
                message = {"role": "user", "content": message}
            if not (is_message(message) or isinstance(message, LangChainMessage)):
                return updates
            key = str(message["id"]) if message.get("id") else object()
            if key == _REMOVE_ALL:
                messages.clear()
            elif is_message(message):
                messages[key] = message
            else:
                messages.pop(key, None)
    return list(messages.values())
