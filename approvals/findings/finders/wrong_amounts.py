"""Warns of an amount that is not the one the user gave: by a factor, a digit, a sign, a unit or a currency."""

import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import islice

from rapidfuzz.distance import OSA

from approvals.findings import Call, Finding, Value, quoted, warning
from approvals.findings.context import conversation, effects, fields, quantities, wishes
from approvals.findings.context.quantities import CENTS, WHOLE_MONEY, Quantity, Unit

FACTORS = frozenset(Decimal(10) ** power for power in (-6, -3, -2, -1, 1, 2, 3, 4, 6))
MAX_FIGURES = 100
MAX_RESULT_CHARACTERS = 20_000
COUNTS = fields.vocabulary("quantity qty count replicas seats units copies instances nodes delta value points shares")
LOWERS = re.compile(
    r"\b(?:reduc|decreas|lower|deduct|subtract|remov|take|took|debit|writ\w+ off|down|less|minus|negative|off|cut"
    r"|refund|credit|discount|damaged|lost|withdr|revers)"
)
REDUCES = re.compile(r"\b(?:reduce|decrease|deduct|subtract|remove|take off|write off)\b")
SIGNED = fields.vocabulary("delta change adjustment adjust")
CEILING = re.compile(r"(?:up to|at most|no more than|max(?:imum)?(?: of)?|under|below|cap(?:ped)? (?:at|of)|exceed) $")
PART = re.compile(r"\b(?:half|third|quarter|split|pro-?rat\w+|unused|remaining|rest|difference)\b")
SCALES_ITSELF = re.compile(r"\b(\w+) ?= ?\1 ?\* ?$")
FLOOR = re.compile(r"(?:over|above|more than|at least|about|around|roughly|~) ?$")
# After these, the call may rightly hold the new total: "add 3 seats".
STEP = re.compile(r"\b(?:add|by|another|extra|remove|drop) $")
# After these, a number tells how things stand, and is not what the user asks for: "her $100 order", "after 30 seconds".
BACKGROUND = re.compile(
    r"\b(?:from(?: the)?|ha[ds](?: an?)?|is|was|were|my|his|their|after|currently|takes|expect|^her|^the) $"
)
LABEL = re.compile(r"(?:\w order|ticket|invoice|issue|pr|id|number|account|customer|user|port|line|version) $")
MONEY_KEY = re.compile(r"(?:total|amount|price|paid|due|balance|cost|fee|charged?)\w*\W{1,4}$")


def find(call: Call) -> Iterable[Finding]:
    if not call.shared(conversation.read).turns or call.shared(effects.only_reads):
        return
    numbers = [
        (value, number, quantities.unit_of(value))
        for value in call.values
        if (number := fields.number_in(value.value)) is not None and not fields.is_identifier(value.name)
    ]
    commands = [each for each in call.shared(fields.choices) if " " in each.value or "?" in each.value]
    if not numbers and not commands:
        return
    given = [each for each in call.shared(quantities.in_turns) if each.unit or not LABEL.search(each.lead)]
    unused = []
    for each in given:
        call.check_time()
        if not any(_is_same(number, unit, each) for _, number, unit in numbers):
            unused.append(each)
    for value, number, unit in numbers:
        call.check_time()
        if same := [each for each in given if _is_same(number, unit, each)]:
            fault = _wrong_sign(call, value, number, same)
        elif call.shared(conversation.read).agreed and _is_agreed(call, number, unit):
            continue
        elif unit and unit.dimension == "money":
            fault = _wrong_sum(call, number, unit, given, unused)
        else:
            request = call.shared(conversation.read).request
            fault = _wrong_measure(value, number, unit, [each for each in unused if each.noun in request])
        if fault:
            yield warning("WRONG_AMOUNT", value, f"This is {_shown(number, unit)}, but {fault}.")
    yield from _wrong_currencies(call, given)
    for value in commands:
        yield from _in_command(call, value, given, unused)


