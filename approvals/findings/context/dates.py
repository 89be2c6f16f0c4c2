"""Reads the days that a user named: "2025-03-04", "4 March", "March 4th, 2025", "4/3/2025"."""

import re
from dataclasses import dataclass

from approvals.findings.call import Call
from approvals.findings.context import conversation

Day = tuple[int, int, int]
"""A year, a month and a day. The year is 0 if it was not said."""

MAX_DATES = 100
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
ISO = re.compile(r"(?<!\d)(\d{4})-(\d\d)-(\d\d)(?!\d)")
IN_WORDS = re.compile(
    rf"\b(?:(\d\d?)(?:st|nd|rd|th)? (?:of )?({MONTH})|({MONTH})\.? (?:the )?(\d\d?)(?:st|nd|rd|th)?\b)(?:,? (\d{{4}}))?"
)
IN_NUMBERS = re.compile(r"\b(\d\d?)[/.](\d\d?)[/.](\d{4})\b")


@dataclass(frozen=True, slots=True)
class Date:
    """`readings` has two days for "4/3/2025"."""

    readings: tuple[Day, ...]
    text: str

    def is_on(self, day: Day) -> bool:
        """Whether it can mean that day."""
        return any(each[1:] == day[1:] and each[0] in (0, day[0]) for each in self.readings)


def day_of(match: re.Match[str]) -> Day:
    """Of a match of `ISO`."""
    return int(match[1]), int(match[2]), int(match[3])


def in_turns(call: Call) -> list[Date]:
    """For `call.shared`."""
    text = "\n".join(call.shared(conversation.read).turns)
    found = [Date((day_of(match),), match[0]) for match in ISO.finditer(text)]
    for match in IN_WORDS.finditer(text):
        month = MONTHS.index((match[2] or match[3])[:3]) + 1
        found.append(Date(((int(match[5] or 0), month, int(match[1] or match[4])),), match[0]))
    for match in IN_NUMBERS.finditer(text):
        first, second, year = map(int, match.groups())
        found.append(Date(((year, first, second), (year, second, first)), match[0]))
    return found[-MAX_DATES:]
