"""One thing that a reviewer should know of a call."""

from dataclasses import dataclass
from typing import Literal

from approvals.findings.call import Value

Span = tuple[int, int]
"""Where it is in a text: from the first character, up to but not including the second."""

MAX_QUOTED_CHARACTERS = 80


@dataclass(frozen=True, slots=True)
class Finding:
    """`field` is a dotted path in the arguments, or empty for the whole call. `message` is one plain sentence."""

    code: str
    level: Literal["warning", "info"]
    field: str
    message: str
    span: Span | None = None


def warning(code: str, value: Value | None, message: str, span: Span | None = None) -> Finding:
    """Something that may do harm. One that is often wrong is worse than none."""
    return Finding(code, "warning", value.field if value else "", message, span)


def info(code: str, value: Value | None, message: str, span: Span | None = None) -> Finding:
    """Something that helps to read the call, and is no cause for alarm."""
    return Finding(code, "info", value.field if value else "", message, span)


def quoted(text: object) -> str:
    """Part of a call, for a message: short, on one line, and with nothing in it that cannot be seen."""
    whole = str(text)
    shown = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in whole[:MAX_QUOTED_CHARACTERS])
    return f"“{shown}…”" if len(whole) > MAX_QUOTED_CHARACTERS else f"“{shown}”"
