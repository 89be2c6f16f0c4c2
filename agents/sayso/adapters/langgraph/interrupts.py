"""What an `interrupt()` is in the inbox, and what it returns once people have decided."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.tools import BaseTool
from langgraph.types import Interrupt
from pydantic import ValidationError

from sayso import exactjson, model_feedback, questions, responses
from sayso.adapters.langchain_shapes import schema_of
from sayso.errors import Rejected, describe
from sayso.feedback import QUESTION_RESULTS, QUESTION_TOOL, Fact, FeedbackResult, ToolFeedback, read_results
from sayso.remote.gated_call import digest

SchemaFor = Callable[[Any], Any]
"""From an interrupt's value to the type or JSON schema of its answer, or to `None` for any."""

_RESULTS = {
    "approve": FeedbackResult.APPROVED,
    "edit": FeedbackResult.EDITED,
    "reject": FeedbackResult.REJECTED,
    "respond": FeedbackResult.ANSWERED,
}
_QUESTION_KEYS = ("question", "prompt", "message", "instruction", "task")


@dataclass(frozen=True, slots=True)
class Question:
    """Any value that is no request of LangChain's. `interrupt()` returns the response."""

    card: ToolFeedback

    @property
    def cards(self) -> list[ToolFeedback]:
        """What is submitted."""
        return [self.card]

    def resume_value(self, decided: Sequence[ToolFeedback]) -> Any:
        """Raises `Rejected` or `Expired`: no value is sure to mean "no" to a graph, so it is not resumed."""
        return as_python(questions.response_to(decided[0]))


@dataclass(frozen=True, slots=True)
class ToolRequests:
    """From `HumanInTheLoopMiddleware`. `decisions` has those that it takes for each card."""

    cards: list[ToolFeedback]
    decisions: list[list[str]]
    is_batch: bool

    def resume_value(self, decided: Sequence[ToolFeedback]) -> Any:
        """Decisions go by position."""
        given = [_decision(call, allowed) for call, allowed in zip(decided, self.decisions, strict=True)]
        return {"decisions": given} if self.is_batch else given[0]


def read(
    interrupt: Interrupt, node: str, tools: Mapping[str, BaseTool], schema_for: SchemaFor
) -> Question | ToolRequests:
    """`tools` are those of the graph that could be found. Their schemas check edits. A card's id is only its place."""
    value, schema = as_json(interrupt.value), as_json(interrupt.response_schema)
    match value:
        case {"action_requests": [_, *_] as actions, "review_configs": [*configs]} if _is_batch(actions, configs):
            allowed = [config["allowed_decisions"] for config in configs]
            cards = [
                _card(str(number), action, allowed[number], schema_of(tools.get(action["name"])))
                for number, action in enumerate(actions)
            ]
            return ToolRequests(cards, allowed, is_batch=True)
        case {"type": "tool_approval", "name": str(), "args": dict()} if words := _decisions_in(schema):
            card = _card(place_of(value.get("tool_call_id")), value, words, _arguments_schema_in(schema))
            return ToolRequests([card], [words], is_batch=False)
    if schema is None and (given := schema_for(interrupt.value)) is not None:
        schema = responses.schema_of(given)
    return Question(_question(value, node, schema))


def place_of(tool_call_id: object) -> str:
    """How the id of a card for one call's request ends."""
    return f"call{digest(tool_call_id)[:12]}"


def is_in_batch(card: ToolFeedback) -> bool:
    """Its id then ends with its number there."""
    return card.id.rpartition("-")[2].isdecimal()


def gated_interruption_id(interrupt: Interrupt) -> str | None:
    """For the pause of a `SaysoMiddleware`, whose call is in the inbox already."""
    match interrupt.value:
        case {"interruption_id": str(found), "name": str(), **rest} if not rest:
            return found
    return None


def asked_again(card: ToolFeedback, cause: str) -> ToolFeedback:
    """The card, after the graph has refused what it was resumed with."""
    return replace(card, facts=(Fact(questions.REFUSED, exactjson.storable(cause)),))


def cause_of(refusal: Exception) -> str:
    """The faults in an answer, without pydantic's links and type names."""
    if isinstance(refusal, ValidationError):
        return str(questions.refusal(refusal))
    return describe(refusal)


def as_python(value: Any) -> Any:
    """With plain floats, which any checkpointer can store."""
    return json.loads(exactjson.dumps(value))


def as_json(value: object) -> Any:
    """As a card shows it."""
    try:
        return exactjson.parse(exactjson.dumps(exactjson.plain(value)))
    except ValueError:
        return exactjson.storable(repr(value))


def _question(value: Any, node: str, schema: Mapping[str, Any] | None) -> ToolFeedback:
    label = "question" if isinstance(value, str) else "value"
    arguments = value if isinstance(value, dict) else {label: value}
    texts = (arguments.get(key) for key in _QUESTION_KEYS)
    text = next((each for each in texts if isinstance(each, str) and each.strip()), f'"{node}" waits for an answer.')
    return ToolFeedback(
        "0", QUESTION_TOOL, arguments, description=text, allowed_results=QUESTION_RESULTS, response_schema=schema or {}
    )


def _is_batch(actions: Sequence[Any], configs: Sequence[Any]) -> bool:
    def fits(action: Any, config: Any) -> bool:
        match action, config:
            case {"name": str(), "args": dict()}, {"allowed_decisions": [*words]}:
                return bool(words) and all(word in list(_RESULTS) for word in words)
        return False

    return len(actions) == len(configs) and all(map(fits, actions, configs))


def _card(place: str, action: Mapping[str, Any], decisions: Sequence[str], schema: Mapping[str, Any]) -> ToolFeedback:
    name, description = action["name"], str(action.get("description") or "")
    # The middleware's own description repeats the arguments, and would go on showing the old ones after an edit.
    description = description.partition(f"\n\nTool: {name}\nArgs: ")[0]
    allowed = read_results(_RESULTS[word] for word in decisions)
    return ToolFeedback(place, name, action["args"], description=description, schema=schema, allowed_results=allowed)


def _decisions_in(schema: Mapping[str, Any] | None) -> list[str]:
    """One call's request names its decisions only in the schema of its answer: as that, or among its definitions."""
    parts = [schema, *schema.get("$defs", {}).values()] if schema else []
    named = [part.get("properties", {}).get("type", {}).get("const") for part in parts]
    return [word for word in _RESULTS if word in named]


def _arguments_schema_in(schema: Mapping[str, Any]) -> dict[str, Any]:
    definitions = schema.get("$defs", {})
    arguments = definitions.get("EditedAction", {}).get("properties", {}).get("args")
    if not arguments:
        return {}
    named = definitions.get(arguments.get("$ref", "").removeprefix("#/$defs/"))
    return {**(named or arguments), "$defs": definitions}


def _decision(call: ToolFeedback, allowed: Sequence[str]) -> dict[str, Any]:
    if call.is_approved and call.original_arguments is None:
        return {"type": "approve"}
    if call.is_approved:
        return {"type": "edit", "edited_action": {"name": call.name, "args": as_python(call.arguments)}}
    # Sayso always allows a rejection. Where the middleware does not, a response keeps the tool from running too.
    said = model_feedback.decision(call) or ""
    for kind in ("respond",) if call.is_answered else ("reject", "respond"):
        if kind in allowed:
            return {"type": kind, "message": said}
    raise Rejected(f'{said} The graph cannot go on: it takes no rejection of "{call.name}".')
