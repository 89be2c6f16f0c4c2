"""Warns of a choice that is the opposite of what the user asked for, such as production for staging."""

import re
from collections.abc import Iterable, Iterator, Sequence

from approvals.findings import Call, Finding, Value, quoted, warning
from approvals.findings.context import conversation, effects, fields, wishes
from approvals.findings.context.opposites import FOR_REAL, PRODUCTION, TELLING, TESTING, TRIAL, asked_against, asked_for
from approvals.findings.context.other_choices import MAX_CHOICE_CHARACTERS, named_instead
from approvals.findings.words import last_word, vocabulary, words_in

IN_PRODUCTION = re.compile(r"(?i)(?<![a-z])(?<!pre-|non-)(?<!NODE_ENV=)(?<!--mode )(?:prod|production|prd)(?![a-z])")
IN_TESTING = re.compile(r"(?<![a-z])(?:staging|stage|stg|sandbox|dev|qa|uat)(?![a-z/])", re.IGNORECASE)
AS_TRIAL = re.compile(r"dry|preview|simulat|--check|--noop|--diff|--sql|what-?if|\bplan\b|rollback| -[a-z]*n[a-z]*\b")
OPTION = re.compile(r"--(?:(?:acl|visibility)[ =])?(public|live|permanent|purge)\b|\bterraform (apply)\b")
TURNING_OFF = re.compile(r"\b(?:turn off|switch off|disable|out of|unsubscribe (?:\w+ )?from) (?:the |my )?([a-z]+)")
OFF_SWITCHES = vocabulary("disabled off out unsubscribe unsubscribed mute muted stop")
VERBS = vocabulary("delete purge destroy terminate charge cancel")
NEGATIVES = vocabulary("no skip disable exclude without non not")


def find(call: Call) -> Iterable[Finding]:
    if not call.shared(conversation.read).turns or call.shared(effects.only_reads):
        return
    opposed = set()
    for value in call.values:
        call.check_time()
        if asked := _opposite(call, value) or named_instead(call, value):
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


def _opposite(call: Call, value: Value) -> str | None:
    given = value.value
    if isinstance(given, bool) or given in ("true", "false"):
        words = words_in(value.name)
        if words == ("replace", "all") or "on" in words[1:]:
            return None
        if given is True and (asked := _turned_off(call, words)):
            return asked
        is_on = (given in (True, "true")) == NEGATIVES.isdisjoint(words)
    elif isinstance(given, str) and len(given) <= MAX_CHOICE_CHARACTERS and not _is_free_text(value):
        words = ("all",) if given == "*" else words_in(given)
        if words == ("all",) and last_word(value.name) in ("columns", "fields", "include"):
            return None
        if words[:1] in (("all",), ("on",)) and last_word(value.name) in ("tag", "tags", "label", "labels", "status"):
            return None
        is_on = True
    else:
        return None
    asked = asked_against(call, words, is_on=is_on)
    return asked if asked and not _is_named(call, value) else None


def _turned_off(call: Call, words: Sequence[str]) -> str | None:
    """The user's words, if they ask to be rid of what a switch of this name turns on."""
    for match in TURNING_OFF.finditer(call.shared(wishes.just_wanted)):
        if match[1] in words and NEGATIVES.isdisjoint(words) and OFF_SWITCHES.isdisjoint(words):
            return match[0]
    return None


def _is_named(call: Call, value: Value) -> bool:
    return isinstance(value.value, str) and conversation.mentions(call.shared(wishes.just_wanted), value.value.lower())


def _is_free_text(value: Value) -> bool:
    if fields.is_prose(value) or fields.is_command(value) or last_word(value.name) in ("schema", "name", "path"):
        return True
    return value.name != "role" and any(mark in value.value for mark in " /.@")


def _production_in(call: Call, value: Value) -> Finding | None:
    """Inside a host, a command or the like. One that names both may copy from production to staging."""
    if value.name == "file_path":
        return None
    match = IN_PRODUCTION.search(value.value)
    if not match or IN_TESTING.search(value.value) or last_word(value.name) in ("source", "from"):
        return None
    if asked := asked_for(call, TESTING, PRODUCTION):
        message = f"This acts on production, but the user wrote {quoted(asked)}."
        return warning("AGAINST_REQUEST", value, message, match.span())
    return None


def _opposite_options(call: Call) -> Iterator[Finding]:
    for value in filter(fields.is_command, call.shared(fields.choices)):
        for match in OPTION.finditer(value.value):
            call.check_time()
            if asked := asked_against(call, [match[1] or match[2]], is_on=True):
                message = f"This uses {quoted(match[0])}, but the user wrote {quoted(asked)}."
                yield warning("AGAINST_REQUEST", value, message, match.span())
                return


def _opposite_tool(call: Call) -> Iterator[Finding]:
    """Unless a field makes the choice, as `permanent` does."""
    verbs = [word for word in words_in(call.tool)[:2] if word in VERBS]
    if (
        not verbs
        or "refund" in call.tool
        or "draft" in call.tool
        or any(not TELLING.isdisjoint(words_in(each.name)) for each in call.values)
    ):
        return
    if asked := asked_against(call, verbs, is_on=True):
        yield warning("AGAINST_REQUEST", None, f"This will {verbs[0]}, but the user wrote {quoted(asked)}.")


def _missing_trial(call: Call) -> Iterator[Finding]:
    if "dry" not in call.shared(conversation.read).request or not (asked := asked_for(call, TRIAL, FOR_REAL)):
        return
    settings = [f"{each.name} {each.value}" for each in call.shared(fields.choices)]
    settings += [each.name for each in call.values]
    properties = call.schema.get("properties")
    switch = properties.get("dry_run", properties.get("dryRun")) if isinstance(properties, dict) else None
    if isinstance(switch, dict) and switch.get("default") is True:
        return
    if (switch is not None or call.shared(effects.commands)) and not AS_TRIAL.search(" ".join(settings).lower()):
        yield warning("AGAINST_REQUEST", None, f"This runs for real, but the user wrote {quoted(asked)}.")
