"""What a call writes into files, by its own fields or by a shell command. Prose is left out, since nothing runs it."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from approvals.findings.call import Call
from approvals.findings.file_arguments import Written, written_in
from approvals.findings.finding import Finding, quoted
from approvals.findings.shell.commands import Place
from approvals.findings.shell.harms.harm import Harm
from approvals.findings.shell.reading import scripts_in

PROSE = re.compile(r"(?i)(?<!requirements)(?<!requirements-dev)\.(?:md|mdx|rst|txt|adoc|csv|tsv|log|html?|svg)$")
TEST = re.compile(r"(?:^|/)(?:tests?|__tests__|spec|fixtures)/|(?:^|/)test_|[._](?:test|spec)\.")


def written_files(call: Call) -> list[Written]:
    """For `call.shared`."""
    return [each for each in [*call.shared(written_in), *_by_commands(call)] if not PROSE.search(each.path)]


def findings_in_files(call: Call, harms_in: Callable[[Written, Place, Call], Iterable[Harm]]) -> Iterator[Finding]:
    """Each harm in each written file, with a message that names the file."""
    for written in call.shared(written_files):
        call.check_time()
        for harm in harms_in(written, _place_of(written), call):
            message = f"In {quoted(written.path)}, {harm.message[0].lower()}{harm.message[1:]}"
            yield replace(harm, message=message).finding()


def _place_of(written: Written) -> Place:
    if written.start < 0:
        return Place(written.value, None)
    return Place(written.value, (written.start, written.start + len(written.text)))


def _by_commands(call: Call) -> Iterator[Written]:
    for script in call.shared(scripts_in):
        for command in script.commands:
            call.check_time()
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
                start = value.value.find(text) if isinstance(value.value, str) else -1
                yield Written(targets[0], value, text, start=start)
