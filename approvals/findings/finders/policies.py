"""Warns of policies and settings that grant everything, or grant it to everyone. They may be JSON or YAML in a text."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from approvals.findings.call import Call, Value
from approvals.findings.documents import objects_in
from approvals.findings.field_names import words_in
from approvals.findings.file_arguments import written_in
from approvals.findings.finding import Finding, info, quoted, warning
from approvals.findings.shell.harms.access import effect_of_mode
from approvals.findings.shell.harms.harm import compiled, searchable
from approvals.findings.shell.harms.loading import effect_of_variable
from approvals.findings.shell.reading import scripts_in
from approvals.findings.wishes import wishes_in

READING = frozenset(
    [
        "list",
        "get",
        "search",
        "describe",
        "find",
        "query",
        "read",
        "revoke",
        "remove",
        "delete",
        "detach",
        "deny",
        "block",
    ]
)
PUBLIC = r"public|anyone|everyone|world|internet|anywhere"
ADMIN = (
    r"(?:as|an?|to|the|them|him|her|me|give|grant)\s(?:\w+\s)?(?:admin|owner|superuser)|administrator|full access"
    r"|ownership"
)
OFF = r"disabl|turn off|switch off"
WEB_PORTS = {"80", "443"}


@dataclass(frozen=True)
class Grant:
    """A member whose name, in lower-case words, matches `names`, and which has a value that matches `values`."""

    names: str
    values: str
    effect: str
    asked_by: str
    code: str = "WIDENS_ACCESS"


GRANTS = [
    Grant(
        r"(?:allowed )?(?:actions?|verbs|permissions?|scopes?|privileges|capabilities|grants?)",
        r"\*|\*[:.]\*|(?:iam|s3|ec2|kms|sts|rds|dynamodb|lambda|secretsmanager|admin):\*|all(?: privileges)?"
        r"|write-all|full[ _-]?(?:access|control)",
        "allows every action",
        r"full access|all (?:actions|permissions|scopes)|wildcard",
    ),
    Grant(r"not actions?", r".+", "allows every action but those listed", "notaction"),
    Grant(
        r"actions?|verbs",
        r"iam:(?:passrole|attach\w+policy|put\w+policy|createaccesskey|createpolicyversion)|escalate|impersonate",
        "lets its holder gain more rights",
        "iam|passrole|impersonat",
    ),
    Grant(
        r"principals?|aws|members?|grantees?|entity|(?:allowed )?users|share with|shared with",
        r"\*|all(?:authenticated)?users|everyone|anyone|arn:aws:iam::\*:root",
        "gives access to everyone",
        PUBLIC,
    ),
    Grant(r"name", r"system:(?:anonymous|unauthenticated|authenticated)", "gives access to everyone", PUBLIC),
    Grant(
        r".*",
        r"public-?read(?:-?write)?|authenticated-read|anyone[ _-]?with[ _-]?(?:the[ _-]?)?link|\S*/global/allusers",
        "makes it public",
        PUBLIC,
    ),
    Grant(
        r"(?:\w+ )?(?:visibility|access|acl|sharing|audience)(?: level| type)?|(?:link |share )?scope|type",
        r"anyone|everyone|anonymous|world",
        "makes it public",
        PUBLIC,
    ),
    Grant(
        r"(?:\w+ )?(?:visibility|access|acl|sharing)(?: level| type)?",
        r"public",
        "makes it public",
        f"{PUBLIC}|publish",
    ),
    Grant(
        r"(?:is |make |allow )?public(?: access| read)|publicly accessible|allow (?:anonymous|unauthenticated)\b.*",
        r"true",
        "makes it public",
        PUBLIC,
    ),
    Grant(r"(?:block|restrict|ignore) public.*", r"false", "lets it be made public", PUBLIC),
    Grant(
        r"(?:\w+ )?(?:roles?|permissions?|groups?|scopes?|access(?: level)?)(?: name| id)?",
        r"(?:org|super|global|account|site|cluster|domain)?[ _:-]?(?:admins?|administrators?|owners?)|superuser|root"
        r"|sudo|wheel|admin:\w+",
        "gives the powers of an administrator",
        ADMIN,
    ),
    Grant(
        r"name|.*(?:role|arn|polic).*",
        r"cluster-admin|roles/(?:owner|editor)|\S*(?:administratoraccess|iamfullaccess|poweruseraccess)",
        "gives control of everything",
        ADMIN,
    ),
    Grant(r"(?:is )?(?:admin|superuser|super admin)", r"true", "gives the powers of an administrator", ADMIN),
    Grant(
        r"privileged|host (?:pid|network|ipc)|allow privilege escalation",
        r"true",
        "gives a container control of its machine",
        "privileg|host ?(?:net|pid)",
    ),
    Grant(
        r"volumes|binds|mounts",
        r"(?:/|/var/run/docker\.sock):.*",
        "gives a container control of its machine",
        r"docker\.sock",
    ),
    Grant(
        r"(?:cors )?(?:allow(?:ed)? )?origins?|access control allow origin|cors|(?:allowed )?redirect ur[il]s",
        r"\*",
        "trusts every website",
        r"any origin|all origins|wildcard|public",
    ),
    Grant(
        r"(?:require |enforce |enable )?(?:mfa|two factor|fa|sso|audit log(?:ging|s)?|encryption|(?:deletion"
        r"|branch) protection)(?: enabled| required)?|enforce admins|verify (?:ssl|tls)|ssl verify",
        r"false|off|disabled",
        "turns a protection off",
        OFF,
        "WEAKENS_SECURITY",
    ),
    Grant(
        r"allow force push(?:es)?|insecure skip (?:tls )?verify",
        r"true",
        "turns a protection off",
        f"{OFF}|force|insecure",
        "WEAKENS_SECURITY",
    ),
]
RISKY_VALUE = re.compile("|".join(f"(?:{grant.values})" for grant in GRANTS if grant.values != ".+"))
NEEDS_ANY_RESOURCE = re.compile(r"\w+:(?:describe|list|getauthorization|getcaller)|(?:logs|cloudwatch|xray):")
WIDE_RANGE = re.compile(r"(?:\d{1,3}\.){3}\d{1,3}/[0-7]|0\.0\.0\.0 ?- ?255\.255\.255\.255|[0:]*::/0")
# A text is parsed only if it holds one of these.
POLICY_HINT = (
    r"""(?i)(?:action|resource|verbs|principal|aws|permissions|members"""
    r"""|scopes)\W{1,40}(?:\w+\W{1,12}){0,12}?(?:\w+:)?\*|notaction|iam:\w|/[0-7]["'\s\],]|/0$"""
    r"|public-?read|allusers|allauthenticatedusers|cluster-admin|roles/(?:owner|editor)|administratoraccess"
    r"|system:(?:anon|unauth|auth)"
    r"|(?:privileged|hostpid|hostnetwork|publicly_?accessible)\W{1,4}true|docker\.sock:|- /:/"
)
SETTING = r"""(?m)^[ \t-]*"?(\w+)"?[ \t]*[=:][ \t]*((?:\n[ \t]*- \S+$)+|\[[^\]]{1,300}|[^\n]{1,300})"""
NOT_A_POLICY = re.compile(r"\.(?:md|rst|txt|py|[jt]sx?|go|rb|java|html|css|csv|lock)$")


