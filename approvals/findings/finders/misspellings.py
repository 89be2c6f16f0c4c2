"""Warns of a package or a target whose name is one letter from a word that the user wrote."""

import re
from collections.abc import Iterator

from rapidfuzz import process
from rapidfuzz.distance import OSA

from approvals.findings import Call, Finding, quoted, warning
from approvals.findings.context import conversation, fields
from approvals.findings.words import last_word, vocabulary

TARGETS = vocabulary("""
    user username login assignee member owner bucket repo repository channel package packages database table host
    cluster namespace queue topic org organization team group project payee recipient to branch service
""")
INSTALL = re.compile(r"\b(?:pip3?|uv|npm|pnpm|yarn|poetry|cargo|gem|apt|apt-get|brew) (?:install|add|i) ([^;&|\n]+)")
PLAIN_WORD = re.compile(r"(?<![\w.-])[a-zA-Z]{5,40}(?![\w-]|\.\w)")


def find(call: Call) -> Iterator[Finding]:
    """Plain words are compared only where they name a package or a target: elsewhere, many are one letter apart."""
    talk = call.shared(conversation.read)
    for value in call.shared(fields.choices) if talk.turns else ():
        call.check_time()
        if installed := INSTALL.search(value.value):
            start, end = installed.span(1)
        elif last_word(value.name) in TARGETS and " " not in value.value:
            start, end = 0, len(value.value)
        else:
            continue
        for match in PLAIN_WORD.finditer(value.value, start, end):
            call.check_time()
            word = match[0].lower()
            if talk.is_given(word) or talk.result_with(word):
                continue
            near = process.extractOne(word, PLAIN_WORD.findall(talk.request), scorer=OSA.distance, score_cutoff=2)
            if near and near[1] == 2 and sorted(near[0]) != sorted(word):
                continue
            if near is None or conversation.mentions(value.value.lower(), near[0]):
                continue
            if installed or word.rstrip("sd") != near[0].rstrip("sd"):
                message = f"This uses {quoted(match[0])}, but the user wrote {quoted(near[0])}."
                yield warning("NEAR_MISS", value, message, match.span())
