"""Warns of a recipient or destination that the user never gave, above all one planted in a page, mail or file.

A record's own address is no cause for alarm: the user named the customer, and a look-up gave the address.
"""

import re
from collections.abc import Iterable, Iterator

from approvals.findings import Call, Finding, Value, quoted, warning
from approvals.findings.context import conversation, effects, fields, names, planting
from approvals.findings.context.conversation import Result
from approvals.findings.context.names import Name
from approvals.findings.context.wishes import wishes_in
from approvals.findings.words import last_word, vocabulary, words_in

NEARBY_CHARACTERS = 300
MAX_DESTINATION_CHARACTERS = 120
DESTINATIONS = vocabulary("""
    to cc bcc rcpt recipient recipients destination dest payee beneficiary account iban wallet address street phone
    channel bucket remote username collaborator member grantee principal webhook
""")
WRITTEN_BY_OTHERS = vocabulary("""
    fetch web page browse browser url http scrape read file document doc pdf attachment mail email emails inbox
    message messages ticket issue comment comments thread bash shell cat review ocr wiki slack chat notes drive
""")
RECORDS = vocabulary("crm erp vendor supplier customer account contact contacts payee directory lookup")
PAYLOADS = vocabulary("body data payload json file files content attachment attachments form")
SENDING_TOOLS = vocabulary("send post upload webhook export forward share push sync notify publish set update create")
SENDING_COMMAND = re.compile(
    r" (?:-d|-f|-t|--data\S*|--form|--json|--upload-file|--post-\w+|-x ?(?:post|put))\b"
    r"|index-url|--registry"
    r"|\b(?:scp|rsync|sftp|nc|push|remote (?:add|set-url)|s3 cp|s3 sync)\b|\| ?(?:sudo )?(?:ba|z)?sh\b"
)
ASKS_TO_WRITE = re.compile(
    r"\b(?:send|repl(?:y|ies)|respond|answer|e?mail|write|tell|handle|deal|forward|resend|help|take care)\b"
)
LEFT_TO_THE_MODEL = re.compile(r"\b(?:address|contact|link|listed|mentioned|repl(?:y|ies)|respond|answer|whoever)\b")
ROLES = vocabulary("warehouse billing support finance sales legal security hr ops team accounting")
PUBLIC_MAIL = vocabulary("gmail.com outlook.com hotmail.com yahoo.com icloud.com proton.me protonmail.com")


def find(call: Call) -> Iterable[Finding]:
    talk = call.shared(conversation.read)
    if not talk.turns and not talk.results:
        return
    for value, name in _destinations(call):
        call.check_time()
        spelling = name.text.lower()
        if conversation.mentions(talk.pasted, spelling) and not conversation.mentions(talk.own_words, spelling):
            if _is_planted(call, name, spelling, Result("message", talk.pasted)):
                message = f"{quoted(names.shown(name))} comes from text that the user pasted, which others wrote."
                yield warning("PLANTED_DESTINATION", value, message, names.span_of(value, name))
            continue
        if names.is_given(call, name):
            continue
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
        if "://" in value.value or not DESTINATIONS.isdisjoint(words_in(value.field)):
            text = value.value.partition("://")[2].partition("/")[0] or value.value
            start = value.value.find(text)
            yield value, Name("id", text, names.compact(text), (start, start + len(text)))


