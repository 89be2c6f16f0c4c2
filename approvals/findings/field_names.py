"""Splits the name of a tool or field into words, however it is spelled."""

import re
from functools import lru_cache

MAX_CHARACTERS = 100


def words_in(name: str) -> tuple[str, ...]:
    """`("file", "path")` for `file_path`, `filePath` and `File-Path`."""
    return _words_in(str(name)[-MAX_CHARACTERS:])


@lru_cache(maxsize=2000)
def _words_in(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name))
