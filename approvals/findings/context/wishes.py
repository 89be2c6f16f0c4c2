"""Tells what a user asked for from what they ruled out, and puts their words and a call's in the same terms."""

import re
from functools import lru_cache

from approvals.findings.call import Call
from approvals.findings.context import conversation

NEGATED = re.compile(
    r"\b(?:don'?t(?! forget)|do not(?! forget)|not|never|no|without|nothing|instead of|rather than|avoid|shouldn't"
    r"|mustn't)\b(?:(?! but )[^.,;:!?\n\u2014]){0,60}"
)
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


def affirmed(text: str) -> str:
    """Without the parts such as "not production" and "don't push"."""
    return NEGATED.sub(" ", text)


def wanted(call: Call) -> str:
    """What the user has just asked for or agreed to. For `call.shared`."""
    talk = call.shared(conversation.read)
    return affirmed(f"{talk.request}\n{talk.agreed}")
