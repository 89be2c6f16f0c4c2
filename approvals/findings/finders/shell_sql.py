"""Reads the SQL that a shell command gives to a database's client, such as `psql -c`."""

from collections.abc import Iterator

from approvals.findings import sql
from approvals.findings.call import Call
from approvals.findings.finding import Finding
from approvals.findings.shell.commands import Command, Word
from approvals.findings.shell.reading import scripts_in

OPTIONS_WITH_SQL = {
    "psql": ("-c", "--command"),
    "mysql": ("-e", "--execute"),
    "mariadb": ("-e", "--execute"),
    "sqlcmd": ("-Q", "-q"),
    "snowsql": ("-q", "--query"),
    "clickhouse-client": ("-q", "--query"),
    "trino": ("--execute",),
    "spark-sql": ("-e",),
    "duckdb": ("-c", "-s"),
    "sqlite3": (),
    "bq": (),
}
TAKE_SQL_AS_OPERAND = ("sqlite3", "duckdb", "bq")


def find(call: Call) -> Iterator[Finding]:
    for script in call.shared(scripts_in):
        for command in script.commands:
            for word in _sql_given_to(command):
                for code, level, message in sql.findings_in(word.text, call):
                    yield Finding(code, level, word.place.value.field, message, word.place.span)


def _sql_given_to(command: Command) -> list[Word]:
    if command.name not in OPTIONS_WITH_SQL:
        return []
    words = command.given(*OPTIONS_WITH_SQL[command.name])
    if command.name in TAKE_SQL_AS_OPERAND and not words:
        words = [word for word in command.words[2:] if " " in word.text]
    if command.known_input:
        words.append(command.known_input)
    # The client's own commands, such as `\dt` and `.tables`, are not SQL.
    return [word for word in words if ";" in word.text or not word.text.lstrip().startswith(("\\", "."))]