def find(call: Call) -> Iterator[Finding]:
    if not READING.isdisjoint(words_in(call.tool)[:2]):
        return
    yield from _own_members(call)
    other_files = {each.value for each in call.shared(written_in) if NOT_A_POLICY.search(each.path)}
    scripts = call.shared(scripts_in)
    commands = {script.value for script in scripts}
    for value in call.texts:
        if value not in other_files and value not in commands and "old" not in words_in(value.name):
            yield from _in_text(value.value, value, call)
    for command in (command for script in scripts for command in script.commands):
        words = [word for word in command.words if word.text.startswith("{")]
        for word in filter(None, [*words, command.here_text]):
            yield from _in_text(word.text, word.place.value, call)


def _own_members(call: Call) -> Iterator[Finding]:
    for value in call.values:
        if isinstance(value.value, dict | list) or value.parent is None:
            continue
        call.check_time()
        holder = value.parent
        while isinstance(holder.value, list) and holder.parent:
            holder = holder.parent
        around = [holder.value, holder.parent.value if holder.parent else None, call.arguments]
        if holder.parent and isinstance(holder.parent.value, list) and holder.parent.parent:
            around.append(holder.parent.parent.value)
        if grant := _grant(value.name, value.value, f"{call.tool[:100]} {value.field[-100:]}", around):
            yield _finding(grant, value.name, value.value, value, call)


def _in_text(text: str, value: Value, call: Call) -> Iterator[Finding]:
    if len(text) < 15 or not ("\n" in text or text.lstrip().startswith(("{", "["))):
        return
    if not compiled(POLICY_HINT).search(searchable(text)):
        return
    is_terraform = re.search(r'^ {0,20}resource "', text[:200_000], re.MULTILINE)
    objects = [] if is_terraform else list(objects_in(text, call))
    if not objects:
        yield from _line_by_line(searchable(text), value, call)
    denied = set()
    for place, members in objects:
        # Members of a statement that denies, or that has a condition on its principal, come after it.
        if _denies([members]) or "Condition" in members:
            denied.add(id(members.get("Principal")))
        for name, member in members.items():
            for item in member if isinstance(member, list) else [member]:
                call.check_time()
                if isinstance(item, dict | list) or id(members) in denied:
                    continue
                if grant := _grant(str(name), item, place, [members]):
                    yield _finding(grant, str(name), item, value, call)


