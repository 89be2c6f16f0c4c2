"""Whether a sum of money follows from what the user wrote and what tools returned."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import islice

from approvals.findings import Call, quoted
from approvals.findings.context import conversation, quantities
from approvals.findings.context.amounts import (
    BACKGROUND,
    MAX_FIGURES,
    as_written,
    is_factor,
    is_slip,
    shown,
)
from approvals.findings.context.quantities import CENTS, WHOLE_MONEY, Quantity, Unit
from approvals.findings.words import words_in

MAX_RESULT_CHARACTERS = 20_000
CEILING = re.compile(r"(?:up to|at most|no more than|max(?:imum)?(?: of)?|under|below|cap(?:ped)? (?:at|of)|exceed) $")
HALF = re.compile(r"\b(?:refund|pay|credit|give|send) (?:\w+ )?half\b")
PART = re.compile(r"\b(?:half|third|quarter|split|pro-?rat\w+|unused|remaining|rest|difference)\b")
FLOOR = re.compile(r"(?:over|above|more than|at least|about|around|roughly|~) ?$")
MONEY_KEY = re.compile(r"(?:total|amount|price|paid|due|balance|cost|fee|charged?)\w*\W{1,4}$")


def wrong_sum(
    call: Call, number: Decimal, unit: Unit, given: Sequence[Quantity], unused: Sequence[Quantity]
) -> str | None:
    has_currency = any(each.unit in (WHOLE_MONEY, CENTS) for each in given)
    kinds = (WHOLE_MONEY, CENTS) if has_currency else (None,)
    stated = [each for each in unused if each.unit in kinds]
    talk = call.shared(conversation.read)
    if not has_currency and HALF.search(talk.request):
        sums = [each.in_unit(unit)[0] for each in call.shared(_figures)]
        if sums and number == max(sums):
            return "that is the whole sum, and the user asked for half"
    if not stated and talk.result_with(str(number)):
        return None
    figures = call.shared(_figures)
    is_looked_up = any(number in (*each.readings, *each.in_unit(unit)) for each in figures)
    if not has_currency and not is_looked_up and (fault := _beyond_total(call, number * unit.size, figures)):
        return fault
    if _is_worked_out(number * unit.size, given, figures):
        return None
    if stated and number < stated[-1].in_unit(unit)[0] and PART.search(call.shared(conversation.read).request):
        return None
    for each in reversed(stated):
        expected = each.in_unit(unit)[-1 if unit == CENTS else 0]
        if CEILING.search(each.lead):
            if number > expected:
                return f"the user allowed at most {quoted(each.text)}"
        elif BACKGROUND.search(each.lead) and number < expected:
            continue
        elif is_factor(number, expected):
            # A result that has the same digits shows that this service counts in cents.
            is_in_cents = is_looked_up and unit != CENTS and number == expected * 100
            if is_in_cents:
                return None
            if has_currency or not is_looked_up:
                return as_written(each)
        elif not is_looked_up and is_slip(number * unit.size, expected * unit.size):
            return as_written(each)
    if has_currency and stated and not any(FLOOR.search(each.lead) for each in stated):
        most = max(max(each.in_unit(unit)) for each in stated)
        is_recent = stated[-1].text in call.shared(conversation.read).request
        is_asked_for = not (is_looked_up and BACKGROUND.search(stated[-1].lead))
        if is_recent and is_asked_for and number > most * Decimal("1.5" if is_looked_up else "1.25"):
            return as_written(stated[-1])
    return None if is_looked_up else _beyond_results(call, number * unit.size, figures)


def _is_worked_out(amount: Decimal, given: Sequence[Quantity], figures: Sequence[Quantity]) -> bool:
    """Whether it is the total or the difference of sums that were named, a number of them, or a share of one."""
    sums = [each.in_unit(WHOLE_MONEY)[0] for each in given if each.unit in (WHOLE_MONEY, CENTS)][-10:]
    results = {sum(sums)} | {one + sign * other for one in sums for other in sums for sign in (1, -1) if one != other}
    prices = sums + [each.readings[0] for each in figures]
    for each in given[-10:]:
        times = each.readings[0]
        if each.unit and each.unit.dimension == "share":
            results |= {price * share / 100 for price in prices for share in (times, 100 - times, 100 + times)}
        elif each.noun and each.unit not in (WHOLE_MONEY, CENTS):
            results |= {price * times for price in prices}
    return any(abs(amount - each) < Decimal("0.01") for each in results)


def _figures(call: Call) -> list[Quantity]:
    """The sums of money in the latest results."""
    results = call.shared(conversation.read).results
    text = "\n".join(result.text[:MAX_RESULT_CHARACTERS] for result in results[:10])[:MAX_RESULT_CHARACTERS]
    found = quantities.quantities_in(text.replace('":', '": '))
    money = (each for each in found if each.currencies or "." in each.text or MONEY_KEY.search(each.lead))
    return list(islice(money, MAX_FIGURES))


def _beyond_total(call: Call, amount: Decimal, figures: Sequence[Quantity]) -> str | None:
    """Nobody is refunded more than they paid."""
    sums = [each.readings[0] for each in figures]
    if "refund" in words_in(call.tool) and any("total" in each.lead for each in figures) and amount > sum(sums):
        return f"the largest sum in the tools' results is {shown(max(sums), None)}"
    return None


def _beyond_results(call: Call, amount: Decimal, figures: Sequence[Quantity]) -> str | None:
    sums = [each.readings[0] for each in figures]
    if not sums or amount <= sum(sums):
        return None
    if fault := _beyond_total(call, amount, figures):
        return fault
    near = next((each for each in sums if is_factor(amount, each)), None)
    return None if near is None else f"a tool's result has {shown(near, None)}"
