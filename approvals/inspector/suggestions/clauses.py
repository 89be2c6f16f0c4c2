"""Describes the approved values of one argument as a part of a condition. An outlier is left to a person."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from typing import Any, TypeVar

from approvals.rules.budgets import written
from sayso import exactjson

T = TypeVar("T", bound=Hashable)

MIN_OF_A_VALUE = 3
"""How often a text, a folder or a command must have been approved, to be one that recurs."""
MAX_CHOICES = 12
MAX_LITERAL_CHARACTERS = 200
MAX_DIGITS = 15

_ONE_WORD = r"^[\w.@+-]{1,100}$"
_PATH_NAME = re.compile(r"path|file|dir|folder|cwd", re.IGNORECASE)


def is_quantity(name: str, values: Sequence[Any]) -> bool:
    if name.lower() == "id" or name.endswith(("_id", "Id", "ID")):
        return False
    return all(exactjson.is_number(each) and abs(Decimal(str(each)).adjusted()) < MAX_DIGITS for each in values)


def in_range(name: str, values: Sequence[Any], refused: Iterable[Any]) -> str:
    """That of the approved values, short of the lowest refused one above where they begin."""
    numbers = sorted(Decimal(str(each)) for each in values)
    refused_numbers = [Decimal(str(each)) for each in refused if exactjson.is_number(each)]
    if above := [each for each in refused_numbers if each > numbers[0]]:
        numbers = [each for each in numbers if each < min(above)]
    return f"{argument(name)} >= {written(numbers[0])} && {argument(name)} <= {written(numbers[-1])}"


def among_choices(name: str, values: Sequence[Any]) -> str | None:
    """If most are a few values that recur."""
    usual = recurring(filter(is_literal, values))
    if sum(each in usual for each in values) * 2 < len(values):
        return None
    return one_of(name, usual)


def is_place(name: str, values: Sequence[Any]) -> bool:
    """Whether they are paths or addresses, which must never be left open."""
    return bool(_PATH_NAME.search(name)) or any(
        isinstance(each, str) and re.fullmatch(r"\S*/\S*", each) for each in values
    )


def in_folders(name: str, values: Sequence[Any]) -> str | None:
    """Those that recur, and no hidden file in them. It keeps ".." out too."""
    plain = [each for each in values if isinstance(each, str) and is_literal(each) and posixpath.normpath(each) == each]
    folders = [each for each in recurring(map(posixpath.dirname, plain)) if each.strip("/")]
    if not folders:
        return None
    inside = " || ".join(f"{argument(name)}.startsWith({literal(f'{each}/')})" for each in folders)
    return f'({inside}) && !{argument(name)}.contains("/.")'


def of_the_same_shape(name: str, values: Sequence[Any]) -> str | None:
    """For an argument that is new each time. An id stays one word, so it cannot become "*" or a list."""
    if all(type(each) is int for each in values):
        return f"type({argument(name)}) == int"
    if not all(isinstance(each, str) for each in values):
        return None
    if all(re.fullmatch(_ONE_WORD, each, re.ASCII) for each in values):
        return f'{argument(name)}.matches(r"{_ONE_WORD}")'
    return f"type({argument(name)}) == string"


def recurring(values: Iterable[T]) -> list[T]:
    most_common = Counter(values).most_common(MAX_CHOICES)
    return sorted((value for value, count in most_common if count >= MIN_OF_A_VALUE), key=str)


def one_of(name: str, values: Sequence[object]) -> str:
    if len(values) == 1:
        return f"{argument(name)} == {literal(values[0])}"
    return f"{argument(name)} in {literal(values)}"


def argument(name: str) -> str:
    return f"args.{name}" if name.isascii() and name.isidentifier() else f"args[{literal(name)}]"


def is_literal(value: object) -> bool:
    """Whether an admin can read it in a rule."""
    if isinstance(value, str):
        return value.isprintable() and len(value) <= MAX_LITERAL_CHARACTERS
    return value is None or isinstance(value, bool)


def literal(value: object) -> str:
    """An agent's text stays a text: CEL reads JSON's quotes and escapes as JSON does."""
    return json.dumps(value, ensure_ascii=False)
