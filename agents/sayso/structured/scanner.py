"""Finds where JSON values begin and end in a model's text, however that text is cut. It parses nothing."""

import re
from collections.abc import Callable
from dataclasses import dataclass

_THINK, _END_THINK = "<think>", "</think>"
_LOOKAHEAD = 200

_IN_PROSE = re.compile(r"</think>|[{\[]", re.IGNORECASE)
_IN_THOUGHT = re.compile(_END_THINK, re.IGNORECASE)
_IN_VALUE = re.compile(r'[{}\[\]",]')
_IN_STRING = re.compile(r'["\\]')
# A bracket in a sentence opens nothing. Bad JSON, such as {'a': 1}, must count, or an object inside it would.
_OPENS = re.compile(r"""\{\s*(?:["'}/]|\w+\s*:)|\[\s*(?:[\[\]{"\d-]|true|false|null)""")
_MAY_YET_OPEN = re.compile(r"[{\[]\s*\w*\s*")
_WRAPPED_LIST = re.compile(r'\{\s*"items"\s*:\s*\[')


@dataclass(frozen=True, slots=True)
class Span:
    """The text of one outermost value. It is not whole if the answer ended inside it."""

    text: str
    is_whole: bool


class Scanner:
    """Takes time in line with the text. `on_member(index, text)` gets each whole member of an outermost list."""

    def __init__(self, on_member: Callable[[int, str], None] | None = None) -> None:
        self._on_member = on_member
        self._spans: list[Span] = []
        self._state: Callable[[str, int], int] = self._at_start
        self._held = ""
        self._pieces: list[str] = []
        self._depth = 0
        self._list_depth: int | None = None
        self._has_had_list = False
        self._member_start = self._member_index = 0

    def feed(self, piece: str) -> None:
        """Take more text."""
        text, position, self._held = self._held + piece, 0, ""
        while position < len(text):
            position = self._state(text, position)

    def finish(self) -> list[Span]:
        """The values, once the text has ended."""
        return [*self._spans, Span("".join(self._pieces), is_whole=False)] if self._depth else self._spans

    def _hold(self, text: str, start: int) -> int:
        """Keep the end of the text until more of it shows what it is."""
        self._held = text[start:]
        return len(text)

    def _hold_possible_tag(self, text: str, position: int) -> int:
        return self._hold(text, max(position, len(text) - len(_END_THINK) + 1))

    def _at_start(self, text: str, position: int) -> int:
        position = len(text) - len(text[position:].lstrip().lstrip("\ufeff").lstrip())
        start = text[position : position + len(_THINK)].lower()
        if start != _THINK and _THINK.startswith(start):
            return self._hold(text, position)
        self._state = self._in_thought if start == _THINK else self._in_prose
        return position

    def _in_thought(self, text: str, position: int) -> int:
        if not (found := _IN_THOUGHT.search(text, position)):
            return self._hold_possible_tag(text, position)
        self._state = self._in_prose
        return found.end()

    def _in_prose(self, text: str, position: int) -> int:
        if not (found := _IN_PROSE.search(text, position)):
            return self._hold_possible_tag(text, position)
        if found[0].startswith("<"):
            # Some chat templates write the opening tag themselves, so all so far was thought.
            self._spans.clear()
            return found.end()
        ahead = text[found.start() : found.start() + _LOOKAHEAD]
        if _OPENS.match(ahead):
            self._state, self._has_had_list = self._in_value, False
            return found.start()
        is_undecided = len(ahead) < _LOOKAHEAD and _MAY_YET_OPEN.fullmatch(ahead)
        return self._hold(text, found.start()) if is_undecided else found.end()

    def _in_value(self, text: str, position: int) -> int:
        found = _IN_VALUE.search(text, position)
        self._pieces.append(text[position : found.start() if found else None])
        if not found:
            return len(text)
        mark = found[0]
        if mark in ",]" and self._depth == self._list_depth:
            self._end_member()
        self._pieces.append(mark)
        if mark == '"':
            self._state = self._in_string
        elif mark in "{[":
            self._open(mark)
        elif mark in "}]":
            self._close()
        elif self._depth == self._list_depth:
            self._member_start = len(self._pieces)
        return found.end()

    def _in_string(self, text: str, position: int) -> int:
        found = _IN_STRING.search(text, position)
        end = found.end() if found else len(text)
        self._pieces.append(text[position:end])
        if found:
            self._state = self._in_value if found[0] == '"' else self._in_escape
        return end

    def _in_escape(self, text: str, position: int) -> int:
        self._pieces.append(text[position])
        self._state = self._in_string
        return position + 1

    def _open(self, mark: str) -> None:
        self._depth += 1
        if mark == "[" and self._on_member and not self._has_had_list:
            self._has_had_list = True
            if self._depth == 1 or _WRAPPED_LIST.fullmatch("".join(self._pieces)):
                self._list_depth, self._member_start, self._member_index = self._depth, len(self._pieces), 0

    def _close(self) -> None:
        if self._depth == self._list_depth:
            self._list_depth = None
        self._depth -= 1
        if self._depth == self._list_depth:
            self._end_member()
        elif self._depth == 0:
            self._spans.append(Span("".join(self._pieces), is_whole=True))
            self._pieces, self._state = [], self._in_prose

    def _end_member(self) -> None:
        member, self._member_start = "".join(self._pieces[self._member_start :]).strip(), len(self._pieces)
        if member and self._on_member:
            self._on_member(self._member_index, member)
            self._member_index += 1
