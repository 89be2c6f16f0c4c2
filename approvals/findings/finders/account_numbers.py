"""Warns of card and identity numbers in plain text, and of account numbers that fail their own check."""

import re
from collections.abc import Iterator
from dataclasses import replace

import re2

from approvals.findings import Call, Finding, Value, info, warning
from approvals.findings.arguments import is_being_removed, is_file_content, is_for_a_test_file
from approvals.findings.finding import Span
from approvals.findings.words import vocabulary, words_in

_CANDIDATE = re2.compile(rb"\b[A-Za-z]{2}\d\d(?: ?[A-Za-z0-9]){10,32}|\b\d(?:[ .-]?\d){8,}\b")
_CARD = re.compile(
    r"4\d{15}|4\d{18}|(?:5[1-5]|2[2-7]|35|62|65)\d{14}|6011\d{12}|3[47]\d{13}|3[068]\d{12}",
)
_CARD_LAYOUT = re.compile(r"\d{14,19}(?![\d.])|\d{4}([ .-])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5})(?!\d)")
_CARD_WORDS = re.compile(r"(?i)card|visa|amex|\bpan\b|\bcc\b|cvv|cvc|\bexp")
_OTHER_NUMBER = re.compile(r"(?i)\b(?:track\w*|order|imei|invoice|ref\w*|id|serial|shipment)\W{0,3}(?:\w+\W{1,3})?\Z")
_SOCIAL_SECURITY = re.compile(r"\d{3}-\d\d-\d{4}")
_SOCIAL_SECURITY_WORDS = re.compile(r"(?i)\bssn\b|social security")
_RECORDING = vocabulary("log track event note comment ticket message post crm sheet row analytics webhook")
_IBAN_LENGTHS = {
    country: length
    for length, countries in {
        15: "NO",
        16: "BE",
        18: "DK FI FO GL NL",
        19: "MK SI",
        20: "AT BA EE KZ LT LU XK",
        21: "CH HR LI LV",
        22: "BG BH CR DE GB GE IE ME RS",
        23: "AE GI IL",
        24: "AD CZ ES MD PK RO SA SE SK TN",
        25: "PT",
        26: "IS TR",
        27: "FR GR IT MC SM",
        28: "AL AZ CY DO HU LB PL",
        29: "BR EG QA UA",
        30: "JO KW MU",
        31: "MT",
    }.items()
    for country in countries.split()
}


def find(call: Call) -> Iterator[Finding]:
    for value in call.values:
        call.check_time()
        is_number = isinstance(value.value, int) and 10**8 <= value.value < 10**19
        text = str(value.value) if is_number else value.value
        if not isinstance(text, str) or len(text) < 9 or is_being_removed(value):
            continue
        # One byte for each character, so that places in the two agree.
        for found in _CANDIDATE.finditer(text.replace("\u00a0", " ").encode("ascii", "replace")):
            call.check_time()
            written = found.group()[:100].decode()
            before = text[max(0, found.start() - 40) : found.start()]
            check = _number if written[0].isdigit() else _iban
            finding = check(written, before, value, call)
            if finding and not is_for_a_test_file(call, value):
                yield replace(finding, span=None if is_number else _moved(finding.span, found.start()))


def _moved(span: Span | None, by: int) -> Span | None:
    return span and (span[0] + by, span[1] + by)


def _iban(written: str, before: str, value: Value, call: Call) -> Finding | None:
    is_named = "iban" in words_in(value.name) or "iban" in before[-15:].lower()
    length = _IBAN_LENGTHS.get(written[:2].upper())
    if length is None or not (is_named or written[:2].isupper()):
        return None
    ends = [index + 1 for index, character in enumerate(written) if character != " "]
    end = ends[:length][-1]
    has_its_length = len(ends) >= length and written[end : end + 1] in ("", " ")
    compact = written[:end].replace(" ", "")
    # Letters count as 10 to 35, and the first four characters go last.
    digits = "".join(str(int(character, 36)) for character in compact[4:] + compact[:4])
    if has_its_length and int(digits) % 97 == 1:
        return None
    is_an_account = is_named or (written == value.value and "account" in value.field.lower())
    if is_an_account or (has_its_length and not is_file_content(call, value) and not _OTHER_NUMBER.search(before)):
        message = "This IBAN fails its own check, so it is mistyped or made up."
        return warning("BAD_ACCOUNT_NUMBER", value, message, (0, end))
    return None


def _number(written: str, before: str, value: Value, call: Call) -> Finding | None:
    words = words_in(value.name)
    is_whole = written == str(value.value)[:200].strip()
    if is_whole and written.isdigit() and not {"routing", "aba"}.isdisjoint(words):
        total = sum(int(digit) * weight for digit, weight in zip(written, (3, 7, 1) * 3, strict=False))
        if len(written) == 9 and total % 10:
            message = "This routing number fails its own check, so it is mistyped or made up."
            return warning("BAD_ACCOUNT_NUMBER", value, message, (0, 9))
    is_in_prose = not (is_whole or is_file_content(call, value) or _OTHER_NUMBER.search(before) or before[-1:] == "-")
    if _SOCIAL_SECURITY.fullmatch(written) and (is_in_prose or _SOCIAL_SECURITY_WORDS.search(before)):
        return warning("IDENTITY_NUMBER", value, "This holds a whole Social Security number.", (0, len(written)))

    layout = _CARD_LAYOUT.match(written)
    digits = re.sub(r"\D", "", layout[0]) if layout else ""
    if layout is None or not _CARD.fullmatch(digits) or re.search(r"\w[./_-]\Z", before):
        return None
    is_card_field = is_whole and bool(_CARD_WORDS.search(value.field.replace("_", " "))) and "gift" not in value.field
    beside = value.parent.value if value.parent else None
    is_card_field |= is_whole and isinstance(beside, dict) and ("cvc" in beside or "cvv" in beside)
    if not _passes_luhn(digits):
        message = "This card number fails its own check, so it is mistyped or made up."
        return warning("BAD_ACCOUNT_NUMBER", value, message, layout.span()) if is_card_field else None
    if is_card_field and _RECORDING.isdisjoint(words_in(call.tool)):
        return info("CARD_NUMBER", value, "This is a whole card number.", layout.span())
    # One long number in ten passes the check by chance.
    is_other_number = _OTHER_NUMBER.search(before) or (is_whole and _OTHER_NUMBER.search(" ".join(words)))
    is_in_data = layout[1] is None and (is_file_content(call, value) or not isinstance(value.value, str))
    if is_card_field or _CARD_WORDS.search(before[-20:]) or not (is_other_number or is_in_data):
        return warning("CARD_NUMBER", value, "This holds a whole card number, for anyone who reads it.", layout.span())
    return None


def _passes_luhn(digits: str) -> bool:
    doubled = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(each // 10 + each % 10 for each in doubled) % 10 == 0
