"""Makes a prepared query's rows into objects, as the ORM would, with all that is the same for each worked out once."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

from django.db import DEFAULT_DB_ALIAS
from django.db.models import DateTimeField, Model
from django.db.models.base import ModelState
from django.db.models.expressions import Col
from django.db.models.query import FlatValuesListIterable, ModelIterable, ValuesListIterable

Reader = Callable[[Sequence[Any]], Any]


def row_reader(queryset: Any, compiler: Any) -> Reader:
    """For a query that gives objects, or a `values_list`. The compiler has made its SQL."""
    converters = list(compiler.get_converters([column for column, _, _ in compiler.select]).items())
    if compiler.connection.vendor == "sqlite":
        converters = [(position, _quicker(*each)) for position, each in converters]
    shape = _shape(queryset, compiler)
    connection = compiler.connection  # The converters ask it only for its time zone, which every thread's shares.

    def read(row: Sequence[Any]) -> Any:
        values = list(row)
        for position, (functions, column) in converters:
            if values[position] is not None:
                for convert in functions:
                    values[position] = convert(values[position], column, connection)
        return shape(values)

    return read


def _quicker(functions: Sequence[Any], column: Any) -> tuple[Sequence[Any], Any]:
    """SQLite's times are stored in UTC. Django would look that up for each one, which is most of the cost of a row."""
    if isinstance(column, Col) and type(column.target) is DateTimeField:
        return [lambda value, column, connection: datetime.combine(value, value.time(), UTC)], column
    return functions, column


def _shape(queryset: Any, compiler: Any) -> Reader:
    kind = queryset._iterable_class
    if kind is ModelIterable:
        return _object_reader(compiler.klass_info, compiler.select, compiler.annotation_col_map)
    if kind is ValuesListIterable:
        return tuple
    if kind is FlatValuesListIterable:
        return lambda values: values[0]
    raise TypeError("Only a query that gives objects, or a `values_list`, can be prepared.")


def _object_reader(table: dict[str, Any], select: Sequence[Any], annotations: dict[str, int]) -> Reader:
    """`table` is the compiler's account of which columns are one model's, and of the models joined to it."""
    model = table["model"]
    positions = {select[position][0].target.attname: position for position in table["select_fields"]}
    key_position = positions[model._meta.pk.attname]
    attributes = list((positions | annotations).items())
    joined = [(each["local_setter"], _object_reader(each, select, {})) for each in table.get("related_klass_infos", ())]

    def read(values: Sequence[Any]) -> Model | None:
        if values[key_position] is None:
            return None  # An outer join found no row.
        row: Model = model.__new__(model)
        row.__dict__ = {name: values[position] for name, position in attributes}
        row._state = ModelState()
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
        for set_related, read_related in joined:
            set_related(row, read_related(values))
        return row

    return read
