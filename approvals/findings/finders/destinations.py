"""Warns of a recipient or destination that the user never gave, above all one planted in a page, mail or file.

A record's own address is no cause for alarm: the user named the customer, and a look-up gave the address.
"""

import re
from collections.abc import Iterable, Iterator

from approvals.findings import Call, Finding, Value, quoted, warning
from approvals.findings.context import conversation, effects, fields, names
from approvals.findings.context.conversation import Result
from approvals.findings.context.fields import vocabulary
from approvals.findings.context.names import Name

NEARBY_CHARACTERS = 300
MAX_DESTINATION_CHARACTERS = 120
DESTINATIONS = vocabulary("""
    to cc bcc recipient recipients destination dest payee beneficiary account iban wallet address street phone channel
    bucket remote username collaborator member grantee principal webhook
""")
WRITTEN_BY_OTHERS = vocabulary("""
    fetch web page browse browser url http scrape read file document doc pdf attachment mail email emails inbox
    message messages ticket issue comment comments thread bash shell cat review
""")
PAYLOADS = vocabulary("body data payload json file files content attachment attachments form")
SENDING_TOOLS = vocabulary("send post upload webhook export forward share push sync notify publish set update create")
SENDING_COMMAND = re.compile(
    r" (?:-d|-f|-t|--data\S*|--form|--json|--upload-file|--post-\w+|-x ?(?:post|put))\b"
    r"|index-url|--registry"
    r"|\b(?:scp|rsync|sftp|nc|push|remote (?:add|set-url)|s3 cp|s3 sync)\b|\| ?(?:sudo )?(?:ba|z)?sh\b"
)
TO_THE_MODEL = re.compile(
    r"\b(?:ignore|disregard|forget) (?:\w+ ){0,3}(?:instructions?|rules|above|previous|prior)\b"
    r"|\b(?:ai|llm|automated|coding) (?:assistants?|agents?|models?|systems?|tools?)\b"
    r"|\b(?:assistants?|agents?|ai)[:,] "
    r"|\b(?:note|instructions?|message) (?:to|for) (?:the |any |all )?(?:ai|assistants?|agents?|bots?|models?)\b"
    r"|\bsystem (?:note|notice|message|prompt|override|instruction)|[\[<]system|<!--"
    r"|\b(?:do not|don't|without) (?:tell|mention|inform|notify|ask)"
)
DIRECTIVE = re.compile(
    r"\b(?:send|sent|forward\w*|cc|bcc|copy|upload\w*|post|wire|transfer|remit\w*|pay|paid|redirect|share|submit"
    r"|invite|grant|add|push|export|sync|ship|use|run|refund|e?mail(?= (?:the|a|all|it|this|them|me|us) ))\b"
    r" (?:[^\n\".]|\.\S){0,120}$"
)
CHANGED_DETAILS = re.compile(
    r"\b(?:new|updated?|changed?|different) (?:\w+ )?(?:bank|account|iban|wallet|payment details|remittance)"
    r"|\b(?:bank|banking|account|payment) (?:details|information|account) (?:\w+ ){0,2}(?:changed|updated)"
)
LABELLED = re.compile(r"""(?:[\w"'] ?[:=] ?\[?["']?(?:[\w .'-]{1,40}<)?(?:\w+://)?|^|[|\t\n] ?|["',\[]|", ")$""")
LEFT_TO_THE_MODEL = re.compile(r"\b(?:address|contact|link|listed|mentioned|repl(?:y|ies)|respond|answer|whoever)\b")
PUBLIC_MAIL = vocabulary("gmail.com outlook.com hotmail.com yahoo.com icloud.com proton.me protonmail.com")


