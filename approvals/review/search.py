"""Finds interruptions by the words in them."""

import re

from django.db.models import Exists, OuterRef, Q, QuerySet

from approvals.models import Feedback, Interruption
from sayso import exactjson

MAX_WORDS = 10


def matching(rows: QuerySet[Interruption], words: str) -> QuerySet[Interruption]:
    """Those that hold every word, in any letter case, in a call or in the name of their agent, owner or thread."""
    for word in words.split()[:MAX_WORDS]:
        as_stored = exactjson.dumps(word)[1:-1]
        in_call = _holds(as_stored, "name", "arguments", "description", "facts")
        calls = Feedback.objects.filter(in_call, interruption=OuterRef("pk"))
        rows = rows.filter(Exists(calls) | _holds(as_stored, "path", "thread__owner__username", "thread__name"))
    return rows


def _holds(word: str, *columns: str) -> Q:
    # SQLite's LIKE ignores the case of ASCII letters only.
    lookup, value = ("icontains", word) if word.isascii() else ("iregex", re.escape(word))
    return Q(*((f"{column}__{lookup}", value) for column in columns), _connector=Q.OR)
