"""Lists the statements in SQL, and warns of those that do more than they seem to."""

from collections.abc import Iterator

from approvals.findings import Call, Finding, Value, warning
from approvals.findings.context.wishes import wishes_in
from approvals.findings.sql import fields
from approvals.findings.sql.dangers import WRITES, notes_on
from approvals.findings.sql.script import read


def find(call: Call) -> Iterator[Finding]:
    queries = call.shared(fields.queries)
    for value in queries:
        for note in notes_on(value.value, call):
            yield Finding(note.code, note.level, value.field, note.message, note.span)
    yield from _writes_among_reads(queries, call)


def _writes_among_reads(queries: list[Value], call: Call) -> Iterator[Finding]:
    """A list of statements hides one as well as a script does."""
    firsts = [(value, each.kinds[0]) for value in queries for each in read(value.value, call).statements[:1]]
    if firsts and firsts[0][1] == "SELECT":
        for value, kind in firsts:
            if kind in WRITES and kind.lower() not in call.shared(wishes_in).request:
                yield warning("SQL_EXTRA_STATEMENT", value, f"After the SELECT comes another statement: {kind}.")
