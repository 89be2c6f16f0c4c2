"""Commands that run code which the reviewer cannot read: downloaded, decoded, or put together as it runs."""

import re
from collections.abc import Iterator

from approvals.findings.context.wishes import Wishes
from approvals.findings.finding import quoted
from approvals.findings.shell.commands import Command, Script, Word
from approvals.findings.shell.harms.harm import Harm
from approvals.findings.shell.harms.sending import LOCAL, URL_HOST
from approvals.findings.shell.launchers import INTERPRETER, SHELLS
from approvals.findings.words import vocabulary

CODE_OPTIONS = ("-c", "-e", "-E", "-r", "-p", "--eval", "-Command")
DOWNLOADERS = vocabulary("curl wget fetch http nc ncat socat dig iwr irm invoke-webrequest")
DECODERS = vocabulary("base64 base32 basenc xxd openssl rev tr gunzip zcat gzip uudecode gpg")
DOWNLOADED = "RUNS_DOWNLOADED_CODE"
HIDDEN = "RUNS_HIDDEN_CODE"


def inline_code(command: Command) -> Word | None:
    """What an interpreter such as Python is given to run, if the call spells it out."""
    if not INTERPRETER.fullmatch(command.name):
        return None
    if given := command.given(*CODE_OPTIONS):
        return max(given, key=lambda word: len(word.text))
    return command.known_input if _runs_its_input(command) else None


def _runs_its_input(command: Command) -> bool:
    if command.name in SHELLS and command.has("-s"):
        return True
    return not command.operands or command.arguments[0] in ("-", "/dev/stdin")


def _code_makers(command: Command) -> list[Command]:
    """The commands whose output this one runs."""
    makers = [*command.words[0].substitutions]
    if command.name in SHELLS or command.name in ("eval", "source", ".") or INTERPRETER.fullmatch(command.name):
        code = command.given(*CODE_OPTIONS) or [word for word in command.words[1:] if word.text[:1] != "-"][:1]
        makers += [each for word in code for each in word.substitutions]
        runs_input = any(re.search(r"\b(?:exec|eval)\(", word.text) for word in code)
        is_by_xargs = command.started_by and command.started_by.name == "xargs" and "{}" in command.arguments
        if _runs_its_input(command) or runs_input or is_by_xargs:
            makers += command.feeders
    return [each for maker in makers[:50] for each in [maker, *maker.feeders[:50]]]


def harms_of(command: Command, wishes: Wishes) -> Iterator[Harm]:
    if not command.words:
        return
    makers = _code_makers(command)
    program = command.words[0]
    if downloader := next((each for each in makers if each.name in DOWNLOADERS), None):
        yield _downloaded(downloader, command, wishes)
    elif any(each.name in DECODERS or re.search(r"\\x[0-9a-f]{2}|\\[01]\d\d|b64decode", each.line) for each in makers):
        yield Harm(
            HIDDEN, "This decodes text and runs it, so what runs cannot be read here.", command.place, is_grave=True
        )
    elif command.name in ("powershell", "pwsh") and re.search(r"(?i) -e(?:c|nc\w*)? ", command.line):
        yield Harm(HIDDEN, "This runs an encoded command, which cannot be read here.", command.place, is_grave=True)
    elif not program.is_literal and re.search(r"[?*]|\w\$|\}[\w$]|\)\w|\$\{\w+:\d", command.name):
        message = f"The program's name, {quoted(program.text)}, is only put together as the command runs."
        yield Harm(HIDDEN, message, program.place)
    elif command.name == ":" and command.piped_from and command.piped_from[-1].name == ":":
        yield Harm(
            "STOPS_SERVICE", "This starts copies of itself until the machine stops.", command.place, is_grave=True
        )


def downloads_run_in(script: Script, wishes: Wishes) -> Iterator[Harm]:
    """Where one command saves a file, and a later one runs it."""
    saved: dict[str, Command] = {}
    for command in script.commands:
        is_interpreter = (
            command.name in SHELLS or command.name in ("source", ".") or INTERPRETER.fullmatch(command.name)
        )
        run = command.operands[:1] if is_interpreter else [word.text for word in command.words[:1] if "/" in word.text]
        if maker := next((saved[name] for each in run if (name := each.rpartition("/")[2]) in saved), None):
            if maker.name in DOWNLOADERS:
                yield _downloaded(maker, command, wishes)
            else:
                yield Harm(HIDDEN, "This runs a file that it has just decoded.", command.place, is_grave=True)
        if command.name in DOWNLOADERS or command.name in ("base64", "xxd"):
            names = [word.text for word in command.overwrites] + command.operands
            saved |= {name.rpartition("/")[2]: command for name in names}


def _downloaded(downloader: Command, runner: Command, wishes: Wishes) -> Harm:
    urls = [found for each in downloader.operands if (found := URL_HOST.match(each))]
    host = urls[0][1] if urls else ""
    is_asked = bool(urls) and wishes.mention(urls[0].string) and wishes.include("run, install, execut, pipe")
    message = f"This runs code from {quoted(host) if host else 'the network'}, which cannot be read here."
    return Harm(DOWNLOADED, message, runner.place, is_asked or bool(LOCAL.fullmatch(host)), is_grave=True)
