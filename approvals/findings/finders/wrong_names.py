"""Warns of a call that acts on a sibling of what the user named, such as orders-live for orders-scratch."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from rapidfuzz.distance import OSA

from approvals.findings import Call, Finding, quoted, warning
from approvals.findings.context import conversation, effects, fields, names, wishes
from approvals.findings.words import last_word, vocabulary, words_in

ASKS_FOR_MORE = re.compile(
    r"\b(?:others?|all|every|each|like|similar|copy|clone|new|rename|based|from|too|result|output|turn|convert)\b"
)
TARGETS = vocabulary("""
    target host server instance cluster namespace database db table bucket project repo service queue topic name
    volume id key
""")
REMOVING = re.compile(r"(?i)\b(?:delete|drop|dropdb|rm|truncate|uninstall|destroy|remove|purge|restart|stop)\b")
PARTING = vocabulary("delete remove send share attach email mail upload publish")
FILE = re.compile(r".+\.[a-z]\w{1,6}")
DIGITS = re.compile(r"\d+")


def find(call: Call) -> Iterator[Finding]:
    wanted = call.shared(wishes.just_wanted)
    if not wanted.strip() or ASKS_FOR_MORE.search(wanted) or call.shared(effects.only_reads):
        return
    in_call = " ".join(each.value.lower() for each in call.texts if len(each.value) <= fields.MAX_TEXT_CHARACTERS)
    unused = [each.text for each in names.names_in(wanted) if each.kind in ("name", "id") and each.text not in in_call]
    is_removing = bool(REMOVING.search(" ".join(words_in(call.tool))))
    if is_removing:
        yield from _cut_short(call, unused)
    for value, name in call.shared(names.in_call) if unused else ():
        call.check_time()
        is_target = last_word(value.name) in TARGETS or (fields.is_command(value) and REMOVING.search(value.value))
        if name.kind not in ("name", "id") or names.is_given(call, name):
            continue
        if FILE.fullmatch(name.text):
            is_parted_with = not PARTING.isdisjoint(words_in(call.tool)) and value.value.endswith(name.text)
            alike = [each for each in unused if is_parted_with and PurePath(each).suffix == PurePath(name.text).suffix]
        else:
            alike = [each for each in unused if is_target and _differ_in_one_part(name.text.lower(), each)]
        if meant := next(iter(alike), None):
            message = f"This acts on {quoted(name.text)}, but the user wrote {quoted(meant)}."
            yield warning("AGAINST_REQUEST", value, message, name.span)


def _cut_short(call: Call, unused: list[str]) -> Iterator[Finding]:
    """As `website` and `website-*` are of `website-old`."""
    for value in call.shared(fields.choices):
        call.check_time()
        start = value.value.lower().rpartition("/")[2].rstrip("*-_")
        is_named_too = "*" not in value.value and call.shared(conversation.read).is_given(start)
        meant = next((each for each in unused if each.startswith((f"{start}-", f"{start}_"))), None)
        if meant and len(start) > 2 and not is_named_too:
            message = f"This acts on {quoted(value.value)}, but the user wrote {quoted(meant)}."
            yield warning("AGAINST_REQUEST", value, message)


def _differ_in_one_part(one: str, other: str) -> bool:
    mark = "-" if "-" in one else "_"
    parts, other_parts = one.split(mark), other.split(mark)
    if len(parts) != len(other_parts) or "." in other or len(parts[0]) < 3:
        return False
    if DIGITS.sub("", one) == DIGITS.sub("", other):
        return False  # A near miss, or another record that a look-up gave.
    return parts[0] == other_parts[0] and OSA.distance(parts, other_parts) == 1
