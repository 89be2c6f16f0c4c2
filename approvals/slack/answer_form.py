"""Asks for an answer with Slack's inputs, if they can hold every part of its schema, and reads what was given.

Whether an answer fits is not decided here. It is checked against the schema, as one from the inbox is.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from approvals.slack import blocks
from approvals.slack.blocks import Block
from approvals.slack.payloads import Entered
from approvals.slack.showing import Showing
from sayso import FeedbackResult, exactjson, responses
from sayso.errors import InvalidArguments

MAX_FIELDS = 20
MAX_OPTIONS = 100
MAX_RADIO_BUTTONS = 10
MAX_TEXT_CHARACTERS = 3000
MAX_WORDS_CHARACTERS = 300

_WORDS = {"title", "description", "default", "examples", "$defs", "$schema", "type"}
_BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"}
_OF_A_VALUE = _WORDS | _BOUNDS | {"enum", "format", "pattern"}
_OF_AN_OBJECT = _WORDS | {"properties", "required", "additionalProperties"}


class _DoesNotFit(Exception):
    """A schema may come from anyone, and hold any JSON."""


@dataclass(frozen=True, slots=True)
class Field:
    """One input. `key` is `None` if it is the whole answer. Each of its `options` is a label and a value."""

    block_id: str
    key: str | None
    label: str
    hint: str
    kind: str
    options: list[tuple[str, object]]
    is_required: bool

    def block(self) -> Block:
        block = {"type": "input", "block_id": self.block_id, "label": blocks.plain(self.label)}
        hint = {"hint": blocks.plain(self.hint)} if self.hint else {}
        return {**block, **hint, "optional": not self.is_required, "element": self._element() | {"action_id": "value"}}

    def _element(self) -> Block:
        if self.options:
            kind = "radio_buttons" if len(self.options) <= MAX_RADIO_BUTTONS else "static_select"
            labels = [label for label, _ in self.options]
            options = [{"text": blocks.plain(label), "value": str(index)} for index, label in enumerate(labels)]
            return {"type": kind, "options": options}
        if self.kind == "date":
            return {"type": "datepicker"}
        # Also for a number, since Slack does not say that its own input keeps every digit.
        is_prose = self.key is None and self.kind == "string"
        return {"type": "plain_text_input", "multiline": is_prose, "max_length": MAX_TEXT_CHARACTERS}

    def read(self, typed: str) -> object:
        """The value of what was typed, or of an option's number."""
        if self.options:
            by_number = {str(index): value for index, (_, value) in enumerate(self.options)}
            if typed in by_number:
                return by_number[typed]
            raise InvalidArguments({self.key or "": "Choose one of the options"}, whole="response")
        if self.kind in ("string", "date"):
            return typed
        with suppress(ValueError):
            if exactjson.is_number(number := exactjson.parse(typed)):
                return number
        raise InvalidArguments({self.key or "": "Give a number, such as 12 or 0.5"}, whole="response")


@dataclass(frozen=True, slots=True)
class AnswerForm:
    """One value, or an object of such values."""

    fields: list[Field]
    about: str = ""

    @classmethod
    def of(cls, showing: Showing) -> Self | None:
        """`None` if the call takes no answer, or only its card can ask for one."""
        if FeedbackResult.ANSWERED not in showing.row.allowed_results:
            return None
        root = responses.TEXT if showing.row.response_schema is None else showing.row.response_schema
        try:
            schema = _resolved(root, root)
            if schema.get("type") != "object":
                return cls([_field(showing, schema, None, 0, is_required=True)])
            return cls(_fields(showing, schema, root), _words(showing, schema.get("description")))
        except _DoesNotFit:
            return None

    @property
    def options(self) -> list[tuple[str, object]]:
        """If the whole answer is a choice that needs no explaining."""
        first = self.fields[0]
        return first.options if first.key is None and not first.hint else []

    def read(self, entered: Mapping[str, Entered]) -> object:
        """The response, from the inputs by their block ids. Those that were left empty are left out."""
        given = {}
        for field in self.fields:
            if typed := entered.get(field.block_id, Entered()).text:
                given[field.key] = field.read(typed)
        return given.get(None) if self.fields[0].key is None else given

    def faults(self, error: InvalidArguments) -> dict[str, str]:
        """By block id. A fault of the whole answer goes to the first."""
        block_ids = {field.key: field.block_id for field in self.fields}
        return {block_ids.get(path, self.fields[0].block_id): fault for path, fault in error.fields.items()}


