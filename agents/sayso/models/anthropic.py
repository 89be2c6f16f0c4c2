"""A client for Anthropic's Messages API."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from sayso import exactjson
from sayso.attachments import PDF, Attachment
from sayso.errors import ModelError
from sayso.messages import AssistantMessage, Message, SystemMessage, ToolCall, ToolMessage
from sayso.models import attached, layouts, wire_names
from sayso.models.anthropic_schema import output_format
from sayso.models.http_model import HttpModel
from sayso.models.layouts import AfreshRequest, Part
from sayso.models.pieces import Text, check_call_count, read_call
from sayso.models.protocol import ModelReply, ModelRequest
from sayso.models.provider_errors import Refused, cut_off, declined, ending_error, provider_message, reported_error
from sayso.usage import Usage

FORMAT = "anthropic"
API_VERSION = "2026-10-21"
DEFAULT_MAX_TOKENS = 32_000
"""This API has no default of its own."""

GO_ON = "Continue."
"""The user's turn where the conversation has none, as when one agent follows another."""

Json = dict[str, Any]

_THINKING_TYPES = ("thinking", "redacted_thinking")
_STREAMED_FIELDS = ("text", "thinking", "signature", "partial_json")
_REFUSES_THINKING = re.compile(r"`(redacted_)?thinking`|thinking\.signature")
_REFUSES_SCHEMA = re.compile(r"too many (optional parameters|parameters with union)|grammar is too large|too complex")


class AnthropicModel(HttpModel):
    """A model behind `POST {base_url}/messages`.

    It takes the keywords of `Limits`. Any others, such as `thinking={"type": "adaptive"}`, go in the request's body.
    """

    provider = "anthropic"
    default_url = "https://api.anthropic.com/v1"
    _path = "/messages"

    def _full_path(self, base_path: str) -> str:
        # Anthropic's own clients take the address without its version, so that is how people have it.
        return (base_path or "/v1") + self._path

    def _own_headers(self) -> dict[str, str]:
        return {"anthropic-version": API_VERSION, **({"x-api-key": self._key} if self._key else {})}

    def _body(self, request: ModelRequest) -> Json:
        messages = list(wire_names.with_wire_ids(list(layouts.to_send(request))))
        instructions = [each.text for each in messages if isinstance(each, SystemMessage) and each.text.strip()]
        body: Json = {
            "model": self.model,
            "max_tokens": self.limits.max_tokens or DEFAULT_MAX_TOKENS,
            "system": "\n\n".join(instructions) or None,
            "messages": _turns(each for each in messages if not isinstance(each, SystemMessage)),
            "tools": [{**wire_names.described(tool), "input_schema": tool.schema} for tool in request.tools] or None,
            "stream": self.stream or None,
            **self._options,
        }
        body["tool_choice"] = wire_names.tool_choice(body.get("tool_choice"), request)
        if request.schema and (held_to := output_format(request.schema)):
            body["output_config"] = {**(body.get("output_config") or {}), "format": held_to}
        is_amid_calls = bool(messages) and isinstance(messages[-1], ToolMessage)
        has_budget = (body.get("thinking") or {}).get("type") == "enabled"
        if isinstance(request, AfreshRequest) and is_amid_calls and has_budget:
            # With a budget, the turn that made the calls must begin with its thinking.
            body["thinking"] = None
        return body

    def _reply_builder(self) -> "_Reply":
        return _Reply()

    def _amended(self, request: ModelRequest, body: Mapping[str, Any], refusal: Refused) -> ModelRequest | None:
        # Not all limits on a schema's size are published. The prompt has the schema too, and Sayso checks the answer.
        if request.schema and refusal.says(_REFUSES_SCHEMA):
            return replace(request, schema=None)
        # A signature may cover the instruction and the tools, and both can change while a run is paused.
        return layouts.afresh(request) if refusal.says(_REFUSES_THINKING) else None


def _turns(messages: Iterable[Message]) -> list[Json]:
    """Turns that alternate, and begin and end with the user's. The results of one turn's calls share the next."""
    turns: list[Json] = [{"role": "user", "content": []}]
    for message in messages:
        if not isinstance(message, AssistantMessage):
            turns[-1]["content"] += _user_blocks(message)
        elif blocks := [block for part in layouts.parts_of(message, FORMAT) for block in _assistant_blocks(part)]:
            turns += [{"role": "assistant", "content": blocks}, {"role": "user", "content": []}]
    return [turn | {"content": turn["content"] or _text_blocks(GO_ON)} for turn in turns]


def _user_blocks(message: Message) -> list[Json]:
    blocks = [block for each in attached.contents(message) for block in _content_blocks(each)]
    if isinstance(message, ToolMessage):
        return [{"type": "tool_result", "tool_use_id": message.tool_call_id, **({"content": blocks} if blocks else {})}]
    return blocks


