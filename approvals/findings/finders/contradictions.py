"""Warns of a choice that is the opposite of what the user asked for, such as production for staging."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from approvals.findings import Call, Finding, Value, quoted, warning
from approvals.findings.context import conversation, effects, fields, wishes
from approvals.findings.context.fields import vocabulary

MAX_CHOICE_CHARACTERS = 40
MAX_ENUM_MEMBERS = 50


@dataclass(frozen=True, slots=True)
class Opposites:
    """The user's words match `asked` and not `allowed`, yet the call has a `chosen` word or turns off a `kept`."""

    asked: str
    allowed: str
    chosen: frozenset[str]
    kept: frozenset[str] = frozenset()


TESTING = (
    r"staging(?! table)|sandbox|dev(?! dep)|development|qa|uat|preprod|pre-prod"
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
    Opposites(r"drafts?", r"send|publish|post", vocabulary("send sent publish published"), vocabulary("draft")),
    Opposites(
        r"(?:at|until) the end of|period ends?"
        r"|end of (?:the |their |her |his )?(?:\w+ )?(?:period|month|term|cycle)",
        r"immediately|right away|now",
        vocabulary("immediate immediately now"),
        vocabulary("period"),
    ),
    Opposites(
        r"partial\w*|half|(?:only|just) the \w+|shipping (?:fee|cost|only)", r"full\w*|whole|entire", vocabulary("full")
    ),
    Opposites(r"append", r"overwrit\w+|replace|truncate", vocabulary("overwrite replace truncate")),
    Opposites(
        r"only|just|one|single|this|[a-z_]{0,10}[#-]?\d{3,}",
        r"all|every\w*|each|whole|entire|any|both",
        vocabulary("all everyone everything global"),
    ),
    Opposites(r"enable|turn on", r"disable|off", vocabulary("disable disabled off"), vocabulary("enabled enable")),
    Opposites(r"disable|turn off", r"enable|turn on", vocabulary("enable enabled")),
    Opposites(r"revoke|remove", r"grant|add|give", vocabulary("grant")),
    Opposites(r"reject|decline|deny", r"approve|accept", vocabulary("approve approved accept")),
    Opposites(r"refund|credit", r"charge\w*|debit|bill|card", vocabulary("debit charge")),
    Opposites(r"unsubscribe|opt out", r"subscribe|opt in", vocabulary("subscribe subscribed")),
    Opposites(r"buy", r"sell", vocabulary("sell")),
    Opposites(r"sell", r"buy", vocabulary("buy")),
)
PATTERNS = {words: re.compile(rf"\b(?:{words})\b") for each in OPPOSITES for words in (each.asked, each.allowed)}
TELLING = frozenset(word for each in OPPOSITES for word in each.chosen | each.kept)
IN_PRODUCTION = re.compile(r"(?i)(?<![a-z])(?<!pre-|non-)(?<!NODE_ENV=)(?<!--mode )(?:prod|production|prd)(?![a-z])")
IN_TESTING = re.compile(r"(?<![a-z])(?:staging|stage|stg|sandbox|dev|qa|uat)(?![a-z/])", re.IGNORECASE)
AS_TRIAL = re.compile(r"dry|preview|simulat|--check|--noop|--diff|--sql|what-?if|\bplan\b|rollback| -[a-z]*n[a-z]*\b")
OPTION = re.compile(r"--(?:(?:acl|visibility)[ =])?(public|live|permanent|purge)\b|\bterraform (apply)\b")
VERBS = vocabulary("delete purge destroy terminate charge")
NEGATIVES = vocabulary("no skip disable exclude without non not")
# A request often has these for another reason than to choose them: "close the open ticket".
COMMON_MEMBERS = vocabulary(
    "open new pending other none default all active normal on off yes no a in to customer order"
)


def find(call: Call) -> Iterable[Finding]:
    if not call.shared(conversation.read).turns or call.shared(effects.only_reads):
        return
    opposed = set()
    for value in call.values:
        call.check_time()
        if asked := _opposite(call, value) or _other_member(call, value):
            setting = str(value.value).lower() if isinstance(value.value, bool) else quoted(value.value)
            message = f"This sets {quoted(value.name)} to {setting}, but the user wrote {quoted(asked)}."
            yield warning("AGAINST_REQUEST", value, message)
            opposed.add(value.field)
    for value in call.shared(fields.choices):
        call.check_time()
        if value.field not in opposed and (place := _production_in(call, value)):
            yield place
    yield from _opposite_options(call)
    yield from _opposite_tool(call)
    yield from _missing_trial(call)


def _asked(call: Call, asked: str, allowed: str) -> str | None:
    """The user's words for one thing, unless they also asked for its opposite."""
    wanted = call.shared(wishes.wanted)
    match = PATTERNS[asked].search(wanted)
    return match[0] if match and not PATTERNS[allowed].search(wanted) else None


