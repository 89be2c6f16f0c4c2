"""All that a finder may know: a call's values, the conversation before it, and earlier calls to its tool."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar

from sayso import Message

T = TypeVar("T")

MAX_VALUES = 5000
MAX_REFERENCES = 10


class CannotCheck(Exception):
    """A finder raises this, with the cause as the end of a sentence, if it cannot read all that it should."""


@dataclass(frozen=True, slots=True, eq=False)
class Value:
    """One value in the arguments, at any depth. An item of a list has its list's `name`.

    `schema` is its own part of the tool's schema, or empty. `parent` is the object or list that holds it.
    """

    field: str
    name: str
    value: Any
    schema: Mapping[str, Any]
    parent: "Value | None"


class Earlier(NamedTuple):
    """An earlier call of the same owner to the same tool. One that is `approved` has not started yet."""

    arguments: Mapping[str, Any]
    fate: Literal["waiting", "approved", "ran", "unknown", "failed", "rejected"]
    age: timedelta
    is_in_same_thread: bool


@dataclass(eq=False)
class Call:
    """`messages` and `earlier` are oldest first. An agent may send no conversation at all.

    The arguments, the schema and the messages are an agent's word, and may have any shape.
    """

    tool: str
    arguments: Mapping[str, Any]
    schema: Mapping[str, Any] = field(default_factory=dict)
    messages: Sequence[Message] = ()
    earlier: Sequence[Earlier] = ()
    deadline: float = math.inf
    cpu_deadline: float = -math.inf
    _shared: dict[object, Any] = field(default_factory=dict, repr=False)

    @cached_property
    def values(self) -> list[Value]:
        """Every object, list and plain value, each before what it holds. Raises `CannotCheck` if they are too many."""
        found: list[Value] = []
        for value in self._inside(Value("", "", self.arguments, self._resolved(self.schema), None)):
            if len(found) == MAX_VALUES:
                raise CannotCheck(f"it has more than {MAX_VALUES:,} values")
            found.append(value)
        return found

    @cached_property
    def texts(self) -> list[Value]:
        """Those of `values` that are texts, and not empty."""
        return [each for each in self.values if isinstance(each.value, str) and each.value]

    def check_time(self) -> None:
        """Call it in every loop whose length the call decides. Raises `CannotCheck` once the finder's time is up."""
        if self.is_out_of_time():
            raise CannotCheck("it took too long")

    def is_out_of_time(self) -> bool:
        # A busy machine must not count against a finder, but the thread's own clock is the slower one to read.
        return time.monotonic() > self.deadline and time.thread_time() > self.cpu_deadline

    def shared(self, read: Callable[["Call"], T]) -> T:
        """What `read` makes of this call, worked out once for all the finders that need it, such as a parse."""
        if read not in self._shared:
            self._shared[read] = read(self)
        result: T = self._shared[read]
        return result

    def _inside(self, holder: Value) -> Iterator[Value]:
        if isinstance(holder.value, Mapping):
            properties = _object(holder.schema.get("properties"))
            members = ((key, key, member, properties.get(key)) for key, member in holder.value.items())
        elif isinstance(holder.value, list):
            items = holder.schema.get("items")
            members = ((index, holder.name, member, items) for index, member in enumerate(holder.value))
        else:
            return
        for step, name, member, schema in members:
            path = f"{holder.field}.{step}" if holder.parent else str(step)
            value = Value(path, name, member, self._resolved(schema), holder)
            yield value
            yield from self._inside(value)

    def _resolved(self, given: object) -> Mapping[str, Any]:
        """With a local reference followed, and an optional value's own schema in place of the choice."""
        schema = _object(given)
        for _ in range(MAX_REFERENCES):
            choices = schema.get("anyOf")
            if isinstance(reference := schema.get("$ref"), str):
                inner: object = self.schema
                for step in reference.split("/")[1:]:
                    inner = _object(inner).get(step)
            elif isinstance(choices, list):
                inner = next((each for each in choices if _object(each).get("type") != "null"), None)
            else:
                break
            schema = {**_object(inner), **{key: each for key, each in schema.items() if key not in ("$ref", "anyOf")}}
        return schema


def _object(given: object) -> Mapping[str, Any]:
    return given if isinstance(given, Mapping) else {}
