"""Warns of destructive code that is given to a code-running tool, or to an interpreter in a shell command."""

from collections.abc import Iterator

from approvals.findings.call import Call, Value
from approvals.findings.finding import Finding
from approvals.findings.inline_code import harms_in_code
from approvals.findings.shell.commands import whole
from approvals.findings.shell.harms.hidden_code import inline_code
from approvals.findings.shell.reading import scripts_in
from approvals.findings.words import vocabulary, words_in

CODE_WORDS = vocabulary("code script snippet cell expression python javascript js program")
RUNNER_WORDS = vocabulary("python node javascript js repl eval interpreter jupyter notebook mongo")
GENERAL_WORDS = vocabulary("source input query command content text")


def find(call: Call) -> Iterator[Finding]:
    scripts = call.shared(scripts_in)
    for script in scripts:
        for command in script.commands:
            if word := inline_code(command):
                yield from (harm.finding() for harm in harms_in_code(word.text, word.place.of(word.text), call))
            elif command.name in ("awk", "gawk") and "system(" in command.line:
                yield from (
                    harm.finding() for harm in harms_in_code(command.line, command.place.of(command.line), call)
                )
    shell_texts = {script.value for script in scripts if not script.is_broken}
    for value in call.texts:
        if value not in shell_texts and _is_code(value, call):
            yield from (harm.finding() for harm in harms_in_code(value.value, whole(value), call))


def _is_code(value: Value, call: Call) -> bool:
    if "(" not in value.value and "!" not in value.value:
        return False
    words = words_in(value.name)
    if not CODE_WORDS.isdisjoint(words):
        return "old" not in words
    tool = words_in(call.tool)
    is_runner = not RUNNER_WORDS.isdisjoint(tool) or ("code" in tool and "search" not in tool)
    return "command" in words or (is_runner and not GENERAL_WORDS.isdisjoint(words))
