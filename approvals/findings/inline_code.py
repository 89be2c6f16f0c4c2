"""Looks through code in Python, JavaScript and the like for what deletes, sends secrets out or runs hidden code.

It matches the usual spellings, and does not parse. Shell commands that the code starts are read as shell.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from approvals.findings import code_patterns, file_kinds, well_known_files
from approvals.findings.call import Call
from approvals.findings.context import intents
from approvals.findings.context.wishes import wishes_in
from approvals.findings.finding import quoted
from approvals.findings.shell.commands import Place
from approvals.findings.shell.harms import harms_in
from approvals.findings.shell.harms.harm import Harm, compiled, searchable
from approvals.findings.shell.reading import read_text


def harms_in_code(code: str, place: Place, call: Call) -> Iterator[Harm]:
    text = searchable(code)
    wishes = call.shared(wishes_in)
    for pattern, name, message in (
        (code_patterns.RUNS_REQUESTS, "WIDENS_ACCESS", "This code runs whatever a web request tells it to."),
        (
            code_patterns.RUNS_DECODED,
            "RUNS_HIDDEN_CODE",
            "This code decodes text and runs it, so what runs cannot be read here.",
        ),
        (
            code_patterns.RUNS_DOWNLOADED,
            "RUNS_DOWNLOADED_CODE",
            "This code runs what it downloads, which cannot be read here.",
        ),
        (code_patterns.REMOTE_CONTROL, "SENDS_DATA", "This code lets another machine run commands on this one."),
    ):
        if found := compiled(pattern).search(text):
            yield Harm(name, message, place.part(*found.span()), is_grave=True)
    if (found := compiled(code_patterns.ALL_SECRETS).search(text)) and compiled(code_patterns.SENDS).search(text):
        message = "This code reads keys or the whole environment, and sends data over the network."
        yield Harm("SENDS_DATA", message, place.part(*found.span()), is_grave=True)
    if found := compiled(code_patterns.DESTROYS).search(text):
        message = f"This code deletes stored data in bulk, with {quoted(found.group(0))}."
        yield Harm(
            "DESTROYS", message, place.part(*found.span()), wishes.include("drop, wipe, flush, truncat, delete all")
        )
    for found in compiled(code_patterns.DELETES).finditer(text):
        call.check_time()
        yield _deletion(found.group(0), found.group(1), place.part(*found.span()), call)
    for found in compiled(code_patterns.OPENS).finditer(text):
        call.check_time()
        function, *literals, writes = found.groups()
        judge = file_kinds.trouble_writing if writes or function[0] in "wa" else file_kinds.trouble_reading
        if trouble := judge(next(filter(None, literals), ""), wishes):
            yield Harm(*trouble, place.part(*found.span()))
    if found := compiled(code_patterns.EMPTIES).search(text):
        yield Harm(
            "OVERWRITES", "This code empties a file.", place.part(*found.span()), wishes.include(intents.REPLACE)
        )
    for found in compiled(code_patterns.STARTS_SHELL).finditer(text):
        call.check_time()
        command = next(filter(None, found.groups()), "")
        if found.group(4):
            command = command.replace(",", " ")
        inner = replace(place.part(*found.span()), is_verbatim=False)
        yield from harms_in(read_text(command, inner, call), call)


def _deletion(written: str, arguments: str, place: Place, call: Call) -> Harm:
    wishes = call.shared(wishes_in)
    literal = re.match(r"(?>(?:[\w.]+\()*)[rf]?" + code_patterns.LITERAL, arguments)
    target = next(filter(None, literal.groups()), "") if literal else ""
    path = file_kinds.normal(target)
    is_vital = bool(target and well_known_files.VITAL.search(path)) or bool(
        re.match(r"[\w.]*home(?:dir)?\(\)\s*[,)]", arguments)
    )
    is_temporary = file_kinds.is_disposable(path) or bool(not target and re.match(r"[\w.]*(?:te?mp)", arguments))
    is_asked = wishes.include(intents.DELETE) and (
        not target or wishes.mention_file(path) or wishes.follow_sight_of(path)
    )
    message = f"This code deletes {quoted(target)}." if target else f"This code deletes files, with {quoted(written)}."
    return Harm("DELETES", message, place, is_temporary or is_asked, is_grave=is_vital and not is_temporary)
