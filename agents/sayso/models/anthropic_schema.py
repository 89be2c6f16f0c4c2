"""Anthropic's `output_config.format`, which takes a subset of JSON Schema and has no lenient mode.

A constraint outside the subset, such as `maximum`, is left out. The model still reads it in its prompt, and Sayso
checks the answer against all of the schema.
"""

from collections.abc import Mapping
from typing import Any

_KEPT = ("type", "title", "description", "enum", "const", "required")
_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid")

Schema = Mapping[str, Any]


class _Inexpressible(Exception):
    """The subset would forbid answers that the schema allows."""


def output_format(schema: Schema) -> dict[str, Any] | None:
    """`None` for a schema with a `dict`, an `Any`, a tuple or recursion, which the prompt alone then asks for."""
    definitions = schema.get("$defs", {})
    try:
        _refuse_recursion(schema, definitions, (), set())
        return {"type": "json_schema", "schema": _narrowed(schema)}
    except _Inexpressible:
        return None


def _narrowed(part: Schema | bool) -> dict[str, Any]:
    if isinstance(part, bool) or not part.keys() & {"type", "$ref", "anyOf", "oneOf", "enum", "const"}:
        raise _Inexpressible
    narrowed = {name: part[name] for name in (("$ref", "description") if "$ref" in part else _KEPT) if name in part}
    if "$defs" in part:
        narrowed["$defs"] = {name: _narrowed(each) for name, each in part["$defs"].items()}
    if choices := part.get("anyOf") or part.get("oneOf"):
        narrowed["anyOf"] = [_narrowed(each) for each in choices]
    if part.get("format") in _FORMATS:
        narrowed["format"] = part["format"]
    if part.get("type") == "object":
        if "properties" not in part or part.get("additionalProperties"):
            raise _Inexpressible
        narrowed["properties"] = {name: _narrowed(each) for name, each in part["properties"].items()}
        narrowed["additionalProperties"] = False
    if part.get("type") == "array":
        narrowed["items"] = _narrowed(part.get("items", True))
        if part.get("minItems") in (0, 1):
            narrowed["minItems"] = part["minItems"]
    return narrowed


def _refuse_recursion(part: object, definitions: Schema, inside: tuple[str, ...], cleared: set[str]) -> None:
    match part:
        case {"$ref": str(reference)}:
            name = reference.rpartition("/")[2]
            if name in inside:
                raise _Inexpressible
            if name not in cleared:
                _refuse_recursion(definitions.get(name), definitions, (*inside, name), cleared)
                cleared.add(name)
        case dict() | list():
            for member in part.values() if isinstance(part, dict) else part:
                _refuse_recursion(member, definitions, inside, cleared)
