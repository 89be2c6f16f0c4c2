"""Warns of a harmful command or piece of code that a call writes into a file."""

import re
from collections.abc import Iterator
from dataclasses import replace

from approvals.findings.call import Call
from approvals.findings.file_arguments import Written
from approvals.findings.finding import Finding
from approvals.findings.inline_code import harms_in_code
from approvals.findings.shell.commands import Place
from approvals.findings.shell.harms import harms_in
from approvals.findings.shell.harms.harm import Harm, compiled, searchable
from approvals.findings.shell.reading import read_text
from approvals.findings.written_files import TEST, findings_in_files

CODE = re.compile(r"\.(?:py|pth|[cm]?[jt]sx?|rb|php|pl|go|rs|java|kt|cs|c|cpp|h|ipynb|vue|swift)$")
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


def find(call: Call) -> Iterator[Finding]:
    return findings_in_files(call, _scripted)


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
