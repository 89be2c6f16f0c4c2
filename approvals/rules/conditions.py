"""A rule's `when`, in CEL. The library for it is loaded only once a rule has a condition."""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from sayso import exactjson

VARIABLES = ("args", "tool", "agent", "owner", "metadata")

_BOUND = re.compile(r"\.\s*(?:all|exists|exists_one|map|filter)\s*\(\s*(\w+)")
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
            place = re.search(r"<input>:(\d+):(\d+): (.{0,70})", str(error))
            raise ValueError(f"It is not valid CEL{f', at column {place[2]}: {place[3]}' if place else ''}") from None
        names = set(self._program.variables())
        if unknown := sorted(names - {*VARIABLES, *_TYPES, *_BOUND.findall(source)}):
            raise ValueError(f'There is no "{unknown[0]}". Use {", ".join(VARIABLES)}, and put a text in quotes')
        self.reads_metadata = "metadata" in names

    def holds(self, scope: Any) -> bool:
        """Raises `Unanswerable`."""
        try:
            result = self._program.execute(scope)
        except (KeyError, IndexError):
            raise Unanswerable("it reads a field that the call does not have") from None
        except TypeError:
            raise Unanswerable("a value is not of the type that it expects") from None
        except Exception:
            raise Unanswerable("it uses a function that does not exist, or on a value that does not suit it") from None
        if not isinstance(result, bool):
            raise Unanswerable("it gives neither true nor false")
        return result


def scope(variables: Mapping[str, Any]) -> Any:
    """The variables, converted once for any number of conditions."""
    import cel

    return cel.Context(_for_cel(variables))


def _for_cel(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _for_cel(member) for key, member in value.items()}
    if isinstance(value, list):
        return [*map(_for_cel, value)]
    if not exactjson.is_number(value) or (isinstance(value, int) and -(2**63) <= value < 2**63):
        return value
    exact = Decimal(str(value))
    rounded = float(exact)
    # CEL has only doubles. Rounded to the nearest, 500.00000000000000001 would pass for 500.
    if (shown := Decimal(repr(rounded))) != exact and math.isfinite(rounded):
        return math.nextafter(rounded, math.inf if exact > shown else -math.inf)
    return rounded
