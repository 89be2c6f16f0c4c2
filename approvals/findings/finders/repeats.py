"""Warns that the same call, or the same payment, already ran, may have run or is waiting."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any

import humanize

from approvals.findings import Call, Earlier, Finding, Value, info, warning
from approvals.findings.context import conversation, dates, effects, fields, names, wishes
from approvals.findings.words import last_word, vocabulary, words_in

FATES = {
    "ran": "already ran, asked for {} ago",
    "unknown": "was started {} ago, and may have run",
    "waiting": "was asked for {} ago, and is still waiting",
    "approved": "was asked for {} ago, and is approved to run",
}
DAILY = timedelta(hours=20)
WEEKLY = timedelta(days=6)
MAX_NOTE_CHARACTERS = 500
KEYS = vocabulary("idempotency nonce trace correlation timestamp timeout metadata")
LABELS = fields.NOTES | vocabulary("reference ref desc details label message subject")
DEBTS = vocabulary("order invoice charge bill transaction payment booking")
PAYING = vocabulary("pay payroll payment payout refund transfer charge credit wire reimburse invoice bill send")
# Doing these twice leaves things as doing them once.
SETTLING = vocabulary("""
    write edit set update put save upsert sync refresh export format install restart reload navigate click press scroll
    type mkdir tag label assign close deploy scale dbt notebook cell python code compile render plot chart
