"""Describes some approved calls to one tool as conditions that hold for little else."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from approvals.findings.examination import Examination
from approvals.inspector.stored_calls import StoredCall
from approvals.inspector.suggestions import clauses

MIN_APPROVALS = 5
# Whatever follows these, they show something. Any other command is proposed only to the letter.
SHOWING = ("ls", "cat", "head", "tail", "wc", "grep", "git status")
MONEY = re.compile(r"amount|total|price|cost|cents", re.IGNORECASE)


@dataclass(slots=True)
class Pattern:
    """Its `clauses` must all hold. They may have `covered` a command or a query already.

    `free` are the arguments that may have any value of their shape, and `money` is one to budget.
    """

    calls: Sequence[StoredCall]
    label: str = "as usually approved"
    clauses: list[str] = field(default_factory=list)
    covered: str | None = None
    free: list[str] = field(default_factory=list)
    money: str | None = None


def patterns(approved: Sequence[StoredCall], refused: Sequence[StoredCall]) -> Iterator[Pattern]:
    """Each has enough approvals behind it. Whether it also fits a refused call is for the caller to find out."""
    by_arguments: defaultdict[frozenset[str], list[StoredCall]] = defaultdict(list)
    for each in approved:
        by_arguments[frozenset(each.call.arguments)].append(each)
    for names, calls in by_arguments.items():
        for pattern in _kinds(calls, refused):
            if len(pattern.calls) < MIN_APPROVALS or not all(map(clauses.is_literal, names)):
                continue
            bound = [_clause(pattern, name, refused) for name in sorted(names - {pattern.covered})]
            if all(bound):
                pattern.clauses += [*filter(None, bound), f"size(args) == {len(names)}", "!warned"]
                yield pattern


def _kinds(calls: Sequence[StoredCall], refused: Sequence[StoredCall]) -> Iterator[Pattern]:
    if command := _field_with("PROGRAMS", calls):
        yield from _commands(calls, command, refused)
    elif query := _field_with("SQL_STATEMENTS", calls):
        selects = [each for each in calls if set(_found_in(each).statements or ()) == {"SELECT"}]
        yield Pattern(selects, "SELECT", ['statements.all(each, each == "SELECT")'], covered=query)
    else:
        yield Pattern(calls)


def _found_in(stored: StoredCall) -> Examination:
    return Examination.read(stored.call.examination)


def _field_with(code: str, calls: Sequence[StoredCall]) -> str | None:
    """The outermost argument that has such a finding."""
    fields = (finding.field for each in calls for finding in _found_in(each).findings if finding.code == code)
    return next((each.partition(".")[0] for each in fields), None)


def _commands(calls: Sequence[StoredCall], name: str, refused: Sequence[StoredCall]) -> Iterator[Pattern]:
    texts = [each for each in calls if isinstance(each.call.arguments.get(name), str)]
    by_start: defaultdict[str | None, list[StoredCall]] = defaultdict(list)
    for each in texts:
        by_start[_showing(each.call.arguments[name], _found_in(each))].append(each)
    rest = by_start[None]
    for start in SHOWING:
        if len(by_start[start]) < MIN_APPROVALS:
            rest += by_start[start]
            continue
        program, _, subcommand = start.partition(" ")
        conditions = [f'programs == ["{program}"]']
        if subcommand:
            conditions.append(f'({clauses.argument(name)} + " ").startsWith("{start} ")')
        yield Pattern(by_start[start], start, conditions, covered=name)
    ruled_out = [each.call.arguments.get(name) for each in refused]
    commands = (each.call.arguments[name] for each in rest)
    if usual := clauses.recurring(each for each in commands if clauses.is_literal(each) and each not in ruled_out):
        alike = [each for each in texts if each.call.arguments[name] in usual]
        yield Pattern(alike, "usual commands", [clauses.one_of(name, usual)], covered=name)


def _showing(command: str, found: Examination) -> str | None:
    """The one of `SHOWING` that it is, with nothing chained."""
    starts = (each for each in SHOWING if f"{command} ".startswith(f"{each} "))
    return next((each for each in starts if found.programs == [each.split()[0]]), None)


def _clause(pattern: Pattern, name: str, refused: Sequence[StoredCall]) -> str | None:
    """`None` if the argument cannot be held to anything."""
    values = [each.call.arguments[name] for each in pattern.calls]
    if clauses.is_quantity(name, values):
        if MONEY.search(name) and name.isidentifier():
            pattern.money = pattern.money or name
        return clauses.in_range(name, values, (each.call.arguments.get(name) for each in refused))
    if clauses.is_place(name, values):
        if all(each == values[0] for each in values):
            return clauses.among_choices(name, values)
        return clauses.in_folders(name, values) or clauses.among_choices(name, values)
    if choices := clauses.among_choices(name, values):
        return choices
    pattern.free.append(name)
    return clauses.of_the_same_shape(name, values)
