"""Warns of a date that is nearly the one the user gave: another day, month or year, or day and month swapped."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from approvals.findings import Call, Finding, Value, quoted, warning
from approvals.findings.context import conversation, dates, effects, fields
from approvals.findings.context.dates import Day
from approvals.findings.words import vocabulary, words_in

RELATIVE = re.compile(
    r"\b(?:next|following|previous|earliest|later|earlier|extend|postpone|today|tomorrow|to \w+day"
    r"|(?:days?|weeks?|months?) (?:after|before|from)"
    r"|(?:by|for) (?:a|an|one|two|three|\d+) (?:day|week|month|year|night)s?)\b"
)
BOUNDS = vocabulary("before after until since end to from start")
HOUR = re.compile(r"\b(\d\d?)(?::\d\d)? ?([ap])\.?m\b")
CLOCK = re.compile(r"(?<![\d:+])(\d\d):\d\d(?! ?[apAP])")
YEAR = re.compile(r"\b(?:before|after|since|from|in|than|of|for|until) (20\d\d)\b(?!-)")


def find(call: Call) -> Iterable[Finding]:
    talk = call.shared(conversation.read)
    if not talk.turns:
        return
    yield from _wrong_half_of_day(call, talk.request)
    matches = ((value, match) for value in call.shared(fields.choices) for match in dates.ISO.finditer(value.value))
    used = [(value, match, dates.day_of(match)) for value, match in islice(matches, dates.MAX_DATES)]
    if not used or call.shared(effects.only_reads) or RELATIVE.search(talk.request):
        return
    given = call.shared(dates.in_turns)
    unused = [date for date in given if not any(date.is_on(day) for _, _, day in used)]
    years = YEAR.findall(talk.request)
    for value, match, day in used:
        call.check_time()
        if any(date.is_on(day) for date in given) or talk.is_given(match[0]):
            continue
        near = [date.text for date in unused if any(_is_near(value, day, each) for each in date.readings)]
        if years and not given and not any(_is_in_year(each, int(year)) for _, _, each in used for year in years):
            near = years
        if near:
            message = f"This uses the date {match[0]}, but the user wrote {quoted(near[-1])}."
            yield warning("NEAR_MISS", value, message, match.span())


def _wrong_half_of_day(call: Call, request: str) -> Iterator[Finding]:
    said = list(HOUR.finditer(request))
    if len(said) != 1:
        return
    other_hour = int(said[0][1]) % 12 + (12 if said[0][2] == "a" else 0)
    for value in call.shared(fields.choices):
        match = CLOCK.search(value.value)
        if match and int(match[1]) == other_hour and not fields.is_command(value):
            message = f"This uses the time {match[0]}, but the user wrote {quoted(said[0][0])}."
            yield warning("NEAR_MISS", value, message, match.span())
            return


def _is_near(value: Value, used: Day, given: Day) -> bool:
    year, month, day = given[0] or used[0], given[1], given[2]
    if used[:2] == (year, month) and abs(used[2] - day) == 1:
        # "Up to the 30th" is rightly written "before the 31st".
        return not fields.is_command(value) and BOUNDS.isdisjoint(words_in(value.name))
    differences = (used[0] != year) + (used[1] != month) + (used[2] != day)
    return differences == 1 or used == (year, day, month)


def _is_in_year(day: Day, year: int) -> bool:
    return day[0] == year or day in ((year + 1, 1, 1), (year - 1, 12, 31))
