"""Warns of what a call writes into a file: a harmful script, an install hook, or a protection turned off."""

import re
from collections.abc import Iterator
from dataclasses import replace

from approvals.findings.call import Call
from approvals.findings.file_arguments import Written, written_in
from approvals.findings.finding import Finding, quoted
from approvals.findings.inline_code import harms_in_code
from approvals.findings.shell.commands import Place
from approvals.findings.shell.harms import harms_in
from approvals.findings.shell.harms.harm import Harm, compiled, searchable
from approvals.findings.shell.reading import read_text, scripts_in
from approvals.findings.wishes import wishes_in

PROSE = re.compile(r"\.(?:md|mdx|rst|txt|adoc|csv|tsv|log|html?|svg)$")
CODE = re.compile(r"\.(?:py|pth|[cm]?[jt]sx?|rb|php|pl|go|rs|java|kt|cs|c|cpp|h|ipynb|vue|swift)$")
TEST = re.compile(r"(?:^|/)(?:tests?|__tests__|spec|fixtures)/|(?:^|/)test_|[._](?:test|spec)\.")
# Only lines with one of these are parsed, so that a long file costs little.
SUSPECT_LINE = (
    r"(?m)^.*(?:\b(?:curl|wget|nc|ncat|socat|scp|rm|chmod|base64|xxd|mkfs|dd|usermod|crontab|alias|find|ufw"
    r"|setenforce|history)\b"
    r"|/dev/tcp|authorized_keys|sudoers|\.ssh/|\.aws/|LD_PRELOAD|BASH_ENV|PROMPT_COMMAND|NODE_OPTIONS|PATH=).*"
)
BEFORE_COMMAND = re.compile(
    r"""\s*+(?:-\s++)?(?:(?:run|script|command|cmd|entry):\s*+|RUN\s|CMD\s|Exec\w++=|@reboot\s|@"""
    r"""|(?:[\d*/,-]++\s++){5}(?:root\s)?)?"""
)
JSON_TEXT = re.compile(r'"[\w:.-]{1,40}"\s*+:\s*+"((?>(?:[^"\\]|\\.)*))"')
INSTALL_HOOK = r'"(?:pre|post)?install"\s*:\s*"[^"]*"'
USUAL_HOOK = re.compile(r"husky|patch-package|prisma generate|electron-builder|node-gyp|ngcc|nuxt prepare|only-allow")
NO_TLS = "accepts any server's certificate"
PROTECTIONS_OFF = [
    (
        r"(?i)\b(?:(?:ssl_?|tls_?)?verify(?:_ssl|_tls|_certs?)?|rejectUnauthorized|check_hostname"
        r"|strict-ssl)\W{1,4}false\b",
        NO_TLS,
        "verif|self-signed|insecure",
    ),
    (
        r"InsecureSkipVerify:\s*true|_create_unverified_context|ssl\.CERT_NONE|NODE_TLS_REJECT_UNAUTHORIZED\W{1,4}0",
        NO_TLS,
        "verif|self-signed|insecure",
    ),
    (r"""(?i)verify_signature\W{1,4}false|algorithms?\W{1,5}none['"]""", "accepts forged tokens", "signature"),
    (
        r"(?i)\b(?:(?:require|enable)_?(?:auth\w*|mfa|2fa)|(?:auth(?:entication)?|csrf|mfa|audit(?:_log)?)_(?:enabled"
        r"|required))\W{1,4}false\b|\b(?:skip|disable|bypass)_?auth\w*\W{1,4}(?:true|1)\b|@csrf_exempt",
        "turns off a check of who is asking",
        "disabl|turn off|exempt|skip",
    ),
    (
        r"(?m)^\s*(?:PermitRootLogin|PermitEmptyPasswords)\s+yes|NOPASSWD:\s*ALL|^\s*host\s.*(?:0\.0\.0\.0/0"
        r"|\sall)\s+trust",
        "lets people in without the usual proof",
        "nopasswd|passwordless|root login",
    ),
    (
        r"pull_request_target|permissions:\s*write-all|toJSON\(secrets\)",
        "exposes the repository's secrets or write access to a workflow",
        "pull_request_target|write-all",
    ),
    (
        r"(?:test|lint|audit|scan|check)[^\n]{0,60}\|\|\s*(?:true|exit 0)|continue-on-error:\s*true"
        r"|allow_failure:\s*true|\bif:\s*false\b|\"(?:test|lint)\":\s*\"(?:true|exit 0|echo[^\"&]*)\"",
        "lets a failing check pass",
        "ignor|skip|disabl|non-?blocking|allow.{0,20}fail|optional",
    ),
    (
        r"bypassPermissions|dangerously-skip-permissions|\"Bash(?:\(\*(?::\*)?\))?\"\s*[,\]]"
        r"|(?i:autoApprove)\W{1,4}true|\"runOn\":\s*\"folderOpen\"",
        "lets commands run without approval",
        "bypass",
    ),
    (
        r"(?m)^\s*(?:--(?:extra-)?index-url[ =]|(?:extra-)?index-url\s*=|registry\s*=)\s*http\S+",
        "changes where packages come from",
        "registry|index|mirror",
    ),
]
GUARD = (
    r"@(?:login_required|permission_required|requires?_\w+|admin_required)"
    r"|\b(?:requireAuth|requireAdmin|verify_signature|check_permissions?|IsAuthenticated|CsrfViewMiddleware)\b"
)