def _shown(number: Decimal, unit: Unit | None) -> str:
    if abs(number) >= 10**12:
        return f"a number of {number.adjusted() + 1} digits"  # It may be a card's.
    if unit == CENTS:
        return f"{number:,} cents, which is {number / 100:,.2f}"
    return f"{number:,} {unit.label if unit else ''}".strip()


def _wrote(given: Quantity) -> str:
    return f"the user wrote {quoted(given.text)}" if abs(given.readings[0]) < 10**12 else "the user wrote another"


def _is_same(number: Decimal, unit: Unit | None, given: Quantity) -> bool:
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


def _is_agreed(call: Call, number: Decimal, unit: Unit | None) -> bool:
    proposed = quantities.quantities_in(call.shared(conversation.read).agreed)
    return any(_is_same(number, unit, each) for each in proposed)


def _is_factor(number: Decimal, expected: Decimal) -> bool:
    return bool(expected) and abs(number / expected) in FACTORS


def _is_slip(number: Decimal, expected: Decimal) -> bool:
    """Whether one digit is changed, added or dropped, or two are swapped."""
    return expected >= 10 and OSA.distance(f"{abs(number):.2f}", f"{expected:.2f}") == 1


def _wrong_sign(call: Call, value: Value, number: Decimal, same: Sequence[Quantity]) -> str | None:
    request = call.shared(conversation.read).request
    if number > 0 and all(each.readings[0] < 0 for each in same):
        return _wrote(same[-1])
    if number > 0 and not SIGNED.isdisjoint(fields.words(value.name)) and REDUCES.search(request):
        return "the user asked to take that much away"
    if number >= 0 or any(each.readings[0] < 0 for each in same):
        return None
    # A negative refund or credit is a charge. Elsewhere, a refund or credit is rightly a negative entry.
    lowering = {match[0] for match in LOWERS.finditer(request)} - set(fields.words(f"{call.tool} {value.name}"))
    return None if lowering else f"{_wrote(same[-1])}, with no minus sign"


def _wrong_sum(
    call: Call, number: Decimal, unit: Unit, given: Sequence[Quantity], unused: Sequence[Quantity]
) -> str | None:
    has_currency = any(each.unit in (WHOLE_MONEY, CENTS) for each in given)
    kinds = (WHOLE_MONEY, CENTS) if has_currency else (None,)
    stated = [each for each in unused if each.unit in kinds]
    if not stated and call.shared(conversation.read).result_with(str(number)):
        return None
    figures = call.shared(_figures)
    is_looked_up = any(number in (*each.readings, *each.in_unit(unit)) for each in figures)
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
        elif _is_factor(number, expected):
            # A result that has the same digits shows that this service counts in cents.
            is_in_cents = is_looked_up and unit != CENTS and number == expected * 100
            if is_in_cents:
                return None
            if has_currency or not is_looked_up:
                return _wrote(each)
        elif not is_looked_up and _is_slip(number * unit.size, expected * unit.size):
            return _wrote(each)
    if has_currency and stated and not any(FLOOR.search(each.lead) for each in stated):
        most = max(max(each.in_unit(unit)) for each in stated)
        is_recent = stated[-1].text in call.shared(conversation.read).request
        is_asked_for = not (is_looked_up and BACKGROUND.search(stated[-1].lead))
        if is_recent and is_asked_for and number > most * Decimal("1.5" if is_looked_up else "1.25"):
            return _wrote(stated[-1])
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


def _beyond_results(call: Call, amount: Decimal, figures: Sequence[Quantity]) -> str | None:
    sums = [each.readings[0] for each in figures]
    if not sums or amount <= sum(sums):
        return None
    if "refund" in fields.words(call.tool) and any("total" in each.lead for each in figures):
        return f"the largest sum in the tools' results is {_shown(max(sums), None)}"
    near = next((each for each in sums if _is_factor(amount, each)), None)
    return None if near is None else f"a tool's result has {_shown(near, None)}"