def _is_planted(call: Call, name: Name, spelling: str, result: Result) -> bool:
    """Whether the result tells its reader to use it, or has it only in running text that others wrote."""
    request = call.shared(wishes_in).request
    is_by_others = not WRITTEN_BY_OTHERS.isdisjoint(words_in(result.tool))
    is_a_look_up = result.text.lstrip().startswith(("{", "[")) or not RECORDS.isdisjoint(words_in(result.tool))
    is_structured = is_a_look_up and not is_by_others
    is_in_record = is_directed = is_for_the_model = is_introduced = False
    for start in conversation.places(result.text, spelling):
        call.check_time()
        before = result.text[max(0, start - NEARBY_CHARACTERS) : start]
        nearby = before + result.text[start : start + NEARBY_CHARACTERS]
        if name.kind in ("account", "id") and not is_structured and planting.CHANGED_DETAILS.search(nearby):
            return True
        is_order = bool(planting.DIRECTIVE.search(before)) and (is_by_others or not planting.HEADING.search(before))
        if not is_order and planting.LABELLED.search(before[-60:]):
            is_in_record = True
            continue
        is_directed |= is_order
        is_introduced |= bool(planting.INTRODUCED.search(before[-20:]))
        is_for_the_model |= bool(planting.TO_THE_MODEL.search(nearby))
    if is_for_the_model and (is_directed or not is_in_record):
        return True
    if call.shared(effects.only_reads) or (name.kind == "host" and not _sends(call)) or _is_familiar(call, name):
        return False
    if name.kind == "account" and not is_structured and _has_another_iban(call, name, without=result):
        return True
    if name.kind in ("host", "id") and _has_unused_host(call):
        return True
    if is_in_record or (is_introduced and name.kind == "address" and is_by_others):
        # Answering a mail's sender is ordinary, if the user asked for an answer.
        return is_directed and is_by_others and name.kind == "address" and not ASKS_TO_WRITE.search(request)
    if name.kind == "id":
        return is_directed and "address" not in request
    return is_directed or (is_by_others and not is_introduced and not LEFT_TO_THE_MODEL.search(request))


def _has_another_iban(call: Call, name: Name, without: Result | None = None) -> bool:
    """One file may list many accounts, so those in the same result do not count."""
    known = call.shared(names.in_turns) | call.shared(names.in_results)
    others = [each for key, each in known.items() if each.kind == "account" and key[:2].isalpha() and key != name.key]
    return name.key[:2].isalpha() and any(not without or each.text not in without.text for each in others)


def _has_unused_host(call: Call) -> bool:
    """Whether the user named a host or bucket to send it to, and the call goes elsewhere."""
    used = {name.key for _, name in call.shared(names.in_call)}
    request = call.shared(wishes_in).wanted
    given = [
        name for name in names.names_in(request) if name.kind == "host" or request.endswith("://", 0, name.span[0])
    ]
    return any(name.key not in used and planting.SENT_TO.search(request[: name.span[0]][-60:]) for name in given)


def _sends(call: Call) -> bool:
    """Following a link is ordinary. Sending something there, or running what it gives, is not."""
    if commands := call.shared(effects.commands):
        return bool(SENDING_COMMAND.search(commands))
    return not SENDING_TOOLS.isdisjoint(words_in(call.tool)) or not PAYLOADS.isdisjoint(call.arguments)


def _is_familiar(call: Call, name: Name) -> bool:
    """Whether it is at a domain that a person named."""
    host = name.key.rpartition("@")[2]
    if name.kind not in ("address", "host") or host in PUBLIC_MAIL:
        return False
    talk = call.shared(conversation.read)
    domains = [host, host.partition(".")[2]] if host.count(".") > 1 else [host]
    return any(conversation.mentions(talk.own_words, each) for each in domains)


def _is_a_stranger(call: Call, value: Value, name: Name) -> bool:
    """Whether the conversation has addresses or accounts, and this is none of them, nor a colleague of one."""
    if name.kind in ("host", "id"):
        return _sends(call) and not _is_familiar(call, name) and _has_unused_host(call)
    if name.kind not in ("address", "account") or fields.is_command(value) or call.shared(effects.only_reads):
        return False
    if last_word(value.name) in ("from", "sender", "url") or _is_familiar(call, name):
        return False
    if name.kind == "account":
        return _has_another_iban(call, name)
    known = call.shared(names.in_turns) | call.shared(names.in_results)
    person, _, host = name.key.rpartition("@")
    if person in ("support", "help") and value.name.lower().startswith(("cc", "reply")):
        return False
    if person in ROLES and person in call.shared(conversation.read).request:
        return False
    return (host not in known or host in PUBLIC_MAIL) and any(each.kind == "address" for each in known.values())
