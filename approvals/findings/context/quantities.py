"""Reads numbers as people write them, with their units: "$1,200.50", "1.200,50 €", "2k", "forty dollars", "30 days"."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal

from approvals.findings.call import Call, Value
from approvals.findings.context import conversation, fields
from approvals.findings.finding import Span
from approvals.findings.words import words_in

MAX_QUANTITIES = 200


@dataclass(frozen=True, slots=True)
class Unit:
    """`size` is in the dimension's own unit: dollars or the like, seconds, bytes, grams."""

    dimension: str
    size: Decimal
    label: str = ""


def _units(dimension: str, sizes: Mapping[str, int | str]) -> dict[str, Unit]:
    return {
        word: Unit(dimension, Decimal(size), spellings.split()[0])
        for spellings, size in sizes.items()
        for word in spellings.split()
    }


DOLLARS = "usd cad aud nzd sgd hkd mxn"
CURRENCIES = {
    **dict.fromkeys(("$", "dollar", "dollars", "bucks"), DOLLARS),
    **dict.fromkeys(("€", "euro", "euros"), "eur"),
    **dict.fromkeys(("£", "pound", "pounds", "quid"), "gbp"),
    "canadian": "cad",
    "australian": "aud",
    "swiss": "chf",
    "francs": "chf",
    **dict.fromkeys(("¥", "yen"), "jpy cny"),
    **dict.fromkeys(("₹", "rupees"), "inr"),
    **{code: code for code in f"{DOLLARS} eur gbp jpy cny inr chf sek nok dkk pln czk brl zar krw kwd".split()},
}
WHOLE_MONEY = Unit("money", Decimal(1))
CENTS = Unit("money", Decimal("0.01"), "cents")
DAY = 86400
UNITS = {
    **dict.fromkeys(CURRENCIES, WHOLE_MONEY),
    **dict.fromkeys(("cents", "cent", "pence", "minor"), CENTS),
    **_units("share", {"percent % pct percentage": 1}),
    **_units("time", {"milliseconds ms millis": "0.001", "seconds second secs sec s": 1}),
    **_units("time", {"minutes minute mins": 60, "hours hour hrs hr h": 3600, "days day d": DAY}),
    **_units("time", {"weeks week w": 7 * DAY, "months month": 30 * DAY, "years year y": 365 * DAY}),
    **_units("size", {"bytes": 1, "KB kb kib": 2**10, "MB mb mib mi": 2**20, "GB gb gib gi": 2**30, "TB tb": 2**40}),
    **_units("volume", {"ml": "0.001", "litres liters": 1}),
    **_units("weight", {"mcg": "0.000001", "mg": "0.001", "grams": 1, "kg kilos": 1000, "lb lbs": "453.6"}),
}
SCALES = {"k": 1000, "hundred": 100, "thousand": 1000, "grand": 1000, "million": 10**6, "billion": 10**9}
SMALL = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
SPELLED = {
    **{word: number for number, word in enumerate(f"{SMALL} eighteen nineteen".split(), 1)},
    **{word: 10 * number for number, word in enumerate(TENS.split(), 2)},
}
SPELLED_WORD = "|".join([*SPELLED, "hundred", "thousand"])
QUANTITY = re.compile(
    rf"""(?<![\w.,/:#])(?<!\w-)(?:
        (?P<sign>-)?(?P<before>[$€£¥₹]|(?:usd|eur|gbp|cad|aud|chf|jpy)(?=\ ?\d))?\ ?
        (?P<digits>\d{{1,3}}(?:[ '\u00a0\u202f]\d{{3}}){{1,4}}(?:[.,]\d\d?)?(?!\d)|\d{{1,18}}(?:[.,]\d{{1,8}}){{0,5}})
        (?![\d/:]\d|-\d|\d)
        |(?=[efhnost])(?P<spelled>(?:{SPELLED_WORD})\b(?:(?:\ and\ |[ -])(?:{SPELLED_WORD})\b){{0,8}})
    )(?P<scale>k\b|m\b|\ (?:hundred|thousand|grand|million|billion)\b)?(?=[ -]?(?P<after>[a-z]{{1,20}}|[%$€£¥₹])|)""",
    re.VERBOSE,
)
ONE_PERIOD = re.compile(r"\ban? (?=(?:hour|day|week|month|year)\b)")
GROUPING = re.compile(r"[ '\u00a0\u202f]")
SAYS_CENTS = re.compile(r"\b(?:cents|pence|minor|smallest)\b")
SAYS_UNIT = re.compile(r"\bin (\w+)")


