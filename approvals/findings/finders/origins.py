"""Says where each short value came from: the user's words, a tool's result, or nowhere."""

from collections.abc import Iterable
from decimal import Decimal

from approvals.findings import Call, Finding, Value, info, quoted
from approvals.findings.context import conversation, dates, fields, names, quantities

MAX_MARKS = 40
MAX_CHARACTERS = 120
MAX_SPACES = 8


def find(call: Call) -> Iterable[Finding]:
    talk = call.shared(conversation.read)
    if not talk.turns and not talk.results:
        return
    for value in [each for each in call.values if _is_telling(each)][:MAX_MARKS]:
        call.check_time()
        number = fields.number_in(value.value)
        spellings = [str(value.value).strip().lower()]
        if number is not None:
            spellings += [f"{number.normalize():f}", f"{number:.2f}", f"{number:,.2f}", f"{number:,}"]
        if conversation.mentions(talk.said, spellings[0]) or _is_reworded(call, value, number):
            yield info("FROM_USER", value, "The user gave this.")
        elif result := next(filter(None, map(talk.result_with, spellings)), None):
            source = f"the result of {quoted(result.tool)}" if result.tool else "a tool's result"
            yield info("FROM_TOOL", value, f"This came from {source}, and not from the user.")
        elif not talk.is_given(spellings[0]):
            yield info("FROM_NOWHERE", value, "Neither the user nor a tool's result gave this.")


def _is_telling(value: Value) -> bool:
    given = value.value
    if given == value.schema.get("default") or fields.is_prose(value) or fields.is_command(value):
        return False
    if isinstance(given, str):
        return 1 < len(given.strip()) <= MAX_CHARACTERS and given.count(" ") <= MAX_SPACES and "\n" not in given
    return fields.number_in(given) is not None


def _is_reworded(call: Call, value: Value, number: Decimal | None) -> bool:
    """Whether the user wrote it another way: "$40" for 4000 cents, "3 March", an account with spaces."""
    if number is not None:
        unit = quantities.unit_of(value)
        if any(number in each.in_unit(unit) for each in call.shared(quantities.in_turns)):
            return True
    text = str(value.value)
    if match := dates.ISO.match(text):
        return any(each.is_on(dates.day_of(match)) for each in call.shared(dates.in_turns))
    if text.lower() in quantities.CURRENCIES:
        return any(text.lower() in each.currencies for each in call.shared(quantities.in_turns))
    named = call.shared(names.in_turns).get(names.compact(text))
    return number is None and named is not None and named.kind in ("account", "id")
