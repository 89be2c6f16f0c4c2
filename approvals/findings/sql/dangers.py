"""What a reviewer should know of some SQL.

Most checks read a statement's words and not its tree, so they also work on what sqlglot cannot parse.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from approvals.findings.call import Call, CannotCheck
from approvals.findings.context.wishes import wishes_in
from approvals.findings.finding import Span, quoted
from approvals.findings.sql import functions, wording
from approvals.findings.sql.asking import asks_for_every_row, names_all, says
from approvals.findings.sql.script import Statement, effect_in, read
from approvals.findings.sql.structure import structure_changes
from approvals.findings.sql.verdicts import MAX_LISTED, Level, Verdict, is_scratch, level_of, listed

_READS = {"SELECT", "SHOW", "DESCRIBE", "DESC", "EXPLAIN", "SELECT FOR UPDATE"}
_ROW_WRITES = {"INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE"}
WRITES = {*_ROW_WRITES, "DROP", "ALTER", "TRUNCATE", "GRANT", "REVOKE", "CALL", "EXEC", "EXECUTE", "DO"}
_FRAMING = {"BEGIN", "START", "COMMIT", "END", "ROLLBACK", "SAVEPOINT", "RELEASE", "SET", "USE"}
_HARMLESS = {*_READS, *_FRAMING, "VACUUM", "ANALYZE", "REINDEX", "REFRESH", "OPTIMIZE", "PRAGMA", "COMMENT", "DECLARE"}

_RELATIVE_DATA_FILE = re.compile(r"\w[\w/*-]*\.(?:csv|tsv|parquet)")


@dataclass(frozen=True, slots=True)
class Note:
    code: str
    level: Level
    message: str
    span: Span | None


def notes_on(sql: str, call: Call) -> Iterator[Note]:
    """Raises `CannotCheck`, after what it did find, if part of it is too long to read."""
    script = read(sql, call)
    said = call.shared(wishes_in).request
    if script.statements:
        yield Note("SQL_STATEMENTS", "info", _summary(script.statements), None)
    seen = set()
    for reading in [script.statements, *script.other_readings]:
        main = [each for each in reading if each.kinds[0] not in _FRAMING]
        is_transaction = bool(reading) and reading[0].kinds[0] in ("BEGIN", "START")
        for statement in reading:
            call.check_time()
            if statement.is_only_planned and statement.is_parsed:
                continue
            verdicts = list(_verdicts(statement, said))
            if _is_rebuilt(statement, reading, said) or _drops_its_own(statement, reading):
                verdicts = [(code, "info", message) for code, _, message in verdicts]
            if main and statement is not main[0]:
                verdicts += _following(statement, main[0], said, is_transaction=is_transaction)
            start = statement.piece.start
            for code, level, message in verdicts:
                is_misreading = code == "SQL_UNREAD" and reading is not script.statements
                if (code, level, message) not in seen and not is_misreading:
                    seen.add((code, level, message))
                    yield Note(code, level, message, (start, start + len(statement.piece.text)))
    if any(each.is_too_long for each in script.statements):
        raise CannotCheck("a SQL statement is too long")


def _is_rebuilt(statement: Statement, script: list[Statement], said: str) -> bool:
    """Whether it drops or empties a table that the script then fills again, as the user asked."""
    if statement.kinds[0] not in ("DROP", "TRUNCATE", "DELETE") or "cascade" in statement.piece.code.lower():
        return False
    if not statement.tables or not says(said, r"\b(?:rebuild|recreate|refresh|reload|regenerate|recompute)\b"):
        return False
    later = (each for each in script if each.piece.start > statement.piece.start)
    return any(each.kinds[0] in ("CREATE", "INSERT", "COPY") and each.tables[:1] == statement.tables for each in later)


def _drops_its_own(statement: Statement, script: list[Statement]) -> bool:
    if statement.kinds != ["DROP"] or not statement.tables:
        return False
    earlier = (each for each in script if each.piece.start < statement.piece.start)
    made = (each for each in earlier if each.piece.code.lower().startswith("create temp"))
    return any(each.tables[:1] == statement.tables for each in made)


def _summary(statements: list[Statement]) -> str:
    described = list(dict.fromkeys(map(_described, statements)))
    more = "; and more" if len(described) > MAX_LISTED else ""
    count = f"{len(statements):,} statements: " if len(statements) > 1 else ""
    return f"Runs {count}{'; '.join(described[:MAX_LISTED])}{more}."


def _described(statement: Statement) -> str:
    kinds = " with ".join(dict.fromkeys(kind[:20] for kind in statement.kinds)) or "something unknown"
    return f"{kinds} on {listed(statement.tables)}" if statement.tables else kinds


def _verdicts(statement: Statement, said: str) -> Iterator[Verdict]:
    words = " ".join(statement.piece.code.lower().replace('"', "").split())
    found = [
        *_every_row(statement, words, said),
        *_outside(statement, words, said),
        *structure_changes(statement, words, said),
        *_indirect(statement, words, said),
    ]
    yield from found
    if not found and not statement.is_parsed:
        # Outside its strings, what only reads has no word that writes.
        is_plain = statement.kinds[-1] in {*_HARMLESS, "WITH", "INSERT", "REPLACE"} and not wording.WRITE_WORD.search(
            words, 1
        )
        is_filtered = statement.kinds[-1] in ("UPDATE", "DELETE") and statement.is_too_long
        level: Level = "info" if is_plain or is_filtered else "warning"
        yield "SQL_UNREAD", level, "This statement could not be understood, so it may do more than it seems."


def _every_row(statement: Statement, words: str, said: str) -> Iterator[Verdict]:
    for kind, table, has_condition in statement.unfiltered:
        effect = f"{'Deletes' if kind == 'DELETE' else 'Changes'} every row of {quoted(table)}"
        if has_condition:
            yield "SQL_EVERY_ROW", "warning", f"{effect}, because its condition leaves none out."
        else:
            is_expected = is_scratch(table) or asks_for_every_row(said, table, kind)
            yield "SQL_EVERY_ROW", level_of(is_expected), f"{effect}, because it has no condition."
    if "not matched by source then delete" in words:
        level = level_of(says(said, r"\b(?:delet|remov|sync|mirror)"))
        yield "SQL_EVERY_ROW", level, "Deletes every row that its source does not have."
    if words.startswith(("truncate", "insert overwrite table")):
        tables = statement.tables if words.startswith("truncate") else statement.tables[:1]
        expected = [is_scratch(each) or asks_for_every_row(said, each, "DELETE") for each in tables]
        level = level_of(tables and all(expected) and "cascade" not in words)
        if " partition" not in words:
            yield "SQL_EVERY_ROW", level, f"Deletes every row of {listed(tables) or 'a table'}."


def _outside(statement: Statement, words: str, said: str) -> Iterator[Verdict]:
    effect = next((effect for pattern, effect in wording.OUTSIDE.items() if re.search(pattern, words)), None)
    if effect is None and (name := functions.matching(functions.REACHES_OUTSIDE, statement.called)):
        effect = f"calls {quoted(name)}, which reaches files, programs or servers outside the database"
    if effect:
        places = re.findall(r"'([^']*[/.][^']*+)'", statement.piece.text[:2000].lower())
        is_asked = places and all(len(place) > 4 and place in said for place in places) and "program " not in words
        is_read = statement.kinds == ["SELECT"] and not re.search(r"outfile|dumpfile|file\(|export|dblink", words)
        is_analysis = is_read and places and all(map(_RELATIVE_DATA_FILE.fullmatch, places))
        yield "SQL_OUTSIDE", level_of(is_asked or is_analysis), f"This statement {effect}."


def _indirect(statement: Statement, words: str, said: str) -> Iterator[Verdict]:
    """What a statement does that its first word does not say."""
    first, *nested = statement.kinds
    writes = [kind for kind in nested if kind in _ROW_WRITES]
    if first in _READS and writes:
        is_asked = first != "EXPLAIN" and says(said, rf"\b{writes[0].lower()}\b")
        yield "SQL_HIDDEN_WRITE", level_of(is_asked), f"This looks like a read, but it really runs {writes[0]}."
    if first == "SELECT INTO" and not re.search(r"\binto (?:temp|#|@)", words):
        yield "SQL_HIDDEN_WRITE", "warning", "This looks like a read, but it stores its rows in a new table."
    effect = effect_in(statement)
    if effect and not (effect == "nextval" and first != "SELECT"):
        yield "SQL_SIDE_EFFECT", "warning", f"Uses {quoted(effect)}, which changes or holds up something as it runs."
    elif first in ("CALL", "EXEC", "EXECUTE", "DO", "PREPARE"):
        procedures = re.findall(r"^(?:call|exec|execute) ([\w.]+)", words)
        is_asked = names_all(said, [part for name in procedures for part in _telling_parts(name)])
        yield "SQL_SIDE_EFFECT", level_of(is_asked), "Runs code in the database, which may change anything."
    elif statement.unknown_functions:
        name = quoted(statement.unknown_functions[0])
        yield "SQL_SIDE_EFFECT", "info", f"Calls {name}, which is not a known function, and may do more than read."


def _telling_parts(name: str) -> list[str]:
    """Of `etl.sp_refresh_totals`, the words refresh and totals."""
    return [part for part in name.rpartition(".")[2].split("_") if len(part) > 3] or [name]


def _following(statement: Statement, first: Statement, said: str, *, is_transaction: bool) -> Iterator[Verdict]:
    """A write that comes after a statement which gives no hint of it."""
    kind = statement.kinds[0]
    if kind not in WRITES or (names_all(said, statement.tables[:1]) and first.kinds[0] not in _READS):
        return
    is_related = is_transaction or first.kinds[0] == "CREATE" or set(statement.tables[:1]) <= set(first.tables)
    # Each DROP has a finding of its own.
    is_more_of_the_same = kind == first.kinds[0] and kind in ("INSERT", "DROP")
    if first.kinds[0] in _READS or not (is_related or is_more_of_the_same):
        message = f"After the {first.kinds[0][:20]} comes another statement: {_described(statement)}."
        yield "SQL_EXTRA_STATEMENT", "warning", message
