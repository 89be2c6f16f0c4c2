"""What a shell text is read into: its commands, with their words as the program will get them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from approvals.findings.call import Value
from approvals.findings.finding import Span

DEVICES_THAT_KEEP_NOTHING = ("/dev/null", "/dev/stdout", "/dev/stderr")


@dataclass(frozen=True, slots=True)
class Place:
    """Where a text stands in the call. If it `is_verbatim` there, its parts have places of their own."""

    value: Value
    span: Span | None
    is_verbatim: bool = True

    def part(self, start: int, end: int) -> "Place":
        if self.span is None or not self.is_verbatim:
            return self
        return Place(self.value, (self.span[0] + start, self.span[0] + end))

    def of(self, text: str) -> "Place":
        """The place of a text that was taken from this one, perhaps by removing quotes."""
        start = -1 if self.span is None else self.value.value.find(text, *self.span)
        if start < 0:
            return Place(self.value, self.span, is_verbatim=False)
        return Place(self.value, (start, start + len(text)))


def whole(value: Value) -> Place:
    return Place(value, (0, len(value.value)) if isinstance(value.value, str) else None)


@dataclass(slots=True)
class Word:
    """`text` is without its quotes. Unless it `is_literal`, the shell makes something else of it, as of `$x` or `*`."""

    text: str
    place: Place
    is_literal: bool = True
    substitutions: list["Command"] = field(default_factory=list)


@dataclass(eq=False)
class Command:
    """One program with its arguments. A bare assignment or redirection has no `words`."""

    place: Place
    words: list[Word] = field(default_factory=list)
    assignments: dict[str, Word] = field(default_factory=dict)
    overwrites: list[Word] = field(default_factory=list)
    appends: list[Word] = field(default_factory=list)
    reads: list[Word] = field(default_factory=list)
    here_text: Word | None = None
    piped_from: list["Command"] = field(default_factory=list)
    started: list["Command"] = field(default_factory=list)
    started_by: "Command | None" = None
    folder: str = ""

    @cached_property
    def name(self) -> str:
        """Without its folder, and in lower case, since macOS finds `rm` by `RM`."""
        return self.words[0].text.rpartition("/")[2].lower().removesuffix(".exe") if self.words else ""

    @cached_property
    def arguments(self) -> list[str]:
        return [word.text for word in self.words[1:]]

    @cached_property
    def operands(self) -> list[str]:
        """The arguments that do not look like options."""
        return [each for each in self.arguments if each and not each.startswith("-")]

    @cached_property
    def line(self) -> str:
        return " ".join([self.name, *self.arguments])

    def has(self, *options: str) -> bool:
        """Also finds `-r` in `-rf`, and `--force` in `--force=true`."""
        letters = {each[1] for each in options if len(each) == 2}
        for argument in self.arguments:
            if argument.partition("=")[0] in options:
                return True
            if argument[:1] == "-" and argument[1:].isalnum() and letters.intersection(argument):
                return True
        return False

    def given(self, *options: str) -> list[Word]:
        """The values of these options, written as `-o x`, `-so x`, `-ox` or `--output=x`."""
        found = []
        for word, following in zip(self.words[1:], [*self.words[2:], None], strict=False):
            name, equals, rest = word.text.partition("=")
            is_cluster = name[:1] == "-" and name[1:].isalpha() and len(name) <= 6 and not equals
            if word.text in options or (is_cluster and f"-{name[-1]}" in options):
                found += [following] if following else []
            elif equals and name in options:
                found.append(Word(rest, word.place, word.is_literal, word.substitutions))
            elif word.text[:2] in options:
                found.append(Word(word.text[2:], word.place, word.is_literal, word.substitutions))
        return found

    def family(self) -> Iterator["Command"]:
        """This command, and those that it starts."""
        yield self
        for command in self.started:
            yield from command.family()

    @cached_property
    def feeders(self) -> list["Command"]:
        """The commands whose output reaches this one, by a pipe or by a substitution."""
        direct = [*self.piped_from]
        for word in [*self.words, *self.reads, *filter(None, [self.here_text])]:
            direct += word.substitutions
        return [each for command in direct for each in command.family()]

    @cached_property
    def known_input(self) -> Word | None:
        """What it reads on its standard input, if the call spells that out."""
        if self.here_text or not self.piped_from:
            return self.here_text
        before = self.piped_from[-1]
        if before.name in ("echo", "printf"):
            text = " ".join(each for each in before.arguments if each not in ("-e", "-n", "%s", "%s\\n"))
            return Word(text.replace("\\n", "\n"), before.place, is_literal=False)
        return before.here_text if before.name == "cat" else None


@dataclass
class Script:
    """All the commands of one shell text, in the order of the text.

    It `is_certain` if bash will start these and no others. It `is_broken` if parts of it could not be parsed.
    """

    value: Value
    commands: list[Command] = field(default_factory=list)
    is_certain: bool = True
    is_broken: bool = False

    @property
    def programs(self) -> list[str]:
        return [command.words[0].text for command in self.commands if command.words]
