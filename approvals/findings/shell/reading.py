"""Reads a call's shell arguments into scripts, down through every program that starts another."""

import posixpath
import re
import shlex

from approvals.findings.call import Call, CannotCheck
from approvals.findings.shell import certainty, launchers
from approvals.findings.shell.commands import Command, Place, Script, Word, whole
from approvals.findings.shell.parsing import Parsing
from approvals.findings.shell.sources import ARGUMENT_NAMES, Source, sources_in

MAX_LAUNCH_DEPTH = 12
MAX_FOLDER_CHARACTERS = 500
FOLDER_NAMES = ("cwd", "workdir", "working_directory", "working_dir", "workingDirectory", "directory", "dir")
SHELL_SYNTAX = re.compile(r"""[;&|`$<>()\n\r\\'"*?{\[]""")


def scripts_in(call: Call) -> list[Script]:
    """Use it through `call.shared`."""
    return [_read(source, call) for source in call.shared(sources_in)]


def read_text(text: str, place: Place, call: Call) -> Script:
    script = Script(place.value)
    _add(Parsing(text, place, script, call).commands, script, call, "", 0)
    return script


def _read(source: Source, call: Call) -> Script:
    script = Script(source.value, is_certain=not source.is_guessed)
    words = [Word(str(each.value), whole(each)) for each in source.words]
    if source.text is None:
        commands = [Command(whole(source.value), words)]
    elif not words:
        commands = Parsing(source.text.value, whole(source.text), script, call).commands
    else:
        is_one_text = source.words[0].field.rpartition(".")[2] in ARGUMENT_NAMES
        rest = words[0].text if is_one_text else shlex.join(word.text for word in words)
        holder = source.words[0] if is_one_text else source.words[0].parent or source.value
        commands = Parsing(f"{source.text.value} {rest}", Place(holder, None), script, call).commands
        script.is_certain &= not SHELL_SYNTAX.search(source.text.value) and "#" not in source.text.value
    siblings = source.value.parent.value if source.value.parent else None
    folders = [siblings.get(name) for name in FOLDER_NAMES] if isinstance(siblings, dict) else []
    folder = next((each for each in folders if isinstance(each, str)), "")
    _add(commands, script, call, folder[:MAX_FOLDER_CHARACTERS], 0)
    # A tool may join the words with spaces and give them to a shell.
    is_shell = bool(script.commands) and script.commands[0].name in launchers.SHELLS and len(words) <= 3
    if not is_shell and any(SHELL_SYNTAX.search(word.text) for word in words):
        script.is_certain = False
    return script


def _add(commands: list[Command], script: Script, call: Call, folder: str, depth: int) -> None:
    if depth > MAX_LAUNCH_DEPTH:
        raise CannotCheck("a command is nested too deeply")
    for command in commands:
        call.check_time()
        command.folder = folder
        script.commands.append(command)
        if command.name in ("cd", "pushd"):
            target = next(iter(command.operands), "~")
            folder = target if target.startswith(("~", "$")) else posixpath.join(folder, target)
            folder = folder[:MAX_FOLDER_CHARACTERS]
        launch = launchers.launch_of(command)
        script.is_certain = script.is_certain and launch.is_certain and certainty.is_certain(command)
        command.started = launch.commands
        for word in launch.texts:
            command.started += Parsing(word.text, word.place.of(word.text), script, call).commands
        for started in command.started:
            started.started_by = command
        _add(command.started, script, call, folder, depth + 1)
