"""Where a value ends. A mask must stop there, or it would hide the commands that follow from whoever reads it.

Each repeat here is possessive and ends with its line, so that no text can make the reading slow.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

Span = tuple[int, int]

MAX_NESTING = 3

_SINGLE = r"'[^'\n]*+'"
_DOUBLE = r'"(?:[^"\\\n]++|\\.|(?!))*+"'
_ESCAPED_DOUBLE = r'\\"(?:[^\\\n]++|\\[^"\n]|(?!))*+\\"'
_SUBSTITUTION = r"\$\((?:[^()\n]++|\([^()\n]*+\)|(?!))*+\)|`[^`\n]*+`"
# Text that a shell keeps in one word, whatever spaces it holds.
ENCLOSED = f"{_SINGLE}|{_DOUBLE}|{_ESCAPED_DOUBLE}|{_SUBSTITUTION}"
# A quote with no partner is part of a word only if the word goes on.
LONE_QUOTE = r"""["'`](?=\w)"""
WORD = re.compile(rf"""(?:{ENCLOSED}|{LONE_QUOTE}|\\.|[^\s;&|<>()"'`\\]|(?!))++""")

_APOSTROPHE = r"(?<=\w)'(?:s|t|d|m|re|ve|ll)\b"
_ENCLOSURE = re.compile(rf"{_APOSTROPHE}|(?P<enclosed>{ENCLOSED})|\\.")
_QUOTED = re.compile(f"{_SINGLE}|{_DOUBLE}|{_ESCAPED_DOUBLE}")
_VARIABLE = re.compile(r"\$\{\w++\}|\$\{\{[\w .]++\}\}|\$(?:[A-Z]++(?:_[A-Z]++|(?!))++|PASSWORD|PASS|TOKEN|SECRET)")


class Quoting:
    """Knows which parts of a text are in quotes, or in a command's substitution."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def _levels(self) -> list[list[Span]]:
        """The insides of the outermost quotes, then of those within them, and so on."""
        levels = [[(0, len(self.text))]]
        for _ in range(MAX_NESTING):
            found = (each for outer in levels[-1] for each in _ENCLOSURE.finditer(self.text, *outer))
            levels.append([self._inside(*each.span()) for each in found if each["enclosed"]])
        return levels[1:]

    def _inside(self, start: int, end: int) -> Span:
        if self.text.startswith('\\"', start):
            return start + 2, end - 2
        if self.text.startswith("$(", start):
            return start + 2, end - 1
        return start + 1, end - 1

    def around(self, position: int) -> Span:
        """The inside of the innermost quotes at this position, or else the whole text."""
        for level in reversed(self._levels):
            index = bisect_right(level, position, key=lambda span: span[0]) - 1
            if index >= 0 and position <= level[index][1]:
                return level[index]
        return 0, len(self.text)

    def literal(self, start: int, end: int) -> Iterator[Span]:
        """The parts of a value that are the secret itself: not its quotes, a variable, or a command that it runs."""
        if _QUOTED.fullmatch(self.text, start, end):
            expands = self.text[start] != "'"
            start, end = self._inside(start, end)
            if not expands:
                yield start, end
                return
        if _VARIABLE.fullmatch(self.text, start, end):
            return
        openings = [at for mark in ("$(", "`") if (at := self.text.find(mark, start, end)) >= 0]
        closing = max(self.text.rfind(mark, start, end) for mark in ")`")
        if openings and min(openings) < closing:
            yield start, min(openings)
            yield closing + 1, end
        else:
            yield start, end