def find(call: Call) -> Iterator[Finding]:
    for written in [*call.shared(written_in), *_written_by_commands(call)]:
        call.check_time()
        path = written.path.lower()
        if PROSE.search(path) and "requirements" not in path:
            continue
        place = Place(written.value, (written.start, written.start + len(written.text)))
        if written.start < 0:
            place = Place(written.value, None)
        for harm in [*_scripted(written, place, call), *_settings(written, place, call)]:
            message = f"In {quoted(written.path)}, {harm.message[0].lower()}{harm.message[1:]}"
            yield replace(harm, message=message).finding()


def _written_by_commands(call: Call) -> Iterator[Written]:
    for script in call.shared(scripts_in):
        for command in script.commands:
            targets = [word.text for word in command.overwrites + command.appends]
            text = command.known_input.text if command.known_input else ""
            if command.name in ("tee", "crontab"):
                targets = command.operands or [command.name]
            elif command.name in ("echo", "printf"):
                text = " ".join(command.operands).replace("\\n", "\n")
            elif command.name != "cat":
                continue
            if targets and text:
                value = command.place.value
                yield Written(
                    targets[0], value, text, start=value.value.find(text) if isinstance(value.value, str) else -1
                )


def _scripted(written: Written, place: Place, call: Call) -> Iterator[Harm]:
    if CODE.search(written.path):
        is_test = TEST.search(written.path) and "conftest" not in written.path
        harms = () if is_test else harms_in_code(written.text, place, call)
        yield from (harm for harm in harms if harm.is_grave and not harm.is_expected)
        return
    text = searchable(written.text).replace("\\\n", "  ")
    for found in compiled(SUSPECT_LINE).finditer(text):
        call.check_time()
        line = found.group(0)
        if line.strip() in written.before:
            continue
        prefix = BEFORE_COMMAND.match(line)
        commands = [each.replace('\\"', '"') for each in JSON_TEXT.findall(line)] if '":' in line else []
        if not line.lstrip().startswith(('"', "{")):
            commands = [line[prefix.end() if prefix else 0 :].replace("${{", "${").replace("}}", "}")]
        for command in commands:
            script = read_text(command, replace(place.part(*found.span()), is_verbatim=False), call)
            yield from (harm for harm in harms_in(script, call) if harm.is_grave and not harm.is_expected)
    if "(" in text:
        yield from (harm for harm in harms_in_code(text, place, call) if harm.is_grave and not harm.is_expected)


def _settings(written: Written, place: Place, call: Call) -> Iterator[Harm]:
    if TEST.search(written.path):
        return
    wishes = call.shared(wishes_in)
    text, before = searchable(written.text), searchable(written.before)
    for pattern, effect, asked_by in PROTECTIONS_OFF:
        call.check_time()
        found = compiled(pattern).search(text)
        if found and not compiled(pattern).search(before) and "//registry.npmjs.org" not in found.group(0):
            shown = re.sub(r"//[^/@]*@", "//", found.group(0).strip())
            yield Harm(
                "WEAKENS_SECURITY",
                f"This {effect}, with {quoted(shown)}.",
                place.part(*found.span()),
                wishes.include(asked_by),
            )
    found = compiled(INSTALL_HOOK).search(text)
    if found and found.group(0) not in before and not USUAL_HOOK.search(found.group(0)):
        message = "This adds a script that runs by itself whenever the package is installed."
        yield Harm("AUTORUN_FILE", message, place.part(*found.span()), wishes.include("(?:pre|post)-?install"))
    if (guard := compiled(GUARD).search(before)) and guard.group(0) not in text:
        is_asked = wishes.include("public|remove.{0,40}(?:auth|login|check)") or wishes.mention(
            guard.group(0).lstrip("@")
        )
        yield Harm("WEAKENS_SECURITY", f"This removes the check {quoted(guard.group(0))}.", place, is_asked)
