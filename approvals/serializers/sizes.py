"""Keeps every list, snapshot and push within a number of bytes.

The store is asked how large rows are before they are loaded, so that what does not fit never comes into memory.
"""

from collections.abc import Callable, Iterable
from contextlib import closing
from typing import Any, TypeVar, cast

from django.db.models import BigIntegerField, Expression, Func, OuterRef, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce

from approvals.models import OPEN, Decision, Execution, Feedback, Interruption

PAGE_BYTES = 3 * 2**20
BYTES_PER_CALL = 500
"""What a call takes apart from its texts: its names, its result and the like."""
# SQLite reads a value to measure it, so it is asked about a few rows at a time, and only until the page is full.
MEASURED_AT_ONCE = 25

Item = TypeVar("Item")


def first_that_fit(items: Iterable[Item], size: Callable[[Item], int]) -> list[Item]:
    """The first items that fit in a page together. One that is larger than a page has a page to itself."""
    page: list[Item] = []
    total = 0
    for item in items:
        total += size(item)
        if page and total > PAGE_BYTES:
            break
        page.append(item)
    return page


def first_rows_that_fit(rows: QuerySet[Any], size: Expression) -> list[Any]:
    """The same, for the keys of rows that are in order."""
    with closing(cast(Any, rows.values_list("pk", size).iterator(chunk_size=MEASURED_AT_ONCE))) as measured:
        return [pk for pk, _ in first_that_fit(measured, lambda each: each[1])]


class _Bytes(Func):
    template = "COALESCE(OCTET_LENGTH(%(expressions)s), 0)::bigint"
    output_field = BigIntegerField()

    def as_sqlite(self, compiler: Any, connection: Any, **options: Any) -> Any:
        template = "COALESCE(LENGTH(CAST(%(expressions)s AS BLOB)), 0)"
        return self.as_sql(compiler, connection, template=template, **options)


def of_columns(first: str, *others: str) -> Expression:
    """The bytes that a row holds in these columns."""
    return sum(map(_Bytes, others), start=_Bytes(first))


def total(rows: QuerySet[Any], size: Expression) -> Expression:
    """The sum of a size over the rows that belong to the outer one."""
    summed = Func(size, function="SUM", output_field=BigIntegerField())
    return Coalesce(Subquery(rows.order_by().values(total=summed)), Value(0), output_field=BigIntegerField())


def of_interruption() -> Expression:
    """About the size of its JSON, which has a call's arguments and its original ones, each as an object and as text."""
    arguments = 4 * of_columns("arguments") + 2 * of_columns("original_arguments")
    call = (
        arguments
        + of_columns("call_id", "schema", "description", "facts", "response_schema", "examination")
        + 2 * of_columns("response")
    )
    calls = Feedback.objects.filter(interruption=OuterRef("pk"))
    decisions = Decision.objects.filter(feedback__interruption=OuterRef("pk"))
    executions = Execution.objects.filter(feedback__interruption=OuterRef("pk"))
    return (
        2 * of_columns("automatically_approved")
        + of_columns("run__metadata", "run__result", "run__error")
        + total(calls, call + BYTES_PER_CALL)
        + total(decisions, of_columns("reason", "note", "response"))
        + total(executions, of_columns("output", "late_outcome"))
    )


def of_run() -> Expression:
    """With its open interruptions."""
    pauses = Interruption.objects.filter(run=OuterRef("pk"), status__in=OPEN)
    return of_columns("metadata", "result", "error", "raw_texts", "queued_input") + total(pauses, of_interruption())


def of_checkpoint_with_interruption() -> Expression:
    """With its changes, and the pause that belongs to it."""
    pauses = Interruption.objects.filter(checkpoint=OuterRef("pk"))
    return of_columns("changes", "next_nodes") + total(pauses, of_interruption())
