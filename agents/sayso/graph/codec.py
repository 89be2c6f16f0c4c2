"""The stored form of a checkpoint's changes: versioned JSON that gives back the types it was given.

A value that JSON lacks is written as `{"$type": name, "value": ...}`. Nothing is imported or run to read one.
"""

import math
from collections.abc import Callable, Iterable
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

from sayso import exactjson, messages
from sayso.errors import InvalidState
from sayso.graph.state import Change, KeyStrategy

VERSION = 1
TAG = "$type"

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
}


def encode(changes: Iterable[Change], *, with_given: bool = False) -> str:
    """Raises `InvalidState`, naming the key, for a value that would not come back as it went in.

    A change is `[key, strategy, value]`. With `given`, a fourth member lists that, or is empty if it is the value.
    """
    return f"[{','.join([str(VERSION), *(_encode_change(change, with_given) for change in changes)])}]"


def _encode_change(change: Change, with_given: bool) -> str:
    try:
        parts = [exactjson.dumps(part) for part in (change.key, change.strategy, _write(change.value))]
        if with_given and change.given:
            given = exactjson.dumps(_write(change.given[0]))
            parts.append("[]" if given == parts[-1] else f"[{given}]")
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidState(f'State key "{change.key}" cannot be stored: {error}') from None
    return f"[{','.join(parts)}]"


def decode(text: str) -> tuple[Change, ...]:
    """The changes that `encode` wrote."""
    version, *changes = exactjson.loads(text)
    if version != VERSION:
        raise InvalidState(f"This checkpoint is in format {version}, from a later release of Sayso.")
    return tuple(_decode_change(*change) for change in changes)


def _decode_change(key: str, strategy: str, stored: Any, given: list[Any] | None = None) -> Change:
    value = _read(stored)
    return Change(key, KeyStrategy(strategy), value, () if given is None else tuple(_read(given)) or (value,))


def _write(value: Any) -> Any:
    kind = type(value)
    if kind is float and not math.isfinite(value):
        return {TAG: "float", "value": repr(value)}
    if value is None or kind in (str, int, bool, float, exactjson.Number):
        return value
    if kind is list:
        return [_write(member) for member in value]
    if kind is dict:
        if TAG not in value and all(type(key) is str for key in value):
            return {key: _write(member) for key, member in value.items()}
        return {TAG: "dict", "value": [[_write(key), _write(member)] for key, member in value.items()]}
    if isinstance(value, messages.Message):
        return {TAG: "message", "value": messages.to_json(value)}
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
