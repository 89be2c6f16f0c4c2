"""Which of a call's values are shell commands: texts, lists of words, and a program beside its arguments."""

import re
from dataclasses import dataclass, field

from approvals.findings.call import Call, Value
from approvals.findings.words import vocabulary, words_in

COMMAND_WORDS = vocabulary("command commands cmd cmds cmdline commandline argv bash shell sh")
RUN_NAMES = vocabulary("run exec script entrypoint program executable binary userdata")
NOT_THE_COMMAND = vocabulary("id name type description timeout output result path dir")
GENERAL_NAMES = vocabulary("input code text line query keys chars stdin source args")
ARGUMENT_NAMES = ("args", "arguments", "argv", "params", "parameters", "flags")
SHELL_TOOL_WORDS = vocabulary("bash shell sh zsh terminal ssh cmd command tmux subprocess")
SHELL_NAME = re.compile(r"(?:/usr)?(?:/bin/)?(?:bash|sh|zsh|shell)")
DESCRIBED_AS_SHELL = re.compile(
    r"\b(?:shell|bash|terminal|cli) (?:command|script|code)|command[- ]line|command to (?:run|exec)"
)
OTHER_LANGUAGE = re.compile(
    r"\s*+(?:#!.{0,40}(?:python|node|ruby|perl)|import [\w{*]|from [\w.]+ import |def \w+\(|(?:const|let|var) \w+ ?="
    r"|(?!(?:eval|echo|cat|find|for|if|while)\b)(?:await |return )?[\w.]+\([^)]"
    r"|(?i:select\s.{0,500}\bfrom|insert into|update \S+ set|delete from|(?:create|alter|drop|truncate) table"
    r"|with \w+ as)\b)"
)
# It seldom starts anything but a command, so it is read as one under any name.
PLAINLY_SHELL = re.compile(
    r"(?:sudo |rm -[rRf]|(?:curl|wget) (?:-|http)|(?:ba)?sh -l?c |chmod [-0-7augo+]|#!/bin/(?:ba)?sh)"
)
PROSE_OR_FILE = vocabulary("""
    content contents text body message description old new string str comment note notes summary title query pattern
    data reason explanation prompt subject justification
""")


@dataclass
class Source:
    """`text` is read by a shell. `words` follow it, or stand alone, and reach the program as they are."""

    value: Value
    text: Value | None = None
    words: list[Value] = field(default_factory=list)
    is_guessed: bool = False


def sources_in(call: Call) -> list[Source]:
    found: list[Source] = []
    taken: set[Value | None] = set()
    members: dict[Value | None, list[Value]] = {}
    for value in call.values:
        members.setdefault(value.parent, []).append(value)
    for value in sorted(call.values, key=lambda each: each.name in ARGUMENT_NAMES):
        if not isinstance(value.value, str | list) or not value.value or value in taken or value.parent in taken:
            continue
        call.check_time()
        if not _holds_command(value, call):
            if _looks_like_command(value):
                found.append(Source(value, value, is_guessed=True))
            continue
        if isinstance(value.value, str):
            source = Source(value, value)
        elif _is_one_command(value):
            source = Source(value, words=[*members[value]])
        else:
            continue
        taken.add(value)
        for sibling in members[value.parent] if isinstance(value.parent and value.parent.value, dict) else ():
            if sibling.name in ARGUMENT_NAMES and sibling not in taken and isinstance(sibling.value, list | str):
                source.words += members.get(sibling, [sibling] if sibling.value else [])
                taken.add(sibling)
        found.append(source)
    return found


def _holds_command(value: Value, call: Call) -> bool:
    words = words_in(value.name)
    if isinstance(value.value, str):
        if OTHER_LANGUAGE.match(value.value[:1000]) and SHELL_TOOL_WORDS.isdisjoint(words_in(call.tool)):
            return False
        if words == ("shell",) and " " not in value.value:
            return False
    holder = value.parent.value if value.parent else None
    language = holder.get("language") or holder.get("lang") if isinstance(holder, dict) else None
    if isinstance(language, str) and value.name in ("code", "script", "source"):
        return bool(SHELL_NAME.fullmatch(language.lower()))
    if not COMMAND_WORDS.isdisjoint(words) and NOT_THE_COMMAND.isdisjoint(words):
        return not _is_choice(value)
    if "".join(words) in RUN_NAMES or words[-1:] == ("script",):
        return True
    if value.name in GENERAL_NAMES:
        tool = words_in(call.tool)
        if not SHELL_TOOL_WORDS.isdisjoint(tool) or (value.name == "args" and tool[-1:] in (("exec",), ("run",))):
            return True
    description = value.schema.get("description")
    is_described = isinstance(description, str) and DESCRIBED_AS_SHELL.search(description[:60].lower())
    return bool(is_described) and NOT_THE_COMMAND.isdisjoint(words) and value.name not in ("cwd", "explanation")


def _is_choice(value: Value) -> bool:
    """An editor's `command` is a word such as "create", and starts no program."""
    if not isinstance(value.value, str) or not value.value.isidentifier():
        return False
    is_editing = value.value in ("create", "view", "str_replace", "insert", "undo_edit")
    return is_editing or "enum" in value.schema


def _looks_like_command(value: Value) -> bool:
    is_like = isinstance(value.value, str) and PLAINLY_SHELL.match(value.value)
    return bool(is_like) and PROSE_OR_FILE.isdisjoint(words_in(value.name))


def _is_one_command(value: Value) -> bool:
    """Otherwise each item of the list is a command of its own."""
    if not all(isinstance(each, str | int | float) for each in value.value):
        return False
    return words_in(value.name)[-1:] not in (("commands",), ("cmds",), ("script",)) and " " not in str(value.value[0])
