"""Puts tool calls together from the fragments of OpenAI's chat protocol."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sayso import exactjson
from sayso.messages import ToolCall, read_arguments
from sayso.models.pieces import Extras, Text, check_call_count, read_call

_CALL_FIELDS = frozenset({"index", "id", "type", "function"})


@dataclass
class _Call:
    index: int | None
    id: str = ""
    name: str = ""
    arguments: Text = field(default_factory=Text)
    extras: Extras = field(default_factory=Extras)
    named_again: bool = False

    def is_repeated_by(self, arguments: str) -> bool:
        return len(arguments) == len(self.arguments) and arguments == str(self.arguments) and self.has_whole_arguments()

    def has_placeholder(self) -> bool:
        return len(self.arguments) < 10 and _is_placeholder(str(self.arguments))

    def has_whole_arguments(self) -> bool:
        # Parsing at every fragment would take time in the square of the length.
        if self.arguments.last_mark != "}":
            return False
        try:
            read_arguments(str(self.arguments))
        except ValueError:
            return False
        return True

    def whole(self) -> ToolCall:
        return read_call(self.name, str(self.arguments), self.id, self.extras.whole())


class Calls:
    """Sorts fragments into calls. Any of a fragment's index, id and name may be missing, repeated or reused."""

    def __init__(self) -> None:
        self.calls: list[_Call] = []

    def add(self, fragment: Mapping[str, Any]) -> int:
        """Gives the number of characters added."""
        function = fragment.get("function") or {}
        index, call_id, name = fragment.get("index"), str(fragment.get("id") or ""), function.get("name") or ""
        given = function.get("arguments")
        arguments = given if isinstance(given, str) else "" if given is None else exactjson.dumps(given)
        call = self._latest(index, call_id)
        if call and call_id == call.id != "" and name and call.is_repeated_by(arguments):
            return 0  # The whole call, sent once more at the end.
        if call and _has_same_identity(call, call_id, name):
            # A placeholder before or after the real arguments is no call: that would run with the tool's defaults.
            is_placeholder = _is_placeholder(arguments)
            if is_placeholder and (call_id or not name) and call.has_whole_arguments():
                return call.extras.add(fragment, _CALL_FIELDS)
            if not is_placeholder and call.has_placeholder() and arguments.lstrip().startswith("{"):
                call.arguments = Text()
        if call is None or _starts_another(call, call_id, name, arguments):
            call = _Call(index, name=name or (call.name if call else ""))
            self.calls.append(call)
            check_call_count(len(self.calls))
        elif name == call.name:
            call.named_again = not arguments
        elif name:
            call.name = name if name.startswith(call.name) else call.name + name
        call.id = call.id or call_id
        call.arguments.add(arguments)
        return len(arguments or name) + call.extras.add(fragment, _CALL_FIELDS)

    def _latest(self, index: int | None, call_id: str) -> _Call | None:
        candidates = [call for call in reversed(self.calls) if index is None or call.index == index]
        return next((call for call in candidates if call_id and call.id == call_id), next(iter(candidates), None))


def _is_placeholder(arguments: str) -> bool:
    return "".join(arguments.split()) in ("{}", "null")


def _has_same_identity(call: _Call, call_id: str, name: str) -> bool:
    """Whether nothing in a fragment's name and id sets it apart from `call`. An id with no name may be made up."""
    return not name or (name == call.name and call_id in ("", call.id))


def _starts_another(call: _Call, call_id: str, name: str, arguments: str) -> bool:
    """Whether a fragment that seems to belong to `call` in fact begins the next one."""
    opens_object = arguments.lstrip().startswith("{")
    if (name or call.named_again) and opens_object and call.has_whole_arguments():
        return True
    if not (name and call.name):
        return False
    if call_id and call.id and call_id != call.id:
        # Some providers make up a new id for every fragment of one call.
        return not arguments or (opens_object and not call.arguments)
    return name != call.name and (call.has_whole_arguments() or (opens_object and call_id != call.id))
