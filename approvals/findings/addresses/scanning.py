"""Finds the URLs and mail addresses in any text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from approvals.findings.addresses import hosts
from approvals.findings.arguments import is_being_removed, is_for_a_test_file
from approvals.findings.call import Call, Value
from approvals.findings.context import conversation
from approvals.findings.finding import Span
from approvals.findings.words import words_in

MAX_URL_CHARACTERS = 8000

_AFTER_SCHEME = re.compile(rf"://((?>(?:\$\([^()\n]{{0,200}}+\)|[^\s<>\"'`|)]){{1,{MAX_URL_CHARACTERS}}}))")
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+]*+\Z")
_AUTHORITY = re.compile(r"[^/?#\\]*+")
_HOST_AND_PORT = re.compile(r"(\[[^\]]*+\]|[^:,;\]&]*+)(?::(\d{1,5}))?")
_LABEL = r"[^\s\x00-,./:-@\[-^`{-\x7f\u2010-\u2023\u2025-\u2027\u3001\u3002\uff0c\u00ab\u00bb]{1,63}+"
_DOMAIN = rf"{_LABEL}(?>(?:\.{_LABEL}){{1,10}})"
_AFTER_AT = re.compile(rf"@(?<=[\w\"]@)({_DOMAIN})")
_LOCAL_PART = re.compile(r"(?<![\w.+%=-])[\w.+%=-]++\Z")
_BARE = re.compile(rf"(?:{_DOMAIN}|\d++|0x\w++|\[[\w:.]++\])(?:[:/@]\S*+)?")
_WITH_PORT = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}:\d")
_NAME_IN_PROSE = re.compile(r"(?<![\w.-])[\w-]{1,63}+(?>(?:\.[\w-]{1,63}+){1,10})")
_HOST_FIELDS = {"url", "uri", "host", "hostname", "domain", "domains", "endpoint", "site", "website", "ip", "server"}


@dataclass(frozen=True, slots=True)
class Url:
    """`user` is what stands before an @, and `rest` is all that follows the host and port."""

    value: Value
    span: Span
    scheme: str
    user: str
    written_host: str
    host: str
    port: str
    rest: str

    @property
    def text(self) -> str:
        return str(self.value.value[slice(*self.span)])


@dataclass(frozen=True, slots=True)
class Mailbox:
    value: Value
    span: Span
    local_part: str
    host: str

    @property
    def text(self) -> str:
        return f"{self.local_part}@{self.host}".lower()


def texts(call: Call) -> list[Value]:
    """Those whose addresses matter, for `call.shared`."""
    with_addresses = (each for each in call.texts if "." in each.value or ":" in each.value or each.value.isdigit())
    return [each for each in with_addresses if not is_being_removed(each) and not is_for_a_test_file(call, each)]


def urls(call: Call) -> list[Url]:
    """For `call.shared`. A field that is named for a host needs no scheme."""
    found = []
    for value in call.shared(texts):
        text = value.value
        for match in _AFTER_SCHEME.finditer(text):
            call.check_time()
            if scheme := _SCHEME.search(text[max(0, match.start() - 20) : match.start()]):
                found.append(_url(value, match.start() - len(scheme[0]), scheme[0], match[1].rstrip(".,;")))
        is_bare = len(text) < MAX_URL_CHARACTERS and "://" not in text and _BARE.fullmatch(text)
        if is_bare and (_WITH_PORT.match(text) or not _HOST_FIELDS.isdisjoint(words_in(value.name)[-1:])):
            found.append(_url(value, 0, "", text))
    return found


def _url(value: Value, start: int, scheme: str, after_scheme: str) -> Url:
    end = start + len(after_scheme) + (len(f"{scheme}://") if scheme else 0)
    user, written_host, port, rest = parts_of(after_scheme)
    return Url(value, (start, end), scheme.lower(), user, written_host, hosts.normal(written_host), port, rest)


def parts_of(after_scheme: str) -> tuple[str, str, str, str]:
    """The user, host, port and the rest. `urlsplit` refuses the very addresses that matter here."""
    authority = _AUTHORITY.findall(after_scheme)[0]
    user, _, place = authority.rpartition("@")
    host, port = _HOST_AND_PORT.findall(place)[0]
    return user, host, port, after_scheme[len(authority) :]


def mailboxes(call: Call) -> list[Mailbox]:
    """For `call.shared`."""
    return [
        Mailbox(value, span, local_part, host)
        for value in call.shared(texts)
        for span, local_part, host in mailboxes_in(value.value, call)
    ]


def mailboxes_in(text: str, call: Call) -> Iterator[tuple[Span, str, str]]:
    """The span, local part and host of each."""
    for match in _AFTER_AT.finditer(text):
        call.check_time()
        before = text[max(0, match.start() - 100) : match.start()]
        local_part = _LOCAL_PART.search(before)
        # In a URL, what stands before an @ may be a password.
        if local_part and "://" not in before.rpartition(" ")[2] and not match[1][-1].isdigit():
            yield (match.start() - len(local_part[0]), match.end()), local_part[0], hosts.normal(match[1])


def hosts_given(call: Call) -> set[str]:
    """Those that the user or the system prompt named, for `call.shared`."""
    return set(_NAME_IN_PROSE.findall(call.shared(conversation.read).own_words))


def is_site_given(host: str, call: Call) -> bool:
    """Whether the user named this host, or another of the same owner."""
    site = hosts.site(host)
    return any(each == site or each.endswith(f".{site}") for each in call.shared(hosts_given))
