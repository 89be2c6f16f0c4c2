"""A rule's `when` and a budget's `sum` and `per`, in CEL. The library for it is loaded only once a rule has one."""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from approvals.rules.cel import syntax
from approvals.rules.cel.loops import Loops
from sayso import exactjson

FROM_FINDERS = ("findings", "warned", "programs", "statements")
VARIABLES = ("args", "tool", "agent", "owner", "metadata", *FROM_FINDERS)
# The library copies the list that `filter` or `map` builds at each step, and the store waits meanwhile.
MAX_BUILT = 1000

_TEXTS = {"programs": "shell command", "statements": "SQL"}
_BUILDING = re.compile(r"\.\s*(?:map|filter)\s*\(")


class Unanswerable(Exception):
    """An expression failed, or gave a value of the wrong type. The text holds none of the call's values."""


class Expression:
    """One that cannot be used has its cause in `fault`, and fails on every call."""

    def __init__(self, source: str) -> None:
        from approvals.rules.cel import programs

        self.fault = ""
        self.reads_metadata = self.is_constant = False
        self.reads_from_finders: set[str] = set()
        self.argument_names: set[str] = set()
        self._builds_lists = bool(_BUILDING.search(source))
        try:
            self._program = programs.build(source, VARIABLES)
        except ValueError as error:
            self.fault = str(error)
        else:
            self.reads_metadata = "metadata" in self._program.variables()
            self.reads_from_finders = set(FROM_FINDERS).intersection(self._program.variables())
            self.is_constant = set(VARIABLES).isdisjoint(self._program.variables())
            self.argument_names = set(syntax.fields_of("args", syntax.parse(source)))

    def holds(self, scope: "Scope") -> bool:
        """For a condition. Raises `Unanswerable`."""
        result = self.value(scope)
        if not isinstance(result, bool):
            raise Unanswerable("it gives neither true nor false")
        return result

    def value(self, scope: "Scope") -> object:
        """Raises `Unanswerable`."""
        if self.fault:
            raise Unanswerable(f"its condition is no longer accepted, and an admin must mend it. {self.fault}")
        if self._builds_lists and scope.longest > MAX_BUILT:
            raise Unanswerable(f"it uses filter or map, and the call has a list of over {MAX_BUILT:,} members")
        scope.loops.begin()
        try:
            return self._program.execute(scope.context)
        except Exception as error:
            raise Unanswerable(self._cause(error, scope)) from None

    def _cause(self, error: Exception, scope: "Scope") -> str:
        if missing := sorted(self.reads_from_finders - scope.names):
            return f"it reads {missing[0]}, and the call has no {_TEXTS[missing[0]]} that is fully understood"
        if isinstance(error, KeyError | IndexError):
            return "it reads a field that the call does not have"
        if isinstance(error, TypeError):
            return "a value is not of the type that it expects"
        return scope.loops.trouble or "a function was given a value that does not suit it"


class Scope:
    """The variables, converted once for any number of conditions."""

    def __init__(self, variables: Mapping[str, Any]) -> None:
        from approvals.rules.cel import programs

        self.names = set(variables)
        self.longest = 0
        self.loops = Loops()
        self.context = programs.context(self._converted(variables), self.loops)

    def _converted(self, value: Any) -> Any:
        if not isinstance(value, Mapping | list):
            return _for_cel(value) if exactjson.is_number(value) else value
        self.longest = max(self.longest, len(value))
        if isinstance(value, list):
            return [*map(self._converted, value)]
        return {key: self._converted(member) for key, member in value.items()}


def _for_cel(value: float | Decimal) -> float:
    # The lowest 64-bit integer goes as a double too, since the library negates it to itself.
    if isinstance(value, int) and abs(value) < 2**63:
        return value
    exact = Decimal(str(value))
    rounded = float(exact)
    # CEL has only doubles. Rounded to the nearest, 500.00000000000000001 would pass for 500.
    if (shown := Decimal(repr(rounded))) != exact and math.isfinite(rounded):
        return math.nextafter(rounded, math.inf if exact > shown else -math.inf)
    return rounded
