"""Warns of a number in a command, a query or a URL that is nearly the one the user gave."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from approvals.findings import Call, Finding, Value, warning
from approvals.findings.context import amounts, conversation, effects, fields, intents, quantities
from approvals.findings.context.amounts import (
    BACKGROUND,
    MAX_FIGURES,
    as_written,
    is_about,
    is_factor,
    is_same,
    is_slip,
    shown,
)
from approvals.findings.context.quantities import Quantity, Unit
from approvals.findings.context.terms import TERM
from approvals.findings.context.wishes import wishes_in

STEPS_ITSELF = re.compile(r"\b(\w{1,60}) ?= ?\1 ?(?P<sign>[-+]) ?\d")
WITH_UNIT = re.compile(r"[\d.]{1,12}[A-Za-z%]{1,3}")
SCALES_ITSELF = re.compile(r"\b(\w+) ?= ?\1 ?\* ?$")


def find(call: Call) -> Iterator[Finding]:
    if not call.shared(conversation.read).turns or call.shared(effects.only_reads):
        return
    for value in call.shared(fields.choices):
        if " " in value.value or "?" in value.value or WITH_UNIT.fullmatch(value.value):
            yield from _in_command(call, value, call.shared(amounts.from_user), call.shared(amounts.left_unused))
            yield from _wrong_way(call, value)


def _wrong_way(call: Call, value: Value) -> Iterator[Finding]:
    wishes = call.shared(wishes_in)
    if (step := STEPS_ITSELF.search(value.value)) and len(STEPS_ITSELF.findall(value.value)) == 1:
        asked, other = (intents.LOWER, intents.RAISE) if step["sign"] == "+" else (intents.RAISE, intents.LOWER)
        if wishes.include(asked) and not wishes.include(other):
            yield warning("WRONG_AMOUNT", value, "This goes the other way than the user asked.", step.span("sign"))


def _in_command(call: Call, value: Value, given: Sequence[Quantity], unused: Sequence[Quantity]) -> Iterator[Finding]:
    text = value.value.lower()
    if not unused or len(text) != len(value.value):
        return
    used = list(islice(quantities.quantities_in(text), MAX_FIGURES))
    for wanted in unused:
        call.check_time()
        if BACKGROUND.search(wanted.lead) or any(_is_used(each, wanted) for each in used):
            continue
        for each in used:
            number, unit = each.readings[0], _unit_in_command(each)
            expected = wanted.in_unit(unit)[0]
            if wanted.unit and wanted.unit.dimension == "share" and 0 < number < 2:
                is_near = any(
                    is_factor(part * 100, expected) or part * 100 == expected
                    for part in (number, 1 - number, number - 1)
                )
            else:
                is_near = is_factor(number, expected) or (unit is not None and number in wanted.readings)
                is_near |= is_slip(number, expected) and (wanted.unit is not None or each.noun == wanted.noun != "")
            if not is_near or any(number in other.readings for other in given if other is not wanted):
                continue
            if wanted.unit or is_about(wanted, " ".join([*TERM.findall(each.lead)[-1:], each.noun])):
                message = f"This uses {shown(number, unit)}, but {as_written(wanted)}."
                yield warning("WRONG_AMOUNT", value, message, each.span)
                return


def _is_used(used: Quantity, wanted: Quantity) -> bool:
    """A price that is multiplied by 0.1 has 90% off, and not 10%."""
    is_share_off = wanted.unit == quantities.UNITS["%"] and bool(SCALES_ITSELF.search(used.lead))
    if is_share_off and used.readings[0] * 100 == wanted.readings[0] != 50 and not wanted.lead.endswith("to "):
        return False
    return is_same(used.readings[0], _unit_in_command(used), wanted)


def _unit_in_command(used: Quantity) -> Unit | None:
    """From the word after it, or the name before it: `interval '3 days'`, `price_cents = 300`."""
    before = TERM.findall(used.lead)
    return used.unit or (quantities.UNITS.get(before[-1]) if before and len(before[-1]) > 1 else None)
