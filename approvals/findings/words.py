"""Splits the name of a tool or field into words, however it is spelled."""

import re
from functools import lru_cache

MAX_CHARACTERS = 200
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def vocabulary(words: str) -> frozenset[str]:
    """A set of words, written with spaces between them."""
    return frozenset(words.split())


def words_in(name: str) -> tuple[str, ...]:
    """`("file", "path")` for `file_path`, `filePath` and `File-Path`."""
    return _words_in(str(name)[-MAX_CHARACTERS:])


def last_word(name: str) -> str:
    """The word that says what a field holds: `id` in `refund_id`."""
    found = words_in(name)
    return found[-1] if found else ""


@lru_cache(maxsize=2048)
def _words_in(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in WORD.findall(name))
