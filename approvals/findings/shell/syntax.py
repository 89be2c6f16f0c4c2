"""Parses shell text with tree-sitter, and tells whether bash is sure to read it the same way.

The grammar is made for editors, so it is lenient, and in places wrong. `is_plain` therefore accepts only a small part
of the language, and checks every character of the text: in the tree's leaves, and between them.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from approvals.findings.call import Call, CannotCheck
from approvals.findings.words import vocabulary

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MAX_CHARACTERS = 300_000
MAX_PIPES = 1000
MAX_REPAIRS = 20
CHUNK_BYTES = 256

CONTAINERS = vocabulary("""
    program list pipeline subshell compound_statement negated_command redirected_statement command command_name
    if_statement elif_clause else_clause for_statement while_statement do_group concatenation string file_redirect
    command_substitution process_substitution herestring_redirect heredoc_redirect variable_assignment
    variable_assignments declaration_command test_command unary_expression
""")
# Not `&`, whose command goes on after the call has ended.
TOKENS = frozenset(
    """; && || | |& ( ) { } ! " ` $( <( >( < > >> >& <& &> &>> >| << <<- <<< = [ ] if then elif else fi for in do done
    while until export""".split()  # noqa: SIM905
)
ON_ONE_LINE = ("command", "file_redirect", "herestring_redirect", "redirected_statement", "declaration_command")
UNBROKEN = ("concatenation", "variable_assignment")
LEAVES = {
    "word": re.compile(r"""(?>(?:[^\s\\'"`$;&|<>()#]|\\[!-~]|(?<=[\w/])(?:#|\\ ))+)"""),
    "number": re.compile(r"-?\d+"),
    "file_descriptor": re.compile(r"\d"),
    "raw_string": re.compile(r"'[^']*+'"),
    "string_content": re.compile(r"""(?>(?:[^"`$\\]|\\.)*)"""),
    "simple_expansion": re.compile(r"\$(?:[A-Za-z_]\w*+|\?)", re.ASCII),
    "expansion": re.compile(r"\$\{[A-Za-z_]\w*+\}", re.ASCII),
    "variable_name": re.compile(r"[A-Za-z_]\w*+", re.ASCII),
    "test_operator": re.compile(r"-[defnrswxzL]"),
    # An interactive zsh has no comments, and would run what follows one of these.
    "comment": re.compile(r"""#[^;&|`$<>()\\'"\n]*+"""),
    "heredoc_start": re.compile(r"""(['"]?)[A-Za-z_]+\1"""),
    "heredoc_end": re.compile(r"[A-Za-z_]+"),
}
SPACES = re.compile(r"(?>(?:[ \t]++(?:\\\n)?)*)")
SPACES_AND_LINES = re.compile(r"(?>(?:[ \t]++(?:\\\n)?|\n)*)")
UNSEEN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\xa0\u1680\u2000-\u200f\u2028-\u202f\u205f-\u206f\u3000\ufeff]")
HEREDOC_LINE = re.compile(rb"<<[^<\n]++")
FOREIGN = re.compile(r"[^\t\n\r -~]")


@cache
def _language() -> "Language":
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Language(tree_sitter_bash.language())


def parse(text: str, call: Call) -> "Node":
    """In the tree, each character is one byte, so that its offsets are those of `text`."""
    if len(text) > MAX_CHARACTERS:
        raise CannotCheck(f"a command is longer than {MAX_CHARACTERS:,} characters")
    # After an error in a long pipeline, the parser works for many seconds, and cannot be stopped.
    if text.count("|") > MAX_PIPES:
        raise CannotCheck(f"a command has more than {MAX_PIPES:,} pipes")
    source = bytearray(FOREIGN.sub("_", text), "ascii")
    root = _parse(source, call)
    if root.has_error and "<<" in text:
        source = bytearray(HEREDOC_LINE.sub(_simplified, source))
        root = _parse(source, call)
    for _ in range(MAX_REPAIRS if "\n" in text else 0):
        missed = list(_missed_line_ends(root, source, call))
        if not missed:
            break
        for position in missed:
            source[position] = ord(";")
        root = _parse(source, call)
    return root


def _simplified(line: re.Match[bytes]) -> bytes:
    """The grammar refuses these after the start of a here-document. Without them, the same programs run."""
    return line[0].replace(b" 2>&1", b"     ").replace(b" 2>/dev/null", b" " * 12).replace(b"; ", b"&&")


def _parse(source: bytearray, call: Call) -> "Node":
    from tree_sitter import Parser

    def chunk(start: int, _point: object) -> bytes:
        # Recovering from errors can take very long, and ending the text is the way to stop it.
        return b"" if call.is_out_of_time() else bytes(source[start : start + CHUNK_BYTES])

    tree = Parser(_language()).parse(chunk)
    call.check_time()
    return tree.root_node


def _missed_line_ends(root: "Node", source: bytearray, call: Call) -> Iterator[int]:
    """The grammar can take a line for more arguments of the line before, as in `a | b | c`, then `rm x 2>y`."""
    for node in _nodes(root, call):
        if node.type not in ("command", "file_redirect", "declaration_command"):
            continue
        for before, after in pairwise(node.children):
            gap = source[before.end_byte : after.start_byte + 1].replace(b"\\\n", b"  ")
            if b"\n" in gap:
                yield before.start_byte if before.type == "comment" else before.end_byte + gap.index(b"\n")


def _nodes(root: "Node", call: Call) -> Iterator["Node"]:
    waiting = [root]
    while waiting:
        call.check_time()
        node = waiting.pop()
        yield node
        if node.type not in LEAVES and node.type != "heredoc_body":
            waiting += node.children


def is_plain(root: "Node", text: str, call: Call) -> bool:
    if root.has_error or UNSEEN.search(text):
        return False
    if (text[: root.start_byte] + text[root.end_byte :]).strip(" \t\n"):
        return False
    return all(_is_plain_node(node, text) for node in _nodes(root, call))


def _is_plain_node(node: "Node", text: str) -> bool:
    written = text[node.start_byte : node.end_byte]
    if not node.is_named:
        is_repaired = (node.type, written) == (";", "\n")
        return is_repaired or (node.type in TOKENS and written == node.type)
    if node.type == "comment" and text[node.start_byte - 1 : node.start_byte] not in ("", " ", "\t", "\n"):
        return False
    if node.type in LEAVES:
        return bool(LEAVES[node.type].fullmatch(written))
    if node.type == "heredoc_body":
        return True
    if node.type == "heredoc_redirect" and not _is_plain_heredoc(node, text):
        return False
    if node.type == "command_substitution" and not re.fullmatch(r"\$\([^(].*|`[\w ./+%=-]+`", written, re.DOTALL):
        return False
    # `{name}>file` sets a variable.
    if node.type.endswith("_redirect") and text[node.start_byte - 1 : node.start_byte] in ("}", "]"):
        return False
    if node.type == "compound_statement" and written[:2] not in ("{ ", "{\n"):
        return False
    if node.type in ("test_command", "negated_command") and not re.fullmatch(r"\[ [^\n]* \]|! .*", written):
        return False
    return node.type in CONTAINERS and _has_plain_gaps(node, text)


def _has_plain_gaps(node: "Node", text: str) -> bool:
    edges = [node.start_byte]
    for child in node.children:
        edges += [child.start_byte, child.end_byte]
    edges.append(node.end_byte)
    gaps = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    if node.type in UNBROKEN:
        return not any(gaps)
    if node.type in ("command", "declaration_command", "variable_assignments"):
        # Brackets among arguments are an error to bash, and a pattern that can run code to zsh.
        if any(child.type == "subshell" for child in node.children):
            return False
        # Parts that touch are one word to bash.
        following = zip(gaps[1:], node.children[1:], strict=False)
        if any(not gap and not child.type.endswith("_redirect") for gap, child in following):
            return False
    allowed = SPACES if node.type in ON_ONE_LINE else SPACES_AND_LINES
    return all(allowed.fullmatch(gap) for gap in gaps)


def _is_plain_heredoc(node: "Node", text: str) -> bool:
    """It must end on the line where bash ends it, and hold nothing that bash would expand."""
    header, _, rest = text[node.start_byte : node.end_byte].partition("\n")
    opening = re.fullmatch(r"""<< ?(['"]?)([A-Za-z_]+)\1(?: [\w ./|>&-]*+)?""", header)
    if not opening or text[node.end_byte : node.end_byte + 1] not in ("", "\n"):
        return False
    quote, end = opening.groups()
    *lines, last = rest.split("\n")
    if last != end or any(line.lstrip().startswith(end) for line in lines):
        return False
    body_start = node.start_byte + len(header)
    others = [child for child in node.children if child.type not in ("heredoc_body", "heredoc_end")]
    return all(child.end_byte <= body_start for child in others) and bool(quote or not re.search(r"[`$\\]", rest))
