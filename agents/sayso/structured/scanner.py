"""Finds where JSON values begin and end in a model's text, however that text is cut. It parses nothing."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

_END_THINK = "</think>"

_IN_PROSE = re.compile(r"</think>|[{}\[\]]", re.IGNORECASE)
_IN_VALUE = re.compile(r'[{}\[\]",`]')
_IN_STRING = re.compile(r'["\\]')
_WRAPPED_LIST = re.compile(r'\{\s*"items"\s*:\s*\[')


@dataclass(frozen=True, slots=True)
class Span:
    """The text of one outermost value. It is not whole if its brackets do not pair up."""

    text: str
    start: int
    is_whole: bool


class Scanner:
    """Takes time in line with the text. `on_member(index, text)` gets each whole member of an outermost list."""

    def __init__(self, on_member: Callable[[int, str], None] | None = None) -> None:
        self._on_member = on_member
        self._spans: list[Span] = []
        self._state: Callable[[str, int], int] = self._in_prose
        self._held = ""
        self._length = self._offset = self._start = 0
        self._pieces: list[str] = []
        self._depth = 0
        self._list_depth: int | None = None
        self._has_had_list = False
        self._member_start = self._member_index = 0

    def feed(self, piece: str) -> None:
        """Take more text."""
        text, position, self._held = self._held + piece, 0, ""
        self._offset, self._length = self._length + len(piece) - len(text), self._length + len(piece)
        while position < len(text):
            position = self._state(text, position)

    def finish(self) -> list[Span]:
        """The values, once the text has ended."""
        return [*self._spans, Span("".join(self._pieces), self._start, is_whole=False)] if self._depth else self._spans

    def _in_prose(self, text: str, position: int) -> int:
        if not (found := _IN_PROSE.search(text, position)):
            # The end may be the start of a tag, which more text will show.
            self._held = text[max(position, len(text) - len(_END_THINK) + 1) :]
            return len(text)
        if found[0].startswith("<"):
            # Some chat templates write the opening tag themselves, so all so far was thought.
            self._spans.clear()
            return found.end()
        if found[0] in "{[":
            # Even one that starts no valid JSON counts, or a value inside it would pass for the answer.
            self._state, self._start, self._has_had_list = self._in_value, self._offset + found.start(), False
            return found.start()
        if self._spans:
            # This closes something that began earlier, so the last value was only a part of that.
            self._spans[-1] = replace(self._spans[-1], is_whole=False)
        return found.end()

    def _in_value(self, text: str, position: int) -> int:
        found = _IN_VALUE.search(text, position)
        self._pieces.append(text[position : found.start() if found else None])
        if not found:
            return len(text)
        mark = found[0]
        if mark == "`":
            # JSON has none outside a string. This keeps a bracket in a sentence from hiding the fence after it.
            self._end_span(is_whole=False)
            return found.end()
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
            self._end_span(is_whole=True)

    def _end_span(self, *, is_whole: bool) -> None:
        self._spans.append(Span("".join(self._pieces), self._start, is_whole))
        self._pieces, self._depth, self._list_depth, self._state = [], 0, None, self._in_prose

    def _end_member(self) -> None:
        member, self._member_start = "".join(self._pieces[self._member_start :]).strip(), len(self._pieces)
        if member and self._on_member:
            self._on_member(self._member_index, member)
            self._member_index += 1
