"""A rule's `when`, in CEL. The library for it is loaded only once a rule has a condition."""

import difflib
import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from sayso import exactjson

VARIABLES = ("args", "tool", "agent", "owner", "metadata")
# The library copies the list that `filter` or `map` builds at each step, and the store waits meanwhile.
MAX_BUILT = 1000

_BOUND = re.compile(r"\.\s*(?:all|exists|exists_one|map|filter)\s*\(\s*(\w+)")
_BUILDING = re.compile(r"\.\s*(?:map|filter)\s*\(")
_TEXT = re.compile(r"""([rR]?)("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')""")
_EXTENSIONS = ("lowerAscii", "upperAscii", "trim", "sum")
_FUNCTIONS = {
    *_EXTENSIONS,
    *("contains", "endsWith", "matches", "size", "startsWith"),
    *("bytes", "double", "duration", "dyn", "int", "string", "timestamp", "type", "uint"),
    *("getDate", "getDayOfMonth", "getDayOfWeek", "getDayOfYear", "getFullYear", "getMonth"),
    *("getHours", "getMinutes", "getSeconds", "getMilliseconds"),
}
_TYPES = {"bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"}


class Unanswerable(Exception):
    """A condition gave neither true nor false. The text holds none of the call's values."""


class Condition:
    """Making one raises `ValueError`, with the cause."""

    def __init__(self, source: str) -> None:
        import cel

        try:
            self._program = cel.compile(source)
        except ValueError as error:
            place = re.search(r"<input>:\d+:(\d+): (.{0,100}?)(?: expecting|$)", str(error), re.MULTILINE)
            where = f", at column {place[1]}: {place[2]}" if place else ""
            raise ValueError(f"It is not valid CEL{where}. Its operators include &&, ||, ! and ==") from None
        names = set(self._program.variables())
        if unknown := sorted(names - {*VARIABLES, *_TYPES, *_BOUND.findall(source)}):
            raise ValueError(f'There is no "{unknown[0]}". Use {", ".join(VARIABLES)}, and put a text in quotes')
        if name := min(filter(str.isalnum, set(self._program.functions()) - _FUNCTIONS), default=None):
            alike = difflib.get_close_matches(name, _FUNCTIONS, n=1)
            raise ValueError(f'There is no function "{name}"{f": write {alike[0]}" if alike else ""}')
        if "\b" in source or any(not raw and "\\b" in re.findall(r"\\.", text) for raw, text in _TEXT.findall(source)):
            raise ValueError("Its \\b is a backspace, and would match nothing. Write when = '... r\"\\b\" ...'")
        self._builds_lists = bool(_BUILDING.search(source))
        self.reads_metadata = "metadata" in names

    def holds(self, scope: "Scope") -> bool:
        """Raises `Unanswerable`."""
        if self._builds_lists and scope.longest > MAX_BUILT:
            raise Unanswerable(f"it uses filter or map, and the call has a list of over {MAX_BUILT:,} members")
        try:
            result = self._program.execute(scope.context)
        except (KeyError, IndexError):
            raise Unanswerable("it reads a field that the call does not have") from None
        except TypeError:
            raise Unanswerable("a value is not of the type that it expects") from None
        except Exception:
            raise Unanswerable("a function was given a value that does not suit it") from None
        if not isinstance(result, bool):
            raise Unanswerable("it gives neither true nor false")
        return result


class Scope:
    """The variables, converted once for any number of conditions."""

    def __init__(self, variables: Mapping[str, Any]) -> None:
        import cel.stdlib

        self.longest = 0
        functions: dict[str, Any] = {name: cel.stdlib.STDLIB_FUNCTIONS[name] for name in _EXTENSIONS}
        self.context = cel.Context(self._converted(variables), functions)

    def _converted(self, value: Any) -> Any:
        if not isinstance(value, Mapping | list):
            return _for_cel(value) if exactjson.is_number(value) else value
        self.longest = max(self.longest, len(value))
        if isinstance(value, list):
            return [*map(self._converted, value)]
        return {key: self._converted(member) for key, member in value.items()}


def _for_cel(value: float | Decimal) -> float:
    if isinstance(value, int) and -(2**63) <= value < 2**63:
        return value
    exact = Decimal(str(value))
    rounded = float(exact)
    # CEL has only doubles. Rounded to the nearest, 500.00000000000000001 would pass for 500.
    if (shown := Decimal(repr(rounded))) != exact and math.isfinite(rounded):
        return math.nextafter(rounded, math.inf if exact > shown else -math.inf)
    return rounded