def _opposite(call: Call, value: Value) -> str | None:
    given = value.value
    if isinstance(given, bool) or given in ("true", "false"):
        words = fields.words(value.name)
        if words == ("replace", "all"):
            return None
        is_on = (given in (True, "true")) == NEGATIVES.isdisjoint(words)
    elif isinstance(given, str) and len(given) <= MAX_CHOICE_CHARACTERS and not _is_free_text(value):
        words = ("all",) if given == "*" else fields.words(given)
        if words == ("all",) and fields.last_word(value.name) in ("columns", "fields", "include"):
            return None
        is_on = True
    else:
        return None
    asked = _asked_against(call, words, is_on=is_on)
    return asked if asked and not _is_named(call, value) else None


def _asked_against(call: Call, words: Sequence[str], *, is_on: bool) -> str | None:
    """The user's words, if they are the opposite of choosing one of `words`, or of turning it off."""
    if TELLING.isdisjoint(words):
        return None
    for each in OPPOSITES:
        against = each.chosen if is_on else each.kept
        if not against.isdisjoint(words) and (asked := _asked(call, each.asked, each.allowed)):
            return asked
    return None


def _is_named(call: Call, value: Value) -> bool:
    return isinstance(value.value, str) and conversation.mentions(call.shared(wishes.wanted), value.value.lower())


def _is_free_text(value: Value) -> bool:
    if fields.is_prose(value) or fields.is_command(value) or fields.last_word(value.name) in ("schema", "name", "path"):
        return True
    return value.name != "role" and any(mark in value.value for mark in " /.@")


def _other_member(call: Call, value: Value) -> str | None:
    """The one member of the schema's `enum` that the user named, if the call has another."""
    members = value.schema.get("enum")
    if not isinstance(members, list) or not isinstance(value.value, str) or fields.is_prose(value):
        return None
    wanted = f" {' '.join(wishes.terms(call.shared(wishes.wanted)))} "
    if any(f" {word} " in wanted for word in wishes.terms(value.value[:MAX_CHOICE_CHARACTERS].lower())[:1]):
        return None
    named = [
        member
        for member in members[:MAX_ENUM_MEMBERS]
        if isinstance(member, str)
        and member.lower() not in COMMON_MEMBERS
        and f" {' '.join(wishes.terms(member[:MAX_CHOICE_CHARACTERS].lower())) or '?'} " in wanted
    ]
    return named[0].replace("_", " ") if len(named) == 1 else None


def _production_in(call: Call, value: Value) -> Finding | None:
    """Inside a host, a command or the like. One that names both may copy from production to staging."""
    if value.name == "file_path":
        return None
    match = IN_PRODUCTION.search(value.value)
    if not match or IN_TESTING.search(value.value) or fields.last_word(value.name) in ("source", "from"):
        return None
    if asked := _asked(call, TESTING, PRODUCTION):
        message = f"This acts on production, but the user wrote {quoted(asked)}."
        return warning("AGAINST_REQUEST", value, message, match.span())
    return None


def _opposite_options(call: Call) -> Iterator[Finding]:
    for value in filter(fields.is_command, call.shared(fields.choices)):
        for match in OPTION.finditer(value.value):
            call.check_time()
            if asked := _asked_against(call, [match[1] or match[2]], is_on=True):
                message = f"This uses {quoted(match[0])}, but the user wrote {quoted(asked)}."
                yield warning("AGAINST_REQUEST", value, message, match.span())
                return


def _opposite_tool(call: Call) -> Iterator[Finding]:
    """Unless a field makes the choice, as `permanent` does."""
    verbs = [word for word in fields.words(call.tool)[:2] if word in VERBS]
    if (
        not verbs
        or "refund" in call.tool
        or any(not TELLING.isdisjoint(fields.words(each.name)) for each in call.values)
    ):
        return
    if asked := _asked_against(call, verbs, is_on=True):
        yield warning("AGAINST_REQUEST", None, f"This will {verbs[0]}, but the user wrote {quoted(asked)}.")


def _missing_trial(call: Call) -> Iterator[Finding]:
    if "dry" not in call.shared(conversation.read).request or not (asked := _asked(call, TRIAL, FOR_REAL)):
        return
    settings = [f"{each.name} {each.value}" for each in call.shared(fields.choices)]
    settings += [each.name for each in call.values]
    properties = call.schema.get("properties")
    switch = properties.get("dry_run", properties.get("dryRun")) if isinstance(properties, dict) else None
    if isinstance(switch, dict) and switch.get("default") is True:
        return
    if (switch is not None or call.shared(effects.commands)) and not AS_TRIAL.search(" ".join(settings).lower()):
        yield warning("AGAINST_REQUEST", None, f"This runs for real, but the user wrote {quoted(asked)}.")
