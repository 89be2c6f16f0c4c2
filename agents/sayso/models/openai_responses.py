"""A client for OpenAI's Responses API. It asks the provider to store nothing, and sends the whole conversation."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from sayso import exactjson
from sayso.attachments import PDF, Attachment
from sayso.errors import ModelError
from sayso.messages import AssistantMessage, Message, ToolCall, ToolMessage
from sayso.models import attached, layouts, wire_names
from sayso.models.http_model import HttpModel
from sayso.models.layouts import Part
from sayso.models.openai import OPENAI_URL
from sayso.models.pieces import Text, check_call_count, read_call, read_usage
from sayso.models.protocol import ModelReply, ModelRequest
from sayso.models.provider_errors import (
    Refused,
    cut_off,
    declined,
    ending_error,
    out_of_tokens,
    provider_message,
    reported_error,
)
from sayso.models.strict_schema import response_format

FORMAT = "openai-responses"
BETWEEN_MESSAGES = "\n\n"

Json = dict[str, Any]

_HAS_NO_REASONING = re.compile(r"encrypted content is not supported", re.IGNORECASE)
_REFUSES_REASONING = re.compile(
    r"invalid_encrypted_content|encrypted content|item (found )?with id|without its required", re.IGNORECASE
)


class OpenAIResponsesModel(HttpModel):
    """A model behind `POST {base_url}/responses`.

    It takes the keywords of `Limits`. Any others, such as `reasoning={"effort": "high"}`, go in the request's body.
    """

    provider = "openai"
    default_url = OPENAI_URL
    _path = "/responses"
    _can_reason = True

    def _body(self, request: ModelRequest) -> Json:
        messages = wire_names.with_wire_ids(list(layouts.to_send(request)))
        # Unless it is told otherwise, this API makes a tool's schema strict, and so every parameter required.
        tools = [
            {"type": "function", **wire_names.described(tool), "parameters": tool.schema, "strict": False}
            for tool in request.tools
        ]
        body: Json = {
            "model": self.model,
            "input": [item for message in messages for item in _items(message)],
            "tools": tools or None,
            "store": False,
            "stream": self.stream or None,
            "max_output_tokens": self.limits.max_tokens,
            **self._options,
        }
        body["tool_choice"] = wire_names.tool_choice(body.get("tool_choice"), request)
        if self._can_reason:
            body["include"] = sorted({"reasoning.encrypted_content", *(body.get("include") or ())})
        if request.schema:
            held_to = {"type": "json_schema", **response_format(request.schema)["json_schema"]}
            body["text"] = {**(body.get("text") or {}), "format": held_to}
        return body

    def _reply_builder(self) -> "_Reply":
        return _Reply(self._options.get("max_output_tokens", self.limits.max_tokens))

    def _amended(self, request: ModelRequest, body: Mapping[str, Any], refusal: Refused) -> ModelRequest | None:
        if "include" in body and refusal.says(_HAS_NO_REASONING):
            self._can_reason = False
            return request
        # Reasoning can be read only by the organisation that it was made for, and a thread may outlive that.
        # Items are also refused if their ids repeat, as in a thread that was given its own history again.
        if refusal.says(_REFUSES_REASONING):
            return layouts.afresh(request)
        return None


def _items(message: Message) -> Iterator[Json]:
    if isinstance(message, AssistantMessage):
        items = map(_output_item, layouts.parts_of(message, FORMAT))
        yield from (item for item in items if item["type"] != "reasoning" or _is_readable_reasoning(item))
    elif isinstance(message, ToolMessage):
        yield {"type": "function_call_output", "call_id": message.tool_call_id, "output": _content(message)}
    else:
        yield {"type": "message", "role": message.role, "content": _content(message)}


def _content(message: Message) -> str | list[Json]:
    if not attached.has_media(message):
        return attached.text_alone(message)
    return [_input_part(each) for each in attached.contents(message)]


def _input_part(content: str | Attachment) -> Json:
    if isinstance(content, str):
        return {"type": "input_text", "text": content}
    if content.media_type == PDF:
        return {"type": "input_file", "filename": content.name, "file_data": attached.data_url(content)}
    return {"type": "input_image", "image_url": attached.data_url(content), "detail": "auto"}


def _output_item(part: Part) -> Json:
    """The type is set here, so that a layout from a run's input cannot refer to what the provider has stored."""
    if part.content is None:
        return {**part.fields, "type": "reasoning"}
    if isinstance(call := part.content, ToolCall):
        name, arguments = wire_names.wire_name(call.name), exactjson.dumps(call.arguments)
        return {**part.fields, "type": "function_call", "call_id": call.id, "name": name, "arguments": arguments}
    message = {**part.fields, "type": "message", "role": "assistant"}
    if "id" not in message:
        return message | {"content": part.content}
    text: Json = {"type": "output_text", "text": part.content, "annotations": []}
    return message | {"status": "completed", "content": [text]}


