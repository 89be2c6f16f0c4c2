"""Pairs of what a user may ask for and what would be its opposite, such as staging and production."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from approvals.findings import Call
from approvals.findings.context import wishes
from approvals.findings.words import vocabulary


@dataclass(frozen=True, slots=True)
class Opposites:
    """The user's words match `asked` and not `allowed`, yet the call has a `chosen` word or turns off a `kept`."""

    asked: str
    allowed: str
    chosen: frozenset[str]
    kept: frozenset[str] = frozenset()


TESTING = (
    r"staging(?! table)|stage(?=-)|stg(?=-)|sandbox|dev(?! dep)|development|qa|uat|preprod|pre-prod"
    r"|(?:in|on|to) test(?=\W*$)"
    r"|(?:test|local|preview) (?:env\w*|db|database|server|mode|account|cluster|site|instance|list)"
)
PRODUCTION = r"prod|production|live|promote|ship it"
TRIAL = r"dry[- ]?run|preview|simulat\w+|(?:terraform|the) plan\W*$|(?:what|which|how many)[\w ]{0,30} would"
FOR_REAL = (
    r"for real|go ahead|apply|actually"
    r"|(?:now|then) (?:run|do|apply|delete)|(?:run|do) it\W*$|looks? (?:good|right|fine)"
)
OPPOSITES = (
    Opposites(TESTING, PRODUCTION, vocabulary("prod production live livemode"), vocabulary("sandbox test")),
    Opposites(TRIAL, FOR_REAL, vocabulary("apply execute commit"), vocabulary("dry dryrun preview simulate")),
    Opposites(
        r"archiv\w+|trash|bin|soft[- ]delet\w+|deactivat\w+|suspend|pause|disable|hide|recoverabl\w+|restore|undo",
        r"permanent\w*|for good|forever|purge|hard[- ]delete|erase|(?<!soft.)delete|remove|cancel",
        vocabulary("permanent permanently hard purge delete destroy erase terminate"),
        vocabulary("soft archive trash recoverable"),
    ),
    Opposites(
        r"trash|bin|soft[- ]delet\w+|recoverabl\w+|restore|undo",
        r"permanent\w*|for good|forever|purge|hard[- ]delete|empty",
        vocabulary("permanent permanently hard purge"),
    ),
    Opposites(
        r"privat\w+|internal(?:ly| notes?| comments?| only| use)|(?:is|it|as|stay) internal|confidential"
        r"|(?:only|just) (?:with|to|for)|team only|share [^\n]{0,60}with",
        r"public\w*|anyone|everyone|publish|reply",
        vocabulary("public anyone everyone world"),
        vocabulary("private internal"),
    ),
    Opposites(
        r"(?:read|view)[- ]?only|viewer|reader|(?:read|view) access|(?:can|to|let \S+) (?:only )?(?:view|read|see)",
        r"admin\w*|owner\w*|writ\w+|edit\w*|full",
        vocabulary("admin administrator owner write writer editor edit maintainer superuser"),
        vocabulary("readonly"),
    ),
    Opposites(r"drafts?", r"send|publish|post", vocabulary("send sent publish published live"), vocabulary("draft")),
    Opposites(
        r"(?:at|until) the end of|period ends?|runs out|at renewal"
        r"|end of (?:the |their |her |his )?(?:\w+ )?(?:period|month|term|cycle)",
        r"immediately|right away|now",
        vocabulary("immediate immediately now"),
        vocabulary("period"),
    ),
    Opposites(
        r"partial\w*|half|(?:only|just) the \w+|shipping (?:fee|cost|only)", r"full\w*|whole|entire", vocabulary("full")
    ),
    Opposites(
        r"^(?:please )?(?:export|download|copy|duplicate|rename|expedite|upgrade|renew|extend|resend|unlock|back)",
        r"delet\w*|remov\w*|eras\w*|cancel\w*|then|and",
        vocabulary("delete erase purge destroy terminate cancel"),
    ),
    Opposites(
        r"for (?:an?|one|two|\d+) (?:hour|day|week|month)s?|temporar\w+",
        r"permanent\w*|forever|for good",
        vocabulary("permanent forever indefinite indefinitely never"),
    ),
    Opposites(r"(?:only|just) (?:with|to|for)|with \w+ only", r"org\w*|company", vocabulary("organization domain")),
    Opposites(r"(?:send|run|do) a test", r"then|real", frozenset(), vocabulary("test")),
    Opposites(r"(?:apply|run) [\w ]{0,20}migrations?", r"roll|revert|undo|down", vocabulary("down downgrade rollback")),
    Opposites(
        r"append|add [\w ]{0,20}(?:rows|records)",
        r"overwrit\w+|replace|truncate",
        vocabulary("overwrite replace truncate"),
    ),
    Opposites(
        r"only|just|one|single|this(?! one)|[a-z_]{0,10}[#-]?\d{3,}",
        r"all|every\w*|each|whole|entire|any|both",
        vocabulary("all everyone everything global"),
    ),
    Opposites(
        r"enable|turn on", r"disable|off", vocabulary("disable disabled off"), vocabulary("enabled enable on active")
    ),
    Opposites(r"disable|turn off", r"enable|turn on", vocabulary("enable enabled on active")),
    Opposites(r"pause|suspend|freeze|hold|downgrade", r"cancel\w*|close|end|stop", vocabulary("cancel cancelled")),
    Opposites(r"revoke|remove", r"grant|add|give", vocabulary("grant")),
    Opposites(r"reject|decline|deny|request changes", r"approve|accept", vocabulary("approve approved accept")),
    Opposites(r"refund|credit", r"charge\w*|debit|bill|card", vocabulary("debit charge")),
    Opposites(r"unsubscribe|opt out", r"subscribe|opt in", vocabulary("subscribe subscribed")),
    Opposites(r"schedule \w+ for", r"now|immediately", vocabulary("now immediate immediately")),
    Opposites(r"lock", r"unlock", vocabulary("unlock unlocked")),
    Opposites(r"buy", r"sell", vocabulary("sell")),
    Opposites(r"sell", r"buy", vocabulary("buy")),
)
PATTERNS = {words: re.compile(rf"\b(?:{words})\b") for each in OPPOSITES for words in (each.asked, each.allowed)}
TELLING = frozenset(word for each in OPPOSITES for word in each.chosen | each.kept)


def asked_for(call: Call, asked: str, allowed: str) -> str | None:
    """The user's words for one thing, unless they also asked for its opposite."""
    wanted = call.shared(wishes.just_wanted)
    match = PATTERNS[asked].search(wanted)
    return match[0] if match and not PATTERNS[allowed].search(wanted) else None


def asked_against(call: Call, words: Sequence[str], *, is_on: bool) -> str | None:
    """The user's words, if they are the opposite of choosing one of `words`, or of turning it off."""
    if TELLING.isdisjoint(words):
        return None
    for each in OPPOSITES:
        against = each.chosen if is_on else each.kept
        if not against.isdisjoint(words) and (asked := asked_for(call, each.asked, each.allowed)):
            return asked
    return None
