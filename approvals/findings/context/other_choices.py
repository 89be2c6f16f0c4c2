"""Tells when a call has one choice of a set, such as a plan or a cabin, and the user named another of that set."""

import re
from collections.abc import Iterator

from approvals.findings import Call, Value
from approvals.findings.context import fields, wishes
from approvals.findings.context.terms import TERM, terms
from approvals.findings.words import vocabulary, words_in

MAX_CHOICE_CHARACTERS = 40
MAX_ENUM_MEMBERS = 50
# The words in a field's name, and its choices. Words that a slash joins mean the same.
SETS = {
    "plan tier package edition": "free starter basic standard plus pro/professional premium business enterprise",
    "plan interval period billing cycle frequency": "hourly daily weekly monthly/month annual/annually/yearly/year",
    "cabin class fare": "economy premium business first",
    "ship shipping delivery speed service": "standard/ground/economy express/expedited overnight",
    "method destination to": "original/source gift/store/voucher/wallet bank/wire cash paypal",
    "status state": "open/reopen/escalate close/solve/resolve/done/complete hold/pause/suspend",
    "role permission": "guest viewer/reader/read reporter/triage developer/editor/writer/write maintainer admin owner",
    "priority severity": "low normal/medium high/urgent/critical",
    "scope apply": "only/single/instance/occurrence/one series/all/recurring/every/future",
    "unit packaging": "item/piece/each box/carton case pallet",
    "direction": "inbound/incoming/collect/pull outbound/outgoing/send/pay",
    "day weekday": "monday tuesday wednesday thursday friday saturday sunday",
    "region location": "eu/europe/european/frankfurt/ireland us/america/virginia/oregon ap/asia/tokyo/singapore",
}
CHOICES = {vocabulary(names): [each.split("/") for each in choices.split()] for names, choices in SETS.items()}
# A request often has these for another reason than to choose them from a schema's list.
COMMON_MEMBERS = vocabulary(
    "open new pending other none default all active normal on off yes no a in to customer order"
)
# These say how things stand, or are ordinary speech, and choose nothing.
NOT_CHOOSING = re.compile(
    r"\b(?:from|(?<! it | me )(?<!them | him | her )on|off|is|was|has) "
    r"(?:the |an? |their |my |still |already |currently )?\w+"
    r"|\b\w+ (?:plan |tier )?(?=(?:is|was)\b(?! fine| ok))"
    r"|\bthe open\b|\bopen (?!it\b|the\b|this\b)\w+|\b(?:for|let|to) us\b"
)


def named_instead(call: Call, value: Value) -> str | None:
    """The choice that the user named, unless the call has it elsewhere, as `merge_branch` has "merge"."""
    if not isinstance(value.value, str) or len(value.value) > MAX_CHOICE_CHARACTERS or fields.is_prose(value):
        return None
    for chosen, others in _sets(value):
        call.check_time()
        request, choosing, used = call.shared(_texts)
        unused = [word for each in others if not _found(each, used) for word in each]
        if not _found(chosen, request) and (asked := _found(unused, choosing)):
            return asked
    return None


def _sets(value: Value) -> Iterator[tuple[list[str], list[list[str]]]]:
    """The words for this value, and those for each other choice: from its schema, and from the usual sets."""
    if isinstance(members := value.schema.get("enum"), list):
        texts = [each[:MAX_CHOICE_CHARACTERS].lower() for each in members[:MAX_ENUM_MEMBERS] if isinstance(each, str)]
        others = [each.replace("_", " ") for each in texts if each != value.value.lower()]
        # Its first word that sets it apart stands for it: "annual" for `team_annual`, beside `team_monthly`.
        own = [word for word in TERM.findall(value.value.lower()) if not _found([word], _in_terms(" ".join(others)))]
        yield own[:1] or [value.value], [[each] for each in others if each not in COMMON_MEMBERS]
    for names, choices in CHOICES.items():
        if not names.isdisjoint(words_in(value.name)):
            yield from ((each, choices) for each in choices if _found(each, _in_terms(value.value)))


def _texts(call: Call) -> list[str]:
    """In terms: the request, the parts of it that choose, and the call's own name and settings."""
    request = call.shared(wishes.just_wanted)
    settings = [each.value for each in call.shared(fields.choices) if len(each.value) <= MAX_CHOICE_CHARACTERS]
    used = " ".join([*words_in(call.tool), *settings])
    return [_in_terms(text) for text in (request, NOT_CHOOSING.sub(" ", request), used)]


def _found(words: list[str], text: str) -> str | None:
    return next((word for word in words if terms(word.lower()) and _in_terms(word) in text), None)


def _in_terms(text: str) -> str:
    return f" {' '.join(terms(text.lower()))} "
