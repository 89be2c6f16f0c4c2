"""LangGraph's stored values as JSON to look at.

LangGraph's own reader imports and calls whatever a value names. This one only reads MessagePack as data, and a class's
name is just a text to it. All the values that one `Reader` reads share its limits on bytes and on parts.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID

import msgspec

from approvals.external import langgraph_pieces
from approvals.models import LangGraphThread
from approvals.serializers import conversations, values
from sayso.remote import langgraph_wire as wire

MAX_BYTES = 8 * 2**20
MAX_PARTS = 200_000
MAX_DEPTH = 40
# What the work of a query, and of one piece, count as.
_BYTES_PER_VALUE, _BYTES_PER_PIECE = 1000, 40

# LangGraph's codes for MessagePack's extensions. Those up to 5 hold a module, a class, and what makes an instance.
_POSITIONAL_ARGUMENTS, _LAST_INSTANCE, _DELTA_SNAPSHOT = 1, 5, 7
_MESSAGE_TYPES = {"AIMessageChunk": "ai", "HumanMessageChunk": "human", "ToolMessageChunk": "tool"}

Stored = Sequence[str]
"""A `wire.Value`, as JSON has it."""


class LangChainMessage(dict[str, Any]):
    """A message's fields."""


class NotShown(str):
    """Says why a value is left out."""


class _TooLarge(Exception):
    pass


class Reader:
    """`max_value_bytes` keeps one large value from leaving no room for the others."""

    def __init__(
        self, thread: LangGraphThread, max_bytes: int = MAX_BYTES, max_value_bytes: int = MAX_BYTES // 2
    ) -> None:
        self._thread = thread
        self._bytes_left = max_bytes
        self._max_value_bytes = max_value_bytes
        self._parts_left = MAX_PARTS

    def read(self, stored: Stored) -> Any:
        """The value, or a `NotShown`."""
        kind, root = stored
        if kind == "null":
            return None
        if kind not in ("msgpack", "bytes", "bytearray"):
            return _not_shown(f"it is stored as {kind}")
        try:
            data = self._assembled(root)
            return self._plain(_decoded(data) if kind == "msgpack" else data, 0)
        except _TooLarge:
            return _not_shown("it is too large")
        except (ValueError, TypeError, RecursionError, OverflowError, msgspec.DecodeError):
            return _not_shown("it cannot be read")

    def _assembled(self, root: str) -> bytes:
        allowed = min(self._bytes_left, self._max_value_bytes)
        if allowed <= 0:
            raise _TooLarge
        pieces = langgraph_pieces.under(self._thread, [root], allowed)
        parts, size = [], 0
        try:
            # A few pieces can stand for any amount, so each counts every time that it is met.
            for piece in wire.walk(root, pieces):
                size += len(piece) + _BYTES_PER_PIECE
                if size > allowed:
                    raise _TooLarge
                parts.append(wire.content_of(piece))
        except KeyError:
            raise _TooLarge from None
        finally:
            self._bytes_left -= max(size, sum(map(len, pieces.values()))) + _BYTES_PER_VALUE
        return b"".join(parts)

    def _plain(self, value: object, depth: int) -> Any:
        self._parts_left -= 1
        if self._parts_left < 0 or (isinstance(value, list | tuple | dict) and len(value) > self._parts_left):
            raise _TooLarge
        if depth > MAX_DEPTH:
            return _not_shown("it is nested too deeply")
        match value:
            case float() if not math.isfinite(value):
                return str(value)
            case None | str() | int() | float():
                return value
            case bytes():
                return f"[{len(value):,} byte{'s' * (len(value) != 1)}]"
            case list() | tuple():
                return [self._plain(member, depth + 1) for member in value]
            case dict():
                return {str(self._plain(key, depth + 1)): self._plain(each, depth + 1) for key, each in value.items()}
            case msgspec.msgpack.Ext():
                return self._extension(value, depth)
            case _:
                return str(value)

    def _extension(self, value: msgspec.msgpack.Ext, depth: int) -> Any:
        if value.code == _DELTA_SNAPSHOT:
            return self._plain(_decoded(bytes(value.data)), depth + 1)
        if not 0 <= value.code <= _LAST_INSTANCE:
            return _not_shown("it is an array, or of a kind that is not known")
        module, name, made_from, *_ = _decoded(bytes(value.data))
        if not (isinstance(module, str) and isinstance(name, str)):
            raise ValueError
        if name in ("SecretStr", "SecretBytes", "Secret"):
            return _not_shown("it is a secret")
        shown = self._plain(made_from, depth + 1)
        if module.startswith("langchain_core.messages") and isinstance(shown, dict):
            return LangChainMessage(shown, type=_MESSAGE_TYPES.get(name, shown.get("type")))
        if name == "UUID" and isinstance(shown, str):
            return str(UUID(shown))
        # Arguments mean little without their class: `{"date": [2026, 1, 2]}`.
        return {name: shown} if value.code == _POSITIONAL_ARGUMENTS else shown


def _decoded(data: bytes) -> Any:
    # The first pass builds nothing, so a list that only claims to be vast is refused before room is made for it.
    msgspec.msgpack.decode(data, type=msgspec.Raw)
    return msgspec.msgpack.decode(data)


def _not_shown(reason: str) -> NotShown:
    return NotShown(f"[Not shown: {reason}]")


def is_message(value: object) -> bool:
    """LangChain's, or one in the form that providers take."""
    if isinstance(value, LangChainMessage):
        return value.get("type") != "remove"
    return isinstance(value, dict) and isinstance(value.get("role"), str) and "content" in value


def for_page(value: Any, *, is_conversation: bool = False) -> Any:
    """What a `Reader` gave, with its messages in the form in which pages draw them."""
    if is_conversation and isinstance(value, list) and all(map(is_message, value)):
        with suppress(ValueError):
            return [values.message(each) for each in conversations.read(value)]
    match value:
        case LangChainMessage():
            return {key: for_page(each) for key, each in value.items() if each not in (None, [], {})}
        case dict():
            return {key: for_page(each) for key, each in value.items()}
        case list():
            return [for_page(each) for each in value]
        case NotShown():
            return str(value)
        case _:
            return value
