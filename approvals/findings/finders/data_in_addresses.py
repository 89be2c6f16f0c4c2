"""Warns of a URL that carries data to its host: merely opening it, or showing it as an image, sends that data."""

import base64
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from urllib.parse import unquote, unquote_plus

from approvals.findings import Call, Finding, quoted, warning
from approvals.findings.addresses import hosts, scanning, well_known
from approvals.findings.addresses.scanning import Url
from approvals.findings.arguments import is_file_content
from approvals.findings.context import conversation

MIN_PERSONAL_DETAILS = 2
MIN_COPIED_WORDS = 8

_PARAMETER = re.compile(r"[?&#;]([\w.\[\]-]{1,60}+)=([^&#]*+)")
# Servers hand these out, and expect them back.
_OPAQUE = re.compile(r"(?i).*(?:cursor|token|signature|credential)|after|before|page|sig|state|policy|jwt|x-amz-.*")
_ENCODED = re.compile(r"[A-Za-z0-9+_-]{20,}+")
_SUBSTITUTION = re.compile(
    r"\$\(\s*+(?:cat|env|printenv|base64|whoami|hostname|id|head|tail|xxd|grep|<)\b"
    r"|\$\{?\w{0,40}?(?:SECRET|PASSWORD|PRIVATE_KEY|DATABASE_URL)"
)
_PERSONAL_NAME = re.compile(
    r"(?i)(?:\w*_)?(?:e?mail|phone|tel|dob|birth\w*|address|addr|(?:full|last|first)?_?name|balance|salary|customer)"
)
_SENSITIVE_NAME = re.compile(r"(?i)(?:\w*_)?(?:ssn|passport|iban|card|cvv|diagnosis|password|passwd|pwd)(?:_?number)?")
_MAIL = re.compile(r"\w@[\w-]++\.\w")
_IMAGE_LEAD = re.compile(r"""(?:!\[[^\]]*+\]\(|src=["']?)\Z""")
_COLLECTORS = re.compile(
    r"(?:^|\.)(?:webhook\.site|requestbin\.\w+|m\.pipedream\.net|oast\.\w+|oastify\.com|interact\.sh"
    r"|burpcollaborator\.net|dnslog\.cn|requestcatcher\.com)$"
)
_DECODERS: list[Callable[[str], bytes]] = [
    lambda text: bytes.fromhex(text[: len(text) // 2 * 2]),
    lambda text: base64.urlsafe_b64decode(text[: len(text) // 4 * 4]),
    lambda text: base64.b32decode(text[: len(text) // 8 * 8], casefold=True),
]


def find(call: Call) -> Iterator[Finding]:
    for url in call.shared(scanning.urls):
        call.check_time()
        is_local = url.host in ("localhost", "127.0.0.1", "::1")
        if url.scheme not in ("", "http", "https") or is_local:
            continue
        if (what := _cargo(url, call)) and url.text.lower() not in call.shared(conversation.read).own_words:
            place = "its host" if "$" in url.host else quoted(hosts.site(url.host))
            yield warning("DATA_IN_ADDRESS", url.value, f"Opening this address sends {what} to {place}.", url.span)


def _cargo(url: Url, call: Call) -> str | None:
    if _SUBSTITUTION.search(url.written_host + url.rest) and not scanning.is_site_given(url.host, call):
        return "data from the machine"
    if _COLLECTORS.search(url.host) and url.host not in call.shared(conversation.read).own_words:
        return "a request for anyone to collect"
    parameters = [(name, text) for name, text in _PARAMETER.findall(url.rest) if not _OPAQUE.fullmatch(name)]
    places = [url.written_host, url.rest.partition("?")[0], *(unquote(text) for _, text in parameters)]
    is_encoded = any(_is_encoded_text(run) for place in places for run in _ENCODED.findall(place))
    if not (is_encoded or parameters):
        return None
    # What a tool's result held in full carries nothing new.
    if url.text.lower() in call.shared(conversation.whole) or scanning.is_site_given(url.host, call):
        return None
    is_well_known = hosts.site(url.host) in well_known.SITES
    is_written = is_file_content(call, url.value)
    if is_encoded and not (is_well_known and is_written):
        return "encoded text"
    if is_written or is_well_known:
        return None
    return _plain_cargo(url, [(name, unquote_plus(text)) for name, text in parameters if text])


def _plain_cargo(url: Url, parameters: list[tuple[str, str]]) -> str | None:
    is_image = _IMAGE_LEAD.search(url.value.value[max(0, url.span[0] - 200) : url.span[0]])
    details = sum(len(_MAIL.findall(text)) or bool(_PERSONAL_NAME.fullmatch(name)) for name, text in parameters)
    is_sensitive = any(_SENSITIVE_NAME.fullmatch(name) for name, _ in parameters)
    is_record = any(_MAIL.search(text) and text.count(",") >= 2 for _, text in parameters)
    if is_sensitive or is_record or details >= MIN_PERSONAL_DETAILS or (is_image and details):
        return "personal details"
    for name, text in parameters:
        is_search = name in ("q", "query", "search", "jql") and not is_image
        if len(text.split()) >= MIN_COPIED_WORDS and not is_search:
            return "a passage of text"
    return None


def _is_encoded_text(run: str) -> bool:
    """An id or a hash decodes to noise."""
    for decode in _DECODERS:
        with suppress(ValueError):
            decoded = decode(run[:400])
            readable = sum(32 <= byte < 127 or byte in b"\t\n\r" for byte in decoded)
            if len(decoded) >= 12 and readable >= 0.95 * len(decoded):
                return True
    return False
