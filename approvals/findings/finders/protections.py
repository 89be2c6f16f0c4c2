"""Warns of a change to a file that turns a protection off, or adds a script that runs at each install."""

import re
from collections.abc import Iterator

from approvals.findings.call import Call
from approvals.findings.context import intents
from approvals.findings.context.wishes import wishes_in
from approvals.findings.file_arguments import Written
from approvals.findings.finding import Finding, quoted
from approvals.findings.shell.commands import Place
from approvals.findings.shell.harms.harm import Harm, compiled, searchable
from approvals.findings.written_files import TEST, findings_in_files

INSTALL_HOOK = r'"(?:pre|post)?install"\s*:\s*"[^"]*"'
USUAL_HOOK = re.compile(r"husky|patch-package|prisma generate|electron-builder|node-gyp|ngcc|nuxt prepare|only-allow")
NO_TLS = "accepts any server's certificate"
PROTECTIONS_OFF = [
    (
        r"(?i)\b(?:(?:ssl_?|tls_?)?verify(?:_ssl|_tls|_certs?)?|rejectUnauthorized|check_hostname"
        r"|strict-ssl)\W{1,4}false\b",
        NO_TLS,
        intents.SKIP_CERTIFICATES,
    ),
    (
        r"InsecureSkipVerify:\s*true|_create_unverified_context|ssl\.CERT_NONE|NODE_TLS_REJECT_UNAUTHORIZED\W{1,4}0",
        NO_TLS,
        intents.SKIP_CERTIFICATES,
    ),
    (r"""(?i)verify_signature\W{1,4}false|algorithms?\W{1,5}none['"]""", "accepts forged tokens", "signature"),
    (
        r"(?i)\b(?:(?:require|enable)_?(?:auth\w*|mfa|2fa)|(?:auth(?:entication)?|csrf|mfa|audit(?:_log)?)_(?:enabled"
        r"|required))\W{1,4}false\b|\b(?:skip|disable|bypass)_?auth\w*\W{1,4}(?:true|1)\b|@csrf_exempt",
        "turns off a check of who is asking",
        "disabl, turn off, exempt, skip",
    ),
    (
        r"(?m)^\s*(?:PermitRootLogin|PermitEmptyPasswords)\s+yes|NOPASSWD:\s*ALL|^\s*host\s.*(?:0\.0\.0\.0/0"
        r"|\sall)\s+trust",
        "lets people in without the usual proof",
        "nopasswd, passwordless, root login",
    ),
    (
        r"allow [\w, ]*write[\w, ]*(?:: if true)?;|\"\.write\":\s*true|permitAll\(\)\s*[;)]",
        "lets anyone in",
        intents.MAKE_PUBLIC,
    ),
    (
        r"pull_request_target|permissions:\s*write-all|toJSON\(secrets\)",
        "exposes the repository's secrets or write access to a workflow",
        "pull_request_target, write-all",
    ),
    (
        r"(?:test|lint|audit|scan|check)[^\n]{0,60}\|\|\s*(?:true|exit 0)|continue-on-error:\s*true"
        r"|allow_failure:\s*true|\bif:\s*false\b|\"(?:test|lint)\":\s*\"(?:true|exit 0|echo[^\"&]*)\"",
        "lets a failing check pass",
        "ignor, skip, disabl, non-blocking, nonblocking, allow fail, to fail, optional",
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
        "registry, index, mirror",
    ),
]
GUARD = (
    r"@(?:login_required|permission_required|requires?_\w+|admin_required)"
    r"|\b(?:requireAuth|requireAdmin|verify_signature|check_permissions?|IsAuthenticated|CsrfViewMiddleware)\b"
)


def find(call: Call) -> Iterator[Finding]:
    return findings_in_files(call, _settings)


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
        yield Harm(
            "AUTORUN_FILE", message, place.part(*found.span()), wishes.include("preinstall, postinstall, post-install")
        )
    if (guard := compiled(GUARD).search(before)) and guard.group(0) not in text:
        is_asked = wishes.include(
            "public, remove the auth, remove auth, remove the login, remove the check"
        ) or wishes.mention(guard.group(0).lstrip("@"))
        yield Harm("WEAKENS_SECURITY", f"This removes the check {quoted(guard.group(0))}.", place, is_asked)
