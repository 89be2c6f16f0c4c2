"""Warns of a call that changes or deletes something, when the user only asked to see it."""

import re
from collections.abc import Iterator

from approvals.findings import Call, Finding, Value, file_kinds, quoted, warning
from approvals.findings.context.wishes import wishes_in
from approvals.findings.shell.commands import Command
from approvals.findings.shell.reading import scripts_in
from approvals.findings.sql import fields
from approvals.findings.sql.script import read
from approvals.findings.sql.verdicts import is_scratch
from approvals.findings.words import vocabulary, words_in

CHANGING_VERBS = vocabulary("""
    delete remove purge destroy drop terminate cancel revoke disable deactivate charge pay wire deploy restart rotate
    merge
""")
READING_VERBS = vocabulary("get list preview check search describe status")
ACTION_FIELDS = vocabulary("action operation op method")
ROW_WRITES = vocabulary("INSERT UPDATE DELETE MERGE REPLACE")
CHANGING_COMMAND = re.compile(
    r"(?:sed|perl) (?:-\S+ )*(?:-[a-z]{0,3}i|--in-place)|(?:mv|chown|kill|crontab -$)(?: |$)"
    r"|git (?:push|commit|merge|rebase|reset|revert)\b"
    r"|(?:kubectl|helm|terraform|docker|systemctl) (?:\S+ ){0,3}?(?:apply|delete|scale|restart|stop|upgrade|patch|rm)\b"
)


def find(call: Call) -> Iterator[Finding]:
    if not call.shared(wishes_in).are_only_to_look:
        return
    tool = words_in(call.tool)
    for value in call.texts:
        if value.name in ACTION_FIELDS and value.value.lower() in CHANGING_VERBS:
            yield _finding(value, value.value)
    if not CHANGING_VERBS.isdisjoint(tool) and READING_VERBS.isdisjoint(tool) and not call.arguments.get("dry_run"):
        yield _finding(None, call.tool)
    for value in call.shared(fields.queries):
        for statement in read(value.value, call).statements:
            is_write = statement.kinds[0] in ROW_WRITES or statement.piece.code.lower().startswith("create table")
            if is_write and not any(map(is_scratch, statement.tables[:1])):
                yield _finding(value, statement.kinds[0])
    for script in call.shared(scripts_in):
        for command in script.commands:
            call.check_time()
            if _changes(command):
                yield _finding(script.value, command.name)


def _changes(command: Command) -> bool:
    if not CHANGING_COMMAND.match(command.line[:300]) or "--dry-run" in command.line or command.has("-0"):
        return False
    return not any(file_kinds.is_disposable(each) for each in command.operands[:1])


def _finding(value: Value | None, what: str) -> Finding:
    return warning("AGAINST_REQUEST", value, f"The user only asked to look, but {quoted(what)} changes something.")
