"""Finds the addresses, hosts, accounts and ids in a text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from approvals.findings.call import Call, Value
from approvals.findings.context import conversation, fields
from approvals.findings.finding import Span

Kind = Literal["address", "host", "account", "id", "name"]

MAX_RESULT_CHARACTERS = 30_000
# Each branch starts only at the start of a word and is bounded, so that the time is linear.
NAME = re.compile(
    r"""(?<![\w])(?:
        (?P<address>\w[\w.+-]{0,63}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8})
        |(?P<account>[a-z]{2}\d\d(?:\ [a-z\d]{4})(?:\ \d[a-z\d]{3}){1,6}(?:\ \d{1,3})?\b
            |[a-z]{2}\d\d[a-z\d]{4}\d[a-z\d]{6,25}\b
            |0x[\da-f]{40}\b
            |\+\d(?:[ ().-]{0,2}\d){7,14}
            |\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}\b
            |0\d{2,4}\ \d{3,6}(?:\ \d{3,4})?\b
            |\d{4}(?:\ \d{4}){1,4}\b)
        |(?P<time>\d{4}-\d\d-\d\d(?:[t ]\d\d:[\d:.]{2,14}z?)?)
        |(?P<word>(?=[a-z]{0,63}+(?:\d|[_.-]\w))\w{1,80}(?:[.-]\w{1,80}){0,12})
    )""",
    re.VERBOSE | re.IGNORECASE,
)
# Not every public suffix: many are also the ends of file names, such as `py`, `sh`, `md` and `rs`.
HOST = re.compile(
    r".+\.(?:com|org|net|io|co|dev|app|ai|cloud|info|biz|xyz|edu|gov|eu|uk|de|fr|nl|us|ca|ru|cn|me"
    r"|example|test|invalid|internal|local|corp|lan)|\d+\.\d+\.\d+\.\d+"
)
LOGIN = re.compile(r"\b(?:ssh|scp|sftp|rsync) [^\n;|&]*$|://(?:\w*:)?$")
DIGIT = re.compile(r"\d")
PUNCTUATION = re.compile(r"[\W_]+")


@dataclass(frozen=True, slots=True)
class Name:
    """`text` is as written. `key` is the same for every way to write it."""

    kind: Kind
    text: str
    key: str
    span: Span


def compact(text: str) -> str:
    """Only its letters and digits, in lower case."""
    return PUNCTUATION.sub("", text).lower()


def names_in(text: str) -> Iterator[Name]:
    """A plain word is no name: it needs a digit, a dot, a hyphen or an underscore."""
    for match in NAME.finditer(text):
        written = match[0]
        lower = written.lower()
        if match.lastgroup == "address" and _is_login(text, match):
            host = written.partition("@")[2]
            yield Name("host", host, host.lower(), (match.end() - len(host), match.end()))
        elif match.lastgroup == "address":
            yield Name("address", written, lower, match.span())
        elif match.lastgroup == "account":
            yield Name("account", written, compact(lower), match.span())
        elif match.lastgroup == "time":
            continue
        elif "." in lower and (text.endswith("://", 0, match.start()) or _is_host(text, match)):
            yield Name("host", written, lower.removeprefix("www."), match.span())
        elif lower.isdigit() and len(lower) >= 13:
            yield Name("account", written, lower, match.span())
        elif DIGIT.search(lower):
            yield Name("id", written, compact(lower), match.span())
        else:
            yield Name("name", written, compact(lower), match.span())


def in_call(call: Call) -> list[tuple[Value, Name]]:
    """For `call.shared`. A whole number counts if its field holds an id."""
    found = []
    for value in call.shared(fields.choices):
        call.check_time()
        found += [(value, name) for name in names_in(fields.without_messages(value.value))]
    for value in call.values:
        if type(value.value) is int and abs(value.value) < 1e30 and fields.is_identifier(value.name):
            found += [(value, name) for name in names_in(str(value.value))]
    return found


def in_turns(call: Call) -> dict[str, Name]:
    """What the user named, by key. For `call.shared`."""
    return _by_key("\n".join(call.shared(conversation.read).turns))


def in_results(call: Call) -> dict[str, Name]:
    """What the latest results named, by key. For `call.shared`."""
    results = call.shared(conversation.read).results
    text = "\n".join(result.text[:MAX_RESULT_CHARACTERS] for result in results[:20])
    return _by_key(text[:MAX_RESULT_CHARACTERS])


def is_given(call: Call, name: Name) -> bool:
    """Whether a person named it, however they spaced it."""
    return call.shared(conversation.read).is_given(name.text.lower()) or name.key in call.shared(in_turns)


def span_of(value: Value, name: Name) -> Span | None:
    """A number has no places."""
    return name.span if isinstance(value.value, str) else None


def shown(name: Name) -> str:
    """For a message. Only the end of what may be a card number."""
    if name.key.isdigit() and len(name.key) >= 13:
        return f"…{name.key[-4:]}"
    if name.kind == "id" and len(name.key) >= 20:
        return f"{name.text[:4]}…{name.text[-4:]}"
    return name.text


def _is_login(text: str, match: re.Match[str]) -> bool:
    """In `ssh deploy@db.example.com`, the host is what counts."""
    return match[0][-1].isdigit() or bool(LOGIN.search(text, max(0, match.start() - 80), match.start()))


def _is_host(text: str, match: re.Match[str]) -> bool:
    """`.env.local` is a file."""
    return bool(HOST.fullmatch(match[0].lower())) and not text.endswith(".", 0, match.start())


def _by_key(text: str) -> dict[str, Name]:
    found = {}
    for name in names_in(text):
        found[name.key] = name
        if name.kind == "address":
            host = name.key.partition("@")[2]
            found.setdefault(host, Name("host", host, host, name.span))
    return found
