"""Reads the objects of JSON or YAML that stands inside a text."""

import json
from collections.abc import Iterator
from typing import Any

from approvals.findings.call import Call

MAX_YAML_CHARACTERS = 20_000
MAX_YAML_NESTING = 100


def objects_in(text: str, call: Call) -> Iterator[tuple[str, dict[Any, Any]]]:
    """Each object at any depth, with the name that it stands under. Nothing, unless it is JSON or short YAML."""
    waiting: list[tuple[str, Any]] = [("", _loaded(text))]
    # Through an alias, YAML can hold itself, or one part a billion times.
    seen = set()
    while waiting:
        call.check_time()
        name, item = waiting.pop()
        if not isinstance(item, dict | list) or id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, dict):
            yield name, item
            waiting += [(str(key), member) for key, member in item.items()]
        else:
            waiting += [(name, member) for member in item]


def _loaded(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        pass
    if len(text) > MAX_YAML_CHARACTERS:
        return None
    import yaml

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        # The C loader builds its tree by recursion, and deep nesting would crash the process.
        depth = 0
        for event in yaml.parse(text, loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_YAML_NESTING:
                return None
        return list(yaml.load_all(text, loader))
    except (yaml.YAMLError, ValueError, RecursionError):
        return None
