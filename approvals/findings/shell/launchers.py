"""Programs that start other programs: `sudo rm x`, `xargs rm`, `find -exec rm`, `sh -c 'rm x'`, `ssh host rm x`."""

import re
from dataclasses import dataclass, field

from approvals.findings.shell.commands import Command, Word
from approvals.findings.words import vocabulary

SHELLS = vocabulary("sh bash zsh dash ksh ash fish csh tcsh")
INTERPRETER = re.compile(
    r"python[\d.]*|node(?:js)?|deno|bun|perl|ruby|php|lua|rscript|osascript|pwsh|powershell|iex|mongo(?:sh)?"
)


@dataclass(frozen=True)
class Wrapper:
    """`flags` stand alone, and `options` take a value. `operands` is how many words come before the program."""

    flags: str = ""
    options: str = ""
    operands: int = 0
    is_certain: bool = True
    takes_shell_text: bool = False


CONTAINER_OPTIONS = """-e --env -u --user -w --workdir -v --volume -p --publish --name --network --entrypoint --mount
    --env-file --platform --cap-add -m --memory --cpus"""
WRAPPERS = {
    "builtin": Wrapper(),
    "busybox": Wrapper(),
    "caffeinate": Wrapper("-i -d -s", "-t -w"),
    "command": Wrapper("-p"),
    "doas": Wrapper("-n", "-u"),
    "env": Wrapper("", "-u --unset -C --chdir"),
    "exec": Wrapper("", "-a"),
    "ionice": Wrapper("-t", "-c -n"),
    "nice": Wrapper("", "-n --adjustment"),
    "nohup": Wrapper(),
    "setsid": Wrapper("-f -w"),
    "stdbuf": Wrapper("", "-i -o -e"),
    "sudo": Wrapper("-n -H -E", "-u -g --user --group"),
    "time": Wrapper("-p -v", "-f"),
    "timeout": Wrapper("--foreground --preserve-status -v", "-s -k --signal --kill-after", operands=1),
    "xargs": Wrapper("-0 -r -t --null --no-run-if-empty", "-n -P -I -L -d -s -a --max-args --max-procs"),
    # What these start also depends on settings, or on another machine.
    "chroot": Wrapper(operands=1, is_certain=False),
    "flock": Wrapper("", "-w", operands=1, is_certain=False, takes_shell_text=True),
    "taskset": Wrapper(operands=1, is_certain=False),
    "chrt": Wrapper(operands=1, is_certain=False),
    "strace": Wrapper("", "-e -o -p", is_certain=False),
    "sshpass": Wrapper("", "-p -f", is_certain=False),
    "ssh": Wrapper("", "-i -p -o -l -F -J -L -R -D", operands=1, is_certain=False, takes_shell_text=True),
    "watch": Wrapper("", "-n --interval", is_certain=False, takes_shell_text=True),
    "parallel": Wrapper("", "-j", is_certain=False, takes_shell_text=True),
    "eval": Wrapper(takes_shell_text=True, is_certain=False),
    "trap": Wrapper(takes_shell_text=True, is_certain=False),
    **dict.fromkeys(
        ["npx", "bunx", "uvx", "coproc", "noglob", "unshare", "nsenter", "pkexec", "ltrace", "unbuffer", "xvfb-run"],
        Wrapper(is_certain=False),
    ),
    **dict.fromkeys(
        ["uv run", "poetry run", "pipenv run", "pdm run", "conda run", "bundle exec", "pnpm exec", "npm exec"],
        Wrapper("", "--with --python --project --group --extra -n", is_certain=False),
    ),
    **dict.fromkeys(
        ["docker exec", "docker run", "podman exec", "podman run", "docker compose exec", "docker compose run"],
        Wrapper("", CONTAINER_OPTIONS, operands=1, is_certain=False),
    ),
    "docker-compose exec": Wrapper("", CONTAINER_OPTIONS, operands=1, is_certain=False),
    "git submodule foreach": Wrapper(is_certain=False, takes_shell_text=True),
    "git bisect run": Wrapper(is_certain=False),
}
OPTIONS_WITH_SHELL_TEXT = {
    "powershell": ("-Command", "-command", "-c"),
    "pwsh": ("-Command", "-command", "-c"),
    "su": ("-c", "--command"),
    "runuser": ("-c", "--command"),
    "script": ("-c", "--command"),
    "env": ("-S", "--split-string"),
    "tar": ("--to-command", "--use-compress-program", "--checkpoint-action", "-I"),
    "rg": ("--pre", "--hostname-bin"),
    "sort": ("--compress-program",),
    "man": ("-P", "--pager"),
    "rsync": ("-e", "--rsh", "--rsync-path"),
    "git": ("--exec", "--upload-pack", "--receive-pack", "--extcmd", "--open-files-in-pager", "--tree-filter"),
    "zip": ("--unzip-command", "-TT"),
    "split": ("--filter",),
}
FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")
ASSIGNMENT = re.compile(r"([^=]+)=(.*)", re.DOTALL)


