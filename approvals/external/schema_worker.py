"""The process behind `schemas`. It reads `[schema, arguments, *formats]` on each line, and writes a `Report`'s fields.

With null for the arguments, it tries the schema alone. Only the formats that are named are checked.
It imports neither Django nor `sayso`, to start quickly.
"""

import json
import signal
import sys
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import islice
from typing import Any

import referencing
from jsonschema import FormatChecker, ValidationError

from approvals.external.schema_flaws import Flaw, Repair

CPU_SECONDS = 1
MAX_FAULTS = 20
MAX_FLAWS_NAMED = 3
NULL = {"type": "null"}


def report(job: bytes | str) -> dict[str, Any]:
    try:
        schema, arguments, *formats = json.loads(job, parse_float=_number)
        repair = Repair(schema)
        # With an empty registry of its own, a reference is never fetched.
        validator = repair.draft(schema, registry=referencing.Registry(), format_checker=FormatChecker(formats))
        if arguments is None:
            # References that loop or multiply show themselves on any value.
            list(validator.iter_errors({}))
            for target in repair.targets.values():
                list(validator.descend({}, target.contents, resolver=target.resolver))
            return {"note": _note(repair.flaws)}
        faults = (pair for error in validator.iter_errors(arguments) for pair in _located(error))
        return {"faults": dict(islice(faults, MAX_FAULTS))}
    except RecursionError:
        return {"failure": "refers to itself without end"}
    except Exception as error:
        return {"failure": f"could not be applied ({type(error).__name__})"}


def _note(flaws: Sequence[Flaw]) -> str:
    if not flaws:
        return ""
    named = [f"{_shortened(flaw.place)} ({flaw.cause})" for flaw in flaws[:MAX_FLAWS_NAMED]]
    if len(flaws) > MAX_FLAWS_NAMED:
        named.append(f"{len(flaws) - MAX_FLAWS_NAMED} more")
    return f"Edits are checked against the tool's schema, except for: {'; '.join(named)}."


def _shortened(place: str) -> str:
    return place if len(place) <= 80 else f"…{place[-79:]}"


def _located(error: ValidationError) -> Iterator[tuple[str, str]]:
    """A missing field is named by its own path, so that a form can show the fault beside it."""
    path = [*map(str, error.absolute_path)]
    given: Any = error.instance
    wanted: Any = error.validator_value
    if error.validator == "required" and isinstance(wanted, list):
        yield from ((".".join([*path, name]), "This field is required") for name in wanted if name not in given)
    elif error.validator == "anyOf" and _is_optional(wanted):
        # An optional value: the fault is that of its one real choice.
        choice = 1 - wanted.index(NULL)
        yield from (pair for each in error.context or () if each.schema_path[0] == choice for pair in _located(each))
    else:
        yield ".".join(path), error.message if len(error.message) < 300 else f"It breaks the rule {error.validator}"


def _is_optional(choices: list[Any]) -> bool:
    return len(choices) == 2 and NULL in choices and all(isinstance(each, dict) for each in choices)


class _Number(Decimal):
    """Exact, so that 0.07 is a multiple of 0.01."""

    __repr__ = Decimal.__str__


def _number(digits: str) -> int | Decimal:
    number = _Number(digits)
    return int(number) if number == number.to_integral_value() else number


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # It ends with the server, when its input does.
    for line in sys.stdin.buffer:
        # The signal's default action kills the process, even inside a regular expression.
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        answer = report(line)
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(json.dumps(answer), flush=True)