""")
ADDING_COMMAND = re.compile(
    r"\binsert\b|\bset\s[^;]{0,200}?\b(\w{1,60}) ?= ?\(?(?:\w+\.)?\1 ?[-+*/]"
    r"|-x ?post\b|\bcurl\b.{0,500} (?:-d|--data|--json)"
    r"|(?<![a-z])(?:send|sendmail|mail|charge|bill|billing|invoices?|pay|payouts?|payroll|refunds?|transfer|publish|backfill|import|notify)(?![a-z])"
    r"|\bgh \w+ (?:create|comment)\b|\brun-instances\b"
)
GUARDED = re.compile(r"on conflict|or ignore|or replace|not exists|overwrite|localhost|127\.0\.0\.1|dry-run|^git | -c ")
AGAIN = re.compile(r"\b(?:again|re-?(?:send|run|try|trigger|post|issue)|once more|one more|another|second|repeat)\b")
PAY_AGAIN = re.compile(
    r"\b(?:another|a second|one more|an additional|a further) (?:\S+ ){0,2}?(?:[$€£]?\d|refund|payment|credit|transfer)"
    r"|\b(?:pay|send|refund|charge|credit|transfer)\b[^.?!\n]{0,40} (?:again|once more|a second time)\b"
)
RECURRING = re.compile(r"\b(?:daily|nightly|weekly|monthly|recurring|(?:this|every|each) (?:day|week|month)|today's)\b")
PERIOD = re.compile(rf"\d+|\b{dates.MONTH}")


def find(call: Call) -> Iterable[Finding]:
    if not call.earlier or call.shared(effects.only_reads):
        return
    amount = _amount(call)
    compared = [key for key in call.arguments if not _is_incidental(key, is_payment=amount is not None)]
    same = []
    for earlier in reversed(_candidates(call, compared)):
        call.check_time()
        if earlier.fate in FATES and _is_same(call, earlier.arguments, compared, is_payment=amount is not None):
            same.append(earlier)
            if amount is not None:
                break  # Of payments, only the latest counts.
    if not same:
        return
    latest = same[0]
    fate = FATES[latest.fate].format(humanize.naturaldelta(latest.age, months=False))
    if amount is None:
        level = info if _is_expected(call, same) else warning
        yield level("REPEATED_CALL", None, f"The same call {fate}.")
    else:
        level = info if _is_due_again(call, latest) else warning
        yield level("REPEATED_PAYMENT", amount, f"The same payment {fate}.")


def _candidates(call: Call, compared: list[str]) -> Sequence[Earlier]:
    """Quickly leaves out those with another number or another id, which is nearly all."""
    left = call.earlier
    for key in compared:
        call.check_time()
        mine = call.arguments[key]
        if type(mine) in (int, float):
            left = [each for each in left if (theirs := each.arguments.get(key, mine)) == mine or type(theirs) is str]
        elif isinstance(mine, str) and mine[-1:].isdigit() and fields.number_in(mine) is None:
            left = [each for each in left if _may_end_in(each.arguments.get(key), mine[-1])]
    return left


def _may_end_in(given: object, digit: str) -> bool:
    return not isinstance(given, str) or given[-1:] == digit or not given[-1:].isdigit()


def _amount(call: Call) -> Value | None:
    words = words_in(call.tool)
    if PAYING.isdisjoint(words) and not SETTLING.isdisjoint(words):
        return None
    sums = (each for each in call.values if fields.is_money(each.name) or fields.is_money(each.field))
    return next((each for each in sums if fields.number_in(each.value) is not None), None)


def _is_incidental(key: str, *, is_payment: bool) -> bool:
    words = words_in(key)
    if not KEYS.isdisjoint(words):
        return True
    if is_payment:
        return last_word(key) in LABELS or "notify" in words or words in (("request", "id"), ("key",))
    return last_word(key) in ("reason", "justification", "explanation")


def _is_same(call: Call, other: Mapping[str, Any], compared: list[str], *, is_payment: bool) -> bool:
    mine = call.arguments
    for key in compared:
        if key in other and not _is_alike(mine[key], other[key], is_payment=is_payment):
            return False
    shared = [key for key in compared if key in other]
    if not is_payment:
        theirs = [key for key in other if not _is_incidental(key, is_payment=False)]
        return len(shared) == len(compared) == len(theirs)
    labels = [key for key in mine if key in other and last_word(key) in LABELS]
    if any(_is_for_another(mine[key], other[key]) for key in labels):
        return False
    return len(shared) >= min(2, len(compared))


def _is_alike(one: object, other: object, *, is_payment: bool) -> bool:
    if one == other:
        return True
    if isinstance(one, int | float) and isinstance(other, int | float):
        return False
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        keys = [key for key in {*one, *other} if not _is_incidental(key, is_payment=is_payment)]
        return all(_is_alike(one.get(key), other.get(key), is_payment=is_payment) for key in keys)
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        pairs = zip(sorted(one, key=str), sorted(other, key=str), strict=True)
        return all(_is_alike(*pair, is_payment=is_payment) for pair in pairs)
    if is_payment and (number := fields.number_in(one)) is not None:
        return number == fields.number_in(other)
    if not isinstance(one, str) or not isinstance(other, str) or max(len(one), len(other)) > MAX_NOTE_CHARACTERS:
        return False
    if is_payment:
        return names.compact(one) == names.compact(other)
    return one.lower().split() == other.lower().split()


def _is_for_another(note: object, other: object) -> bool:
    """Whether two notes name different invoices or months."""
    one, two = (set(PERIOD.findall(str(each)[:MAX_NOTE_CHARACTERS].lower())) for each in (note, other))
    return not (one <= two or two <= one)


def _is_expected(call: Call, same: list[Earlier]) -> bool:
    if commands := call.shared(effects.commands):
        if not ADDING_COMMAND.search(commands) or GUARDED.search(commands):
            return True
    elif same[0].fate == "ran" and not SETTLING.isdisjoint(words_in(call.tool)):
        return True
    if same[0].fate in ("waiting", "approved"):
        return False
    is_paying = not PAYING.isdisjoint(set(words_in(call.tool)) - {"send"})
    if (same[0].age >= DAILY and not is_paying) or AGAIN.search(call.shared(wishes.just_wanted)):
        return True
    # Something that people have let run three times over some hours is a routine.
    return len(same) >= 3 and same[-1].age >= timedelta(hours=2) and same[0].age >= same[-1].age / (2 * len(same))


def _is_due_again(call: Call, latest: Earlier) -> bool:
    if latest.fate != "ran":
        return False
    if PAY_AGAIN.search(call.shared(wishes.just_wanted)):
        return True
    if latest.age >= DAILY and RECURRING.search(call.shared(conversation.read).request):
        return True
    is_for_one_debt = any(not DEBTS.isdisjoint(words_in(each.name)) for each in call.values)
    is_for_one_debt |= any(name.text.lower().startswith("inv") for name in _named_in_labels(call))
    return latest.age >= WEEKLY and not is_for_one_debt


def _named_in_labels(call: Call) -> list[names.Name]:
    labels = [each.value[:MAX_NOTE_CHARACTERS] for each in call.texts if last_word(each.name) in LABELS]
    return list(names.names_in(" ".join(labels)))
