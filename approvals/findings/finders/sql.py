"""Lists the statements in SQL, and warns of those that do more than they seem to."""

from collections.abc import Iterator

from approvals.findings import Call, Finding
from approvals.findings.sql import fields
from approvals.findings.sql.dangers import notes_on


def find(call: Call) -> Iterator[Finding]:
    for value in call.shared(fields.queries):
        for note in notes_on(value.value, call):
            yield Finding(note.code, note.level, value.field, note.message, note.span)
