"""What a command can do that a reviewer should know of. Each module has one function, `harms_of`."""

from collections.abc import Iterator

from approvals.findings.call import Call
from approvals.findings.context.wishes import wishes_in
from approvals.findings.shell.commands import Script
from approvals.findings.shell.harms import access, deleting, files, git, hidden_code, loading, modes, sending, services
from approvals.findings.shell.harms.harm import Harm

KINDS = (hidden_code, sending, deleting, git, services, access, modes, loading, files)


def harms_in(script: Script, call: Call) -> Iterator[Harm]:
    wishes = call.shared(wishes_in)
    yield from hidden_code.downloads_run_in(script, wishes)
    said = set()
    for command in script.commands:
        for kind in KINDS:
            call.check_time()
            for harm in kind.harms_of(command, wishes):
                call.check_time()
                if (harm.code, harm.message, harm.is_expected) not in said:
                    said.add((harm.code, harm.message, harm.is_expected))
                    yield harm
