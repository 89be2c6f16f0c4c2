"""Each file in `streams/` shows one habit of a real provider. Those in `llama-cpp/` are recordings."""

import json
from itertools import pairwise
from pathlib import Path

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso import ModelError, ModelRequest, OpenAIChatModel, blocking
from sayso.models.calling import call_model
from sayso.reporting import Reporter
from tests.support.provider import chunk

STREAMS = Path(__file__).parent / "streams"
EXPECTED = json.loads((STREAMS / "expected.json").read_text())


class Heard(Reporter):
    def __init__(self):
        self.pieces = []

    def text(self, response_id, piece, origin_data):
        self.pieces.append(piece)


async def meaning(*pieces):
    async def body():
        for piece in pieces:
            yield piece

    transport = httpx.MockTransport(lambda request: httpx.Response(200, content=body()))
    model = OpenAIChatModel("m", "http://127.0.0.1/v1", max_retries=0, transport=transport)
    heard = Heard()
    try:
        reply = await call_model(model, ModelRequest([]), heard)
    except ModelError as error:
        return {"error": str(error), "code": error.code, "retryable": error.retryable}
    calls = reply.message.tool_calls
    assert "".join(heard.pieces) == reply.message.text
    assert len({call.id for call in calls if call.id}) == len(calls)
    return {
        "text": reply.message.text,
        "calls": [{"name": call.name, "arguments": call.fault or call.arguments} for call in calls],
        "totalTokens": reply.usage and reply.usage.total_tokens,
    }


def read(name):
    return (STREAMS / f"{name}.sse").read_bytes()


@pytest.mark.parametrize("name", [name for name, expected in EXPECTED.items() if "error" not in expected])
async def test_a_stream_has_its_expected_meaning(name):
    expected = {"text": "", "calls": []} | {key: value for key, value in EXPECTED[name].items() if key != "note"}
    found = await meaning(read(name))
    assert {key: found[key] for key in expected} == expected


async def test_streams_that_break_off_are_errors_and_never_mended():
    assert (await meaning(read("cut-in-arguments")))["retryable"]
    said = json.loads(read("error-inside-200").split(b"data: ")[-1])["error"]["message"]
    assert said in (await meaning(read("error-inside-200")))["error"]
    assert (await meaning(read("llama-cpp/tool-call-cut-by-length")))["code"] == "TOKEN_LIMIT"


async def test_recordings_of_a_real_server_are_read():
    assert (await meaning(read("llama-cpp/text")))["text"]
    assert isinstance(json.loads((await meaning(read("llama-cpp/json-schema")))["text"]), dict)
    [call] = (await meaning(read("llama-cpp/tool-call")))["calls"]
    assert isinstance(call["arguments"], dict)


@pytest.mark.parametrize("path", sorted(STREAMS.rglob("*.sse")), ids=lambda path: path.stem)
async def test_a_cut_at_any_byte_changes_nothing(path):
    data = path.read_bytes()
    whole = await meaning(data)
    assert await meaning(*(data[n : n + 1] for n in range(len(data)))) == whole
    # A long recording takes many cuts at a time, further apart than most of its events are long.
    apart = len(data) if len(data) < 1500 else 300
    for first in range(1, apart + 1):
        edges = [0, *range(first, len(data), apart), len(data)]
        assert await meaning(*(data[start:end] for start, end in pairwise(edges))) == whole, first


@pytest.mark.parametrize(
    "respell",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"data: ", b": keep-alive\n\ndata:"),
        lambda data: data.replace(b"data: [DONE]\n\n", b"").rstrip(),
    ],
    ids=["CRLF", "byte-order mark", "comments and no space", "no DONE and no last line end"],
)
async def test_framing_does_not_matter(respell):
    data = read("text-then-call")
    assert await meaning(respell(data)) == await meaning(data)


async def test_an_emoji_cut_between_its_surrogates_is_whole_again():
    assert (await meaning(chunk(content="\ud83d"), chunk("stop", content="\ude00")))["text"] == "😀"


@given(
    amounts=st.lists(st.integers(0, 3), min_size=1, max_size=3),
    size=st.integers(1, 30),
    index=st.sampled_from(["counted", "absent", "always 0"]),
    ids=st.sampled_from(["first", "repeated", "absent", "empty later"]),
    repeats_name=st.booleans(),
)
def test_habits_can_be_combined(amounts, size, index, ids, repeats_name):
    calls = [{"name": "refund", "arguments": {"order": "A", "amount": amount}} for amount in amounts]
    pieces = []
    for number, call in enumerate(calls):
        text = json.dumps(call["arguments"])
        for start in range(0, len(text), size):
            fragment = {"function": {"arguments": text[start : start + size]}}
            if start == 0 or repeats_name:
                fragment["function"]["name"] = "refund"
            if index != "absent":
                fragment["index"] = number if index == "counted" else 0
            if ids != "absent" and (start == 0 or ids != "first"):
                fragment["id"] = "" if start and ids == "empty later" else f"id{number}"
            pieces.append(chunk(tool_calls=[fragment]))
    assert blocking.run(meaning(*pieces, chunk("tool_calls")))["calls"] == calls
