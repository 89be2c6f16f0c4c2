"""Whether a command's name tells all that it starts. Rules let calls run unreviewed on this, so doubt means no."""

import re

from approvals.findings.shell import launchers
from approvals.findings.shell.commands import DEVICES_THAT_KEEP_NOTHING, Command
from approvals.findings.words import vocabulary

HARMLESS_VARIABLES = re.compile(
    r"CI|LANG|LC_[A-Z]+|TZ|TERM|COLUMNS|NO_COLOR|FORCE_COLOR|DEBUG|NODE_ENV|RUST_BACKTRACE|RUST_LOG"
    r"|PYTHONUNBUFFERED|PYTHONDONTWRITEBYTECODE"
)
PLAIN_SETTING = re.compile(r"[\w.-]*+")
PLAIN_NAME = re.compile(r"\[|:|[\w./][\w./+@-]*+", re.ASCII)
# These set variables, run text, or change how later names are found. A keyword here was misread as a program.
UNFORESEEABLE = vocabulary("""
    . source eval alias unalias trap hash enable shopt let read readarray mapfile getopts declare typeset local
    readonly unset bind complete compgen fc history jobs wait autoload emulate setopt zmodload repeat nocorrect
    su runuser script sg newgrp at batch if then elif else fi for in do done while until case esac select
    function
""")
# These start a program that their arguments name, or run code that an argument holds, in ways that are not read.
STARTS_OTHERS = vocabulary("""
    vi vim nvim view ex ed emacs less more gdb lldb valgrind perf hyperfine entr expect screen tmux sftp ftp socat nc
    ncat netcat torsocks proxychains proxychains4 firejail bwrap fakeroot faketime setpriv prlimit numactl setarch
    systemd-run start-stop-daemon run-parts gosu su-exec tini dumb-init chronic rlwrap direnv dotenv cross-env nodemon
    concurrently xdg-open open osascript cmd cmd.exe pwsh powershell toybox gtimeout gxargs gfind gsed nawk dc m4 tclsh
    psql mysql mariadb sqlite3 duckdb mongo mongosh
""")
# Any other may be an alias, run a command that it is given, or change a setting that names one.
PLAIN_GIT_ACTIONS = vocabulary("""
    add blame branch cat-file check-ignore checkout cherry-pick clean commit describe diff diff-tree fetch for-each-ref
    grep log ls-files ls-tree merge merge-base mv pull push reflog remote reset restore rev-list rev-parse revert rm
    shortlog show show-ref stash status switch tag version worktree --version
""")
# With one of these in its command line, the program starts another or writes a file.
STARTS_OR_WRITES = {
    "git": r" --(?:ou|ext|exe|upl|rece|op|conf|templ|strategy)| -[a-zA-Z]*O|::| (?:merge|pull) .*-s",
    "find": r" -(?:fprint|fls)",
    "sort": r" -[a-zA-Z]*o| --(?:o|co)",
    "tar": r" --(?:to-|use|checkp|rsh|rmt|info|new-v)|^tar \w*[IF]| -\w*[IF]",
    "printf": r"^printf -|%\S{0,9}n",
    "set": r"^set(?!(?: -[eux]+| -[eux]*o pipefail)+$)",
    "export": r"^export ",
    "rg": r" --(?:pre|hostname)",
    "rsync": r" --rs| -[a-zA-Z]*e",
    "scp": r" -[a-zA-Z]*[SoFJD]",
    "man": r" -",
    "zip": r" -[a-zA-Z]*T| --(?:unz|te)",
    "split": r" --f",
    "install": r" --strip",
    "wget": r" --(?:use-a|exe|conf)| -[a-zA-Z]*e",
    "go": r" --?(?:exec|toolexec|vettool)",
    "make": r"=| --ev| -[a-zA-Z]*[Ef]",
    "cmake": r" -[EP]",
    **dict.fromkeys(["test", "["], r" -[vR] "),
    **dict.fromkeys(["fd", "fdfind"], r" -[a-zA-Z]*[xX]| --exec"),
    **dict.fromkeys(["awk", "gawk", "mawk"], r"system|[|>@]| -[^Fv]"),
    **dict.fromkeys(["docker", "podman", "docker-compose", "kubectl", "oc"], r" (?:exec|run|debug|create)\b"),
    **dict.fromkeys(["uv", "poetry", "pipenv", "pdm", "pipx", "hatch", "conda", "mamba", "pixi"], r" run\b"),
    **dict.fromkeys(["npm", "pnpm", "yarn", "bundle", "mise"], r" (?:exec?|x|dlx|explore)\b|-shell|-options| -c\b"),
}
# Some argument of these can start a program, so none may come from a variable, a pattern or the input of xargs.
STEERED_BY_ARGUMENTS = frozenset([*launchers.OPTIONS_WITH_SHELL_TEXT, *STARTS_OR_WRITES, "sed"])
FILE_TO_RUN = re.compile(
    r"(?:[\w./][\w./-]*\.\w+|-m (?:pytest|unittest|mypy|ruff|pip|venv|json\.tool)|--version)(?: |$)"
)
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
    if not program.is_literal or not PLAIN_NAME.fullmatch(program.text):
        return False
    if command.name in UNFORESEEABLE or command.name in STARTS_OTHERS:
        return False
    if launchers.INTERPRETER.fullmatch(command.name):
        return _runs_only_a_file(command)
    return _has_foreseeable_arguments(command)


def _runs_only_a_file(interpreter: Command) -> bool:
    """As `python a.py` and `python -m pytest` do. Code in the command, or on its input, could start anything."""
    if interpreter.started_by and interpreter.started_by.name in ("xargs", "find"):
        return False
    start = interpreter.words[1:3]
    return all(word.is_literal for word in start) and bool(FILE_TO_RUN.match(" ".join(word.text for word in start)))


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
    if command.name == "git" and _git_action(command.arguments) not in PLAIN_GIT_ACTIONS:
        return False
    pattern = STARTS_OR_WRITES.get(command.name)
    return not (pattern and re.search(pattern, command.line))


def _git_action(arguments: list[str]) -> str:
    """The first argument that is not one of git's harmless options."""
    remaining = iter(arguments)
    for argument in remaining:
        if argument == "-C":
            next(remaining, None)
        elif argument not in ("--no-pager", "-P"):
            return argument
    return ""
