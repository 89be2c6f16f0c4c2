"""What a field is for, judged by its name, its schema and its content."""

import re
from dataclasses import replace
from decimal import Decimal

from approvals.findings.call import Call, CannotCheck, Value
from approvals.findings.shell.sources import sources_in
from approvals.findings.sql.fields import queries
from approvals.findings.words import last_word, vocabulary, words_in

MAX_NAME_CHARACTERS = 200
MAX_TEXT_CHARACTERS = 100_000
MESSAGE_OPTION = re.compile(r""" (?:-a?m|--message|--title|--body)[ =](?:"[^"]{0,2000}"|'[^']{0,2000}')""")
WRITES_FILE = re.compile(r"""(?:cat|tee) [^\n|;&]{0,300}<< ?['"](\w{1,40})['"][^\n|;&]{0,300}(?=\n)""")
NUMBER = re.compile(r"[$€£]?(-?(?:\d{1,3}(?:,\d{3}){1,5}|\d{1,18})(?:\.\d{1,8})?)(?: ?[A-Z]{3})?")


NOTES = vocabulary("note notes memo reason comment description justification explanation remark narrative purpose")
PROSE = NOTES | vocabulary("""
    body text message subject title summary content contents html markdown prompt question string str patch diff
    replacement
""")
COMMANDS = vocabulary("command commands cmd script sql query statement statements args argv shell")
IDENTIFIERS = vocabulary("""
    id ids uuid number no num ref reference key code zip postcode phone account iban routing order invoice ticket
    issue pr pid sku version revision port offset cursor page line index seed year month date time timestamp at ts
    since until start end from to epoch customer user
""")
MONEY = vocabulary("""
    amount amt sum gross payout price total cost fee refund credit balance payment salary budget cents dollars usd
    eur gbp pence charge
""")


def description(value: Value) -> str:
    """What the schema says of it, in lower case."""
    text = value.schema.get("description")
    return text[:MAX_NAME_CHARACTERS].lower() if isinstance(text, str) else ""


def number_in(given: object) -> Decimal | None:
    """A number, or a text that is only a number. Its size is bounded, so that sums with it cannot overflow."""
    if isinstance(given, str):
        match = NUMBER.fullmatch(given)
        return Decimal(match[1].replace(",", "")) if match else None
    if isinstance(given, int | float) and not isinstance(given, bool) and abs(given) < 1e30:
        return Decimal(repr(given + 0))
    return None


def is_identifier(name: str) -> bool:
    """Whether a number in this field names something, such as an order, a day or a port, and measures nothing."""
    return last_word(name) in IDENTIFIERS


def is_money(name: str) -> bool:
    """Whether a number in this field is a sum of money, as far as the name tells."""
    return not MONEY.isdisjoint(words_in(name)) and not is_identifier(name)


def is_prose(value: Value) -> bool:
    """Whether it is a text for people or a file's content, and so chooses nothing."""
    return last_word(value.name) in PROSE or value.name in ("code", "new_source")


def is_command(value: Value) -> bool:
    """Whether it is a shell command or SQL."""
    return last_word(value.name) in COMMANDS


def without_messages(command: str) -> str:
    """With spaces in place of a commit's message and the like, so that the rest keeps its places."""
    return MESSAGE_OPTION.sub(lambda match: " " * len(match[0]), command)


def choices(call: Call) -> list[Value]:
    """The texts that say what a call acts on, and how. For `call.shared`."""
    # What holds a command or SQL counts as one, whatever its field is called.
    commands = {*call.shared(queries), *(source.text for source in call.shared(sources_in))}
    named = [
        replace(each, name="command") if each in commands and not is_command(each) else each for each in call.texts
    ]
    texts = [_without_file(each) for each in named if not is_prose(each)]
    return [each for each in texts if len(each.value) <= MAX_TEXT_CHARACTERS]


def refuse_long_commands(call: Call) -> None:
    """`choices` leaves long texts out. Most are data, but a command must not escape by being padded."""
    if any(is_command(each) and len(_without_file(each).value) > MAX_TEXT_CHARACTERS for each in call.texts):
        raise CannotCheck("a command is too long to compare with the conversation")


def _without_file(value: Value) -> Value:
    """Only the first line of a command that does nothing but write a file from a here-document."""
    match = WRITES_FILE.match(value.value)
    if match is None:
        return value
    _, end, rest = value.value.partition(f"\n{match[1]}")
    return replace(value, value=match[0]) if end and not rest.strip() else value