@dataclass(frozen=True, slots=True)
class Quantity:
    """`readings` has two numbers for "1.200". `noun` is the word after it, and `lead` the few words before it."""

    readings: tuple[Decimal, ...]
    unit: Unit | None
    currencies: str
    text: str
    noun: str
    lead: str
    span: Span

    def in_unit(self, unit: Unit | None) -> list[Decimal]:
        """Its readings, converted where both units are known and measure the same."""
        if unit == CENTS and self.unit is None:
            return [*self.readings, *(each * 100 for each in self.readings)]
        if unit is None or self.unit is None or unit.dimension != self.unit.dimension:
            return list(self.readings)
        return [each * self.unit.size / unit.size for each in self.readings]


def quantities_in(text: str) -> Iterator[Quantity]:
    """`text` is in lower case."""
    for match in QUANTITY.finditer(text):
        before, after = match["before"] or "", match["after"] or ""
        readings = _readings(match["digits"]) if match["digits"] else [_spelled(match["spelled"])]
        scale = SCALES.get((match["scale"] or "").strip(), 1)
        unit = UNITS.get(before) or UNITS.get(after)
        if match["scale"] == "m" and before:
            scale = SCALES["million"]
        elif match["scale"] == "m":
            continue
        if match["sign"]:
            scale = -scale
        start = match.start() + match[0].startswith(" ")
        end = match.end("after") if after in UNITS else match.end()
        currencies = CURRENCIES.get(after) or CURRENCIES.get(before, "")
        lead = text[max(0, start - 30) : start]
        if readings:
            scaled = tuple(each * scale for each in readings)
            yield Quantity(scaled, unit, currencies, text[start:end], after, lead, (start, end))


def in_turns(call: Call) -> list[Quantity]:
    """What the user wrote lately. For `call.shared`."""
    text = "\n".join(call.shared(conversation.read).turns)
    text = ONE_PERIOD.sub("1 ", text.replace("half an hour", "30 minutes"))
    return list(quantities_in(text))[-MAX_QUANTITIES:]


def unit_of(value: Value) -> Unit | None:
    """From its name, its schema, or a field such as `unit` or `currency` beside it."""
    words = words_in(value.name)
    for word in reversed(words):
        if len(word) > 1 and word in UNITS:
            return UNITS[word]
    description = fields.description(value)
    if SAYS_CENTS.search(description) and "not cents" not in description:
        return CENTS
    if (said := SAYS_UNIT.search(description)) and said[1] in UNITS:
        return UNITS[said[1]]
    beside = value.parent.value if value.parent and isinstance(value.parent.value, Mapping) else {}
    for key in ("unit", "units", "type", "discount_type", f"{value.name}_unit"):
        if isinstance(named := beside.get(key), str) and named.lower() in UNITS:
            return UNITS[named.lower()]
    if beside.get("unit") in ("points", "credits", "miles"):
        return None
    if fields.is_money(value.name) or (words == ("value",) and "currency" in beside):
        return WHOLE_MONEY
    return None


def _readings(digits: str) -> list[Decimal]:
    if digits.isdigit():
        return [Decimal(digits)]
    digits = GROUPING.sub("", digits)
    *groups, last = re.split(r"[.,]", digits)
    if not groups:
        return [Decimal(last)]
    if any(len(group) not in (2, 3) for group in groups[1:]):
        return []
    whole, fraction = Decimal("".join(groups) + last), Decimal(f"{''.join(groups)}.{last}")
    if len(last) != 3 or groups == ["0"]:
        return [fraction]
    return [whole] if "," in digits or len(groups) > 1 else [fraction, whole]


def _spelled(text: str) -> Decimal:
    thousands = rest = 0
    for word in re.split(r"[ -]", text):
        if word == "hundred":
            rest = (rest or 1) * 100
        elif word == "thousand":
            thousands, rest = (rest or 1) * 1000, 0
        else:
            rest += SPELLED.get(word, 0)
    return Decimal(thousands + rest)
