"""Warns of a link whose text shows one address while it leads to another: in Markdown, HTML or Slack's markup."""

import html
import re
from collections.abc import Iterator
from urllib.parse import unquote

from approvals.findings import Call, Finding, quoted, warning
from approvals.findings.addresses import hosts, scanning
from approvals.findings.finding import Span

_LINKS = [
    re.compile(r"(?<!!)\[(?P<shown>[^\[\]]{1,500}+)\]\(\s*+<?(?P<target>[^\s()<>]{1,2000}+)"),
    re.compile(
        r"""<[aA]\s[^<>]{0,500}?(?i:href)\s*+=\s*+\\?["']?(?P<target>[^\s"'<>]{1,2000}+)[^<>]{0,1000}+>"""
        r"(?P<shown>(?>(?:[^<]|<(?!/?[aA]\b)){1,1000}))"
    ),
    re.compile(r"<(?P<target>(?:https?|mailto):[^\s|<>]{1,2000}+)\|(?P<shown>[^<>]{1,500}+)>"),
]
_REFERENCE = re.compile(r"\[(?P<shown>[^\[\]]{1,500}+)\](?:\[(?P<label>[^\[\]]{1,100}+)\])?(?![:(])")
_DEFINITION = re.compile(r"^ {0,3}\[([^\[\]]{1,100}+)\]: *+<?([^\s>]++)", re.MULTILINE)
_TARGET = re.compile(r"(?i:https?:)?//(.+)")
_TAG = re.compile(r"<[^<>]*+>")
_SHOWN_HOST = re.compile(r"(?<![\w./-])(?P<lead>https?://|www\.)?(?P<host>[\w-]++(?>(?:\.[\w-]++)+))(?![\w@])")
# README.md, setup.py and Socket.io end as sites do, so other endings count only after https:// or www.
_SITE_ENDINGS = (".com", ".org", ".gov", ".edu", ".example", ".test", ".co.uk", ".de", ".fr", ".nl", ".eu", ".bank")


def find(call: Call) -> Iterator[Finding]:
    for value in call.shared(scanning.texts):
        for span, shown, target in _links_in(value.value, call):
            if message := _difference(html.unescape(_TAG.sub("", shown)), html.unescape(target), call):
                yield warning("LINK_TEXT", value, message, span)


def _links_in(text: str, call: Call) -> Iterator[tuple[Span, str, str]]:
    if "]" not in text and "<" not in text:
        return
    for pattern in _LINKS:
        for link in pattern.finditer(text):
            call.check_time()
            yield link.span(), link["shown"], link["target"]
    if "]:" in text and (targets := {label.lower(): target for label, target in _DEFINITION.findall(text)}):
        for link in _REFERENCE.finditer(text):
            call.check_time()
            if target := targets.get((link["label"] or link["shown"]).lower()):
                yield link.span(), link["shown"], target


def _difference(shown: str, target: str, call: Call) -> str | None:
    if target.lower().startswith("mailto:"):
        real = unquote(target[len("mailto:") :].partition("?")[0]).lower()
        for _, local_part, host in scanning.mailboxes_in(shown, call):
            if (apparent := f"{local_part}@{host}".lower()) != real:
                return f"This link shows {quoted(apparent)}, but writes to {quoted(real)}."
        return None
    address = _TARGET.match(target)
    if address is None:
        return None
    real = hosts.normal(scanning.parts_of(address[1])[1])
    for found in _SHOWN_HOST.finditer(shown):
        apparent = hosts.normal(found["host"])
        has_path = shown[found.end() : found.end() + 1] == "/" and hosts.has_known_ending(apparent)
        if found["lead"] or has_path or apparent.endswith(_SITE_ENDINGS):
            if hosts.site(apparent) == hosts.site(real) or "{" in real:
                return None
            return f"This link shows {quoted(apparent)}, but leads to {quoted(real)}."
    return None
