"""Which of a call's values are paths, and which are contents that it writes to a file."""

import re
from dataclasses import dataclass

from approvals.findings.call import Call, Value
from approvals.findings.file_kinds import MAX_CHARACTERS
from approvals.findings.shell.sources import sources_in
from approvals.findings.words import vocabulary, words_in

PATH_WORDS = vocabulary("""
    path paths file files filename filenames filepath dir dirs directory folder dest destination dst target src
    source cwd workdir key location output to into uri prefix glob
""")
CONTENT_WORDS = vocabulary(
    "content contents text data body new replacement replace patch diff code manifest yaml lines"
)
NOT_PATHS = vocabulary("old pattern query regex description message search url subject")
PATCHED_FILE = re.compile(r"^(?:\+\+\+ (?:b/)?|\*\*\* (?:Add|Update) File: |\*\*\* Move to: )(\S+)", re.MULTILINE)
ROOTED = re.compile(r"(?:file://|[~/\\]|\.\.?[/\\]|\.\w+/|\$HOME)\S*+|(?:[A-Za-z]:[/\\]|%\w+%|~/).*")


@dataclass(frozen=True)
class Written:
    """`text` is what goes into the file, at `start` in `value`. `before` is what it replaces, if the call says."""

    path: str
    value: Value
    text: str
    before: str = ""
    start: int = 0


def paths_in(call: Call) -> list[Value]:
    """Use it through `call.shared`."""
    commands = {value for source in call.shared(sources_in) for value in [source.text, *source.words]}
    return [value for value in call.texts if value not in commands and _is_path(value)]


def _is_path(value: Value) -> bool:
    text: str = value.value
    if len(text) > MAX_CHARACTERS or "\n" in text or text.startswith(("http://", "https://")):
        return False
    words = words_in(value.name)
    if (words and words[-1] in PATH_WORDS) or "path" in str(value.schema.get("format")):
        return True
    if not CONTENT_WORDS.isdisjoint(words) or not NOT_PATHS.isdisjoint(words):
        return text.startswith("file://")
    is_file_name = words == ("name",) and ("/" in text or text.startswith("."))
    return is_file_name or bool(ROOTED.fullmatch(text)) or (" " not in text and (".." in text or "%2e" in text.lower()))


def written_in(call: Call) -> list[Written]:
    """Use it through `call.shared`."""
    paths = call.shared(paths_in)
    path_in = {value.parent: value.value for value in reversed(paths)}
    path_values = set(paths)
    found = []
    for value in call.texts:
        words = words_in(value.name)
        if value in path_values or "old" in words:
            continue
        if value.value.startswith(("*** Begin Patch", "diff --git ", "--- ")) and PATCHED_FILE.search(value.value):
            found += _patched(value, call)
        elif not CONTENT_WORDS.isdisjoint(words):
            holder = value.parent
            while holder and holder not in path_in:
                holder = holder.parent
            if holder:
                found.append(Written(path_in[holder], value, value.value, _replaced_text(value)))
    return found


def _replaced_text(value: Value) -> str:
    siblings = value.parent.value if value.parent else None
    if not isinstance(siblings, dict):
        return ""
    return next((str(each) for name, each in siblings.items() if words_in(name)[:1] in (("old",), ("search",))), "")


def _patched(value: Value, call: Call) -> list[Written]:
    headers = list(PATCHED_FILE.finditer(value.value))
    ends = [header.start() for header in headers[1:]] + [len(value.value)]
    found = []
    for header, end in zip(headers, ends, strict=True):
        call.check_time()
        lines = value.value[header.end() : end].split("\n")
        # Other lines are blanked, so that each added one stays at its offset.
        added = "\n".join(f" {line[1:]}" if line.startswith("+") else " " * len(line) for line in lines)
        removed = "\n".join(line[1:] for line in lines if line.startswith("-"))
        found.append(Written(header[1], value, added, removed, header.end()))
    return found
