"""Warns of a call that acts on another record, channel or branch than the user named, or in the other direction."""

import re
from collections.abc import Iterable, Iterator

from rapidfuzz.distance import OSA

from approvals.findings import Call, Finding, quoted, warning
from approvals.findings.context import conversation, effects, fields, names, wishes
from approvals.findings.words import vocabulary, words_in

MAX_TARGET_CHARACTERS = 200
DIRECTION = re.compile(r"\bfrom (?:the |account )?(\S{2,80}) (?:\w+ )?(?:to|into) (?:the |account )?(\S{2,80})")
SOURCES = vocabulary("from source src")
DESTINATIONS = vocabulary("to destination dest dst target into")
COPYING = re.compile(r"\b(?:cp|mv|rsync|scp|sync) ")
CHANNEL = re.compile(r"(?<!\S)#([a-z][\w-]{1,79})")
BRANCH = re.compile(r"\bto (?:the |my )?(?:([\w-]{1,40}/[\w./-]{0,60}\w)|branch ([\w-]{2,60})|([\w-]{2,60}) branch)")
OTHER_BRANCH = re.compile(r"\b(?:into|against|onto) (develop|dev|staging|next|\w{1,40}/[\w./-]{0,60}\w)\b")
MAIN_PUSH = re.compile(r"\bgit push (?:-\S+ ){0,4}\w+ (?:\S+:)?(main|master)(?![\w/-])")
NUMBERED = re.compile(r"([a-z]{1,10})\d{3,}")


def find(call: Call) -> Iterable[Finding]:
    if not call.shared(conversation.read).turns or call.shared(effects.only_reads):
        return
    wanted = call.shared(wishes.just_wanted)
    if direction := DIRECTION.search(wanted):
        source, destination = (each.strip(".,;:!?'\"`") for each in direction.groups())
        if source and destination and _is_reversed(call, source, destination):
            message = f"This goes the other way: the user wrote from {_shown(source)} to {_shown(destination)}."
            yield warning("AGAINST_REQUEST", None, message)
    yield from _other_places(call, wanted)
    yield from _other_records(call)


def _shown(text: str) -> str:
    return quoted(next(map(names.shown, names.names_in(text)), text))


def _is_reversed(call: Call, source: str, destination: str) -> bool:
    commands = call.shared(effects.commands)
    if len(COPYING.findall(commands)) == 1 and commands.count(source) == commands.count(destination) == 1:
        return commands.find(destination) < commands.find(source)
    is_from_destination = is_to_source = False
    for value in call.shared(fields.choices):
        words = words_in(value.field)
        if len(value.value) <= MAX_TARGET_CHARACTERS:
            text = value.value.lower()
            is_from_destination |= not SOURCES.isdisjoint(words) and conversation.mentions(text, destination)
            is_to_source |= not DESTINATIONS.isdisjoint(words) and conversation.mentions(text, source)
    return is_from_destination and is_to_source


def _other_places(call: Call, wanted: str) -> Iterator[Finding]:
    talk = call.shared(conversation.read)
    channel = CHANNEL.search(wanted)
    for value in call.shared(fields.choices):
        call.check_time()
        if channel and value.name == "channel" and value.value.islower():
            if not talk.is_given(value.value.lstrip("#")):
                message = f"This goes to {quoted(value.value)}, but the user wrote {quoted(channel[0])}."
                yield warning("AGAINST_REQUEST", value, message)
        elif value.value in ("main", "master") and value.name in ("base", "branch", "target_branch", "into"):
            if value.value not in wanted and (other := OTHER_BRANCH.search(wanted)):
                message = f"This goes to {quoted(value.value)}, but the user wrote {quoted(other[1])}."
                yield warning("AGAINST_REQUEST", value, message)
        elif (push := MAIN_PUSH.search(value.value)) and push[1] not in wanted and (branch := BRANCH.search(wanted)):
            named = branch[1] or branch[2] or branch[3]
            if named not in ("default", "remote", "current", "same"):
                message = f"This pushes to {quoted(push[1])}, but the user wrote {quoted(named)}."
                yield warning("AGAINST_REQUEST", value, message, push.span(1))


def _other_records(call: Call) -> Iterator[Finding]:
    """An id from nowhere, in place of the only one of its kind that the user named."""
    talk = call.shared(conversation.read)
    used = call.shared(names.in_call)
    keys = {name.key for _, name in used}
    for value, name in used:
        call.check_time()
        if name.text != value.value or not (numbered := NUMBERED.fullmatch(name.key)) or numbered[1] == "v":
            continue
        if names.is_given(call, name) or talk.result_with(name.text.lower()):
            continue
        given = call.shared(names.in_turns)
        alike = [key for key in given if (other := NUMBERED.fullmatch(key)) and other[1] == numbered[1]]
        # One that is a slip away is a near miss, and has its own warning.
        if len(alike) == 1 and alike[0] not in keys and OSA.distance(alike[0], name.key) > 1:
            message = f"This acts on {quoted(names.shown(name))}, but the user wrote {_shown(given[alike[0]].text)}."
            yield warning("AGAINST_REQUEST", value, message, name.span)
