"""The process behind `schemas`. It reads `[schema, arguments]` on each line, and writes their faults.

With null for the arguments, it checks the schema alone. It imports nothing of Sayso's, so that it starts quickly.
"""

import json
import signal
import sys
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import Any

import referencing.exceptions
import referencing.jsonschema
from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators

CPU_SECONDS = 1
MAX_FAULTS = 20


def _faults(schema: dict[str, Any], arguments: Any) -> dict[str, str]:
    try:
        kind = validators.validator_for(schema, default=Draft202012Validator)
        kind.check_schema(schema)
        # With an empty registry of its own, a reference is never fetched.
        validator = kind(schema, registry=referencing.Registry())
        if arguments is None:
            root = referencing.Resource.from_contents(schema, referencing.jsonschema.DRAFT202012)
            _follow_references(root, referencing.Registry().resolver_with_root(root))
            list(validator.iter_errors({}))
            return {}
        return dict(
            islice((pair for error in validator.iter_errors(arguments) for pair in _located(error)), MAX_FAULTS)
        )
    except SchemaError as error:
        return {"": f"It is not a valid JSON schema. At {error.json_path}: {error.message[:300]}"}
    except referencing.exceptions.Unresolvable as error:
        return {"": f'The schema refers to "{error.ref[:200]}", which is not in it. Nothing is fetched'}
    except RecursionError:
        return {"": "The schema refers to itself without end"}
    except Exception as error:
        return {"": f"The schema cannot be applied: {type(error).__name__}: {str(error)[:200]}"}


def _follow_references(resource: referencing.Resource[Any], resolver: Any) -> None:
    for keyword in ("$ref", "$dynamicRef"):
        if isinstance(resource.contents, dict) and keyword in resource.contents:
            resolver.lookup(resource.contents[keyword])
    for each in resource.subresources():
        _follow_references(each, resolver.in_subresource(each))


def _located(error: ValidationError) -> Iterator[tuple[str, str]]:
    """A missing or unknown field is named by its own path, so that a form can show the fault beside it."""
    path = [*map(str, error.absolute_path)]
    given: Any = error.instance
    wanted: Any = error.validator_value
    schema: Any = error.schema
    if error.validator == "required" and isinstance(wanted, list):
        yield from ((".".join([*path, name]), "This field is required") for name in wanted if name not in given)
    elif error.validator == "additionalProperties" and "patternProperties" not in schema:
        unknown = (name for name in given if name not in schema.get("properties", {}))
        yield from ((".".join([*path, name]), "There is no such field") for name in unknown)
    else:
        yield ".".join(path), error.message if len(error.message) < 300 else f"It breaks the rule {error.validator}"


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
        answer = _faults(*json.loads(line, parse_float=_number))
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(json.dumps(answer), flush=True)
