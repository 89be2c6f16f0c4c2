"""Cuts SQL into statements, and tells its code from its strings and comments.

Databases disagree on where those end, and a statement can hide in the difference. So text is split by each family's
rules, and `is_portable` says whether it keeps to what all of them read alike.
"""

import re
from dataclasses import dataclass

from approvals.findings.call import Call

_PLAIN_STRING = r"'[^']*+'"
_ESCAPED_STRING = r"'(?>(?:[^'\\]|\\.)*)'"
_NAME = r'"[^"]*+"|`[^`]*+`'
_BLOCK_COMMENT = r"/\*.*?(?:\*/|\Z)"


def _tokens(comment: str, string: str, name: str) -> re.Pattern[str]:
    pattern = rf"""(?P<comment>{comment})|(?P<string>{string})|(?P<name>{name})|(?P<end>;)|(?P<unclosed>['"`].*)"""
    return re.compile(pattern, re.DOTALL)


FAMILIES = {
    "postgres": _tokens(
        r"--[^\r\n]*+|/\*",
        rf"(?<![\w$])[eE]{_ESCAPED_STRING}|{_PLAIN_STRING}"
        r"|(?<![\w$])(?P<tag>\$(?:[^\W\d]\w{0,62})?\$).*?(?:(?P=tag)|\Z)",
        _NAME,
    ),
    # MySQL runs what is inside /*! ... */, so only that comment's two ends are left out.
    "mysql": _tokens(
        rf"(?:--(?=\s)|#(?![>-]))[^\n]*+|/\*M?!\d*+|\*/|{_BLOCK_COMMENT}",
        rf'{_ESCAPED_STRING}|"(?>(?:[^"\\]|\\.)*)"',
        _NAME,
    ),
    "sqlite": _tokens(rf"--[^\n]*+|{_BLOCK_COMMENT}", _PLAIN_STRING, rf"{_NAME}|\[[^\[\]]*+\]"),
}

_COMMENT_EDGE = re.compile(r"/\*|\*/")
_DISPUTED_ANYWHERE = re.compile(
    r"""(?<!\\)(?:\\\\)*+\\['"`]"""  # An escaped quote in MySQL, and a closing one elsewhere.
    r"""|(?<!')'{3}|"{3}|(?<!\w)[nN]?[qQ]'"""  # BigQuery's and Oracle's own quotes.
    r"|[\x00-\x08\x0b\x0c\x0e-\x1f\x85\u2028\u2029]|\r(?!\n)"
    r"""|[$@:]\w++\([^\s)'"`/\[-]{0,200}+(?![\s)])"""  # SQLite reads $name(...) as one word, quotes and all.
    r"|\{[{%#]|[$#]\{|\$\(|(?im:^[ \t]*+(?:go|/)[ \t\r]*+$)"  # A client may fill in a template, or end a batch.
)
_DISPUTED_IN_CODE = re.compile(r"[#\\{}]|//|\]\]|\$(?!\d)|[^\w -~\t\r\n]|(?<![\w$])\d++(?![eE][+-]?\d)[^\W\d]")
_DISPUTED_COMMENT = re.compile(r"--\S|--.*\\\s*+\Z|/\*(?:M?!|\+|.*/\*)", re.DOTALL)
_PLAIN_BACKTICKS = re.compile(r"`(?>(?:[\w .*]|-(?!-))*)`")
_BRACKETS = re.compile(r"\[[^\[\]]*+\]?")


@dataclass(frozen=True, slots=True)
class Piece:
    """One statement. `text` has spaces for its comments, and `code` also for the insides of its strings."""

    start: int
    text: str
    code: str


@dataclass(frozen=True, slots=True)
class Split:
    pieces: list[Piece]
    is_closed: bool
    is_portable: bool


def split(sql: str, family: str, call: Call) -> Split:
    """`is_portable` has a meaning only for the family "postgres"."""
    texts, codes, ends = [], [], []
    is_closed, is_portable = True, not _DISPUTED_ANYWHERE.search(sql)
    position = 0
    while token := FAMILIES[family].search(sql, position):
        call.check_time()
        start, end = token.span()
        if token[0] == "/*":
            end = _end_of_nested_comment(sql, start)
        before, whole = sql[position:start], sql[start:end]
        text = code = whole
        match token.lastgroup:
            case "comment":
                text = code = " " * len(whole)
                is_portable &= not _DISPUTED_COMMENT.match(whole) and (whole[0] == "-" or whole[2:].endswith("*/"))
            case "string":
                code = "'" + " " * (len(whole) - 2) + "'"
                is_portable &= whole[0] != "$"
            case "name":
                code = '"' + re.sub(r"\W", "_", whole[1:-1]) + '"'
                is_portable &= whole[0] == '"' or bool(_PLAIN_BACKTICKS.fullmatch(whole))
            case "end":
                ends.append(start)
            case "unclosed":
                is_closed = False
        texts += [before, text]
        codes += [before, code]
        position = end
    text, code = "".join(texts) + sql[position:], "".join(codes) + sql[position:]

    # To SQLite and SQL Server, [...] is a name, which ends at the first bracket even if that seems to be in a string.
    brackets = (sql[slice(*each.span())] for each in _BRACKETS.finditer(code))
    is_portable = is_portable and not _DISPUTED_IN_CODE.search(code) and all("]" not in each[:-1] for each in brackets)
    return Split(_pieces(text, code, [*ends, len(sql)]), is_closed, is_closed and is_portable)


def _end_of_nested_comment(sql: str, start: int) -> int:
    depth = 0
    for edge in _COMMENT_EDGE.finditer(sql, start):
        depth += 1 if edge[0] == "/*" else -1
        if depth == 0:
            return edge.end()
    return len(sql)


def _pieces(text: str, code: str, ends: list[int]) -> list[Piece]:
    pieces = []
    start = 0
    for end in ends:
        if trimmed := code[start:end].strip():
            first = code.index(trimmed[0], start)
            pieces.append(Piece(first, text[first : first + len(trimmed)], trimmed))
        start = end + 1
    return pieces
