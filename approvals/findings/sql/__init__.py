"""Reads SQL in any common dialect, without knowing which database will run it."""

from collections.abc import Iterator

from approvals.findings.call import Call, CannotCheck
from approvals.findings.sql import fields
from approvals.findings.sql.dangers import notes_on
from approvals.findings.sql.script import Script, read
from approvals.findings.sql.verdicts import Level


def findings_in(text: str, call: Call | None = None) -> Iterator[tuple[str, Level, str]]:
    """The code, level and message of each finding on some SQL. May raise `CannotCheck`.

    `call` gives the time limit, and what the user asked for.
    """
    for note in notes_on(text, call or Call("", {})):
        yield note.code, note.level, note.message


def statements(call: Call) -> list[str] | None:
    """The kind of every statement in the call, nested ones too.

    Rules let calls run unreviewed on this, so any doubt gives `None`.
    """
    try:
        queries = fields.only_queries(call)
        scripts: list[Script] = [read(each.value, call) for each in queries]
    except CannotCheck:
        return None
    if not scripts or not all(script.is_understood for script in scripts):
        return None
    return [kind for script in scripts for statement in script.statements for kind in statement.kinds]
