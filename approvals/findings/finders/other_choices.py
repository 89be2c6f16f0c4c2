"""Warns of one choice from a usual set, such as a plan or a cabin, when the user named another of that set."""

import re
from collections.abc import Iterator

from approvals.findings import Call, Finding, quoted, warning
from approvals.findings.context import effects, fields, wishes
from approvals.findings.context.terms import terms
from approvals.findings.words import vocabulary, words_in

MAX_CHOICE_CHARACTERS = 40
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
CHOICES = [
    (vocabulary(names), [frozenset(terms(choice)) for choice in choices.split()]) for names, choices in SETS.items()
]
# These say how things stand, or are ordinary speech, and choose nothing.
NOT_CHOOSING = re.compile(
    r"\b(?:from|on|off|is|was|has) (?:the |an? |their |my )?\w+"
    r"|\b\w+ (?:plan |tier )?(?:is|was)\b(?! fine| ok)"
    r"|\bthe open\b|\bopen (?!it\b|the\b|this\b)\w+|\b(?:for|let|to) us\b"
)


def find(call: Call) -> Iterator[Finding]:
    request = call.shared(wishes.just_wanted)
    if not request.strip() or call.shared(effects.only_reads):
        return
    values = [each for each in call.shared(fields.choices) if len(each.value) <= MAX_CHOICE_CHARACTERS]
    for value in values:
        call.check_time()
        for names, choices in CHOICES:
            if names.isdisjoint(words_in(value.name)):
                continue
            chosen = [choice for choice in choices if not choice.isdisjoint(terms(value.value.lower()))]
            if not chosen or any(not choice.isdisjoint(terms(request)) for choice in chosen):
                continue
            elsewhere = terms(" ".join([*words_in(call.tool), *(each.value.lower() for each in values)]))
            unused = {term for choice in choices if choice.isdisjoint(elsewhere) for term in choice}
            words = re.findall("[a-z]+", NOT_CHOOSING.sub(" ", request))
            if asked := next((word for word in words if not unused.isdisjoint(terms(word))), None):
                message = (
                    f"This sets {quoted(value.name)} to {quoted(value.value)}, but the user wrote {quoted(asked)}."
                )
                yield warning("AGAINST_REQUEST", value, message)
