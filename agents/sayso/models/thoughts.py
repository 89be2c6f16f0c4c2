"""Some models write their reasoning before their answer, between `<think>` tags. It is not meant for readers."""

import re
from collections.abc import Callable

_OPENING = "<think>"
_CLOSING = re.compile("</think>", re.IGNORECASE)


class Thoughts:
    """Leaves out one leading block, however the text is cut. Tags anywhere else are ordinary text."""

    def __init__(self) -> None:
        self._state: Callable[[str], str] = self._at_start
        self._space: list[str] = []
        self._held = ""

    def spoken(self, piece: str) -> str:
        """What can be passed on now."""
        text, self._held = self._held + piece, ""
        return self._state(text)

    def rest(self) -> str:
        """At the end: a start that looked like the tag, and was not."""
        return "".join(self._space) + self._held if self._state == self._at_start else ""

    def _at_start(self, text: str) -> str:
        start = text.lstrip(" \t\r\n\ufeff")
        self._space.append(text[: len(text) - len(start)])
        if start[: len(_OPENING)].lower() == _OPENING:
            self._state = self._in_thought
            return self._state(start)
        if _OPENING.startswith(start.lower()):
            self._held = start
            return ""
        self._state = str
        return "".join(self._space) + start

    def _in_thought(self, text: str) -> str:
        if not (found := _CLOSING.search(text)):
            self._held = text[-len(_CLOSING.pattern) :]
            return ""
        self._state = self._after_thought
        return self._state(text[found.end() :])

    def _after_thought(self, text: str) -> str:
        if text := text.lstrip():
            self._state = str
        return text


def without_thoughts(text: str) -> str:
    """The same, for a whole answer."""
    thoughts = Thoughts()
    return thoughts.spoken(text) + thoughts.rest()
