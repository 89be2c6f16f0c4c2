"""Puts a reply together from the chunks of OpenAI's chat protocol, as its many providers send them."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sayso import exactjson
from sayso.errors import ModelError, OutputTooLarge, TokenLimit
from sayso.messages import AssistantMessage, ToolCall, read_arguments
from sayso.models.protocol import ModelReply
from sayso.usage import Usage

MAX_CALLS = 1000

_MESSAGE_FIELDS = frozenset({"role", "content", "refusal", "tool_calls", "index"})
_CALL_FIELDS = frozenset({"index", "id", "type", "function"})


def is_transient(status: int) -> bool:
    """Whether an HTTP status says that the same request may succeed later."""
    return status in (408, 409, 429) or (status >= 500 and status != 501)


def provider_message(body: object) -> str:
    """The words of a provider's error, wherever it put them."""
    if isinstance(body, list) and body:
        return provider_message(body[0])
    if isinstance(body, Mapping):
        for name in ("error", "message", "detail"):
            if body.get(name):
                return provider_message(body[name])
    return exactjson.storable(str(body).strip()[:1000])


class _Text:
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


class _Extras:
    """Fields that the protocol does not define. Texts and lists arrive in pieces; anything else, whole."""

    def __init__(self) -> None:
        self._fields: dict[str, Any] = {}

    def add(self, fields: Mapping[str, Any], known: frozenset[str]) -> int:
        """Gives the number of characters added."""
        new = {name: value for name, value in fields.items() if name not in known and value is not None}
        for name, value in new.items():
            if isinstance(value, str):
                self._fields.setdefault(name, _Text()).add(value)
            elif isinstance(value, list):
                self._fields.setdefault(name, []).extend(value)
            elif isinstance(value, dict):
                self._fields.setdefault(name, {}).update(value)
            else:
                self._fields[name] = value
        return sum(len(str(value)) for value in new.values() if value)

    def whole(self) -> dict[str, Any]:
        return {name: str(value) if isinstance(value, _Text) else value for name, value in self._fields.items()}


@dataclass
class _Call:
    index: int | None
    id: str = ""
    name: str = ""
    arguments: _Text = field(default_factory=_Text)
    extras: _Extras = field(default_factory=_Extras)
    named_again: bool = False

    def is_repeated_by(self, arguments: str) -> bool:
        return len(arguments) == len(self.arguments) and arguments == str(self.arguments) and self.has_whole_arguments()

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
        text = str(self.arguments).strip()
        try:
            arguments, fault = ({} if text in ("", "null") else read_arguments(text)), None
        except ValueError as error:
            # The broken text is not kept: some providers refuse a history that holds it.
            arguments, fault = {}, f"Its arguments could not be read: {error}."
        return ToolCall(exactjson.storable(self.name), arguments, self.id, fault, self.extras.whole())


class _Calls:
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
        if call is None or _starts_another(call, call_id, name, arguments):
            call = _Call(index, name=name or (call.name if call else ""))
            self.calls.append(call)
            if len(self.calls) > MAX_CALLS:
                raise ModelError(f"The model made more than {MAX_CALLS} calls at once.", code=OutputTooLarge.code)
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


class ReplyBuilder:
    """Takes the chunks of one answer, or the one body of an answer that was not streamed."""

    def __init__(self) -> None:
        self.finish_reason: str | None = None
        self.has_choice = False
        self._text = _Text()
        self._calls = _Calls()
        self._extras = _Extras()
        self._usage: Usage | None = None
        self._last: Any = None

    def add(self, chunk: Any) -> tuple[str, int]:
        """Take a chunk. Gives its new text, and the length of whatever else it adds to the answer."""
        try:
            return self._add(chunk)
        except (AttributeError, TypeError, ValueError) as error:
            raise ModelError(f"The model's answer is not in OpenAI's chat format: {provider_message(chunk)}") from error

    def _add(self, chunk: Mapping[str, Any]) -> tuple[str, int]:
        self._last = chunk
        choice = (chunk.get("choices") or [{}])[0]
        if error := chunk.get("error") or choice.get("error") or (chunk.get("object") == "error" and chunk):
            code = str(error.get("code")) if isinstance(error, Mapping) else ""
            retryable = not (len(code) == 3 and code.isdecimal()) or is_transient(int(code))
            raise ModelError(f"The model's provider reported an error: {provider_message(error)}", retryable=retryable)
        if usage := chunk.get("usage") or choice.get("usage"):
            read, written = int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0)
            self._usage = Usage(read, written, int(usage.get("total_tokens") or read + written), usage)
        self.has_choice |= bool(choice)
        self.finish_reason = choice.get("finish_reason") or self.finish_reason
        delta = choice["delta"] or {} if "delta" in choice else _numbered(choice.get("message") or {})
        unspoken = sum(map(self._calls.add, delta.get("tool_calls") or ()))
        unspoken += self._extras.add(delta, _MESSAGE_FIELDS)
        content = delta.get("content") or delta.get("refusal") or ""
        if isinstance(content, list):
            content = "".join(part.get("text", "") for part in content if part.get("type") == "text")
        return self._text.add(content), unspoken

    def whole(self) -> ModelReply:
        """The answer, once the provider has ended it."""
        if self.finish_reason == "error":
            raise ModelError("The model's provider ended the answer with an error.", retryable=True)
        if self.finish_reason == "length":
            raise TokenLimit(
                "The model ran out of tokens before its answer's end: at max_tokens, or its context's size."
            )
        if self.finish_reason == "content_filter":
            raise ModelError("The provider's content filter stopped the model's answer.")
        message = AssistantMessage(str(self._text), [call.whole() for call in self._calls.calls], self._extras.whole())
        return ModelReply(message, self._usage, self._last)


def _numbered(message: Mapping[str, Any]) -> Mapping[str, Any]:
    """In a whole message each call is whole, whatever its index and id say."""
    return {**message, "tool_calls": [{**call, "index": n} for n, call in enumerate(message.get("tool_calls") or ())]}
