"""Compares a number in a call with one that the user wrote."""

import re
from decimal import Decimal

from rapidfuzz.distance import OSA

from approvals.findings import Call, Value, quoted
from approvals.findings.context import fields, quantities
from approvals.findings.context.quantities import CENTS, Quantity, Unit
from approvals.findings.context.terms import terms
from approvals.findings.words import vocabulary, words_in

FACTORS = frozenset(Decimal(10) ** power for power in (-6, -3, -2, -1, 1, 2, 3, 4, 6))
PAYING = vocabulary("refund pay payment payout transfer charge wire")
MAX_FIGURES = 100
# After these, a number tells how things stand, and is not what the user asks for: "her $100 order", "after 30 seconds".
BACKGROUND = re.compile(
    r"\b(?:from(?: the)?|ha(?:d|s|ve)(?: an?)?|is|was|were|my|his|their|after|spent|currently|takes|expect|^her|^the) $"
)
LABEL = re.compile(r"(?:\w order|ticket|invoice|issue|pr|id|number|account|customer|user|port|line|version) $")


def shown(number: Decimal, unit: Unit | None) -> str:
    if abs(number) >= 10**12:
        return f"a number of {number.adjusted() + 1} digits"  # It may be a card's.
    if unit == CENTS:
        return f"{number:,} cents, which is {number / 100:,.2f}"
    return f"{number:,} {unit.label if unit else ''}".strip()


def as_written(given: Quantity) -> str:
    return f"the user wrote {quoted(given.text)}" if abs(given.readings[0]) < 10**12 else "the user wrote another"


def is_same(number: Decimal, unit: Unit | None, given: Quantity) -> bool:
    """Apart from its sign. A number without a unit may be in any usual one."""
    size = abs(number)
    dimension = given.unit.dimension if given.unit else None
    if unit and {dimension, unit.dimension} == {"money", "share"}:
        return False
    for expected in map(abs, given.in_unit(unit)):
        if size == expected:
            return True
        if dimension == "share" and size * 100 in (expected, 100 - expected, 100 + expected):
            return True
        # Months and years differ in length, and a kilobyte is 1,000 or 1,024 bytes.
        if dimension in ("time", "size") and unit and unit != given.unit and abs(size - expected) <= expected / 13:
            return True
        if given.unit and dimension in ("time", "size") and not unit:
            return size / given.unit.size in (expected, expected * 1000)
    return False


def is_factor(number: Decimal, expected: Decimal) -> bool:
    return bool(expected) and abs(number / expected) in FACTORS


def is_slip(number: Decimal, expected: Decimal) -> bool:
    """Whether one digit is changed, added or dropped, or two are swapped."""
    return expected >= 10 and OSA.distance(f"{abs(number):.2f}", f"{expected:.2f}") == 1


def is_about(given: Quantity, text: str) -> bool:
    """Whether a word beside the user's number is in `text`, as "replicas" is in `--replicas=3`."""
    beside = {word for word in terms(f"{given.lead} {given.noun}") if len(word) > 2} - vocabulary("the set and for")
    return not beside.isdisjoint(terms(text))


def in_call(call: Call) -> list[tuple[Value, Decimal, Unit | None]]:
    """The fields that measure something. For `call.shared`."""
    return [
        (value, number, quantities.unit_of(value) or _unit_by_tool(call, value))
        for value in call.values
        if (number := fields.number_in(value.value)) is not None and not fields.is_identifier(value.name)
    ]


def _unit_by_tool(call: Call, value: Value) -> Unit | None:
    return quantities.WHOLE_MONEY if value.name == "value" and not PAYING.isdisjoint(words_in(call.tool)) else None


def from_user(call: Call) -> list[Quantity]:
    """The user's numbers, without those that name something, as in "order 1001". For `call.shared`."""
    return [each for each in call.shared(quantities.in_turns) if each.unit or not LABEL.search(each.lead)]


def left_unused(call: Call) -> list[Quantity]:
    """The user's numbers that no field holds. For `call.shared`."""
    unused = []
    for each in call.shared(from_user):
        call.check_time()
        if not any(is_same(number, unit, each) for _, number, unit in call.shared(in_call)):
            unused.append(each)
    return unused
