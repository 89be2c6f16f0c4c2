"""The stored form of a checkpoint's changes: versioned JSON that gives back the types it was given.

A value that JSON lacks is written as `{"$type": name, "value": ...}`. Nothing is imported or run to read one.
A value comes back the same in every way that its type can tell, or is refused when it is written.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from typing import Any
from uuid import UUID

from sayso import exactjson, messages
from sayso.attachments import Attachment, Fetch
from sayso.errors import InvalidState
from sayso.frozen import FrozenDict, FrozenList, copied
from sayso.graph import time_zones
from sayso.graph.state import Change, Dump, KeyStrategy, Recipe, dump_with

VERSION = 2
TAG = "$type"

# Changes with none of these are marked as format 1, so that a client or a server of that format can still read them.
_SINCE_FORMAT_2 = ("zoned datetime", "zoned time", "typed message", "result")
_MESSAGES = (messages.SystemMessage, messages.UserMessage, messages.AssistantMessage, messages.ToolMessage)

_AS_TEXT: dict[type, str] = {Decimal: "decimal", UUID: "uuid", datetime: "datetime", date: "date", time: "time"}
_AS_LIST: dict[type, str] = {tuple: "tuple", set: "set", frozenset: "frozenset"}
_READERS: dict[str, Callable[[Any], Any]] = {
    "decimal": Decimal,
    "uuid": UUID,
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "float": float,
    "message": messages.from_json,
    "tuple": lambda members: tuple(_read(members)),
    "set": lambda members: set(_read(members)),
    "frozenset": lambda members: frozenset(_read(members)),
    "dict": lambda pairs: dict(_read(pairs)),
    "zoned datetime": partial(time_zones.read, datetime),
    "zoned time": partial(time_zones.read, time),
    "typed message": lambda fields: messages.from_json(_read(fields)),
    "result": lambda parts: dump_with(_read(parts[0]), Recipe(*_read(parts[1:]))),
}


def encode(changes: Iterable[Change], *, with_given: bool = False) -> str:
    """Raises `InvalidState`, naming the key, for a value that would not come back as it went in.

    A change is `[key, strategy, value]`. With `given`, a fourth member lists that, or is empty if it is the value.
    """
    encoded = [_encode_change(change, with_given) for change in changes]
    is_format_2 = any(f'"{TAG}":"{name}"' in text for text in encoded for name in _SINCE_FORMAT_2)
    return f"[{','.join(['2' if is_format_2 else '1', *encoded])}]"


def can_store(value: object) -> bool:
    """Whether `encode` would take it."""
    try:
        _encode_change(Change("", KeyStrategy.REPLACE, value), with_given=False)
    except InvalidState:
        return False
    return True


def _encode_change(change: Change, with_given: bool) -> str:
    try:
        parts = [exactjson.dumps(part) for part in (change.key, change.strategy, _write(change.value))]
        if with_given and change.given:
            given = exactjson.dumps(_write(change.given[0]))
            parts.append("[]" if given == parts[-1] else f"[{given}]")
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidState(f'State key "{change.key}" cannot be stored: {error}') from None
    return f"[{','.join(parts)}]"


def decode(text: str, fetch: Fetch | None = None) -> tuple[Change, ...]:
    """The changes that `encode` wrote. Their attachments will read their bytes with `fetch`."""
    version, *changes = exactjson.loads(text)
    if version not in (1, VERSION):
        raise InvalidState(f"This checkpoint is in format {version}, from a later release of Sayso.")
    decoded = tuple(_decode_change(*change) for change in changes)
    if fetch:
        for attachment in attachments_of(decoded, text):
            attachment.stored_at(fetch)
    return decoded


def attachments_of(changes: Iterable[Change], encoded: str) -> list[Attachment]:
    """Those that the changes refer to, and that a store must keep beside them. `encoded` only makes this quick."""
    if '"attachments":' not in encoded:
        return []
    return list(attachments_in([(change.value, change.given) for change in changes]))


def attachments_in(value: object) -> Iterator[Attachment]:
    """Those of every message in a value."""
    if isinstance(value, messages.Message):
        yield from value.attachments
    elif isinstance(value, dict | list | tuple | set | frozenset):
        for member in value.values() if isinstance(value, dict) else value:
            yield from attachments_in(member)


def _decode_change(key: str, strategy: str, stored: Any, given: list[Any] | None = None) -> Change:
    value = _read(stored)
    return Change(key, KeyStrategy(strategy), value, () if given is None else tuple(_read(given)) or (value,))


def _write(value: Any) -> Any:
    kind = type(value)
    if kind is float and not math.isfinite(value):
        return {TAG: "float", "value": repr(value)}
    if value is None or kind in (str, int, bool, float, exactjson.Number):
        return value
    if kind in (list, FrozenList):
        return [_write(member) for member in value]
    if kind in (dict, FrozenDict):
        if TAG not in value and all(type(key) is str for key in value):
            return {key: _write(member) for key, member in value.items()}
        return {TAG: "dict", "value": [[_write(key), _write(member)] for key, member in value.items()]}
    if kind in _MESSAGES:
        fields = messages.to_json(value)
        written = _write(fields)
        return {TAG: "message" if written == fields else "typed message", "value": written}
    if isinstance(value, Dump):
        if value.recipe.fault:
            raise TypeError(value.recipe.fault)
        return {TAG: "result", "value": _write([copied(value), value.recipe.source, value.recipe.corrections])}
    if kind in (datetime, time) and not time_zones.fits_in_text(value):
        return {TAG: f"zoned {kind.__name__}", "value": time_zones.write(value)}
    if kind in _AS_TEXT:
        return {TAG: _AS_TEXT[kind], "value": str(value)}
    if kind in _AS_LIST:
        return {TAG: _AS_LIST[kind], "value": [_write(member) for member in value]}
    raise TypeError(f"it holds a {kind.__name__}. Keep plain data in state, such as a model's model_dump().")


def _read(value: Any) -> Any:
    if isinstance(value, list):
        return [_read(member) for member in value]
    if not isinstance(value, dict):
        return value
    if TAG in value:
        return _READERS[value[TAG]](value["value"])
    return {key: _read(member) for key, member in value.items()}
