"""JSON in which numbers keep their digits and objects keep their order."""

from decimal import Decimal
from enum import Enum
from typing import Any, Self

import msgspec
from pydantic import BaseModel, Secret, SecretBytes, SecretStr
from pydantic_core import to_jsonable_python

MAX_DEPTH = 64
MAX_EXPONENT_DIGITS = 3


class Number(float):
    """A float that prints with the digits it was read from, such as `19.990`."""

    __slots__ = ("digits",)
    digits: str

    def __new__(cls, digits: str) -> Self:
        number = super().__new__(cls, digits)
        number.digits = str(digits)
        return number

    def __repr__(self) -> str:
        return self.digits


class HasPlainForm:
    """A value that says itself what `plain` makes of it."""

    __slots__ = ()

    def plain_form(self) -> object:
        raise NotImplementedError


def read_float(digits: str) -> float:
    """The float that `digits` spell; a `Number` if a plain one would be written otherwise."""
    if len(digits.lower().partition("e")[2].lstrip("+-0")) > MAX_EXPONENT_DIGITS:
        raise ValueError("a number's exponent is out of range")
    number = float(digits)
    return number if msgspec.json.encode(number) == digits.encode() else Number(digits)


def _write_number(value: object) -> msgspec.Raw:
    if isinstance(value, Number):
        return msgspec.Raw(value.digits.encode())
    raise TypeError(f"{type(value).__name__} is not JSON")


_decoder = msgspec.json.Decoder(float_hook=read_float)
_encoder = msgspec.json.Encoder(decimal_format="number", enc_hook=_write_number)
_sorting_encoder = msgspec.json.Encoder(decimal_format="number", enc_hook=_write_number, order="sorted")


def dumps(value: object, *, sort_keys: bool = False) -> str:
    """Write compact JSON. A `Decimal` becomes a number."""
    return (_sorting_encoder if sort_keys else _encoder).encode(value).decode()


def loads(text: str | bytes) -> Any:
    """Read JSON that Sayso wrote."""
    return _decoder.decode(text)


def parse(text: str) -> Any:
    """Read JSON from outside. Raises `ValueError`, with the cause, if it is malformed or nested too deeply."""
    too_deep = ValueError(f"JSON is nested more than {MAX_DEPTH} levels deep")
    try:
        value = loads(text)
    except RecursionError:
        raise too_deep from None
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from None
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        level = [member for holder in level for member in _members(holder)]
        if not level:
            return value
    raise too_deep


def _members(value: object) -> Any:
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list) else ()


def same(first: object, second: object) -> bool:
    """Whether two values mean the same as JSON, whatever their key order or trailing zeros."""
    match first, second:
        case dict(), dict():
            return first.keys() == second.keys() and all(same(member, second[key]) for key, member in first.items())
        case list(), list():
            return len(first) == len(second) and all(map(same, first, second))
    if is_number(first) and is_number(second):
        return Decimal(str(first)) == Decimal(str(second))
    return not is_number(first) and not is_number(second) and first == second


def is_number(value: object) -> bool:
    """Python takes `True` for 1, and JSON does not."""
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def plain(value: object) -> Any:
    """A copy made of JSON's types and `Decimal`. Raises `ValueError` for what has no JSON form."""
    match value:
        case Enum():
            return plain(value.value)
        case None | str() | int() | float() | Decimal():
            return value
        case dict():
            return {str(plain(key)): plain(member) for key, member in value.items()}
        case list() | tuple():
            return [plain(member) for member in value]
        case set() | frozenset():
            # A set's own order differs from one process to the next, and would look like a change.
            return sorted(map(plain, value), key=dumps)
        case HasPlainForm():
            return plain(value.plain_form())
        case BaseModel():
            return plain(value.model_dump(by_alias=True, round_trip=True, warnings=False))
        case Secret() | SecretStr() | SecretBytes():
            # pydantic would write asterisks, and the tool would then be run with those.
            return plain(value.get_secret_value())
        case _:
            return to_jsonable_python(value)


def storable(text: str) -> str:
    """The text with any lone surrogate, which UTF-8 cannot hold, spelt as an escape."""
    return text.encode(errors="backslashreplace").decode()
