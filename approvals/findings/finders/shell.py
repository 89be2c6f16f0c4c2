"""Lists the programs that a shell command starts, and warns of the harm that they can do."""

from collections.abc import Iterator

from approvals.findings.call import Call, CannotCheck
from approvals.findings.finding import Finding, info, quoted
from approvals.findings.shell.harms import harms_in
from approvals.findings.shell.reading import scripts_in
from approvals.findings.shell.sources import SHELL_TOOL_WORDS
from approvals.findings.words import words_in

MAX_LISTED = 12


def find(call: Call) -> Iterator[Finding]:
    scripts = call.shared(scripts_in)
    for script in scripts:
        for harm in harms_in(script, call):
            yield harm.finding()
        names = list(dict.fromkeys(script.programs))
        if names and not script.is_broken:
            listed = ", ".join(quoted(name) for name in names[:MAX_LISTED])
            rest = f" and {len(names) - MAX_LISTED} more" if len(names) > MAX_LISTED else ""
            yield info("PROGRAMS", script.value, f"This runs {listed}{rest}.")
    # Under a name such as `script`, what does not parse is more likely another language.
    for script in scripts:
        if script.is_broken and not SHELL_TOOL_WORDS.isdisjoint(words_in(call.tool) + words_in(script.value.name)):
            raise CannotCheck("part of the command could not be parsed")
