"""Warns of an amount that is not the one the user gave: by a factor, a digit, a sign or a unit."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

from approvals.findings import Call, Finding, Value, quoted, warning
from approvals.findings.context import amounts, conversation, effects, fields, quantities
from approvals.findings.context.amounts import (
    BACKGROUND,
    as_written,
    is_about,
    is_factor,
    is_same,
    is_slip,
    shown,
)
from approvals.findings.context.quantities import Quantity, Unit
from approvals.findings.context.sums import wrong_sum
from approvals.findings.context.terms import term
from approvals.findings.words import vocabulary, words_in

COUNTS = vocabulary("quantity qty count replicas seats units copies instances nodes delta value points shares")
# A model chooses these by itself.
OWN_SETTINGS = vocabulary(
    "limit timeout batch size max min chunk page retries priority width height tokens refresh poll"
)
LOWERS = re.compile(
    r"\b(?:reduc|decreas|lower|deduct|subtract|remov|take|took|debit|writ\w+ off|down|less|minus|negative|off|cut"
    r"|refund|credit|discount|damaged|lost|withdr|revers)"
)
REDUCES = re.compile(r"\b(?:reduce|decrease|deduct|subtract|remove|take (?:\w+ )?(?:off|out)|write off|damaged|lost)\b")
SIGNED = vocabulary("delta change adjustment adjust")
# After these, the call may rightly hold the new total: "add 3 seats".
STEP = re.compile(r"\b(?:add|by|another|extra|remove|drop) $")


def find(call: Call) -> Iterable[Finding]:
    if not call.shared(conversation.read).turns or call.shared(effects.only_reads):
        return
    for value, number, unit in call.shared(amounts.in_call):
        given, unused = call.shared(amounts.from_user), call.shared(amounts.left_unused)
        call.check_time()
        if same := [each for each in given if is_same(number, unit, each)]:
            fault = _wrong_sign(call, value, number, same) or _swapped(call, unit, same)
        elif call.shared(conversation.read).agreed and _is_agreed(call, number, unit):
            continue
        elif unit and unit.dimension == "money":
            fault = wrong_sum(call, number, unit, given, unused) or _above_agreed(call, number, unit)
        else:
            request = call.shared(conversation.read).request
            recent = [each for each in unused if each.noun in request]
            fault = _wrong_measure(value, number, unit, recent, is_alone=len(call.shared(amounts.in_call)) == 1)
        if fault:
            yield warning("WRONG_AMOUNT", value, f"This is {shown(number, unit)}, but {fault}.")


def _is_agreed(call: Call, number: Decimal, unit: Unit | None) -> bool:
    proposed = quantities.quantities_in(call.shared(conversation.read).agreed)
    return any(is_same(number, unit, each) for each in proposed)


def _above_agreed(call: Call, number: Decimal, unit: Unit) -> str | None:
    sums = [each for each in quantities.quantities_in(call.shared(conversation.read).agreed) if each.currencies]
    if sums and number > sum(each.in_unit(unit)[0] for each in sums):
        return f"the user agreed to {quoted(sums[-1].text)}"
    return None


def _wrong_sign(call: Call, value: Value, number: Decimal, same: Sequence[Quantity]) -> str | None:
    request = call.shared(conversation.read).request
    if number > 0 and all(each.readings[0] < 0 for each in same):
        return as_written(same[-1])
    if number > 0 and not SIGNED.isdisjoint(words_in(value.name)) and REDUCES.search(request):
        return "the user asked to take that much away"
    if number >= 0 or any(each.readings[0] < 0 for each in same):
        return None
    # A negative refund or credit is a charge. Elsewhere, a refund or credit is rightly a negative entry.
    lowering = {match[0] for match in LOWERS.finditer(request)} - set(words_in(f"{call.tool} {value.name}"))
    return None if lowering else f"{as_written(same[-1])}, with no minus sign"


def _swapped(call: Call, unit: Unit | None, same: Sequence[Quantity]) -> str | None:
    """Whether a count stands in the field for money, and the sum in a field for a count."""
    if unit != quantities.WHOLE_MONEY or any(each.unit for each in same):
        return None
    counts = [
        number for value, number, _ in call.shared(amounts.in_call) if not COUNTS.isdisjoint(words_in(value.name))
    ]
    sums = [each for each in call.shared(amounts.from_user) if each.currencies and each.readings[0] in counts]
    return as_written(sums[0]) if sums and sums[0].readings != same[0].readings else None


def _wrong_measure(
    value: Value, number: Decimal, unit: Unit | None, unused: Sequence[Quantity], *, is_alone: bool
) -> str | None:
    """It `is_alone` if the call has no other number."""
    words = words_in(value.name)
    if unit is None and fields.is_money(value.name):
        return None  # It is in points or the like, at a rate that is not known.
    for each in reversed(unused):
        expected = each.in_unit(unit)[0]
        if BACKGROUND.search(each.lead) or each.lead.endswith(("for the ", "about the ")):
            continue
        is_step = bool(STEP.search(each.lead))
        if unit and each.unit:
            if unit.dimension != each.unit.dimension:
                is_wrong = number in each.readings and {unit.dimension, each.unit.dimension} == {"money", "share"}
            else:
                is_wrong = number in each.readings or is_factor(number, expected)
                is_far = not expected / 2 < number < expected * 2 and OWN_SETTINGS.isdisjoint(words)
                is_wrong |= not is_step and (is_slip(number, expected) or is_far)
        elif each.unit and each.unit.dimension == "share" and "rate" in words:
            is_wrong = is_factor(number, expected)
        elif is_about(each, " ".join(words)):
            is_wrong = is_factor(number, expected) or (is_slip(number, expected) and not is_step)
            is_wrong |= term(each.noun) in map(term, words) and number > 2 * expected and not is_step
        else:
            is_count = not COUNTS.isdisjoint(words)
            is_bare = each.noun in ("", "to", "for", "on", "from", "please") or (is_alone and unit is None)
            is_the_only_one = len(unused) == 1 and is_bare and expected >= 10 and OWN_SETTINGS.isdisjoint(words)
            is_wrong = (is_count or is_the_only_one) and is_factor(number, expected) and each.text != "one"
            is_wrong |= is_count and is_the_only_one and not is_step and is_slip(number, expected)
        if is_wrong:
            return as_written(each)
    return None
