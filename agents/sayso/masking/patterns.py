"""Finds secrets in any text: after a secret's name, in a URL, or by their own look.

Each repeat is bounded or possessive, and no value is read twice, so that no text can make this slow.

In this package a group with a possessive repeat ends in `|(?!)`, which matches nothing. Without it, Python before
3.11.5, such as Debian 12's, keeps what a failed last round has read (CPython's gh-106052).
"""

import re
from collections.abc import Iterator

from sayso.masking.names import FLAG, NAME
from sayso.masking.quoting import ENCLOSED, LONE_QUOTE, Quoting, Span

# What may lie between the lines of a key: in a file, a JSON string, source code, a diff or a numbered listing.
_GAP = r"""(?:[\s"',+>#]|\\{1,4}[rn]|\d{1,6}\t|(?!))++"""
_KEY_LINE = r"(?:Proc-Type|DEK-Info|Version|Comment): [\w,.-]++|[A-Za-z0-9+/=]{20,}+"
_KEY_BODY = rf"(?:(?:{_KEY_LINE})(?:{_GAP}(?:{_KEY_LINE})|(?!))*+)?"
_KEY_TAIL = rf"(?:(?:{_GAP})?\w[\w+/=-]{{0,19}}?(?=(?:{_GAP})?-----END)|(?:{_GAP})=\w{{4}}){{0,2}}"
_KEY_PREFIXES = r"sk[-_]|rk_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|whsec_|hvs\.|AKIA|AIza|eyJ"
# Ordinary names begin with these too, as sayso_waiting_calls does.
_COMMON_PREFIXES = r"(?:sayso_|npm_|hf_|pypi-)(?=[A-Za-z0-9]{20})"

_URL_PASSWORD = re.compile(
    # A password may hold an @, so the last one before the path counts. Digits that end the host are a port.
    r"""://[^\s/:"']{0,200}+:(?P<secret>[^\s/?#"']{1,2000}(?=@)|(?!\d{1,5}+[/?#])[^\s@:"']{1,100}+(?=@))"""
)
_BY_LOOK = [
    re.compile(pattern)
    for pattern in (
        rf"-----BEGIN [A-Z ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----(?:{_GAP})?(?P<secret>{_KEY_BODY}{_KEY_TAIL})",
        rf"\b(?P<secret>(?:{_KEY_PREFIXES}|{_COMMON_PREFIXES})[\w+/=-]{{12,}}+(?:\.[\w+/=-]++|(?!))*+)",
        # A plain word, as in "Basic authentication", is no token.
        r"\b(?i:Bearer|Basic) (?![A-Za-z][a-z]{0,19}+(?![\w~+/=-]))(?P<secret>[\w~+/=-](?:\.?[\w~+/=-]|(?!)){7,}+)",
        r"://(?P<secret>[\w-]{20,200}+)@",
        r"[?&](?i:sig|(?:x-amz-|x-goog-)?signature|key(?==[\w-]{20}))=(?P<secret>[\w%+/=.-]++)",
        r"hooks\.slack\.com/services/\w{1,30}+/\w{1,30}+/(?P<secret>\w++)",
        r"/api/webhooks/\d{1,30}+/(?P<secret>[\w-]++)",
        r"/bot\d{1,20}+:(?P<secret>[\w-]++)",
        rf"(?i)<[\w:-]{{0,30}}?{NAME}>(?P<secret>[^<\n]++)</",
    )
]

_LEAD = re.compile(
    # The file /etc/passwd and the shell's PWD are no passwords.
    rf"(?<!/etc/)(?!(?-i:PWD=/))(?P<name>{NAME})\w{{0,30}}+"
    r"""(?:\\?["']\]?)?[ \t]{0,20}+(?:=>|:=|==?|:)[ \t]{0,20}+"""
    rf"|(?<![\w-]){FLAG}[ \t]++(?!-[a-z-])"
    r"""|\b(?:password|identified (?:with \w{1,40}+ )?by)(?: |\()(?=['"])""",
    re.IGNORECASE,
)
# As a shell's word, but it also ends with an item of a list or a line of escaped text, and brackets may be within it.
_PLAIN = r"""\\[^n\n"]|,(?![\s"']|[\w.-]{{1,40}}+[=:])(?=.)|[)}}\]]++(?=\w)|[^\s;&|<>"'`\\,)}}\]]"""
_ANY_VALUE = rf"(?:\$\{{\{{?[\w .]{{1,100}}+\}}\}}?|{ENCLOSED}|{LONE_QUOTE}|{_PLAIN}|(?!))++"
_VALUE = re.compile(_ANY_VALUE)
_UNQUOTED_VALUE = re.compile(rf"(?:{_PLAIN}|(?!))++")
_MORE_COOKIES = re.compile(rf"(?:; ?[\w.-]{{1,100}}+={_ANY_VALUE}|(?!))*+")
_SCHEME = re.compile(
    r"(?:bearer|basic|token|digest|negotiate|ntlm|oauth|api-?key|bot|aws4-hmac-sha256) ", re.IGNORECASE
)
_OTHER_SCHEME_AND_TOKEN = re.compile(r"[A-Za-z]{2,20}+ (?=[\w+=~-]{0,100}?\d|[\w+=~-]{16})\w[\w+/=.~-]{5,}+")
_MORE_PARAMETERS = re.compile(rf"(?:, ?\w{{1,40}}+=(?:{ENCLOSED}|[\w/+=-]++(?:;[a-z-]++(?=[;,])|(?!))*+)|(?!))*+")


def secrets_in_text(quoting: Quoting) -> Iterator[Span]:
    """The spans may be empty, and may overlap."""
    for pattern in _BY_LOOK:
        for found in pattern.finditer(quoting.text):
            yield found.span("secret")

    url_passwords = dict(found.span("secret") for found in _URL_PASSWORD.finditer(quoting.text))
    for span in url_passwords.items():
        yield from quoting.literal(*span)

    position = 0
    while lead := _LEAD.search(quoting.text, position):
        position = lead.end()
        # In https://x-access-token:secret@host, the host is no part of the secret.
        if position not in url_passwords:
            start, position = _value_after(lead, quoting)
            yield from quoting.literal(start, position)


def _value_after(lead: re.Match[str], quoting: Quoting) -> Span:
    text, start = quoting.text, lead.end()
    name = (lead["name"] or "").lower()
    _, limit = quoting.around(start)
    if start == limit:
        # This quote closes, as in `echo "password=" && ...`. Taken for an opening one, it would hide what follows.
        value = _UNQUOTED_VALUE.match(text, start + 1)
        return value.span() if value else (start, start)

    if name == "authorization":
        if scheme := _SCHEME.match(text, start, limit):
            start = scheme.end()
        elif both := _OTHER_SCHEME_AND_TOKEN.match(text, start, limit):
            return both.span()
    value = _VALUE.match(text, start, limit)
    if value is None:
        return start, start
    more = {"authorization": _MORE_PARAMETERS, "cookie": _MORE_COOKIES}.get(name)
    if more and (rest := more.match(text, value.end(), limit)):
        return start, rest.end()
    return value.span()
