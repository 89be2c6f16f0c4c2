"""Warns of a postal address that is in the conversation, but with another number."""

import re
from collections.abc import Iterator

from approvals.findings import Call, Finding, quoted, warning
from approvals.findings.context import conversation, fields
from approvals.findings.words import vocabulary, words_in

FIELDS = vocabulary("address street dest destination line shipping delivery")
STREET = re.compile(r"(?=.*\d)(?=.*[a-z]{3})\w[\w ,.'/-]{8,120}")


def find(call: Call) -> Iterator[Finding]:
    for value in call.shared(fields.choices):
        call.check_time()
        if (
            FIELDS.isdisjoint(words_in(value.name))
            or " " not in value.value
            or not STREET.fullmatch(value.value.lower())
        ):
            continue
        talk = call.shared(conversation.whole)
        used = value.value.lower()
        with_any_numbers = r"\d{1,9}".join(map(re.escape, re.split(r"\d+", used)))
        if not conversation.mentions(talk, used) and (given := re.search(rf"(?<!\w){with_any_numbers}", talk)):
            message = f"This uses {quoted(value.value)}, but the conversation has {quoted(given[0])}."
            yield warning("NEAR_MISS", value, message)