def _content_blocks(content: str | Attachment) -> list[Json]:
    if isinstance(content, str):
        return _text_blocks(content)
    source = {"type": "base64", "media_type": content.media_type, "data": content.base64()}
    return [{"type": "document" if content.media_type == PDF else "image", "source": source}]


def _assistant_blocks(part: Part) -> list[Json]:
    match part.content:
        case str(text):
            return _text_blocks(text)
        case ToolCall() as call:
            name = wire_names.wire_name(call.name)
            return [{"type": "tool_use", "id": call.id, "name": name, "input": call.arguments}]
    # A layout can come with a run's input, and any other block could refer to a file that the provider has stored.
    return [dict(part.fields)] if part.fields.get("type") in _THINKING_TYPES else []


def _text_blocks(text: str) -> list[Json]:
    """The API refuses a block that is blank."""
    return [{"type": "text", "text": text}] if text.strip() else []


@dataclass(slots=True)
class _Block:
    """A content block as it began, and the deltas of each of its fields."""

    start: Json
    is_open: bool
    deltas: dict[str, Text] = field(default_factory=dict)

    def add(self, fields: Json) -> tuple[str, int]:
        pieces = {name: fields[name] for name in _STREAMED_FIELDS if fields.get(name)}
        if "signature" in pieces:
            self.deltas.pop("signature", None)  # It comes whole, and a second one joined to it would be refused.
        added = {name: self.deltas.setdefault(name, Text()).add(piece) for name, piece in pieces.items()}
        return added.pop("text", ""), sum(map(len, added.values()))

    def part(self) -> Part | None:
        block = self.start | {name: str(text) for name, text in self.deltas.items()}
        if block["type"] == "text":
            return Part(block.get("text") or "")
        if block["type"] == "tool_use":
            arguments = block.get("partial_json") or exactjson.dumps(block.get("input"))
            return Part(read_call(block["name"], arguments, str(block.get("id") or "")))
        return Part(None, block) if block["type"] in _THINKING_TYPES else None


class _Reply:
    """A `ReplyBuilder`."""

    format_name = "the format of Anthropic's Messages API"

    def __init__(self) -> None:
        self.has_finished = self.is_over = False
        self._blocks: dict[int, _Block] = {}
        self._usage: Json = {}
        self._last: Any = None

    def add(self, event: Any) -> tuple[str, int]:
        self._last = event
        match event.get("type"):
            case "message_start":
                self._take_usage(event["message"])
            case "content_block_start":
                self.has_finished = False
                return self._begin(event["index"], event["content_block"], is_open=True)
            case "content_block_delta":
                return self._blocks[event["index"]].add(event["delta"])
            case "content_block_stop":
                self._blocks[event["index"]].is_open = False
            case "message_delta":
                self._take_usage(event)
                self._take_ending(event["delta"])
            case "message_stop":
                self.is_over = True
            case "error" | None if event.get("error") or event.get("message"):
                raise reported_error(event)
        return "", 0

    def add_body(self, body: Any) -> int:
        self._last = body
        if body.get("error"):
            raise reported_error(body)
        if "content" not in body:
            raise ModelError(f"The model's provider sent no answer: {provider_message(body)}")
        self._take_usage(body)
        self._take_ending(body)
        return sum(self._begin(index, block, is_open=False)[1] for index, block in enumerate(body["content"]))

    def _begin(self, index: int, start: Json, *, is_open: bool) -> tuple[str, int]:
        if index in self._blocks:
            # A gateway has lost its provider, and has started the answer again in the same stream.
            raise cut_off()
        block = self._blocks[index] = _Block(start, is_open)
        text, streamed = block.add(start)
        whole = sum(len(str(start[name])) for name in ("name", "input", "data") if start.get(name))
        return text, max(streamed + whole, 1)

    def _take_usage(self, holder: Json) -> None:
        # Each report gives the totals so far, of those counts that it has.
        self._usage |= {name: count for name, count in (holder.get("usage") or {}).items() if count is not None}

    def _take_ending(self, holder: Json) -> None:
        reason = (holder.get("stop_reason") or "").lower()
        if reason == "refusal":
            raise declined((holder.get("stop_details") or {}).get("explanation"))
        if reason and (error := ending_error(reason)):
            raise error
        self.has_finished |= bool(reason)

    def whole(self) -> ModelReply:
        if not self.has_finished or any(block.is_open for block in self._blocks.values()):
            raise cut_off()
        message = layouts.message_of([part for block in self._blocks.values() if (part := block.part())], FORMAT)
        check_call_count(len(message.tool_calls))
        return ModelReply(message, _usage(self._usage) if self._usage else None, self._last)


def _usage(usage: Json) -> Usage:
    """Unlike OpenAI's, this API's `input_tokens` leave out what was read from the cache or written to it."""
    cached = int(usage.get("cache_read_input_tokens", 0))
    read = int(usage.get("input_tokens", 0)) + int(usage.get("cache_creation_input_tokens", 0)) + cached
    written = int(usage.get("output_tokens", 0))
    return Usage(read, written, read + written, usage, cached_tokens=cached)
