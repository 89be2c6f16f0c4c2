"""A tool's parameters: their JSON schema, and the normal form of their values."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime, time
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from sayso import exactjson
from sayso.callables import is_context
from sayso.errors import InvalidArguments, InvalidDefinition, describe

_BY_NAME = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
_WORDING = {"extra_forbidden": "There is no such field", "missing": "This field is required"}


class PlainSchema(GenerateJsonSchema):
    """A schema with no more in it than a model or a form can use."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> JsonSchemaValue:
        # pydantic offers "number or string"; models and forms do better with one type.
        choices = super().decimal_schema(schema).get("anyOf", ())
        return next((choice for choice in choices if choice.get("type") == "number"), {"type": "number"})


class Form:
    """Named values that a pydantic model checks."""

    def __init__(self, model: type[BaseModel], defaults: Mapping[str, Any] | None = None) -> None:
        self._model = model
        self._defaults = defaults or {}

    def normalise(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments as they will be shown and run: converted, with defaults filled in, in their given order."""
        complete = exactjson.plain(self._validate(arguments))
        normal = {
            name: _as_written(arguments.get(name), complete[name])
            for name in (*arguments, *complete)
            if name in complete
        }
        # The tool is run from the stored form. A validator that changed it again would run what nobody saw.
        again = exactjson.plain(self._validate(normal))
        if changed := [name for name in normal if not exactjson.same(normal[name], again[name])]:
            raise InvalidArguments(dict.fromkeys(changed, "Its validator changes the value each time it is checked"))
        return normal

    def normalise_edit(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """As `normalise`, but nothing is converted or dropped: an edit runs without being shown again."""
        faults: dict[str, str] = {}
        try:
            self._model.model_validate_json(exactjson.dumps(self._without_unset(arguments)), strict=True)
        except ValidationError as error:
            # pydantic's JSON reader rounds numbers, so only its word on types and fields is taken.
            faults = faults_of(error, only=("_type", "missing", "extra_forbidden"))
        except Exception as error:
            raise InvalidArguments({"": describe(error)}) from error
        try:
            normal = self.normalise(arguments)
        except InvalidArguments as error:
            raise InvalidArguments(error.fields | faults) from None
        faults = dict(surprises(exactjson.plain(dict(arguments)), normal)) | faults
        if faults:
            raise InvalidArguments(faults)
        return normal

    def _validate(self, arguments: Mapping[str, Any]) -> BaseModel:
        try:
            return self._model.model_validate(exactjson.plain(self._without_unset(arguments)))
        except ValidationError as error:
            raise InvalidArguments(faults_of(error)) from None
        except Exception as error:  # A user's validator may raise anything.
            raise InvalidArguments({"": describe(error)}) from error

    def _without_unset(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        # `limit: int = None` is common, and its own default must stay valid once it is written out.
        return {
            name: value for name, value in arguments.items() if not (value is None is self._defaults.get(name, ...))
        }


class Signature(Form):
    """The parameters of one function."""

    def __init__(self, function: Callable[..., Any], tool_name: str, descriptions: Mapping[str, str | None]) -> None:
        try:
            parameters = inspect.signature(function, eval_str=True).parameters.values()
            self.context_names = [each.name for each in parameters if is_context(each.annotation)]
            # Fields are numbered and aliased, so that a parameter may be called `json` or `schema`.
            self._names = {f"p{n}": each.name for n, each in enumerate(parameters) if not is_context(each.annotation)}
            fields = {
                f"p{n}": _field(each, descriptions.get(each.name))
                for n, each in enumerate(parameters)
                if f"p{n}" in self._names
            }
            config = ConfigDict(extra="forbid", allow_inf_nan=False, validate_default=False)
            model = create_model(tool_name, __config__=config, **fields)
            schema = model.model_json_schema(schema_generator=PlainSchema)
        except (NameError, PydanticUserError, InvalidDefinition) as error:
            cause = str(error).splitlines()[0]
            raise InvalidDefinition(f'The parameters of tool "{tool_name}" have no JSON schema: {cause}') from error
        self.schema: dict[str, Any] = {key: value for key, value in schema.items() if key != "title"}
        super().__init__(model, {each.name: each.default for each in parameters})

    def bind(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The Python values to call the function with, which share nothing with `arguments`."""
        values = self._validate(arguments)
        return {name: getattr(values, field) for field, name in self._names.items()}


def _field(parameter: inspect.Parameter, description: str | None) -> Any:
    if parameter.kind not in _BY_NAME:
        raise InvalidDefinition(f'"{parameter}" cannot be passed by name.')
    annotation = Any if parameter.annotation is parameter.empty else parameter.annotation
    described = {"description": description} if description else {}
    default = ... if parameter.default is parameter.empty else parameter.default
    return Annotated[annotation, Field(alias=parameter.name, **described)], default  # type: ignore[call-overload]


def faults_of(error: ValidationError, only: tuple[str, ...] = ("",)) -> dict[str, str]:
    """pydantic's faults, by dotted path."""
    return {
        ".".join(map(str, fault["loc"])): _WORDING.get(fault["type"], fault["msg"])
        for fault in error.errors()
        if fault["type"].endswith(only)
    }


def _as_written(given: object, normal: Any) -> Any:
    """The normal value, with the given digits and key order wherever they mean the same."""
    if isinstance(given, dict) and isinstance(normal, dict):
        return {key: _as_written(given.get(key), normal[key]) for key in (*given, *normal) if key in normal}
    if isinstance(given, list) and isinstance(normal, list) and len(given) == len(normal):
        return [_as_written(*pair) for pair in zip(given, normal, strict=True)]
    return given if isinstance(normal, float) and exactjson.same(given, normal) else normal


def surprises(given: object, normal: object, path: str = "") -> Iterator[tuple[str, str]]:
    """Where the tool would get something other than what was written, and what that is."""
    if isinstance(given, dict) and isinstance(normal, dict):
        for name, member in given.items():
            if name in normal:
                yield from surprises(member, normal[name], f"{path}{name}.")
            else:
                yield f"{path}{name}", _WORDING["extra_forbidden"]
    elif isinstance(given, list) and isinstance(normal, list) and _members(given) == _members(normal):
        return
    elif isinstance(given, list) and isinstance(normal, list) and len(given) == len(normal):
        for index, pair in enumerate(zip(given, normal, strict=True)):
            yield from surprises(*pair, f"{path}{index}.")
    elif not _reads_alike(given, normal):
        yield (
            path.rstrip("."),
            f"This would run as {exactjson.dumps(normal)[:200]}. If that is what you mean, write it so",
        )


def _members(values: list[Any]) -> set[str]:
    return set(map(exactjson.dumps, values))


def _reads_alike(given: object, normal: object) -> bool:
    """Equal but for spaces around it, letter case, or the way in which a number or a time is spelt."""
    if not isinstance(given, str):
        return exactjson.same(given, normal)
    with suppress(ValueError, ArithmeticError):
        if exactjson.is_number(normal):
            return Decimal(given) == Decimal(str(normal))
        if given.strip().lower() == str(normal).strip().lower():
            return True
        kind = datetime if "-" in given[:5] else time
        return kind.fromisoformat(given.strip()) == kind.fromisoformat(str(normal))
    return False
