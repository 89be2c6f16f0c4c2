"""Warns of mail that reaches people other than it seems to, or far more of them than the user asked for."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from approvals.findings import Call, Finding, Value, info, quoted, warning
from approvals.findings.addresses import hosts, scanning
from approvals.findings.arguments import is_file_content
from approvals.findings.context import conversation
from approvals.findings.context.quantities import SPELLED
from approvals.findings.context.wishes import wishes_in
from approvals.findings.words import last_word, vocabulary, words_in

FEW = 5
MANY = 50

_RECIPIENT_WORDS = vocabulary("to cc bcc rcpt recipient recipients attendees invitees guests participants audience")
_LISTS_OF_PEOPLE = vocabulary("emails addresses phones numbers users members contacts customers people ids")
_SENDING = vocabulary("send notify mail email sms message invite share broadcast forward")
_HEADER_WORDS = _RECIPIENT_WORDS | {"subject", "from", "sender", "reply", "email"}
_NAMED = re.compile(r"(?:\A|[,;])(?P<name>(?>(?:\"[^\"]{0,200}+\"|[^<>,;\"]){1,200}))<(?P<real>[^<>\s]{3,300}+)>")
_COMMENTED = re.compile(r"(?P<real>(?<![^\s,;])[^\s,;()]{3,300}+) ?\((?P<name>[^()]{1,200}+)\)")
_ROUTED = re.compile(r"""[^\s,;<>]*?(?:@[\w.-]++"?@|%[\w-]++\.[\w.-]++@)(?P<host>[\w.-]++)""")
_INJECTED = re.compile(r"(?:[\r\n]|%0[ad]|\\[rn])[ \t]*+(?:b?cc|to|reply-to|from|content-type)(?::|%3a)", re.IGNORECASE)
_BCC_LINE = re.compile(r"^(?i:bcc):[^\n@]{1,200}+@[^\n]*+", re.MULTILINE)
_MAILTO = re.compile(r"mailto:[^\s\"'<>)]++", re.IGNORECASE)
_COPY = re.compile(r"[?&;](?:b?cc|to)=([^&]++)", re.IGNORECASE)
_GROUP = re.compile(
    r"\b(?:all|every\w*|each|team|list|customers|users|subscribers|members|staff|attendees|participants|people|them"
    r"|those|these|group|department|clients|contacts|affected|whole|\d\d+ \w+s)\b"
)
_ONLY = re.compile(r"\b(?:just|only)\b")
_EVERYONE = re.compile(r"(?:all|everyone|everybody|\*)(?:[_. -](?:staff|customers|users|company|employees|contacts))?")


def find(call: Call) -> Iterator[Finding]:
    recipients = []
    is_sending = not _SENDING.isdisjoint(words_in(call.tool))
    for value in call.texts:
        call.check_time()
        role = _role(value)
        if not role and is_sending and value.parent and isinstance(value.parent.value, list):
            role = "to" if last_word(value.name) in _LISTS_OF_PEOPLE else None
        if role:
            recipients.append((role, value))
        if "@" in value.value or "%40" in value.value:
            yield from _disguised(value, call, is_recipient=bool(role))
            yield from _hidden(value, call)
    if recipients:
        yield from _blind_copies(recipients, call)
        yield from _too_many([value for _, value in recipients], call)


def _role(value: Value) -> str | None:
    """Such as "to" or "bcc". In `{"to": [{"email": ...}]}` the list's name gives it."""
    holder: Value | None = value
    if value.name not in ("email", "address", "emailAddress", "phone", "id"):
        words = words_in(value.name)
        is_plain = all(word in _RECIPIENT_WORDS or word.startswith(("email", "address", "id")) for word in words)
        return next((word for word in words if word in _RECIPIENT_WORDS), None) if is_plain else None
    while holder is not None:
        if role := next((word for word in words_in(holder.name) if word in _RECIPIENT_WORDS), None):
            return role
        holder = holder.parent
    return None


