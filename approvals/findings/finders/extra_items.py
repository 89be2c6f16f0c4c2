"""Warns of a list that holds the ids which the user named, and as many again that nobody named."""

from collections.abc import Iterator

from approvals.findings import Call, Finding, quoted, warning
from approvals.findings.context import conversation, effects, fields
from approvals.findings.context.wishes import wishes_in

MAX_ITEMS = 200
ASKS_FOR_MORE = "all, every, each, other, rest, through, between, from, like, similar, onward, up to"


def find(call: Call) -> Iterator[Finding]:
    wishes = call.shared(wishes_in)
    for value in call.values:
        if not isinstance(value.value, list) or not fields.is_identifier(value.name.removesuffix("s")):
            continue
        if wishes.include(ASKS_FOR_MORE) or call.shared(effects.only_reads):
            return
        call.check_time()
        items = [str(each).lower() for each in value.value[:MAX_ITEMS] if isinstance(each, str | int)]
        named = [each for each in items if conversation.mentions(wishes.wanted, each)]
        extra = [each for each in items if named and not conversation.mentions(call.shared(conversation.whole), each)]
        is_a_range = len(named) == 2 and any(f"{named[0]}{mark}{named[1]}" in wishes.wanted for mark in ("-", " to "))
        if extra and len(extra) >= len(named) and not is_a_range:
            yield warning(
                "AGAINST_REQUEST", value, f"This also acts on {quoted(', '.join(extra))}, which nobody named."
            )