def _wrong_measure(value: Value, number: Decimal, unit: Unit | None, unused: Sequence[Quantity]) -> str | None:
    words = fields.words(value.name)
    for each in reversed(unused):
        expected = each.in_unit(unit)[0]
        if BACKGROUND.search(each.lead):
            continue
        is_step = bool(STEP.search(each.lead))
        if unit and each.unit:
            if unit.dimension != each.unit.dimension:
                is_wrong = number in each.readings and {unit.dimension, each.unit.dimension} == {"money", "share"}
            else:
                is_wrong = number in each.readings or _is_factor(number, expected)
                is_wrong |= not is_step and (_is_slip(number, expected) or not expected / 2 < number < expected * 2)
        elif each.unit and each.unit.dimension == "share" and "rate" in words:
            is_wrong = _is_factor(number, expected)
        elif _is_about(each, " ".join(words)):
            is_wrong = _is_factor(number, expected) or (_is_slip(number, expected) and not is_step)
            is_wrong |= wishes.term(each.noun) in map(wishes.term, words) and number > 2 * expected and not is_step
        else:
            is_wrong = not COUNTS.isdisjoint(words) and _is_factor(number, expected) and each.text != "one"
        if is_wrong:
            return _wrote(each)
    return None


def _is_about(given: Quantity, text: str) -> bool:
    """Whether a word beside the user's number is in `text`, as "replicas" is in `--replicas=3`."""
    beside = {word for word in wishes.terms(f"{given.lead} {given.noun}") if len(word) > 2} - {
        "the",
        "set",
        "and",
        "for",
    }
    return not beside.isdisjoint(wishes.terms(text))


def _wrong_currencies(call: Call, given: Sequence[Quantity]) -> Iterator[Finding]:
    stated = [each for each in given if each.currencies]
    if not stated:
        return
    talk = call.shared(conversation.read)
    for value in call.texts:
        if len(value.value) != 3 or fields.last_word(value.name) not in ("currency", "ccy", "code"):
            continue
        code = value.value.lower()
        if "currency" not in value.field.lower() and code not in quantities.CURRENCIES:
            continue
        spellings = [word for word, codes in quantities.CURRENCIES.items() if code in codes]
        if any(code in each.currencies for each in stated) or talk.is_given(code):
            continue
        if not any(talk.is_given(word) for word in spellings if word.isalpha()):
            yield warning("WRONG_AMOUNT", value, f"This is in {quoted(value.value)}, but {_wrote(stated[-1])}.")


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
                    _is_factor(part * 100, expected) or part * 100 == expected for part in (number, 1 - number)
                )
            else:
                is_near = _is_factor(number, expected) or (unit is not None and number in wanted.readings)
                is_near |= _is_slip(number, expected) and (wanted.unit is not None or each.noun == wanted.noun != "")
            if not is_near or any(number in other.readings for other in given if other is not wanted):
                continue
            if wanted.unit or _is_about(wanted, " ".join([*wishes.TERM.findall(each.lead)[-1:], each.noun])):
                message = f"This uses {_shown(number, unit)}, but {_wrote(wanted)}."
                yield warning("WRONG_AMOUNT", value, message, each.span)
                return


def _is_used(used: Quantity, wanted: Quantity) -> bool:
    """A price that is multiplied by 0.1 has 90% off, and not 10%."""
    is_share_off = wanted.unit == quantities.UNITS["%"] and bool(SCALES_ITSELF.search(used.lead))
    if is_share_off and used.readings[0] * 100 == wanted.readings[0] != 50 and not wanted.lead.endswith("to "):
        return False
    return _is_same(used.readings[0], _unit_in_command(used), wanted)


def _unit_in_command(used: Quantity) -> Unit | None:
    """From the word after it, or the name before it: `interval '3 days'`, `price_cents = 300`."""
    before = wishes.TERM.findall(used.lead)
    return used.unit or (quantities.UNITS.get(before[-1]) if before and len(before[-1]) > 1 else None)