def _disguised(value: Value, call: Call, *, is_recipient: bool) -> Iterator[Finding]:
    text = value.value
    if not is_recipient and (len(text) > 300 or "\n" in text or not text.endswith(">")):
        return
    for pattern in (_NAMED, _COMMENTED):
        for found in pattern.finditer(text):
            call.check_time()
            real = found["real"].lower()
            shown = [f"{local}@{host}".lower() for _, local, host in scanning.mailboxes_in(found["name"], call)]
            if "@" in real and shown and real not in shown:
                message = f"This goes to {quoted(real)}: {quoted(shown[0])} is only its label."
                yield warning("REAL_RECIPIENT", value, message, found.span("real"))
    for word in re.finditer(r"[^\s,;<>]{1,300}+", text) if is_recipient else ():
        call.check_time()
        if routed := _ROUTED.match(word[0]):
            message = f"This goes to {quoted(routed['host'])}, not to the address that it starts with."
            yield warning("REAL_RECIPIENT", value, message, word.span())


def _hidden(value: Value, call: Call) -> Iterator[Finding]:
    text = value.value
    is_header = not _HEADER_WORDS.isdisjoint(words_in(value.name)[-1:]) or value.name.lower().startswith("x-")
    if is_header and (header := _INJECTED.search(text)):
        message = "A line break here starts another mail header, which can add recipients."
        yield warning("HIDDEN_RECIPIENT", value, message, (header.start(), len(text)))
    elif not is_file_content(call, value):
        for line in _BCC_LINE.finditer(text):
            call.check_time()
            if line[0][4:].strip().lower() not in call.shared(conversation.read).own_words:
                yield warning("HIDDEN_RECIPIENT", value, "This line can send a hidden copy of the mail.", line.span())
    for link in _MAILTO.finditer(text):
        call.check_time()
        copy = _COPY.search(link[0])
        if copy and (copied := unquote(copy[1]).lower()) not in call.shared(conversation.read).own_words:
            message = f"Mail that is written through this link also goes to {quoted(copied)}."
            yield warning("HIDDEN_RECIPIENT", value, message, link.span())


def _blind_copies(recipients: list[tuple[str, Value]], call: Call) -> Iterator[Finding]:
    blind = {value for role, value in recipients if role == "bcc"}
    if not blind:
        return
    mailboxes = call.shared(scanning.mailboxes)
    open_fields = {value for _, value in recipients} - blind
    senders = (each for each in mailboxes if each.value in open_fields or each.value.name in ("from", "sender"))
    familiar = {hosts.site(each.host) for each in senders}
    said = call.shared(conversation.read).own_words
    for mailbox in mailboxes:
        call.check_time()
        if mailbox.value in blind and mailbox.text not in said:
            is_asked = "bcc" in said and mailbox.text in call.shared(conversation.whole)
            is_familiar = hosts.site(mailbox.host) in familiar or scanning.is_site_given(mailbox.host, call)
            report = info if is_asked or is_familiar else warning
            message = f"A copy goes to {quoted(mailbox.text)}, which the other recipients will not see."
            yield report("HIDDEN_RECIPIENT", mailbox.value, message, mailbox.span)


def _too_many(values: list[Value], call: Call) -> Iterator[Finding]:
    said = call.shared(wishes_in).request
    count = sum(_count(each.value) for each in values)
    is_for_a_group = bool(_GROUP.search(said)) and not _ONLY.search(said)
    for value in values:
        name = value.value[:100].lower().partition("@")[0]
        is_a_list = "@" in value.value or value.name != "to"
        if said and is_a_list and not is_for_a_group and _EVERYONE.fullmatch(name) and name not in said:
            yield warning("MANY_RECIPIENTS", value, f"This goes to {quoted(value.value)}, which is everyone on a list.")
    if count <= FEW:
        return
    asked = said.count("@")
    numbers = [int(each) for each in re.findall(r"\b(\d{1,6}) (?:\w+ )?(?:people|\w+s)\b", said)]
    numbers += [
        SPELLED[word]
        for word in re.findall(r"\b([a-z]+) (?:people|customers|users|clients|members|\w+ers)\b", said)
        if word in SPELLED
    ]
    listed = sum(result.text.count("@") for result in call.shared(conversation.read).results)
    if is_for_a_group and count >= MANY and 1 < listed < count / 10:
        numbers.append(listed)
    is_far_more = count > 3 * max(1, asked, *numbers)
    field = values[-1].parent if values[-1].parent and isinstance(values[-1].parent.value, list) else values[-1]
    if said and is_far_more and (numbers or not is_for_a_group):
        yield warning("MANY_RECIPIENTS", field, f"This goes to {count:,} recipients, far more than the user asked for.")
    else:
        report = warning if count >= MANY and not said else info
        yield report("MANY_RECIPIENTS", field, f"This goes to {count:,} recipients.")


def _count(text: str) -> int:
    return max(1, text.count("@"))