def _fields(showing: Showing, schema: Mapping[str, Any], root: Mapping[str, Any]) -> list[Field]:
    properties, required = schema.get("properties"), schema.get("required", [])
    if schema.keys() - _OF_AN_OBJECT or schema.get("additionalProperties"):
        raise _DoesNotFit
    if not (isinstance(properties, dict) and isinstance(required, list) and 0 < len(properties) <= MAX_FIELDS):
        raise _DoesNotFit
    if not all(isinstance(key, str) and key in properties for key in required):
        raise _DoesNotFit
    fields = []
    for number, (key, given) in enumerate(properties.items()):
        own = given if key in required else _without_null(given)
        fields.append(_field(showing, _resolved(own, root), key, number, is_required=key in required))
    return fields


def _field(showing: Showing, schema: Mapping[str, Any], key: str | None, number: int, *, is_required: bool) -> Field:
    if schema.keys() - _OF_A_VALUE:
        raise _DoesNotFit
    kind, options = schema.get("type"), _options(showing, schema)
    if not options and kind not in ("string", "integer", "number"):
        raise _DoesNotFit
    if kind == "string" and schema.get("format") == "date":
        kind = "date"
    label = "Your answer" if key is None else _words(showing, schema.get("title")) or _words(showing, key)
    hints = [_words(showing, schema.get("description"))]
    if not is_required and schema.get("default") is not None:
        hints.append(_words(showing, f"Left empty, it is {exactjson.dumps(schema['default'])}."))
    if not label:
        raise _DoesNotFit
    return Field(f"field-{number}", key, label, " ".join(hints).strip(), str(kind), options, is_required)


def _options(showing: Showing, schema: Mapping[str, Any]) -> list[tuple[str, object]]:
    if "enum" not in schema:
        return [("Yes", True), ("No", False)] if schema.get("type") == "boolean" else []
    values = schema["enum"]
    if not (isinstance(values, list) and 0 < len(values) <= MAX_OPTIONS) or None in values:
        raise _DoesNotFit
    # Otherwise "1" and 1, or "a" and "a ", would look the same.
    are_words = all(isinstance(each, str) and each and each == " ".join(each.split()) for each in values)
    options = []
    for value in values:
        label = showing.exactly(value if are_words else exactjson.dumps(value))
        if label is None or not blocks.fits(label, blocks.MAX_LABEL_CHARACTERS):
            raise _DoesNotFit
        options.append((label, value))
    if len(dict(options)) < len(options):
        raise _DoesNotFit
    return options


def _words(showing: Showing, given: object) -> str:
    """A title or a description. One that was cut might have said what the field means."""
    text = " ".join(given.split()) if isinstance(given, str) else ""
    if not text:
        return ""
    shown = showing.exactly(text)
    if shown is None or not blocks.fits(shown, MAX_WORDS_CHARACTERS):
        raise _DoesNotFit
    return shown


def _without_null(given: object) -> object:
    """A field that may be left out need not also be null."""
    match given:
        case {"anyOf": [dict() as own, {"type": "null"}], **rest} if rest.keys() <= _WORDS:
            return own | rest
    return given


def _resolved(given: object, root: Mapping[str, Any]) -> Mapping[str, Any]:
    """With a reference into `$defs` followed, as pydantic writes one for an enum."""
    if not isinstance(given, dict):
        raise _DoesNotFit
    if "$ref" not in given:
        return given
    own = {keyword: value for keyword, value in given.items() if keyword != "$ref"}
    definitions = root.get("$defs")
    named = definitions.get(str(given["$ref"]).removeprefix("#/$defs/")) if isinstance(definitions, dict) else None
    if not isinstance(named, dict) or own.keys() - _WORDS:
        raise _DoesNotFit
    # Its title is its type's name, and not the field's.
    return {**named, "title": None, **own}
