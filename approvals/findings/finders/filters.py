"""Warns of a filter that leaves nothing out, given to a tool that deletes or changes whatever it matches."""

import re
from collections.abc import Iterator

from approvals.findings import Call, Finding, warning
from approvals.findings.sql.script import read
from approvals.findings.words import words_in

MAX_CONDITION_CHARACTERS = 5000

_WRITES = {"delete", "remove", "purge", "destroy", "erase", "update", "patch", "archive", "cancel", "deactivate"}
_FILTERS = {
    "filter",
    "filters",
    "where",
    "condition",
    "conditions",
    "criteria",
    "selector",
    "match",
    "query",
    "prefix",
    "pattern",
}
_ACTION_NAMES = {"action", "operation", "op", "method"}
_WILDCARD = re.compile(r"\s*+(?:\*+|\*\*/\*|%+|\*:\*|\^?\.[*+]\$?|\{\s*+\})\s*+")


def find(call: Call) -> Iterator[Finding]:
    actions = [call.tool, *(each.value for each in call.texts if each.name in _ACTION_NAMES)]
    if all(_WRITES.isdisjoint(words_in(action)) for action in actions):
        return
    # With an id beside it, an empty filter is only an option that was left unused.
    has_id = any(given and _is_id_of_subject(name, call.tool) for name, given in call.arguments.items())
    for value in call.values:
        call.check_time()
        is_item = value.parent is not None and value.parent.name == value.name
        if _FILTERS.isdisjoint(words_in(value.name)[:1]) or is_item or (has_id and not value.value):
            continue
        if value.parent and value.parent.name in ("set", "$set", "data", "values", "fields", "changes", "update"):
            continue
        if words_in(value.name)[-1] in {*_FILTERS, "clause", "expression"} and _matches_all(value.value, call):
            yield warning("FILTER_MATCHES_ALL", value, "This filter leaves nothing out, so every record is affected.")


def _is_id_of_subject(name: str, tool: str) -> bool:
    """As `id` is, or `dashboard_id` for `update_dashboard`."""
    words = words_in(name)
    return words[-1:] in (("id",), ("ids",)) and set(words[:-1]) <= set(words_in(tool)[-1:])


def _matches_all(condition: object, call: Call) -> bool:
    if isinstance(condition, list):
        return all(_matches_all(each, call) for each in condition)
    if isinstance(condition, dict):
        column, operator = (
            condition.get("column", condition.get("field")),
            condition.get("op", condition.get("operator")),
        )
        if isinstance(column, str) and isinstance(operator, str):
            return _passes_all(operator, condition.get("value"), is_key=column in ("id", "_id"))
        return all(_part_matches_all(str(key), part, call) for key, part in condition.items())
    if not isinstance(condition, str):
        return condition is True
    if not condition.strip() or _WILDCARD.fullmatch(condition):
        return True
    if len(condition) > MAX_CONDITION_CHARACTERS:
        return False
    clause = re.sub(r"(?i)^\s*+where\b", "", condition)
    script = read(f"DELETE FROM records WHERE {clause}", call)  # noqa: S608 - it is parsed, and never run.
    return bool(script.statements[0].unfiltered)


def _part_matches_all(key: str, part: object, call: Call) -> bool:
    name = key.lower().lstrip("$")
    if name == "or" and isinstance(part, list):
        return any(_matches_all(each, call) for each in part)
    if name in ("and", "match_all", "where", "expr", "query"):
        return _matches_all(part, call)
    if isinstance(part, str):
        return bool(_WILDCARD.fullmatch(part))
    if not isinstance(part, dict):
        return False
    tests = {str(operator).lstrip("$"): operand for operator, operand in part.items()}
    return all(_passes_all(operator, operand, is_key=name in ("id", "_id")) for operator, operand in tests.items())


def _passes_all(operator: str, operand: object, *, is_key: bool) -> bool:
    if operator in ("regex", "like", "ilike", "contains", "startsWith"):
        return isinstance(operand, str) and (not operand or bool(_WILDCARD.fullmatch(operand)))
    if operator in ("nin", "notIn"):
        return operand == []
    if operator == "exists":
        return is_key and operand is True
    return is_key and operator in ("ne", "neq", "not", "gt", "gte") and operand in (None, "", 0, -1)