class _Reply:
    """A `ReplyBuilder`. Deltas are only for readers and limits: the answer is made of the items that are done."""

    format_name = "the format of OpenAI's Responses API"

    def __init__(self, max_tokens: int | None) -> None:
        self.has_finished = self.is_over = False
        self._max_tokens = max_tokens
        self._items: list[Json] = []
        self._begun_count = 0
        self._counted = 0
        self._text = Text()
        self._gap = ""
        self._response: Json = {}
        self._last: Any = None

    def add(self, event: Any) -> tuple[str, int]:
        self._last = event
        match event.get("type"):
            case "response.output_text.delta" if event["delta"]:
                text, self._gap = self._gap + event["delta"], ""
                self._counted += len(event["delta"])
                return self._text.add(text), 0
            case "response.output_item.added":
                self._begun_count += 1
                self._gap = BETWEEN_MESSAGES if self._text else ""
            case "response.output_item.done":
                # Its encrypted reasoning came in no delta, and with some providers nothing else of it did either.
                self._items.append(event["item"])
                uncounted, self._counted = _length(event["item"]) - self._counted, 0
                return "", max(uncounted, 1)
            case "response.completed":
                self._end(event["response"])
                return "", self._take_unstreamed_items()
            case "response.incomplete" | "response.failed" as ending:
                # The event's name counts, since the response's own status is optional.
                self._end(event["response"] | {"status": ending.removeprefix("response.")})
            case "error" | None if event.get("error") or event.get("message"):
                raise reported_error(event)
            case _ if isinstance(event.get("delta"), str):
                self._counted += len(event["delta"])
                return "", len(event["delta"])
        return "", 0

    def add_body(self, body: Any) -> int:
        self._last = body
        if not (body.get("error") or "output" in body):
            raise ModelError(f"The model's provider sent no answer: {provider_message(body)}")
        self._end(body)
        self._items = body["output"]
        return sum(_length(item) for item in self._items if item["type"] != "message")

    def _end(self, response: Json) -> None:
        if response.get("error"):
            raise reported_error(response["error"])
        reason = (response.get("incomplete_details") or {}).get("reason") or response.get("status") or "completed"
        if error := ending_error(reason.lower()):
            raise error
        self._response = response
        self.has_finished = self.is_over = True

    def _take_unstreamed_items(self) -> int:
        listed = self._response.get("output") or []
        if len(listed) <= len(self._items):
            return 0
        uncounted = sum(map(_length, listed)) - sum(map(_length, self._items)) - self._counted
        self._items = listed
        return max(uncounted, 0)

    def whole(self) -> ModelReply:
        if not self.has_finished or len(self._items) < self._begun_count or any(map(_is_cut, self._items)):
            raise cut_off()
        report = self._response.get("usage")
        usage = read_usage(report, "input_tokens", "output_tokens") if report else None
        # llama.cpp calls every response "completed", even one that it stopped at the limit.
        if usage and self._max_tokens and usage.completion_tokens >= self._max_tokens:
            raise out_of_tokens()
        message = layouts.message_of(_parts(self._items), FORMAT, between_texts=BETWEEN_MESSAGES)
        check_call_count(len(message.tool_calls))
        return ModelReply(message, usage, self._last)


def _is_cut(item: Json) -> bool:
    """A call with no parameters has `{}`. One that was cut before its arguments would run with the tool's defaults."""
    has_no_arguments = item["type"] == "function_call" and item.get("arguments") in (None, "")
    return has_no_arguments or item.get("status") in ("in_progress", "incomplete")


def _parts(items: list[Json]) -> list[Part]:
    # The provider refuses reasoning without the item that followed it, and it knows that item by its id.
    kept_fields = ("id", "phase") if any(map(_is_readable_reasoning, items)) else ("phase",)
    parts = []
    for item in items:
        fields = {name: item[name] for name in kept_fields if item.get(name)}
        if item["type"] == "message":
            parts.append(Part(_text_of(item), fields))
        elif item["type"] == "function_call":
            given = item.get("arguments")
            arguments = given if isinstance(given, str) else exactjson.dumps(given)
            parts.append(Part(read_call(item["name"], arguments, str(item.get("call_id") or "")), fields))
        elif _is_readable_reasoning(item):
            parts.append(Part(None, {name: value for name, value in item.items() if value is not None}))
    while parts and parts[-1].content is None:
        parts.pop()
    return parts


def _is_readable_reasoning(item: Json) -> bool:
    """One with nothing but an id and a summary stands for what the provider has stored, which may soon be gone."""
    return item["type"] == "reasoning" and bool(item.get("encrypted_content") or item.get("content"))


def _text_of(message: Json) -> str:
    text = Text()
    for content in message["content"]:
        if content["type"] == "refusal":
            raise declined(content.get("refusal"))
        text.add(content.get("text") or "")
    return str(text)


def _length(item: Json) -> int:
    texts = [each.get("text") for name in ("content", "summary") for each in item.get(name) or ()]
    return sum(len(str(text)) for text in (*texts, item.get("arguments"), item.get("encrypted_content")) if text)
