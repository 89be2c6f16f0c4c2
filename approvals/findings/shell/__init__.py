"""Reads the shell commands in a call, as bash would."""

import re

from approvals.findings.call import Call, CannotCheck, Value
from approvals.findings.shell.reading import SHELL_SYNTAX, scripts_in
from approvals.findings.shell.sources import SHELL_NAME, sources_in
from approvals.findings.words import vocabulary, words_in

__all__ = ["programs"]

# Beside a command, these say why, where or for how long it runs, and not what runs.
NOTES = vocabulary("description explanation justification reason")
SETTINGS = re.compile(
    r"cwd|workdir|working ?dir(?:ectory)?|dir(?:ectory)?"
    r"|timeout(?: \w+)?|(?:run in |is )?background|yield time ms|max output \w+|capture output"
)
OTHER_SHELLS = vocabulary("powershell pwsh power windows fish")


def programs(call: Call) -> list[str] | None:
    """Every program that the call's shell arguments start, in the order of the text. A path stays a path.

    Rules let calls run unreviewed on this, so it is None unless the list tells the whole story: if there is no command,
    if any part is not understood, if output is redirected to a file, or if another argument may be what really runs.
    """
    try:
        scripts = call.shared(scripts_in)
        if not all(script.is_certain for script in scripts) or not OTHER_SHELLS.isdisjoint(words_in(call.tool)):
            return None
        found = [program for script in scripts for program in script.programs]
        return found if found and _has_no_other_argument(call) else None
    except CannotCheck:
        return None


def _has_no_other_argument(call: Call) -> bool:
    read = {value for source in call.shared(sources_in) for value in [source.text, *source.words] if value}
    declared = call.schema.get("properties")
    if isinstance(declared, dict) and not all(name in declared for name in call.arguments):
        return False
    if any(isinstance(value.value, dict | list) for value in read):
        return False
    return all(value in read or _is_inert(value) for value in call.values)


def _is_inert(value: Value) -> bool:
    is_unset = (value.value is None or value.value is False) and "." not in value.field
    if is_unset or isinstance(value.value, dict | list):
        return True
    if value.name in ("shell", "language", "lang"):
        return value.value is True or bool(SHELL_NAME.fullmatch(str(value.value)))
    name = " ".join(words_in(value.name))
    # A tool may put a folder or a time limit into its command line.
    return name in NOTES or bool(SETTINGS.fullmatch(name) and not SHELL_SYNTAX.search(str(value.value)))
