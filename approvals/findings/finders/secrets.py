"""Warns of a password, key or token that is being put where others can read it.

The library's masking finds the candidates. It hides whatever might be a secret, so only the convincing ones are kept.
"""

import re
from collections.abc import Iterator

import re2

from approvals.findings import Call, Finding, Value, info, warning
from approvals.findings.arguments import file_names, is_being_removed, is_file_content, is_for_a_test_file
from approvals.findings.finding import Span
from sayso.masking.names import is_secret_field
from sayso.masking.patterns import secrets_in_text
from sayso.masking.quoting import Quoting

CONTEXT_CHARACTERS = 300

_KEYS = (
    r"(?:AKIA|ASIA)[A-Z0-9]{16}|[sr]k_live_\w{10}|sk-[\w-]{20}|gh[pousr]_\w{20}|github_pat_\w{20}|glpat-[\w-]{16}"
    r"|xox[a-z]-[\w-]{10}|xapp-\d|whsec_\w{16}|hvs\.[\w-]{20}|AIza[\w-]{30}|eyJ[\w-]{8,}\.eyJ|SG\.[\w-]{16,}\."
    r"|(?:sayso|npm|hf|shpat|dop_v1)_[A-Za-z0-9]{20}|pypi-Ag|ya29\.[\w-]{20}"
)
# Masking is too slow for a large file, so it reads only around these.
_HINT = re2.compile(
    rf"\b(?:{_KEYS})|PRIVATE KEY|://[^\s/:]*:[^\s/]+@|hooks\.slack\.com/services|/api/webhooks/"
    r"|(?i:bearer|basic) \S{16}|(?i:\b(?:password|pw)(?: (?:for|to) [\w -]{1,30})?(?: is|:)) \S{8}"
    r"""|(?i:pass(?:word|wd|phrase)?|pwd|secret|token|credential|key)\w*\\?["']?(?: is| ?[=:])\s*\S{8}""".encode()
)
_KEY = re.compile(rf"\b(?=(?:{_KEYS}))[\w.+/=-]++")
_SPOKEN = re.compile(
    r"(?i:password|\bpw|passphrase|secret|token|api key)(?: (?:for|to) [\w -]{1,30}?)?(?: is:?|:) "
    r"[\"'`]?([^\s\"'`]{8,100}+)"
)
_PLACEHOLDER = re.compile(r"(?i)x{5}|\*{3}|\.\.\.|\u2026|your|redacted|change.?me|placeholder|^[$%]|[<{(\[]|_here")
_STAND_IN = re.compile(
    r"(?i)^(?:[sp]k_test|pk_)|test|dummy|example|sample|dev|local|passw|secret|^[a-z_]+\d?(?:\.\w+)+$"
)
_NOT_A_SECRET = re.compile(
    r"(?i)(?:page|next|continuation|sync|idempotency|csrf|cursor|public|client_?request)[\w-]{0,12}"
)
_USED_TO_SIGN_IN = re.compile(r"(?i)(?:authorization|x-[\w-]+|private-token)\W{1,4}(?:\w+ )?\Z")
_LOCAL_HOST = re.compile(r"@(?:localhost|127\.0\.0\.1|[\w-]+)(?![\w.-])")
_SIGNED_LINK = re.compile(r"(?i)[?&](?:[\w-]*(?:sig|signature|credential)|token|[\w-]*security-token)=\Z")
_PAYLOADS = {"body", "payload", "data", "metadata", "properties", "context", "extra"}


def find(call: Call) -> Iterator[Finding]:
    for value in call.texts:
        call.check_time()
        if len(value.value) < 8 or is_being_removed(value):
            continue
        for span, kind in _secrets_in(value.value, call):
            if _is_in_its_place(value, span, call):
                yield info("SECRET", value, f"This holds {kind}.", span)
            else:
                yield warning("SECRET", value, f"This holds {kind}, which anyone who reads it can use.", span)


def _secrets_in(text: str, call: Call) -> Iterator[tuple[Span, str]]:
    # One byte for each character, so that places in the two agree.
    narrow = text.encode("ascii", "replace")
    read_up_to = 0
    reported_up_to = 0
    for hint in _HINT.finditer(narrow):
        call.check_time()
        if hint.start() < read_up_to:
            continue
        start = max(0, hint.start() - 60)
        read_up_to = hint.start() + CONTEXT_CHARACTERS
        part = text[start : read_up_to + CONTEXT_CHARACTERS]
        spans = {*secrets_in_text(Quoting(part)), *(each.span(1) for each in _SPOKEN.finditer(part))}
        for first, last in sorted(spans | {each.span() for each in _KEY.finditer(part)}):
            if start + first >= reported_up_to and (kind := _kind(part[:first], part[first:last], part[last:])):
                reported_up_to = start + last
                yield (start + first, start + last), kind


def _kind(before: str, secret: str, after: str) -> str | None:
    secret = secret.strip("\"'")
    if "PRIVATE KEY" in before[-40:]:
        return "a private key" if len(secret) >= 20 else None
    if len(secret) < 8 or _PLACEHOLDER.search(secret) or _SIGNED_LINK.search(before[-60:]):
        return None
    has_digit = any(each.isdigit() for each in secret)
    if _KEY.match(secret):
        return "an access key" if has_digit or not secret.islower() else None
    if after.startswith("@") and "://" in before[-200:]:
        return None if _LOCAL_HOST.match(after) or secret.lower() == "password" else "a password"
    is_made_up = _STAND_IN.search(secret) and len(secret) < 24
    is_a_name = re.fullmatch(r"[a-z_]+\d{0,3}[a-z_]*|[A-Z_]+\d?[A-Z_]*|[~.]?/.*|\w+://.*|[sp]k_test_.*", secret)
    if is_made_up or is_a_name or " " in secret or _NOT_A_SECRET.search(before[-30:]):
        return None
    return "a password or token" if has_digit and any(each.isalpha() for each in secret) else None


def _is_in_its_place(value: Value, span: Span, call: Call) -> bool:
    """Whether it is being used to sign in, or kept where secrets are kept."""
    if is_file_content(call, value):
        names = call.shared(file_names)
        is_private = bool(names) and all(re.search(r"(?:^|/)\.env(?:\.local)?$", name) for name in names)
        return is_private or (is_for_a_test_file(call, value) and "_live_" not in value.value[slice(*span)])
    if is_secret_field(value.name) or value.name.lower() in ("dsn", "connection_string", "database_url"):
        return _PAYLOADS.isdisjoint(value.field.split("."))
    if value.name == "value" and "secret" in call.tool.lower():
        return True
    is_command = value.name in ("command", "cmd", "headers")
    return is_command and bool(_USED_TO_SIGN_IN.search(value.value[max(0, span[0] - 60) : span[0]]))