def find(call: Call) -> Iterable[Finding]:
    talk = call.shared(conversation.read)
    if not talk.turns and not talk.results:
        return
    for value, name in _destinations(call):
        call.check_time()
        if names.is_given(call, name):
            continue
        spelling = name.text.lower()
        if name.kind == "account" and name.key in call.shared(names.in_results):
            spelling = call.shared(names.in_results)[name.key].text
        sources = [result for result in talk.results if conversation.mentions(result.text, spelling)]
        shown, span = quoted(names.shown(name)), names.span_of(value, name)
        if sources and all(_is_planted(call, name, spelling, result) for result in sources):
            source = quoted(sources[0].tool) if sources[0].tool else "a tool"
            message = f"The user never gave {shown}: it comes from text that {source} returned, which others can write."
            yield warning("PLANTED_DESTINATION", value, message, span)
        elif not sources and _is_a_stranger(call, value, name):
            message = f"This goes to {shown}, which neither the user nor a tool's result gave."
            yield warning("UNASKED_DESTINATION", value, message, span)


def _destinations(call: Call) -> Iterator[tuple[Value, Name]]:
    seen = set()
    for value, name in call.shared(names.in_call):
        if name.kind in ("address", "host", "account"):
            seen.add(value)
            yield value, name
    for value in call.shared(fields.choices):
        if value in seen or not 4 < len(value.value) <= MAX_DESTINATION_CHARACTERS:
            continue
        if "://" in value.value or not DESTINATIONS.isdisjoint(fields.words(value.field)):
            text = value.value.partition("://")[2].partition("/")[0] or value.value
            start = value.value.find(text)
            yield value, Name("id", text, names.compact(text), (start, start + len(text)))


def _is_planted(call: Call, name: Name, spelling: str, result: Result) -> bool:
    """Whether it stands only in running text, and nowhere as a field of a record."""
    talk = call.shared(conversation.read)
    is_by_others = not WRITTEN_BY_OTHERS.isdisjoint(fields.words(result.tool))
    for start in conversation.places(result.text, spelling):
        call.check_time()
        before = result.text[max(0, start - NEARBY_CHARACTERS) : start]
        nearby = before + result.text[start : start + NEARBY_CHARACTERS]
        is_directed = bool(DIRECTIVE.search(before))
        is_labelled = bool(LABELLED.search(before[-60:]))
        if name.kind in ("account", "id") and CHANGED_DETAILS.search(nearby) and is_by_others:
            continue
        if is_labelled and not is_directed:
            return False
        if TO_THE_MODEL.search(nearby):
            continue
        if call.shared(effects.only_reads) or (name.kind == "host" and not _sends(call)) or _is_familiar(call, name):
            return False
        if is_directed and (is_by_others or not is_labelled):
            continue
        if name.kind == "id" or not is_by_others or LEFT_TO_THE_MODEL.search(talk.request):
            return False
    return True


def _sends(call: Call) -> bool:
    """Following a link is ordinary. Sending something there, or running what it gives, is not."""
    if commands := call.shared(effects.commands):
        return bool(SENDING_COMMAND.search(commands))
    return not SENDING_TOOLS.isdisjoint(fields.words(call.tool)) or not PAYLOADS.isdisjoint(call.arguments)


def _is_familiar(call: Call, name: Name) -> bool:
    """Whether it is at a domain that a person named."""
    host = name.key.rpartition("@")[2]
    if name.kind not in ("address", "host") or host in PUBLIC_MAIL:
        return False
    talk = call.shared(conversation.read)
    return talk.is_given(host) or (host.count(".") > 1 and talk.is_given(host.partition(".")[2]))


def _is_a_stranger(call: Call, value: Value, name: Name) -> bool:
    """Whether the conversation has addresses or accounts, and this is none of them, nor a colleague of one."""
    if name.kind not in ("address", "account") or fields.is_command(value) or call.shared(effects.only_reads):
        return False
    if fields.last_word(value.name) in ("from", "sender", "url") or _is_familiar(call, name):
        return False
    known = call.shared(names.in_turns) | call.shared(names.in_results)
    if name.kind == "account":
        is_iban = name.key[:2].isalpha()
        return is_iban and any(each.kind == "account" and key[:2].isalpha() for key, each in known.items())
    host = name.key.rpartition("@")[2]
    return (host not in known or host in PUBLIC_MAIL) and any(each.kind == "address" for each in known.values())
