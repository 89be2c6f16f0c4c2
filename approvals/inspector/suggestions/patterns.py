"""Describes some approved calls to one tool as conditions that hold for little else."""

import json
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from approvals.findings.examination import Examination
from approvals.inspector.stored_calls import StoredCall
from approvals.rules.budgets import written
from sayso import exactjson

MIN_APPROVALS = 5
MIN_OF_A_VALUE = 3
"""How often a text or a command must have been approved, to be one that recurs."""
MAX_CHOICES = 12
MAX_LITERAL_CHARACTERS = 200
# Whatever follows these, they show something. Any other command is proposed only to the letter.
SHOWING = ("ls", "cat", "head", "tail", "wc", "grep", "git status")
MAX_DIGITS = 15
MONEY = re.compile(r"amount|total|price|cost|cents", re.IGNORECASE)

_PATH = re.compile(r"[\w./-]+")


@dataclass(slots=True)
class Pattern:
    """Its `clauses` must all hold. `free` are the arguments that they leave open, and `money` is one to budget."""

    calls: Sequence[StoredCall]
    label: str = ""
    clauses: list[str] = field(default_factory=list)
    free: list[str] = field(default_factory=list)
    money: str | None = None


def patterns(approved: Sequence[StoredCall], refused: Sequence[StoredCall]) -> Iterator[Pattern]:
    """Each has enough approvals behind it. Whether it also fits a refused call is for the caller to find out."""
    by_arguments: defaultdict[frozenset[str], list[StoredCall]] = defaultdict(list)
    for each in approved:
        by_arguments[frozenset(each.call.arguments)].append(each)
    for names, calls in by_arguments.items():
        for pattern, covered in _kinds(calls, refused):
            if len(pattern.calls) >= MIN_APPROVALS and all(map(_is_literal, names)):
                _bind_the_rest(pattern, sorted(names - {covered}), refused)
                pattern.clauses += [f"size(args) == {len(names)}", "!warned"]
                yield pattern


def _kinds(calls: Sequence[StoredCall], refused: Sequence[StoredCall]) -> Iterator[tuple[Pattern, str | None]]:
    """Each with the argument that its clauses cover."""
    examined = [(each, Examination.read(each.call.examination)) for each in calls]
    if command := _field_with("PROGRAMS", examined):
        yield from ((each, command) for each in _commands(examined, command, refused))
    elif any(found.statements for _, found in examined):
        selects = [each for each, found in examined if found.statements and set(found.statements) == {"SELECT"}]
        yield (
            Pattern(selects, "SELECT", ['statements.all(each, each == "SELECT")']),
            _field_with("SQL_STATEMENTS", examined),
        )
    else:
        yield Pattern(calls), None


def _field_with(code: str, examined: Sequence[tuple[StoredCall, Examination]]) -> str | None:
    """The outermost argument that has such a finding."""
    fields = (each.field for _, found in examined for each in found.findings if each.code == code)
    return next((each.partition(".")[0] for each in fields), None)


def _commands(
    examined: Sequence[tuple[StoredCall, Examination]], name: str, refused: Sequence[StoredCall]
) -> Iterator[Pattern]:
    argument = _argument(name)
    rest = [(each, found) for each, found in examined if isinstance(each.call.arguments.get(name), str)]
    for start in SHOWING:
        program = start.split()[0]
        alike = [
            each
            for each, found in rest
            if found.programs == [program] and f"{each.call.arguments[name]} ".startswith(f"{start} ")
        ]
        if len(alike) >= MIN_APPROVALS:
            clauses = [f"programs == [{_literal(program)}]", f'({argument} + " ").startsWith({_literal(f"{start} ")})']
            yield Pattern(alike, start, clauses[: len(start.split())])
            taken = set(map(id, alike))
            rest = [(each, found) for each, found in rest if id(each) not in taken]
    counts = Counter(each.call.arguments[name] for each, _ in rest)
    ruled_out = [each.call.arguments.get(name) for each in refused]
    common = [text for text, count in counts.most_common(MAX_CHOICES) if count >= MIN_OF_A_VALUE]
    if usual := sorted(text for text in common if _is_literal(text) and text not in ruled_out):
        alike = [each for each, _ in rest if each.call.arguments[name] in usual]
        yield Pattern(alike, "usual commands", [_one_of(argument, usual)])