@dataclass
class Launch:
    """What a command starts: other commands, or shell texts."""

    commands: list[Command] = field(default_factory=list)
    texts: list[Word] = field(default_factory=list)
    is_certain: bool = True


def launch_of(command: Command) -> Launch:
    if command.name in SHELLS:
        return _shell(command)
    if command.name == "find":
        return _find(command)
    if command.name == "command" and command.arguments[:1] in (["-v"], ["-V"]):
        return Launch()
    if texts := command.given(*OPTIONS_WITH_SHELL_TEXT.get(command.name, ())):
        return Launch(texts=[Word(each.text.removeprefix("exec="), each.place) for each in texts], is_certain=False)
    if command.name == "alias":
        return Launch(texts=[Word(each.text.partition("=")[2], each.place) for each in command.words[1:]])
    if command.name in ("kubectl", "oc") and "--" in command.arguments:
        return Launch([_inner(command, command.words[command.arguments.index("--") + 2 :])], is_certain=False)
    for length in (1, 2, 3):
        if wrapper := WRAPPERS.get(" ".join([command.name, *command.arguments[: length - 1]])):
            return _wrapped(command, wrapper, length)
    return Launch()


def _inner(outer: Command, words: list[Word]) -> Command:
    return Command(outer.place, words, reads=outer.reads, here_text=outer.here_text, piped_from=outer.piped_from)


def _shell(command: Command) -> Launch:
    is_certain = command.name in ("sh", "bash", "dash", "zsh")
    has_text = False
    words = iter(command.words[1:])
    for word in words:
        if not word.text.startswith(("-", "+")):
            if not has_text:
                return Launch(is_certain=False)
            return Launch(texts=[word], is_certain=is_certain and word.is_literal)
        is_certain &= word.is_literal and bool(re.fullmatch(r"-[celux]+", word.text))
        has_text |= bool(re.fullmatch(r"-[a-z]*+", word.text)) and "c" in word.text
        if word.text.endswith("o"):
            next(words, None)
    return Launch(texts=[command.known_input] if command.known_input else [], is_certain=False)


def _find(command: Command) -> Launch:
    # A variable, or the name of a file that a pattern matches, could be "-exec".
    launch = Launch(is_certain=all(word.is_literal for word in command.words))
    inner: list[Word] | None = None
    for word in command.words[1:]:
        if inner is None and word.text in FIND_ACTIONS:
            inner = []
            launch.commands.append(_inner(command, inner))
        elif inner and (word.text == ";" or (word.text == "+" and inner[-1].text == "{}")):
            inner = None
        elif inner is not None:
            inner.append(word)
    return launch


def _wrapped(command: Command, wrapper: Wrapper, start: int) -> Launch:
    words = command.words
    flags, options = wrapper.flags.split(), wrapper.options.split()
    is_certain = wrapper.is_certain
    operands = wrapper.operands
    assignments: dict[str, Word] = {}
    position = start
    while position < len(words):
        text = words[position].text
        if text in options:
            position += 1
        elif text.startswith("-"):
            is_known = text in flags or text[:2] in options or text.partition("=")[0] in options
            is_certain &= is_known and operands == wrapper.operands and not assignments
        elif command.name in ("env", "sudo", "time") and (assignment := ASSIGNMENT.fullmatch(text)):
            assignments[assignment[1]] = Word(assignment[2], words[position].place)
        elif operands:
            operands -= 1
        else:
            break
        position += 1
    own, rest = words[:position], words[position:]
    is_certain &= all(word.is_literal for word in own)
    if command.name == "env" and any(word.text.startswith("-") for word in own):
        is_certain = False
    if command.name == "xargs":
        # With -I, its input can take the place of any word. With no program, it runs echo.
        is_certain &= bool(rest) and not any(each.text in rest[0].text for each in command.given("-I"))
    if not rest:
        return Launch(is_certain=is_certain)
    if wrapper.takes_shell_text:
        return Launch(texts=[Word(" ".join(word.text for word in rest), command.place)], is_certain=False)
    inner = _inner(command, rest)
    inner.assignments = assignments
    return Launch([inner], is_certain=is_certain)
