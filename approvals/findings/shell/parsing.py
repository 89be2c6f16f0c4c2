"""Turns the tree of a shell text into commands."""

import codecs
import re
from typing import TYPE_CHECKING

from approvals.findings.call import Call, CannotCheck
from approvals.findings.shell import syntax
from approvals.findings.shell.commands import Command, Place, Script, Word
from approvals.findings.shell.expanding import MAX_PIPED, MAX_VARIABLE_CHARACTERS, joined, split, unescaped

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_DEPTH = 150
SUBSTITUTIONS = ("command_substitution", "process_substitution")
ESCAPE_OR_PATTERN = re.compile(r"\\.|([*?\[]|^[~=])")
BACKTICKS = re.compile(r"(?<!\\)`([^`]+)`")
ANSI_ESCAPE = re.compile(r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|[0-3]?[0-7]{1,2}|[ntr'\\])")


class Parsing:
    """Reads one text. `commands` are those written in it, without those that they start in turn."""

    def __init__(self, text: str, place: Place, script: Script, call: Call, depth: int = 0) -> None:
        self.text = text
        self.place = place
        self.script = script
        self.call = call
        self.commands: list[Command] = []
        self.variables: dict[str, Word] = {}
        root = syntax.parse(text, call)
        script.is_broken |= root.has_error
        script.is_certain = script.is_certain and syntax.is_plain(root, text, call)
        self._statement(root, [], depth)

    def _written(self, node: "Node") -> str:
        return self.text[node.start_byte : node.end_byte]

    def _place(self, node: "Node") -> Place:
        return self.place.part(node.start_byte, node.end_byte)

    def _statement(self, node: "Node", piped: list[Command], depth: int) -> list[Command]:
        """Returns the commands whose output is the statement's."""
        self.call.check_time()
        if depth > MAX_DEPTH:
            raise CannotCheck("a command is nested too deeply")
        if node.type in ("command", "declaration_command", "unset_command", "variable_assignment", "test_command"):
            return [self._command(node, piped, depth)]
        if node.type == "redirected_statement":
            return self._redirected(node, piped, depth)
        if node.type == "for_statement":
            self._loop_variable(node, depth)
        made: list[Command] = []
        for index, child in enumerate(node.children):
            if not child.is_named or node.field_name_for_child(index) == "value":
                continue
            if node.type == "pipeline":
                made += self._statement(child, [*piped, *made][-MAX_PIPED:], depth + 1)
            elif child.type.endswith("_redirect"):
                self._redirect(child, self._begin(child, piped), depth + 1)
            else:
                made += self._statement(child, piped, depth + 1)
        return made

    def _begin(self, node: "Node", piped: list[Command]) -> Command:
        self.commands.append(Command(self._place(node), piped_from=piped))
        return self.commands[-1]

    def _loop_variable(self, node: "Node", depth: int) -> None:
        variable = node.child_by_field_name("variable")
        values = [self._word(each, depth + 1) for each in node.children_by_field_name("value")]
        name = self._written(variable) if variable else ""
        if not re.fullmatch(r"[a-z]|file|dir|name|item", name):
            self.script.is_certain = False
        if values:
            self.variables[name] = values[0]

    def _redirected(self, node: "Node", piped: list[Command], depth: int) -> list[Command]:
        body = node.child_by_field_name("body")
        made = self._statement(body, piped, depth + 1) if body else []
        made = made or [self._begin(node, piped)]
        last = made[-1]
        for child in node.named_children:
            if child != body:
                self._redirect(child, last, depth + 1)
        if last.place.span and (whole := self._place(node).span):
            last.place = Place(last.place.value, (last.place.span[0], whole[1]))
        return made

    def _command(self, node: "Node", piped: list[Command], depth: int) -> Command:
        command = self._begin(node, piped)
        end = -1
        for child in _parts(node):
            if child.type == "variable_assignment":
                self._assign(child, command, depth + 1)
            elif child.type.endswith("_redirect"):
                self._redirect(child, command, depth + 1)
            elif child.type == "subshell":
                self._statement(child, piped, depth + 1)
            elif child.type != "comment":
                word = self._word(child, depth + 1)
                if command.words and self.text[end : child.start_byte] == "\\\n":
                    word = joined([command.words.pop(), word], word.place)
                command.words += split(word, self._written(child))
            end = child.end_byte
        return command

    def _assign(self, node: "Node", command: Command, depth: int) -> None:
        name = re.split(r"\+?=", self._written(node), maxsplit=1)[0]
        value = node.child_by_field_name("value")
        word = self._word(value, depth) if value else Word("", self._place(node))
        command.assignments[name] = word
        if len(word.text) <= MAX_VARIABLE_CHARACTERS:
            self.variables[name] = word

    def _redirect(self, node: "Node", command: Command, depth: int) -> None:
        if node.type == "heredoc_redirect":
            self._heredoc(node, command, depth)
            return
        operator = next((child.type for child in node.children if not child.is_named), "")
        words = [self._word(each, depth) for each in node.named_children if each.type != "file_descriptor"]
        if not words:
            return
        # The grammar gives the redirection all the arguments that follow it.
        target, *arguments = words
        command.words += arguments
        if arguments:
            self.script.is_certain = False
        if operator == "<<<":
            command.here_text = target
        elif operator.endswith("&") and re.fullmatch(r"[0-9]|-", target.text):
            return
        elif operator.endswith(">>"):
            command.appends.append(target)
        elif ">" in operator:
            command.overwrites.append(target)
        else:
            command.reads.append(target)

    def _heredoc(self, node: "Node", command: Command, depth: int) -> None:
        is_quoted = False
        for index, child in enumerate(node.children):
            if child.type == "heredoc_start":
                is_quoted = bool(re.search(r"""['"\\]""", self._written(child)))
            elif child.type == "heredoc_body":
                inner = [] if is_quoted else self._substitutions(child, depth + 1) + self._backticks(child, depth)
                command.here_text = Word(self._written(child), self._place(child), not inner, inner)
            elif child.type.endswith("_redirect"):
                self._redirect(child, command, depth + 1)
            elif node.field_name_for_child(index) == "argument":
                command.words.append(self._word(child, depth + 1))
                self.script.is_certain = False
            elif child.is_named:
                is_piped = self._written(child).startswith("|")
                self._statement(child, [command] if is_piped else [], depth + 1)

    def _word(self, node: "Node", depth: int) -> Word:
        self.call.check_time()
        if depth > MAX_DEPTH:
            raise CannotCheck("a command is nested too deeply")
        written, place = self._written(node), self._place(node)
        match node.type:
            case "command_name" | "concatenation":
                return joined([self._word(child, depth + 1) for child in node.children], place)
            case "string":
                return self._string(node, depth)
            case "raw_string":
                return Word(written[1:-1], place)
            case "ansi_c_string":
                return Word(
                    ANSI_ESCAPE.sub(lambda found: codecs.decode(found[0], "unicode_escape"), written[2:-1]), place
                )
            case "word" | "number" | "test_operator":
                is_pattern = any(found[1] for found in ESCAPE_OR_PATTERN.finditer(written))
                return Word(re.sub(r"\\(.)", r"\1", written), place, not is_pattern, self._backticks(node, depth))
            case "simple_expansion" | "expansion" if known := self.variables.get(written.strip("${}")):
                return Word(known.text, place, False, known.substitutions)
        inner = self._substitutions(node, depth + 1)
        if node.type == "expansion":
            inner += self._backticks(node, depth)
        if node.type == "command_substitution" and len(inner) == 1 and inner[0].name in ("echo", "printf", "which"):
            first, *others = inner[0].operands or [""]
            written = first.replace("%s", "".join(others[:1]), 1) if "%s" in first else " ".join([first, *others])
        return Word(written, place, not node.is_named, inner)

    def _string(self, node: "Node", depth: int) -> Word:
        place = self._place(node)
        parts = []
        start = node.start_byte + 1
        for child in node.named_children:
            if child.type != "string_content":
                parts += [Word(unescaped(self.text[start : child.start_byte]), place), self._word(child, depth + 1)]
                start = child.end_byte
        parts.append(Word(unescaped(self.text[start : node.end_byte - 1]), place))
        return joined(parts, place)

    def _substitutions(self, node: "Node", depth: int) -> list[Command]:
        if depth > MAX_DEPTH:
            raise CannotCheck("a command is nested too deeply")
        if node.type not in SUBSTITUTIONS:
            return [each for child in node.named_children for each in self._substitutions(child, depth + 1)]
        written = self._written(node)
        if written.startswith("`") and written.count("`") > 2:
            return self._backticks(node, depth)
        return self._statement(node, [], depth + 1)

    def _backticks(self, node: "Node", depth: int) -> list[Command]:
        """The grammar overlooks them in here-documents, in `${x:-…}` and in each other."""
        found = []
        for match in BACKTICKS.finditer(self._written(node).replace("\\`", "\0")):
            text = match[1].replace("\0", "`")
            found += Parsing(text, self._place(node).of(text), self.script, self.call, depth + 20).commands
        self.commands += found
        return found


def _parts(command: "Node") -> list["Node"]:
    if command.type == "variable_assignment":
        return [command]
    # The grammar groups `-f name` in a test, where bash sees two words.
    groups = (child.children if child.type == "unary_expression" else [child] for child in command.children)
    return [part for group in groups for part in group]
