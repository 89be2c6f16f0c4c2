"""Builds a query's SQL once, for the queries that every step of a run makes.

The ORM takes about ten times as long to build a small query as the database takes to answer it, and other writers
wait meanwhile.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import cache, lru_cache, wraps
from itertools import count
from typing import Any, ParamSpec, TypeVar, cast
from uuid import UUID

from django.db import connection, connections
from django.db.models import QuerySet

P = ParamSpec("P")
Row = TypeVar("Row")

_UNLIKELY = 2**31 - 100_000
_STAND_INS: dict[type, Callable[[int], object]] = {int: int, str: str, UUID: lambda number: UUID(int=number)}


def prepared(build: Callable[P, QuerySet[Any, Row]]) -> Callable[P, list[Row]]:
    """Has a function that builds a query give its rows instead.

    Its arguments are `int`, `str` and `UUID`, or lists of one of those, given by position. It is called with
    stand-ins for them, so it may do nothing with them but compare columns to them.
    """

    @lru_cache(maxsize=32)
    def compiled(*shapes: tuple[type, int | None]) -> _Query:
        numbers = count(_UNLIKELY)
        stand_ins = [
            _STAND_INS[kind](next(numbers)) if size is None else [_STAND_INS[kind](next(numbers)) for _ in range(size)]
            for kind, size in shapes
        ]
        return _Query(build(*stand_ins), list(_bound(stand_ins)))  # type: ignore[call-arg, arg-type]

    @wraps(build)
    def rows(*args: P.args, **kwargs: P.kwargs) -> list[Row]:
        if [] in args:
            return []
        shapes: Any = ((type(each[0]), len(each)) if isinstance(each, list) else (type(each), None) for each in args)
        return compiled(*shapes).rows(list(_bound(args)))

    return rows


def _bound(arguments: Sequence[object]) -> Iterator[object]:
    """Each value, as the database is given it."""
    for each in arguments:
        if isinstance(each, list):
            yield from _bound(each)
        else:
            yield each.hex if isinstance(each, UUID) and not _has_uuids() else each


@cache
def _has_uuids() -> bool:
    return connection.features.has_native_uuid_field


class _Query:
    """Django runs it and makes its rows as ever, but with a compiler that has done its work already."""

    def __init__(self, queryset: QuerySet[Any, Any], stand_ins: list[object]) -> None:
        self._queryset = queryset
        self._compiler: Any = queryset.all().query.get_compiler(queryset.db)
        self._sql, self._parameters = self._compiler.as_sql()
        self._places = {
            place: stand_ins.index(each) for place, each in enumerate(self._parameters) if each in stand_ins
        }
        if len(set(self._places.values())) < len(stand_ins):
            raise TypeError(f"An argument was changed or left out, so this cannot be prepared: {self._sql}")
        converters = self._compiler.get_converters([column for column, _, _ in self._compiler.select])
        self._compiler.get_converters = lambda columns: converters
        self._compiler.has_composite_fields = lambda columns: False

    def rows(self, values: list[object]) -> list[Any]:
        parameters = list(self._parameters)
        for place, number in self._places.items():
            parameters[place] = values[number]
        compiler, queryset = copy(self._compiler), cast(Any, self._queryset.all())
        compiler.connection, compiler.as_sql = connections[compiler.using], lambda: (self._sql, parameters)
        queryset.query.get_compiler = lambda *args, **kwargs: compiler
        return list(queryset)
