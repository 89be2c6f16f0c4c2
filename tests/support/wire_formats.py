"""Answers in the Responses and Messages formats, and what each provider asks of a conversation.

An answer is written as its parts: `THOUGHT`, a text, or a `ToolCall`.
"""

import json
import re
from itertools import pairwise

from sayso import AnthropicModel, OpenAIResponsesModel, ToolCall
from tests.support import sdk_types
from tests.support.provider import streams

THOUGHT = object()
SEAL = "gAAAA+/=é\u2028" * 3
"""Stands for a signature, or for encrypted reasoning."""


def sent(events):
    return streams(*(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n".encode() for each in events))


def _halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


class Responses:
    name, model = "responses", OpenAIResponsesModel
    request_type = "openai.types.responses.response_create_params.ResponseCreateParams"
    event_type = "openai.types.responses.ResponseStreamEvent"
    thought = {
        "id": "rs_1",
        "type": "reasoning",
        "summary": [{"type": "summary_text", "text": "Look it up."}],
        "encrypted_content": SEAL,
    }
    stale = {"error": {"code": "invalid_encrypted_content", "message": "The encrypted content could not be verified."}}

    def says(self, *parts):
        return sent(self.events(*parts))

    def item(self, part, number):
        if part is THOUGHT:
            return self.thought
        if isinstance(part, ToolCall):
            call = {"call_id": part.id, "name": part.name, "arguments": json.dumps(part.arguments)}
            return {"id": f"fc_{number}", "type": "function_call", "status": "completed", **call}
        content = [{"type": "output_text", "text": part, "annotations": []}]
        return {
            "id": f"msg_{number}",
            "type": "message",
            "role": "assistant",
            "status": "completed",
            "content": content,
        }

    def body(self, *parts, **fields):
        usage = {
            "input_tokens": 100,
            "input_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 10},
            "output_tokens": 5,
            "output_tokens_details": {"reasoning_tokens": 2},
            "total_tokens": 105,
        }
        about = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "status": "completed"}
        tools = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
        return {
            **about,
            **tools,
            "output": [self.item(*each[::-1]) for each in enumerate(parts)],
            "usage": usage,
        } | fields

    def events(self, *parts, **fields):
        events = [{"type": "response.created", "response": self.body(status="in_progress", usage=None)}]
        for number, part in enumerate(parts):
            item = self.item(part, number)
            at = {"output_index": number, "item_id": item["id"]}
            if part is THOUGHT:
                empty = {"encrypted_content": SEAL[:5], "summary": []}
                kind, text, more = "reasoning_summary_text", "Look it up.", {"summary_index": 0}
            elif isinstance(part, ToolCall):
                empty = {"arguments": "", "status": "in_progress"}
                kind, text, more = "function_call_arguments", item["arguments"], {}
            else:
                empty = {"content": [], "status": "in_progress"}
                kind, text, more = "output_text", part, {"content_index": 0, "logprobs": []}
            events.append({"type": "response.output_item.added", "output_index": number, "item": item | empty})
            events += [{"type": f"response.{kind}.delta", "delta": half, **at, **more} for half in _halves(text)]
            events.append({"type": "response.output_item.done", "output_index": number, "item": item})
        response = self.body(*parts, **fields)
        events.append({"type": f"response.{response['status']}", "response": response})
        return [event | {"sequence_number": number} for number, event in enumerate(events)]

    def error(self, code):
        return {"type": "error", "code": code, "message": "It broke.", "sequence_number": 9}

    def thoughts_in(self, request):
        return [item for item in request["input"] if item["type"] == "reasoning"]

    def results_in(self, request):
        return [item["output"] for item in request["input"] if item["type"] == "function_call_output"]

    def check(self, request):
        sdk_types.check_request(request, self.request_type)
        assert request["store"] is False
        items, waiting, seen = request["input"], [], set()
        for item, following in pairwise([*items, {}]):
            if item["type"] == "reasoning":
                assert following["id"], "Reasoning needs the item that followed it."
            elif item["type"] == "function_call":
                assert item["call_id"] not in seen
                seen.add(item["call_id"])
                waiting.append(item["call_id"])
            elif item["type"] == "function_call_output":
                assert item["call_id"] == waiting.pop(0)
            elif item["role"] != "assistant":
                assert not waiting
        assert not waiting


class Messages:
    name, model = "anthropic", AnthropicModel
    request_type = "anthropic.types.message_create_params.MessageCreateParams"
    event_type = "anthropic.types.RawMessageStreamEvent"
    thought = {"type": "thinking", "thinking": "Look it up.", "signature": SEAL}
    stale = {
        "type": "error",
        "error": {
            "type": "invalid_request_error",
            "message": "messages.1.content.0: Invalid `signature` in `thinking` block.",
        },
    }

    def says(self, *parts):
        return sent(self.events(*parts))

    def block(self, part):
        if isinstance(part, ToolCall):
            return {"type": "tool_use", "id": part.id, "name": part.name, "input": part.arguments}
        return self.thought if part is THOUGHT else {"type": "text", "text": part}

    def body(self, *parts, **fields):
        usage = {
            "input_tokens": 30,
            "cache_read_input_tokens": 60,
            "cache_creation_input_tokens": 10,
            "output_tokens": 5,
        }
        reason = "tool_use" if any(isinstance(part, ToolCall) for part in parts) else "end_turn"
        about = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "stop_reason": reason}
        return {**about, "content": [*map(self.block, parts)], "usage": usage} | fields

    def events(self, *parts, **fields):
        whole = self.body(*parts, **fields)
        start = self.body(stop_reason=None, usage=whole["usage"] | {"output_tokens": 1})
        events = [{"type": "message_start", "message": start}]
        for index, block in enumerate(whole["content"]):
            if block["type"] == "tool_use":
                empty = {"input": {}}
                pieces = _halves(json.dumps(block["input"]))
                deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
            else:
                empty = {name: "" for name in block if name != "type"}
                pieces = {name: [block[name]] if name == "signature" else _halves(block[name]) for name in empty}
                deltas = [{"type": f"{name}_delta", name: piece} for name in empty for piece in pieces[name]]
            events.append({"type": "content_block_start", "index": index, "content_block": block | empty})
            events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
            events.append({"type": "content_block_stop", "index": index})
        ending = {name: value for name, value in whole.items() if name.startswith("stop_")}
        usage = {"output_tokens": 5, "input_tokens": None}
        return [*events, {"type": "message_delta", "delta": ending, "usage": usage}, {"type": "message_stop"}]

    def error(self, code):
        return {"type": "error", "error": {"type": code, "message": "It broke."}}

    def _blocks(self, request, kind):
        return [block for turn in request["messages"] for block in turn["content"] if block["type"] == kind]

    def thoughts_in(self, request):
        return self._blocks(request, "thinking")

    def results_in(self, request):
        return [block["content"][0]["text"] for block in self._blocks(request, "tool_result")]

    def check(self, request):
        sdk_types.check_request(request, self.request_type)
        turns = request["messages"]
        assert [turn["role"] for turn in turns] == ["user", "assistant"] * (len(turns) // 2) + ["user"]
        assert all(turn["content"] for turn in turns)
        assert all(block["text"].strip() for block in self._blocks(request, "text"))
        ids = [block["id"] for block in self._blocks(request, "tool_use")]
        assert len(set(ids)) == len(ids) == len(self._blocks(request, "tool_result"))
        assert all(re.fullmatch(r"[\w-]+", each, re.ASCII) for each in ids)
        for asking, answering in zip(turns[1::2], turns[2::2], strict=True):
            asked = [block["id"] for block in asking["content"] if block["type"] == "tool_use"]
            assert [block.get("tool_use_id") for block in answering["content"][: len(asked)]] == asked


RESPONSES, MESSAGES = FORMATS = (Responses(), Messages())
