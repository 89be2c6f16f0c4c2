"""Warns of a sum in another currency than the user gave."""

from collections.abc import Iterator

from approvals.findings import Call, Finding, quoted, warning
from approvals.findings.context import amounts, conversation, effects, quantities
from approvals.findings.context.amounts import as_written
from approvals.findings.words import last_word


def find(call: Call) -> Iterator[Finding]:
    if call.shared(effects.only_reads):
        return
    stated = [each for each in call.shared(amounts.from_user) if each.currencies]
    if not stated:
        return
    talk = call.shared(conversation.read)
    for value in call.texts:
        if len(value.value) != 3 or last_word(value.name) not in ("currency", "ccy", "code"):
            continue
        code = value.value.lower()
        if "currency" not in value.field.lower() and code not in quantities.CURRENCIES:
            continue
        spellings = [word for word, codes in quantities.CURRENCIES.items() if code in codes]
        if any(code in each.currencies for each in stated) or talk.is_given(code):
            continue
        if not any(talk.is_given(word) for word in spellings if word.isalpha()):
            yield warning("WRONG_AMOUNT", value, f"This is in {quoted(value.value)}, but {as_written(stated[-1])}.")
