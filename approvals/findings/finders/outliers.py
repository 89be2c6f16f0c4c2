"""Warns of a number far outside what was approved for this tool before."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from approvals.findings import Call, Finding, Value, info, warning
from approvals.findings.context import conversation, effects, fields, quantities
from approvals.findings.words import vocabulary, words_in

APPROVED = ("approved", "ran", "unknown", "failed")
MIN_CALLS = 3
MAX_NUMBERS = 200
FAR = 5
VERY_FAR = 20
# Ten times of nearly nothing, such as 6 items after 1, is still ordinary.
SMALL = 10
HARMLESS = vocabulary("timeout tokens width height x y lines depth temperature")
SHARES = vocabulary("percent percentage pct")
HARMFUL_WHEN_LOW = vocabulary("price retention keep older rate")


def find(call: Call) -> Iterable[Finding]:
    if len(call.earlier) < MIN_CALLS or call.shared(effects.only_reads):
        return
    currency = call.arguments.get("currency")
    approved = [each.arguments for each in call.earlier if each.fate in APPROVED]
    if currency is not None:
        approved = [each for each in approved if each.get("currency", currency) == currency]
    usual: dict[tuple[str, ...], list[float]] = {}
    for value in call.values:
        call.check_time()
        number = fields.number_in(value.value)
        if number is None or fields.is_identifier(value.name) or not HARMLESS.isdisjoint(words_in(value.name)):
            continue
        path = _path(value)
        if path not in usual:
            usual[path] = _numbers_at(approved, path)
        if len(usual[path]) < MIN_CALLS:
            continue
        low, high = min(usual[path]), max(usual[path])
        times = _times_outside(value, float(number), low, high)
        if times < FAR:
            continue
        level = info if times < VERY_FAR and _is_asked_for(call, value, number) else warning
        message = f"This is far outside what was approved for this tool before, which was {low:,.10g} to {high:,.10g}."
        yield level("UNUSUAL_NUMBER", value, message)


def _path(value: Value) -> tuple[str, ...]:
    """Without places in lists, so that every item is compared with every earlier one."""
    if value.parent is None:
        return ()
    above = _path(value.parent)
    return above if isinstance(value.parent.value, list) else (*above, value.name)


def _numbers_at(approved: list[Mapping[str, object]], path: tuple[str, ...]) -> list[float]:
    level: list[Any] = list(approved)
    for key in path:
        level = [each.get(key) for each in level if isinstance(each, dict)]
        if any(isinstance(each, list) for each in level):
            level = [item for each in level for item in (each[:MAX_NUMBERS] if isinstance(each, list) else [each])]
    numbers = [each if type(each) in (int, float) else fields.number_in(each) for each in level]
    return [float(each) for each in numbers if each is not None and abs(each) < 1e30]


def _times_outside(value: Value, number: float, low: float, high: float) -> float:
    if number < 0 < low and fields.is_money(value.name):
        return FAR
    if number < low and low > 0 and not HARMFUL_WHEN_LOW.isdisjoint(words_in(value.name)):
        return low / number / 2 if number > 0 else FAR
    is_share = not SHARES.isdisjoint(words_in(value.name))
    if is_share and number >= 50 and high > 0:
        return FAR * number / high / 3  # A share ends at 100, so three times is already far.
    largest = max(abs(low), abs(high))
    return abs(number) / largest if largest and abs(number) > SMALL else 0


def _is_asked_for(call: Call, value: Value, number: Decimal) -> bool:
    """By the user, or by a record such as the order that is being refunded."""
    unit = quantities.unit_of(value)
    if any(number in each.in_unit(unit) for each in call.shared(quantities.in_turns)):
        return True
    talk = call.shared(conversation.read)
    return any(map(talk.result_with, (f"{number:f}", f"{number:.2f}", f"{number:,.2f}")))
