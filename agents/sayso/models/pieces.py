"""Joins values that a stream sends in pieces: text, calls, and the fields that a provider has added to its protocol."""

import codecs
from collections.abc import Mapping
from typing import Any

from sayso import exactjson
from sayso.errors import ModelError, OutputTooLarge
from sayso.messages import ToolCall, read_arguments
from sayso.usage import Usage

MAX_CALLS = 1000


def read_call(name: str, arguments: str, call_id: str, extras: Mapping[str, Any] | None = None) -> ToolCall:
    """A call whose arguments have all arrived. If they are not a JSON object, it has a `fault`."""
    text = arguments.strip()
    try:
        values, fault = ({} if text in ("", "null") else read_arguments(text)), None
    except ValueError as error:
        # The broken text is not kept: some providers refuse a history that holds it.
        values, fault = {}, f"Its arguments could not be read: {error}."
    return ToolCall(exactjson.storable(name), values, call_id, fault, extras or {})


def check_call_count(count: int) -> None:
    """Raises `ModelError` if one answer may not make so many calls."""
    if count > MAX_CALLS:
        raise ModelError(f"The model made more than {MAX_CALLS} calls at once.", code=OutputTooLarge.code)


def read_usage(report: Mapping[str, Any], input_name: str, output_name: str) -> Usage:
    """OpenAI's two formats differ only in what they call the counts."""
    read, written = int(report.get(input_name) or 0), int(report.get(output_name) or 0)
    total = int(report.get("total_tokens") or read + written)
    cached = int((report.get(f"{input_name}_details") or {}).get("cached_tokens") or 0)
    return Usage(read, written, total, report, cached_tokens=cached)


class Text:
    """Text in pieces. A provider may cut it between the two halves of a surrogate pair."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._length = 0
        self.last_mark = ""
        self._decoder = codecs.getincrementaldecoder("utf-16-le")("replace")

    def add(self, piece: str) -> str:
        whole = self._decoder.decode(piece.encode("utf-16-le", "surrogatepass"))
        self._pieces.append(whole)
        self._length += len(whole)
        self.last_mark = whole.rstrip()[-1:] or self.last_mark
        return whole

    def __len__(self) -> int:
        return self._length

    def __str__(self) -> str:
        return "".join(self._pieces)


class Extras:
    """Fields that the protocol does not define. Texts and lists arrive in pieces; anything else, whole."""

    def __init__(self) -> None:
        self._fields: dict[str, Any] = {}

    def add(self, fields: Mapping[str, Any], known: frozenset[str]) -> int:
        """Gives the number of characters added."""
        new = {name: value for name, value in fields.items() if name not in known and value is not None}
        for name, value in new.items():
            if isinstance(value, str):
                self._fields.setdefault(name, Text()).add(value)
            elif isinstance(value, list):
                self._fields.setdefault(name, []).extend(value)
            elif isinstance(value, dict):
                self._fields.setdefault(name, {}).update(value)
            else:
                self._fields[name] = value
        return sum(len(str(value)) for value in new.values() if value)

    def whole(self) -> dict[str, Any]:
        return _joined(self._fields)


class ReasoningDetails:
    """The blocks of `reasoning_details`. A signature covers a whole block, so one sent back in pieces is refused."""

    _TEXTS = ("text", "summary")

    def __init__(self) -> None:
        self._blocks: list[dict[str, Any]] = []
        self._latest_by_index: dict[int | None, dict[str, Any]] = {}

    def add(self, piece: Mapping[str, Any]) -> int:
        """Gives the number of characters added."""
        block = self._latest_by_index.get(piece.get("index"))
        if block is None or self._starts_another(block, piece):
            block = self._latest_by_index[piece.get("index")] = {}
            self._blocks.append(block)
        added = 0
        for name, value in piece.items():
            if name in self._TEXTS and isinstance(value, str):
                block.setdefault(name, Text()).add(value)
                added += len(value)
            elif value is not None and (name not in block or (value and not block[name])):
                block[name] = value
                added += len(name) + len(str(value))
        return added

    def _starts_another(self, block: Mapping[str, Any], piece: Mapping[str, Any]) -> bool:
        """Some providers give every block the index 0."""
        for name in ("type", "id", "signature", "data"):
            if block.get(name) and piece.get(name) and block[name] != piece[name]:
                return True
        # A signature comes last, so more text is the next block's.
        return bool(block.get("signature") and block.get("text") and piece.get("text") and not piece.get("signature"))

    def whole(self) -> list[dict[str, Any]]:
        return [_joined(block) for block in self._blocks]


def _joined(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: str(value) if isinstance(value, Text) else value for name, value in fields.items()}
