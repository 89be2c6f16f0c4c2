"""What a reviewer is told of an MCP tool: what its server claims of it, and whether that has changed."""

from collections.abc import Collection, Iterator
from typing import Any

from django.db.models import QuerySet

from approvals.db.prepared import prepared
from approvals.models import McpTool
from approvals.serializers.submissions import GatedCallBody
from sayso import ToolCall, ToolFeedback, ask_person, cards, exactjson
from sayso.mcp.wire import Definition
from sayso.remote.gated_call import digest

CALL_ID = "call"

_PARTS = {
    "title": "title",
    "description": "description",
    "inputSchema": "input schema",
    "outputSchema": "output schema",
    "annotations": "annotations",
}
_HINTS = {
    "readOnlyHint": ("only reads", "changes things"),
    "destructiveHint": ("may delete or overwrite", "only adds"),
    "idempotentHint": ("is safe to repeat", "has its effect each time"),
    "openWorldHint": ("reaches outside systems", "stays in its own system"),
}


def digest_of(definition: Definition) -> str:
    """Of the parts that a reviewer or a model goes by. A new icon is no change."""
    return digest([definition.get(part) for part in _PARTS])


def accepted(key: str, first_seen: Definition) -> Definition:
    """The definition with which a call's is compared. See `McpTool`."""
    for definition in _definitions(key):
        return dict(definition)
    # The transaction has no lock on this table, so another server may be storing the same.
    McpTool.objects.bulk_create([McpTool(key=key, definition=first_seen)], ignore_conflicts=True)
    return first_seen


@prepared
def _definitions(key: str) -> QuerySet[McpTool, Any]:
    return McpTool.objects.filter(key=key).values_list("definition", flat=True)


def all_accepted(keys: Collection[str]) -> dict[str, Definition]:
    """Those that are stored, by key."""
    return {key: row.definition for key, row in McpTool.objects.in_bulk(list(keys), field_name="key").items()}


def accept(key: str, definition: Definition) -> None:
    """Note that a person has approved a call under this definition."""
    if changed_parts(accepted(key, definition), definition):
        McpTool.objects.filter(key=key).update(definition=definition)


def changed_parts(before: Definition, now: Definition) -> list[str]:
    """Their names, in words."""
    return [words for part, words in _PARTS.items() if not exactjson.same(before.get(part), now.get(part))]


def warning(before: Definition, now: Definition) -> str:
    """For the top of a new call's card. It is empty if nothing has changed."""
    if parts := changed_parts(before, now):
        return f"This tool's definition has changed since it was last seen: its {', '.join(parts)}."
    return ""


def card(tool: str, arguments: dict[str, Any], definition: Definition, before: Definition) -> ToolFeedback:
    """The call as it is shown, within the limits of any other submission."""
    shown = GatedCallBody(
        id=CALL_ID,
        name=tool,
        arguments=arguments,
        description=definition.get("description"),
        facts=dict([*_claims(definition), *_earlier_claims(before, definition)]),
        schema=_object(definition.get("inputSchema")),
    )
    return shown.parsed()


def question(arguments: dict[str, Any]) -> ToolFeedback:
    """A call to Sayso's own `ask_person`. Raises `InvalidArguments`."""
    call = ToolCall(ask_person.name, ask_person.signature.normalise(arguments), CALL_ID)
    return cards.of(call, ask_person.review(call.arguments), ask_person.schema)


def bare_call(definition: Definition) -> ToolFeedback:
    """A call that has only the tool's schema, for that to be checked."""
    return ToolFeedback(CALL_ID, "", {}, schema=_object(definition.get("inputSchema")))


def title(definition: Definition) -> str:
    """Older servers give it among the annotations."""
    return str(definition.get("title") or _object(definition.get("annotations")).get("title") or "")


def hints(definition: Definition) -> str:
    """Its annotations in words, such as "only reads (readOnlyHint)"."""
    given = _object(definition.get("annotations"))
    said = []
    for hint, (yes, no) in _HINTS.items():
        if hint in given:
            said.append(f"{yes} ({hint})" if given[hint] else f"{no} (not {hint})")
    return ", ".join(said)


def _claims(definition: Definition) -> Iterator[tuple[str, str]]:
    if title(definition):
        yield "Title", title(definition)
    if hints(definition):
        yield "Annotations", hints(definition)


def _earlier_claims(before: Definition, now: Definition) -> Iterator[tuple[str, object]]:
    parts = changed_parts(before, now)
    for part, words in _PARTS.items():
        if words in parts:
            value = hints(before) if part == "annotations" else before.get(part)
            yield f"{words.capitalize()} before", value or "(none)"


def _object(value: object) -> dict[str, Any]:
    """A definition from `sayso-mcp` is its account's word, and may have any shape."""
    return value if isinstance(value, dict) else {}