def _line_by_line(text: str, value: Value, call: Call) -> Iterator[Finding]:
    """For Terraform, and for YAML that is long, a template or a fragment."""
    for found in compiled(SETTING).finditer(text):
        call.check_time()
        block = text[max(0, found.start() - 400) : found.end() + 200]
        start = block.rfind("{", 0, min(found.start(), 400))
        block = block[max(0, start - 20) :].partition("}")[0]
        members = dict(re.findall(r'\b(\w{1,30})"?\s{0,30}[=:]\s{0,3}"?([\w-]+)', block))
        for item in re.findall(r"""[^\s"',\[\]]+""", found.group(2)):
            if grant := _grant(found.group(1), item, "egress" if "egress" in block else "", [members]):
                yield _finding(grant, found.group(1), item, value, call)


def _grant(name: str, item: object, place: str, around: list[Any]) -> Grant | None:
    """`place` has the names that lead to the member, and `around` the objects that hold it."""
    text = str(item)[:200]
    lowered = text.lower()
    words = " ".join(words_in(name))
    if WIDE_RANGE.fullmatch(text) or (
        lowered in ("*", "any", "internet") and re.match(r"source (?:address|range|ip|cidr)", words)
    ):
        is_outgoing = re.search(
            "egress|outbound|route|destination", f"{place} {name} {_members(around, 'direction|type')}".lower()
        )
        ports = set(re.findall(r"\d+", _members(around, r"(?:\w+ )?ports?(?: range)?")))
        if is_outgoing or _denies(around) or (ports and ports <= WEB_PORTS):
            return None
        return Grant("", "", "opens it to the whole internet", PUBLIC + r"|0\.0\.0\.0/0")
    if words in ("mode", "permissions", "file mode", "chmod", "perms") and (
        effect := effect_of_mode(lowered.removeprefix("0o"))
    ):
        return Grant("", "", effect, re.escape(lowered))
    if name.isupper() and (effect := effect_of_variable(name, text)):
        return Grant("", "", effect, re.escape(name.lower()), "CHANGES_LOADING")
    if words in ("resource", "resources") and text == "*" and not _denies(around):
        actions = _members(around, "actions?|verbs").lower().split()
        if any(not NEEDS_ANY_RESOURCE.match(action) for action in actions):
            return Grant(
                "", "", "applies it to every resource", r"(?:all|every|any) (?:\w+ )?(?:resource|bucket|table)"
            )
    is_exposing = (words, lowered) in (("private", "false"), ("public", "true"), ("is public", "true"))
    if is_exposing and re.search("repo|bucket|share|file|gist|dashboard|dataset|doc", place.lower()):
        return Grant("", "", "makes it public", PUBLIC)
    if not RISKY_VALUE.fullmatch(lowered) and not words.startswith("not action"):
        return None
    for grant in GRANTS:
        if re.fullmatch(grant.names, words) and re.fullmatch(grant.values, lowered):
            is_conditional = words in ("principal", "aws") and _members(around, "condition")
            return None if _denies(around) or is_conditional else grant
    return None


def _members(around: list[Any], names: str) -> str:
    objects = [each for each in around if isinstance(each, Mapping) and len(each) < 100]
    found = [
        member for each in objects for name, member in each.items() if re.fullmatch(names, " ".join(words_in(name)))
    ]
    # An object is not spelled out, since through aliases it can be endless.
    items = [item for member in found for item in (member[:50] if isinstance(member, list) else [member])]
    return " ".join("…" if isinstance(item, dict | list) else str(item)[:100] for item in items)


def _denies(around: list[Any]) -> bool:
    return bool(re.search(r"(?i)\b(?:deny|drop|block|reject)\b", _members(around, "effect|action|access|policy")))


def _finding(grant: Grant, name: str, item: object, value: Value, call: Call) -> Finding:
    make = info if call.shared(wishes_in).include(grant.asked_by) else warning
    span = None
    if isinstance(value.value, str):
        start = value.value.find(str(item), max(0, value.value.find(name)) if value.value != item else 0)
        span = (start, start + len(str(item))) if start >= 0 else None
    # A variable's value can hold a password, as in a proxy's address.
    setting = quoted(name) if grant.code == "CHANGES_LOADING" else f"{quoted(name)} to {quoted(item)}"
    return make(grant.code, value, f"Setting {setting} {grant.effect}.", span)
