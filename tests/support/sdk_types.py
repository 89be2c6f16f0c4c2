"""Checks JSON against the types of the `openai` and `anthropic` packages, which are imported only when first needed.

pydantic will not do for requests: it lets unknown keys through a `TypedDict`, and does not look inside an `Iterable`.
"""

from functools import cache
from importlib import import_module
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin

from typing_extensions import get_type_hints, is_typeddict


def named(path):
    module, _, name = path.rpartition(".")
    return getattr(import_module(module), name)


def check_request(body, path):
    assert not (fault := _fault(body, named(path), "body")), fault


def check_event(event, path):
    """`path` names a union of models, each with its own `type`."""
    members = get_args(get_args(named(path))[0])
    [model] = [each for each in members if event["type"] in get_args(each.model_fields["type"].annotation)]
    model.model_validate(event)


@cache
def _hints(kind):
    return get_type_hints(kind, include_extras=True)


def _fault(value, kind, where):
    """Why the value is not of this type, or `None`."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind in (Any, object):
        return None
    if origin in (Annotated, Required, NotRequired):
        return _fault(value, arguments[0], where)
    if origin in (Union, UnionType):
        faults = [_fault(value, each, where) for each in arguments]
        return max(faults, key=len) if all(faults) else None
    if origin is Literal:
        return None if value in arguments else f"{where}: wrong value"
    if is_typeddict(kind):
        return _fault_of_fields(value, _hints(kind), where) if isinstance(value, dict) else f"{where}: no object"
    if origin is dict:
        return None if isinstance(value, dict) else f"{where}: no object"
    if origin is not None:
        if not isinstance(value, list):
            return f"{where}: no list"
        return next(filter(None, (_fault(each, arguments[0], f"{where}.{n}") for n, each in enumerate(value))), None)
    is_right = isinstance(value, {float: int | float, None: NoneType}.get(kind, kind))
    return None if is_right else f"{where}: wrong type"


def _fault_of_fields(value, hints, where):
    if "type" in value and "type" in hints and (fault := _fault(value["type"], hints["type"], where)):
        return fault
    if unknown := value.keys() - hints.keys():
        return f"{where} has the unknown {unknown}"
    if missing := {name for name, hint in hints.items() if get_origin(hint) is Required} - value.keys():
        return f"{where} lacks {missing}"
    return next(filter(None, (_fault(each, hints[name], f"{where}.{name}") for name, each in value.items())), None)
