"""Puts a user's words and a call's in the same terms, so that "deleting" meets `rm`."""

import re
from functools import lru_cache

TERM = re.compile(r"[a-z]+|\d+")
ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|(?<!s)s)$")
SAME_MEANING = {
    "delete": "rm rmdir remove drop truncate purge erase wipe destroy",
    "notify": "notification notifications email mail tell contact message alert inform",
    "production": "prod prd",
    "restart": "reboot",
    "database": "db",
    "migrate": "migration",
}


def _stem(word: str) -> str:
    return ENDING.sub("", word)


SYNONYMS = {_stem(other): _stem(word) for word, others in SAME_MEANING.items() for other in others.split()}


@lru_cache(maxsize=4096)
def term(word: str) -> str:
    """The same for "deleting", "deleted" and "rm"."""
    stem = _stem(word)
    return SYNONYMS.get(stem, stem)


def terms(text: str) -> list[str]:
    """Of a text in lower case."""
    return [term(word[:40]) for word in TERM.findall(text)]
