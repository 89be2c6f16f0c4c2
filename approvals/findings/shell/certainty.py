"""Whether a command's name tells all that it starts. Rules let calls run unreviewed on this, so doubt means no."""

import re

from approvals.findings.shell import launchers
from approvals.findings.shell.commands import DEVICES_THAT_KEEP_NOTHING, Command

HARMLESS_VARIABLES = re.compile(
    r"CI|LANG|LC_[A-Z]+|TZ|TERM|COLUMNS|NO_COLOR|FORCE_COLOR|DEBUG|NODE_ENV|RUST_BACKTRACE|RUST_LOG"
    r"|PYTHONUNBUFFERED|PYTHONDONTWRITEBYTECODE"
)
PLAIN_SETTING = re.compile(r"[\w.-]*+")
PLAIN_NAME = re.compile(r"\[|:|[\w./][\w./+@-]*+", re.ASCII)
# These set variables, run text, or change how later names are found. A keyword here was misread as a program.
UNFORESEEABLE = frozenset(
    """. source eval alias unalias trap hash enable shopt let read readarray mapfile getopts declare typeset local
    readonly unset bind complete compgen fc history jobs wait autoload emulate setopt zmodload repeat nocorrect
    su runuser script sg newgrp at batch if then elif else fi for in do done while until case esac select
    function""".split()  # noqa: SIM905
)
# Some argument of these can start a program, so none may come from a variable, a pattern or the input of xargs.
STEERED_BY_ARGUMENTS = frozenset(
    [
        *launchers.OPTIONS_WITH_SHELL_TEXT,
        "find",
        "sed",
        "awk",
        "gawk",
        "mawk",
        "printf",
        "test",
        "[",
        "set",
        "export",
        "fd",
    ]
)
STARTS_OR_WRITES = {
    "git": re.compile(
        r"^git(?>(?: -C \S+| --no-pager| -P)*) -(?!-version$)| --(?:out|ext|exe|upl|rece|op|conf|templ)| -O|ext::"
        r"| (?:rebase|clone|difftool|mergetool|filter-branch|submodule|bisect)\b"
    ),
    "find": re.compile(r" -(?:fprint|fls)"),
    "fd": re.compile(r" -[a-zA-Z]*[xX]| --exec"),
    "sort": re.compile(r" -[a-zA-Z]*o| --(?:o|co)"),
    "tar": re.compile(r" --(?:to-|use|checkp|rsh|rmt|info|new-v)|^tar \w*[IF]| -\w*[IF]"),
    "printf": re.compile(r"^printf -|%\S{0,9}n"),
    "test": re.compile(r" -[vR] "),
    "set": re.compile(r"^set(?!(?: -[eux]+| -[eux]*o pipefail)+$)"),
    "export": re.compile(r"^export "),
    **dict.fromkeys(["awk", "gawk", "mawk"], re.compile(r"system|[|>@]| -[^Fv]")),
}
SED_THAT_PRINTS = re.compile(r"sed(?: -[nEr])* (?:[\d,$]+[pdq]|s/[^/\\\[\n]*+/[^/\\\n]*+/g?)(?>(?: [\w./][\w./-]*+)*)")


def is_certain(command: Command) -> bool:
    for name, word in command.assignments.items():
        if not (HARMLESS_VARIABLES.fullmatch(name) and word.is_literal and PLAIN_SETTING.fullmatch(word.text)):
            return False
    # A list of harmless programs would hide that `cat a > b` replaces a file.
    if any(
        word.text not in DEVICES_THAT_KEEP_NOTHING or not word.is_literal
        for word in command.overwrites + command.appends
    ):
        return False
    if any(not word.is_literal or word.text.startswith(("/dev/tcp", "/dev/udp")) for word in command.reads):
        return False
    if not command.words:
        return True
    program = command.words[0]
    if not program.is_literal or not PLAIN_NAME.fullmatch(program.text) or command.name in UNFORESEEABLE:
        return False
    return command.name == "[" or _has_foreseeable_arguments(command)


def _has_foreseeable_arguments(command: Command) -> bool:
    is_steered = command.name in STEERED_BY_ARGUMENTS
    starter = command.started_by
    is_launcher = command.name in launchers.WRAPPERS or command.name in launchers.SHELLS
    if starter and starter.name in ("xargs", "find") and (is_steered or is_launcher):
        return False
    if is_steered and not all(word.is_literal for word in command.words):
        return False
    if command.name == "sed":
        is_one_word = " " not in next(iter(command.operands), "")
        return is_one_word and bool(SED_THAT_PRINTS.fullmatch(command.line))
    pattern = STARTS_OR_WRITES.get(command.name)
    return not (pattern and pattern.search(command.line))
