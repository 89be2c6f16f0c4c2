"""What a person may respond in a tool's place: its JSON schema, and the check against that."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from json import loads
from typing import Any

from pydantic import PydanticUserError, TypeAdapter

from sayso import exactjson
from sayso.errors import InvalidArguments, InvalidDefinition
from sayso.feedback import ToolFeedback
from sayso.signatures import PlainSchema

TEXT = {"type": "string"}
"""The schema of a call that names none."""
MAX_FAULTS = 20
CHECKED_FORMATS = ("date", "email", "ipv4", "ipv6", "uuid")


def schema_of(given: Any) -> dict[str, Any]:
    """A JSON schema as it is, or that of a type."""
    if isinstance(given, Mapping):
        return dict(given)
    try:
        return TypeAdapter(given).json_schema(schema_generator=PlainSchema)
    except PydanticUserError as error:
        cause = str(error).splitlines()[0]
        raise InvalidDefinition(f"{given!r} has no JSON schema, so no form can ask for it: {cause}") from error


def check(call: ToolFeedback, response: Any) -> None:
    """Raises `InvalidArguments`. It is for this process's own schemas: a server runs submitted ones apart."""
    if faults := dict(islice(_faults(call.response_schema or {}, response, CHECKED_FORMATS), MAX_FAULTS)):
        raise InvalidArguments(faults, whole="response")


def check_edit(call: ToolFeedback, arguments: dict[str, Any]) -> dict[str, Any]:
    """The same for an edit of a call that has only its schema here. As on a server, no `format` is checked."""
    faults: dict[str, str] = {}
    # A flaw in a schema, such as a pattern that Python cannot read, never blocks its call.
    with suppress(Exception):
        faults.update(islice(_faults(call.schema, arguments, ()), MAX_FAULTS))
    if faults:
        raise InvalidArguments(faults)
    return arguments


def _faults(schema: Mapping[str, Any], response: Any, checked_formats: Iterable[str]) -> Iterator[tuple[str, str]]:
    # Imported late: they would add a third to the time that `import sayso` takes.
    import jsonschema
    import referencing

    exact_schema, exact_response = loads(exactjson.dumps([schema, response]), parse_float=_number)
    draft = jsonschema.validators.validator_for(exact_schema)
    # With an empty registry of its own, a reference is never fetched.
    formats = jsonschema.FormatChecker(checked_formats)
    validator = draft(exact_schema, registry=referencing.Registry(), format_checker=formats)
    for error in validator.iter_errors(exact_response):
        yield from _located(error)


def _located(error: Any) -> Iterator[tuple[str, str]]:
    path = [*map(str, error.absolute_path)]
    # An optional value is "this, or null". Its faults are those of the first choice.
    inner = [each for each in error.context if (each.validator, each.validator_value) != ("type", "null")]
    if len({each.relative_schema_path[0] for each in inner}) == 1:
        yield from (fault for each in inner for fault in _located(each))
    elif error.validator == "required" and isinstance(error.validator_value, list):
        missing = [name for name in error.validator_value if name not in error.instance]
        yield from ((".".join([*path, name]), "This field is required") for name in missing)
    else:
        yield ".".join(path), error.message


def _number(digits: str) -> int | Decimal:
    number = Decimal(digits)
    return int(number) if number == number.to_integral_value() else number
