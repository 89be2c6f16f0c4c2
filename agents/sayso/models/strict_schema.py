"""OpenAI's `response_format`, whose strict mode takes only closed objects in which every field is required."""

import re
from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any


def response_format(given: Mapping[str, Any]) -> dict[str, Any]:
    """Strict where the schema can be: one with a free-form object, or a tagged union, cannot."""
    schema = deepcopy(dict(given))
    parts = list(_parts(schema))
    is_strict = not any(map(_is_open, parts))
    if is_strict:
        for part in parts:
            part.pop("default", None)
            if "properties" in part:
                part |= {"required": list(part["properties"]), "additionalProperties": False}
    name = re.sub(r"[^A-Za-z0-9_-]", "", schema.get("title", ""))[:64] or "answer"
    return {"type": "json_schema", "json_schema": {"name": name, "strict": is_strict, "schema": schema}}


def _is_open(part: dict[str, Any]) -> bool:
    is_typed = bool(part.keys() & {"type", "$ref", "anyOf", "enum", "const"})
    return bool(part.get("additionalProperties")) or "oneOf" in part or not is_typed


def _parts(schema: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield schema
    named = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    listed = [*schema.get("anyOf", ()), *schema.get("prefixItems", ()), schema.get("items")]
    for part in named + listed:
        if isinstance(part, dict):
            yield from _parts(part)
