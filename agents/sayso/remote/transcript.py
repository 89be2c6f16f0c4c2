"""What a reviewer reads beside a call, made fit to send. It is only context, so nothing in it may block the call."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from sayso import exactjson
from sayso.feedback import ToolFeedback
from sayso.messages import Message, to_json

T = TypeVar("T")

MAX_BYTES = 1_000_000
MAX_MESSAGES = 1000
MAX_DEPTH = 32
TEXT_LIMITS = (200_000, 20_000, 2000, 200)
"""Characters for each text. The next is tried while the whole is too large, so one long text hides no other."""


def converted(messages: Iterable[T], convert: Callable[[T], Iterable[dict[str, Any]]]) -> list[dict[str, Any]]:
    """A framework's messages in Sayso's shape, with a placeholder for each that cannot be read."""
    found = []
    for message in messages:
        try:
            found += list(convert(message))
        except Exception as error:
            found.append(_placeholder(f"A message could not be read: {type(error).__name__}."))
    return found


def text_of(content: object) -> str:
    """A message's text, with a label such as `[image]` for each part that is not text."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list | tuple):
        return "\n".join(map(text_of, content))
    if not isinstance(content, Mapping):
        return f"[{type(content).__name__}]"
    text = content.get("text")
    return text if isinstance(text, str) else f"[{content.get('type', 'attachment')}]"


def fitted(messages: Sequence[Message | Mapping[str, Any]], max_bytes: int = MAX_BYTES) -> list[Any]:
    """The conversation as JSON of at most about this size. Long texts are cut first, and then old messages go."""
    latest = [_shown(each) if isinstance(each, Message) else each for each in messages[-MAX_MESSAGES:]]
    for limit in TEXT_LIMITS:
        kept = list(_while_they_fit((_as_json(each, limit) for each in reversed(latest)), max_bytes))
        if len(kept) == len(latest):
            break
    _add_attachments(messages, kept, max_bytes - _size(kept))
    if dropped := len(messages) - len(kept):
        kept.append(_placeholder(f"{dropped:,} earlier messages were not sent."))
    return kept[::-1]


def with_files(messages: Sequence[Message | Mapping[str, Any]]) -> list[Any]:
    """The whole conversation as JSON, with the bytes of as many attachments as `fitted` would give it."""
    shown = [_shown(each) if isinstance(each, Message) else each for each in messages]
    _add_attachments(messages, shown[::-1], MAX_BYTES)
    return shown


def fitted_review(call: ToolFeedback, max_bytes: int = MAX_BYTES) -> ToolFeedback:
    """The call, with its description and facts cut to about this size. Its arguments are never cut."""
    for limit in TEXT_LIMITS:
        description = _cut(call.description, limit)
        facts = [replace(each, label=_cut(each.label, limit), value=_cut(each.value, limit)) for each in call.facts]
        if _size([description, [[each.label, each.value] for each in facts]]) <= max_bytes:
            break
    return replace(call, description=description, facts=tuple(facts))


def _shown(message: Message) -> dict[str, Any]:
    """Reviewers are not shown a model's reasoning, which would only take the room of what they are shown."""
    fields = to_json(message)
    fields.pop("layout", None)
    return fields


def _add_attachments(messages: Sequence[object], kept: list[Any], room: int) -> None:
    """Put bytes in place of references, in the room that the texts have left. `kept` has the latest message first."""
    for message, fields in zip(reversed(messages), kept, strict=False):
        for number, attachment in enumerate(message.attachments if isinstance(message, Message) else ()):
            if attachment.holds_data and (size := math.ceil(attachment.size / 3) * 4) <= room:
                fields["attachments"][number] = attachment.to_json()
                room -= size


def _while_they_fit(values: Iterable[Any], room: int) -> Iterator[Any]:
    for value in values:
        room -= _size(value)
        if room < 0:
            return
        yield value


def _size(value: object) -> int:
    return len(exactjson.dumps(value).encode())


def _as_json(value: object, limit: int, depth: int = 0) -> Any:
    match value:
        case str():
            return _cut(value, limit)
        case float() if not math.isfinite(value):
            return str(value)
        case Mapping() | list() | tuple() if depth == MAX_DEPTH:
            return "[Nested too deeply to be sent.]"
        case Mapping():
            return {_cut(str(key), limit): _as_json(member, limit, depth + 1) for key, member in value.items()}
        case list() | tuple():
            return [_as_json(member, limit, depth + 1) for member in value]
    return value if value is None or isinstance(value, bool) or exactjson.is_number(value) else text_of(value)


def _cut(text: str, limit: int) -> str:
    kept = exactjson.storable(text[:limit])
    return kept if len(text) <= limit else f"{kept}\n[{len(text) - limit:,} more characters were not sent.]"


def _placeholder(text: str) -> dict[str, Any]:
    return {"role": "system", "text": f"[{text}]"}