def _bind_the_rest(pattern: Pattern, names: Sequence[str], refused: Sequence[StoredCall]) -> None:
    for name in names:
        values = [each.call.arguments[name] for each in pattern.calls]
        if all(map(_is_usual_number, values)) and not _is_an_id(name):
            pattern.clauses.append(_in_range(name, values, [each.call.arguments for each in refused]))
            if MONEY.search(name) and pattern.money is None:
                pattern.money = name
        elif clause := _among_choices(name, values) or _in_folder(name, values):
            pattern.clauses.append(clause)
        else:
            pattern.clauses.append(f"has({_argument(name)})" if name.isidentifier() else f"{_literal(name)} in args")
            pattern.free.append(name)


def _is_usual_number(value: object) -> bool:
    return exactjson.is_number(value) and abs(Decimal(str(value)).adjusted()) < MAX_DIGITS


def _is_an_id(name: str) -> bool:
    return name.lower() == "id" or name.endswith(("_id", "Id", "ID"))


def _in_range(name: str, values: Sequence[Any], refused: Sequence[Mapping[str, Any]]) -> str:
    """That of the approved values, short of the lowest refused one above where they begin."""
    numbers = sorted(Decimal(str(each)) for each in values)
    bad = [Decimal(str(each[name])) for each in refused if exactjson.is_number(each.get(name))]
    if above := [each for each in bad if each > numbers[0]]:
        numbers = [each for each in numbers if each < min(above)]
    return f"{_argument(name)} >= {written(numbers[0])} && {_argument(name)} <= {written(numbers[-1])}"


def _among_choices(name: str, values: Sequence[Any]) -> str | None:
    """If nearly all are a few values that recur."""
    counts = Counter(each for each in values if _is_literal(each))
    usual = [value for value, count in counts.most_common(MAX_CHOICES) if count >= MIN_OF_A_VALUE]
    if sum(counts[each] for each in usual) < len(values) * 0.9:
        return None
    return _one_of(_argument(name), sorted(usual, key=str))


def _in_folder(name: str, values: Sequence[Any]) -> str | None:
    """If all are paths, in a few folders."""
    if not all(isinstance(each, str) and _PATH.fullmatch(each) and "/" in each.strip("/") for each in values):
        return None
    by_top: defaultdict[str, list[str]] = defaultdict(list)
    for path in values:
        by_top[path[: path.index("/", 1)]].append(posixpath.dirname(path))
    if len(by_top) > MAX_CHOICES:
        return None
    argument, folders = _argument(name), sorted(f"{posixpath.commonpath(each)}/" for each in by_top.values())
    inside = " || ".join(f"{argument}.startsWith({_literal(each)})" for each in folders)
    return f'({inside}) && !{argument}.contains("..")'


def _one_of(argument: str, values: Sequence[object]) -> str:
    return f"{argument} == {_literal(values[0])}" if len(values) == 1 else f"{argument} in {_literal(values)}"


def _argument(name: str) -> str:
    return f"args.{name}" if name.isascii() and name.isidentifier() else f"args[{_literal(name)}]"


def _is_literal(value: object) -> bool:
    """Whether an admin can read it in a rule."""
    if isinstance(value, str):
        return value.isprintable() and len(value) <= MAX_LITERAL_CHARACTERS
    return value is None or isinstance(value, bool)


def _literal(value: object) -> str:
    """An agent's text stays a text: CEL reads JSON's quotes and escapes as JSON does."""
    return json.dumps(value, ensure_ascii=False)
