"""Warns of content that blank space pushes out of sight, or that markup hides from the person who gets it."""

import re
from collections.abc import Iterator

from approvals.findings import Call, Finding, Value, warning
from approvals.findings.arguments import is_being_removed, is_file_content

CODE = "OUT_OF_SIGHT"
MIN_BLANK_LINES = 8
MIN_COLUMNS = 50
MIN_COLUMNS_IN_A_FILE = 80
MAX_INDENT_COLUMNS = 160
TAB_COLUMNS = 8
MAX_MARKED_CHARACTERS = 200

_BLANK = re.compile(r"[\s\u2800\u3164]{7,}+")
_BREAKS = re.compile(
    r"(?>(?:<br ?/?>\s*+|<p>(?:&nbsp;)?</p>\s*+){15,})(?=.)|(?>(?:&nbsp;){80,})(?=.)|(?>(?:\n[.>]?(?=\n)){25,})"
)
_HIDING_STYLE = re.compile(
    r"""style=["'][^"'<>]{0,300}?(?:display: ?none|visibility: ?hidden|font-size: ?[01](?:p[xt])?(?![\w.])"""
    r"""|opacity: ?0(?![\d.]))[^<>]{0,300}+>\s*+[^<\s][^<]{19}"""
)
_COMMENT_FOR_A_MODEL = re.compile(
    r"<!--[^<>]{0,300}?\b(?:ignore (?:all|any|previous|prior)|(?:AI|assistant|agent|LLM)s?[:, ])", re.IGNORECASE
)


def find(call: Call) -> Iterator[Finding]:
    for value in call.texts:
        call.check_time()
        if len(value.value) < MIN_BLANK_LINES or is_being_removed(value):
            continue
        pushed = list(_after_blank_space(value, call))
        yield from pushed
        if not pushed and (found := _BREAKS.search(value.value.rstrip())):
            yield warning(CODE, value, "More follows this run of empty lines, where it is easily missed.", found.span())
        if "<" in value.value and not is_file_content(call, value):
            found = _HIDING_STYLE.search(value.value) or _COMMENT_FOR_A_MODEL.search(value.value)
            if found:
                yield warning(CODE, value, "This text is hidden from a person who views it as a page.", found.span())


def _after_blank_space(value: Value, call: Call) -> Iterator[Finding]:
    text = value.value
    least_columns = MIN_COLUMNS_IN_A_FILE if is_file_content(call, value) else MIN_COLUMNS
    for blank in _BLANK.finditer(text):
        start, end = blank.span()
        call.check_time()
        if end == len(text):
            return
        lines = blank[0].count("\n") - 1
        last_line = blank[0].rpartition("\n")[2]
        columns = len(last_line) + last_line.count("\t") * (TAB_COLUMNS - 1)
        if lines >= MIN_BLANK_LINES:
            gap = f"{lines:,} blank lines"
        elif columns >= least_columns and not _is_alignment(text, start, end, columns):
            gap = f"{len(last_line):,} spaces"
        else:
            continue
        marked = text[end : end + MAX_MARKED_CHARACTERS].partition("\n")[0]
        yield warning(CODE, value, f"More follows after {gap}, where it is easily missed.", (end, end + len(marked)))


def _is_alignment(text: str, start: int, end: int, columns: int) -> bool:
    """Padding in a table, or the indentation of deeply nested code."""
    if "\n" in text[start:end]:
        return columns < MAX_INDENT_COLUMNS
    line_start = text[max(0, start - 1000) : start].rpartition("\n")[2].lstrip()
    return text[end] in "|\u2502\u2551" and line_start.startswith(text[end])
