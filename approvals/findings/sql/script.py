"""The statements in some SQL, and whether all of it was understood."""

import re
from dataclasses import dataclass, field

from approvals.findings.call import Call, CannotCheck
from approvals.findings.sql import functions
from approvals.findings.sql.splitting import Piece, split

MAX_CHARACTERS = 500_000
MAX_PARSED_CHARACTERS = 15_000
"""Of one statement. A parse cannot be interrupted."""

_FIRST_WORD = re.compile(r"[\s(]*+([A-Za-z]*+)")
_EXPLAIN = re.compile(
    r"explain\b(?>(?:\s*+\((?!\s*+(?:select|with)\b)[\w\s,]*+\)"
    r"|\s++(?:analy[sz]e|verbose|extended|query\s++plan|plan\s++for|format\s*+=\s*+\w++)\b)*)\s*+",
    re.IGNORECASE,
)
_LITERAL = r"\s*+(?:' *+'|[-+\d.]++|null|true|false)+\s*+"
_ROW = rf"\((?>(?:{_LITERAL},)*){_LITERAL}\)"
_LONG_LIST = re.compile(rf"(?<=\))(?>(?:\s*+,\s*+{_ROW}){{20,}})|(?>(?:,{_LITERAL}(?=,)){{20,}})", re.IGNORECASE)
# These run code that the statement only defines or names.
_HOLDS_CODE = re.compile(r"create\b[\w\s=@'\"]{0,100}?\b(?:function|procedure|trigger|rule|event|macro|task)\b", re.I)
_EFFECT_WITHOUT_BRACKETS = re.compile(r'\.\s*+"?nextval\b|\bnext\s++value\s++for\b|:=|@\w++\s*+=', re.IGNORECASE)
_LOCK_HINT = re.compile(r"\b(?:updlock|xlock|tablockx?|holdlock)\b", re.IGNORECASE)


@dataclass(slots=True)
class Statement:
    """One that was not parsed has only its first word for a kind. One that is `only_planned` follows EXPLAIN."""

    piece: Piece
    kinds: list[str]
    called: list[tuple[str, str]]
    is_parsed: bool = False
    is_understood: bool = False
    is_only_planned: bool = False
    is_too_long: bool = False
    tables: list[str] = field(default_factory=list)
    unfiltered: list[tuple[str, str, bool]] = field(default_factory=list)
    unknown_functions: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Script:
    """`other_readings` has the statements as other databases would split them, where that differs."""

    statements: list[Statement]
    other_readings: list[list[Statement]]
    is_understood: bool


def read(sql: str, call: Call) -> Script:
    """Worked out once for a call. Raises `CannotCheck` if it is too long."""
    scripts = call.shared(_scripts)
    if sql not in scripts:
        scripts[sql] = _script(sql, call)
    return scripts[sql]


def _scripts(call: Call) -> dict[str, Script]:
    return {}


def _script(sql: str, call: Call) -> Script:
    if len(sql) > MAX_CHARACTERS:
        raise CannotCheck("its SQL is too long")
    if sql.startswith("\ufeff"):
        # A space keeps every place. A database may refuse the mark, but none reads anything else into it.
        sql = f" {sql[1:]}"
    usual = split(sql, "postgres", call)
    if usual.is_portable:
        statements = [_statement(piece, call) for piece in usual.pieces]
        return Script(statements, [], bool(statements) and all(each.is_understood for each in statements))

    splits = [usual, split(sql, "mysql", call), split(sql, "sqlite", call)]
    closed = [each for each in splits if each.is_closed] or [usual]
    different = dict.fromkeys(tuple(each.pieces) for each in closed)
    first, *others = ([_statement(piece, call) for piece in pieces] for pieces in different)
    return Script(first, others, is_understood=False)


def _statement(piece: Piece, call: Call) -> Statement:
    call.check_time()
    explain = _EXPLAIN.match(piece.code)
    skipped = explain.end() if explain else 0
    inner = Piece(piece.start + skipped, piece.text[skipped:], piece.code[skipped:])
    first_word = _FIRST_WORD.findall(inner.code[:200])[0].upper()
    statement = Statement(inner, [first_word], functions.called_in(inner.code))
    text = _without_long_lists(inner)
    statement.is_too_long = len(text) > MAX_PARSED_CHARACTERS
    if first_word and not statement.is_too_long:
        _parse(statement, text, call)
    if explain:
        statement.kinds.insert(0, "EXPLAIN")
        statement.is_only_planned = "analy" not in explain[0].lower()
    return statement


def _without_long_lists(piece: Piece) -> str:
    """A thousand rows of plain values say no more than the first, and are slow to parse."""
    kept = []
    position = 0
    for values in _LONG_LIST.finditer(piece.code):
        kept.append(piece.text[position : values.start()])
        position = values.end()
    return "".join(kept) + piece.text[position:]


def _parse(statement: Statement, text: str, call: Call) -> None:
    from approvals.findings.sql import conditions, trees

    tree = trees.parse(text, call)
    if tree is None:
        return
    try:
        statement.unfiltered = list(conditions.unfiltered_writes(tree))
    except RecursionError:
        raise CannotCheck("its SQL is nested too deeply") from None
    code = statement.piece.code
    statement.is_parsed = True
    statement.kinds = trees.kinds(tree, statement.kinds[0])
    statement.tables = trees.tables(tree)
    if statement.kinds[0] not in ("PRAGMA", "CREATE", "ALTER", "DROP"):
        unknown = [name for name in trees.unknown_functions(tree) if not functions.ONLY_READS.fullmatch(name)]
        # Another schema's `lower` may do anything.
        unknown += [f"{schema}.{name}" for schema, name in statement.called if schema not in ("", "pg_catalog")]
        statement.unknown_functions = unknown

    has_stray_statement = False
    if set(statement.kinds) <= {"SELECT", "SHOW", "DESCRIBE", "DESC"}:
        words = rf"(?<![\w\"])(?<!^show )(?:{trees.STATEMENT_WORDS}|into|set)(?![\w\"])"
        has_stray_statement = bool(re.search(words, code, re.IGNORECASE) or _LOCK_HINT.search(code))
    has_effects = effect_in(statement) or functions.matching(functions.REACHES_OUTSIDE, statement.called)
    is_in_doubt = has_stray_statement or has_effects or statement.unknown_functions or _HOLDS_CODE.match(code)
    statement.is_understood = not is_in_doubt


def effect_in(statement: Statement) -> str | None:
    """A function or operator in it that changes something."""
    found = _EFFECT_WITHOUT_BRACKETS.search(statement.piece.code) if statement.kinds[0] == "SELECT" else None
    # `WHERE @name = ...` only compares, but `SELECT @name = ...` assigns.
    if found and not (found[0].startswith("@") and "where" in statement.piece.code[: found.start()].lower()):
        return found[0]
    return functions.matching(functions.HAS_EFFECTS, statement.called)
