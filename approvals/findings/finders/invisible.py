"""Warns of characters that cannot be seen, or that change the order in which text is shown.

Those that emoji and right-to-left writing need are left alone, as in static/approvals/confusables.js, which marks the
others on the card.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import Any

from approvals.findings import Call, Finding, Value, info, warning
from approvals.findings.arguments import is_being_removed

_RIGHT_TO_LEFT = r"[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]"
_PICTURE = r"[\p{Extended_Pictographic}\p{Emoji_Modifier}]"
_NEEDED = "|".join(
    [
        r"[\u0600-\u0605\u06dd]|\A\ufeff(?=\S*\s)",
        rf"(?<={_PICTURE}\ufe0f?)\u200d(?={_PICTURE})",
        rf"(?<={_PICTURE})[\ufe0e\ufe0f]|(?<=[\d#*])\ufe0f(?=\u20e3)",
        r"(?<=\U0001F3F4)\U000E0067\U000E0062[\U000E0061-\U000E007A]{3}\U000E007F",
        r"(?<=[\p{Ideographic}\p{sc=Mongolian}])\p{Variation_Selector}",
        r"(?<=[\u0620-\u0dff])[\u200c\u200d]|(?<=[\p{sc=Thai}\p{sc=Khmer}\p{sc=Lao}\p{sc=Myanmar}])\u200b",
        # Marks, embeddings and isolates, but no overrides.
        rf"[\u200e\u200f\u061c\u202a-\u202c\u2066-\u2069](?:(?<={_RIGHT_TO_LEFT}.{{1,80}})|(?=.{{0,80}}{_RIGHT_TO_LEFT}))",
    ]
)
_UNSEEN = r"[[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]--[\t\n\r\f]]"
_UNUSUAL = re.compile(r"[^\t\n\r\f -~]")
_LONE_RETURN = re.compile(r"\r(?=[^\r\n])")
_DIRECTION = re.compile(r"[\u202a-\u202e\u2066-\u2069]")
_COLOUR = re.compile(r"\x1b\[(?!8m)[\d;]{0,20}m")
_LEFT_BY_EDITORS = "\u00ad\u200b\ufeff\u200e\u2028\u2060"


@cache
def _pattern() -> Any:
    import regex

    return regex.compile(rf"(?={_UNSEEN})(?:{_NEEDED}|(?P<odd>{_UNSEEN}+))", regex.VERSION1)


def find(call: Call) -> Iterator[Finding]:
    for value in call.values:
        call.check_time()
        if isinstance(value.name, str) and not value.name.isprintable():
            yield warning("INVISIBLE_CHARACTERS", value, "This field's name has a character that cannot be seen.")
        if isinstance(value.value, str) and not is_being_removed(value):
            yield from _in_text(value, call)


def _in_text(value: Value, call: Call) -> Iterator[Finding]:
    text = value.value
    if "\r" in text and (found := _LONE_RETURN.search(text)):
        message = "A carriage return here can make a terminal hide the text before it."
        yield warning("INVISIBLE_CHARACTERS", value, message, found.span())
    if not _UNUSUAL.search(text):
        return
    strays = 0
    for found in _pattern().finditer(text, concurrent=True):
        call.check_time()
        run, span = found["odd"], found.span()
        if not run or _COLOUR.match(text, span[0]):
            continue
        if _DIRECTION.search(run):
            message = "A hidden character here reorders the text, so it does not read as it will be used."
            yield warning("TEXT_DIRECTION", value, message, span)
        elif len(run) > 1:
            message = f"There are {len(run):,} characters here that cannot be seen, and may spell a hidden message."
            yield warning("INVISIBLE_CHARACTERS", value, message, span)
        else:
            strays += 1
            report = info if strays <= 3 and _is_harmless(text, span[0], value) else warning
            name = unicodedata.name(run, f"U+{ord(run):04X}").lower()
            yield report(
                "INVISIBLE_CHARACTERS", value, f"There is a character here that cannot be seen ({name}).", span
            )


def _is_harmless(text: str, place: int, value: Value) -> bool:
    """Pasted prose often has a stray one between its words."""
    is_prose = (
        value.name in ("body", "text", "message", "description", "note", "comment") and text.count(" ", 0, 500) > 5
    )
    is_between_words = text[place - 1 : place].isspace() or text[place + 1 : place + 2].isspace()
    return is_prose and text[place] in _LEFT_BY_EDITORS and (is_between_words or text[place] == "\u00ad")
