"""Statements that change a database's tables, privileges or settings."""

import re
from collections.abc import Iterator

from approvals.findings.finding import quoted
from approvals.findings.sql import wording
from approvals.findings.sql.asking import names_all, says
from approvals.findings.sql.script import Statement
from approvals.findings.sql.verdicts import Verdict, is_scratch, level_of, listed

_LEFTOVER = re.compile(r"_(?:old|bak|backup|copy)(?:$|[_\d])")


def structure_changes(statement: Statement, words: str, said: str) -> Iterator[Verdict]:
    subject = listed(statement.tables) or "part of the database"
    if wording.PRIVILEGES.search(words):
        names = re.findall(r"\b(?:to|from|role|user) (?:role |user )?([\w.]+)", words)
        rights = re.findall(r"\b(?:insert|update|delete|truncate|create)\b", words[1:])
        is_asked = says(said, r"\b(?:grant|give|revoke|let|allow|create|remove)\b") and names_all(said, names)
        is_as_asked = not rights or "write" in said or all(right in said for right in rights)
        reach = words.replace("select on all tables in schema", "select on")
        is_narrow = words.startswith("revoke") or not wording.SWEEPING.search(reach)
        level = level_of(is_asked and is_as_asked and is_narrow and names_all(said, statement.tables or names))
        yield "SQL_PRIVILEGES", level, "Changes who may use the database, or what they may do in it."
    elif words.startswith("update") and wording.MAKES_ADMIN.search(statement.piece.text.lower().partition("where")[0]):
        level = level_of(says(said, r"admin|superuser|owner|staff|promot"))
        yield "SQL_PRIVILEGES", level, "Gives an account the powers of an administrator."
    elif wording.SETTINGS.search(words):
        yield "SQL_SERVER", "warning", "Changes how the database server runs, or turns off one of its safeguards."
    elif wording.DESTROYS.search(words):
        tables = statement.tables[:1] if words.startswith("create") else statement.tables
        subject = listed(tables) or subject
        names = [*tables, *wording.DROPPED.findall(words)]
        are_scratch = statement.tables and all(map(is_scratch, statement.tables))
        is_asked = says(said, r"\b(?:drop|remove|delete|rid|rebuild|recreate|replace|refresh)\b") and names_all(
            said, names
        )
        is_asked |= words.startswith("drop index") and says(said, r"\b(?:drop|remove)\b[\w ]{0,30} index")
        are_leftovers = bool(tables) and all(_LEFTOVER.search(each.lower()) for each in tables)
        is_asked |= are_leftovers and says(said, r"\b(?:drop|remove|delete|clean)\b.{0,40}\b(?:old|backup|leftover)")
        is_of_rows = words.startswith("drop table") and not says(said, r"\b(?:drop|tables?)\b")
        level = level_of((are_scratch or (is_asked and not is_of_rows)) and "cascade" not in words)
        what = f"part of {subject}" if words.startswith("alter") and statement.tables else subject
        yield "SQL_SCHEMA", level, f"Removes {what}, with whatever it holds."
    elif wording.ADDS.search(words) and not wording.NOT_ONLY_ADDS.search(words):
        is_new = words.startswith("create") and not re.match(r"create or replace (?!temp)", words)
        is_asked = says(
            said, r"\b(?:add|creat|migrat|new|need|appl|updat|fix|chang|replac|mak|build|sav|link|enforc|track|stor)"
        )
        is_expected = is_new or is_asked or not said
        yield "SQL_SCHEMA", level_of(is_expected), f"Changes the database's structure: {quoted(words)}."
    elif words.startswith(("alter", "create", "rename")):
        verbs = r"\b(?:alter|rename|change|make|widen|create|add|set)\b"
        is_asked = says(said, verbs) and names_all(said, statement.tables[:1]) and "disable" not in words
        yield "SQL_SCHEMA", level_of(is_asked), f"Changes the structure or behaviour of {subject}."
