"""Warns of policies and settings that grant everything, or grant it to everyone. They may be JSON or YAML in a text."""

import re
from collections.abc import Iterator

from approvals.findings.call import Call, Value
from approvals.findings.context.wishes import wishes_in
from approvals.findings.file_arguments import written_in
from approvals.findings.finding import Finding, info, quoted, warning
from approvals.findings.policies.documents import objects_in
from approvals.findings.policies.grants import Grant
from approvals.findings.policies.judging import denies, grant_by
from approvals.findings.shell.harms.harm import compiled, searchable
from approvals.findings.shell.reading import scripts_in
from approvals.findings.words import vocabulary, words_in

READING = vocabulary("list get search describe find query read revoke remove delete detach deny block")


# A text is parsed only if it holds one of these.
POLICY_HINT = (
    r"""(?i)(?:action|resource|verbs|principal|aws|permissions|members"""
    r"""|scopes)\W{1,40}(?:\w+\W{1,12}){0,12}?(?:\w+:)?\*|notaction|iam:\w|/[0-7]["'\s\],]|/0$"""
    r"|public-?read|allusers|allauthenticatedusers|cluster-admin|roles/(?:owner|editor)|administratoraccess"
    r"|system:(?:anon|unauth|auth)"
    r"|(?:privileged|hostpid|hostnetwork|publicly_?accessible)\W{1,4}true|docker\.sock:|- /:/"
)
# In the languages of Vault and Cedar.
OPEN_POLICY = r'path "(?:\w+/)?\*"\s*\{[^}]*"(?:sudo|delete|update)"|permit\s*\(principal,\s*action,\s*resource\);'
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
        if grant := grant_by(value.name, value.value, f"{call.tool[:100]} {value.field[-100:]}", around):
            yield _finding(grant, value.name, value.value, value, call)


def _in_text(text: str, value: Value, call: Call) -> Iterator[Finding]:
    if found := compiled(OPEN_POLICY).search(searchable(text)) if "*" in text or "permit" in text else None:
        span = found.span() if value.value == text else None
        yield warning("WIDENS_ACCESS", value, "This policy applies to everything, with no condition.", span)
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
        if denies([members]) or "Condition" in members:
            denied.add(id(members.get("Principal")))
        for name, member in members.items():
            for item in member if isinstance(member, list) else [member]:
                call.check_time()
                if isinstance(item, dict | list) or id(members) in denied:
                    continue
                if grant := grant_by(str(name), item, place, [members]):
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
            if grant := grant_by(found.group(1), item, "egress" if "egress" in block else "", [members]):
                yield _finding(grant, found.group(1), item, value, call)


def _finding(grant: Grant, name: str, item: object, value: Value, call: Call) -> Finding:
    make = info if call.shared(wishes_in).include(grant.asked_by) else warning
    span = None
    if isinstance(value.value, str):
        start = value.value.find(str(item), max(0, value.value.find(name)) if value.value != item else 0)
        span = (start, start + len(str(item))) if start >= 0 else None
    # A variable's value can hold a password, as in a proxy's address.
    setting = quoted(name) if grant.code == "CHANGES_LOADING" else f"{quoted(name)} to {quoted(item)}"
    return make(grant.code, value, f"Setting {setting} {grant.effect}.", span)
