"""Images and files in messages: how they are read, and what each wire format is sent."""

import json

import pytest
from pydantic import BaseModel

from sayso import (
    AssistantMessage,
    Attachment,
    InvalidRequest,
    ModelError,
    OpenAIChatModel,
    ReactAgent,
    RoutingAgent,
    ScriptedModel,
    ToolCall,
    UserMessage,
    exactjson,
)
from sayso.attachments import MAX_BYTES
from sayso.messages import from_json, to_json
from tests.support import sdk_types
from tests.support.files import SVG, pdf, png
from tests.support.provider import answers, chunk, says, streams
from tests.support.wire_formats import FORMATS, RESPONSES, sent


class Chat:
    name, model = "chat", OpenAIChatModel

    def says(self, *parts):
        if isinstance(parts[0], str):
            return says(*parts)
        calls = [
            {"index": n, "id": each.id, "function": {"name": each.name, "arguments": "{}"}}
            for n, each in enumerate(parts)
        ]
        return streams(chunk("tool_calls", tool_calls=calls))

    def check(self, request):
        sdk_types.check_request(request, "openai.types.chat.CompletionCreateParams")


@pytest.fixture(params=[Chat(), *FORMATS], ids=lambda each: each.name)
def wire(request):
    return request.param


def test_each_format_is_sent_the_users_files_and_the_tools(wire, provider):
    photo, bill, chart = Attachment(png(), "photo.jpg"), Attachment(pdf(), "bill"), Attachment(png(), "chart.png")
    table = Attachment("\ufefforder,total\r\nÄ,40".encode(), "orders.csv")
    archive = Attachment(b"PK\x03\x04\xff", "all.zip")

    def draw():
        return ["Sales are up.", chart, Attachment(b"From the tool", "log.txt")]

    provider.replies = [wire.says(ToolCall("draw", {}, "c1"), ToolCall("draw", {}, "c2")), wire.says("Seen.")]
    agent = ReactAgent(name="a", model=wire.model("m", provider.url), tools=[draw])
    state = agent.invoke(UserMessage("", attachments=[photo, bill, table, archive]))

    assert (state["messages"][2].text, state["messages"][2].attachments[0]) == ("Sales are up.", chart)
    wire.check(request := provider.requests[1])
    body = json.dumps(request, ensure_ascii=False)
    assert [body.count(each.base64()) for each in (photo, bill, chart, archive)] == [1, 1, 2, 0]
    assert ("image/png" in body, "image/jpeg" in body, "application/pdf" in body) == (True, False, True)
    assert "\\norder,total\\r\\nÄ,40" in body
    assert 'all.zip\\" cannot be shown to you' in body
    if wire.name == "chat":
        *_, first, second, images = request["messages"]
        assert (first["role"], second["role"], images["role"]) == ("tool", "tool", "user")
        assert ("From the tool" in first["content"], "From the tool" in json.dumps(images)) == (True, False)


def test_an_image_that_the_provider_refuses_does_not_end_its_thread(wire, provider, config):
    broken, good = Attachment(png()[:20], "broken.png"), Attachment(png(), "good.png")
    refusal = answers(400, {"error": {"type": "invalid_request_error", "message": "Could not process image"}})
    provider.replies = [refusal, wire.says("I cannot see it."), refusal, wire.says("A blue field.")]
    agent = ReactAgent(name="a", model=wire.model("m", provider.url, max_retries=0))
    for attachment in (broken, good):
        agent.invoke(UserMessage("Look", attachments=[attachment]), config)
    last = json.dumps(provider.requests[-1])
    assert (f'{broken.base64()}"' in last, good.base64() in last) == (False, True)
    assert 'broken.png\\" cannot be shown to you: your provider refused it' in last

    provider.replies = [answers(400, {"error": {"message": "No such model"}})]
    with pytest.raises(ModelError, match="No such model"):
        agent.invoke("And now?", config)


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (500, "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj"),
        (400, "unsupported content[].type"),
        (400, "'input_file' is not supported by llamacpp at this moment"),
    ],
)
def test_a_real_servers_ways_of_refusing_a_file_are_known(provider, status, words):
    provider.replies = [answers(status, {"error": {"message": words}}), says("I cannot see it.")]
    agent = ReactAgent(name="a", model=OpenAIChatModel("m", provider.url, max_retries=0))
    agent.invoke(UserMessage(attachments=[Attachment(pdf())]))
    assert "your provider refused it" in provider.requests[1]["messages"][0]["content"]


def fails(code, *parts):
    """As OpenAI's Responses API does: in a stream that began with 200."""
    return sent(RESPONSES.events(*parts, status="failed", error={"code": code, "message": "It broke."}))


def test_a_refusal_inside_a_stream_is_mended_unless_readers_have_had_text(provider):
    agent = ReactAgent(name="a", model=RESPONSES.model("m", provider.url, max_retries=0))
    look = UserMessage("Look", attachments=[Attachment(png())])
    provider.replies = [fails("image_parse_error"), RESPONSES.says("I cannot see it.")]
    assert agent.invoke_and_get_output(look).result == "I cannot see it."
    assert "your provider refused it" in json.dumps(provider.requests[1])
    provider.replies = [fails("image_content_policy_violation", "It shows"), RESPONSES.says("I cannot see it.")]
    with pytest.raises(ModelError, match="It broke"):
        agent.invoke(look)


@pytest.mark.parametrize(
    "refusal",
    [
        answers(400, {"error": {"message": "prompt is too long: 812000 tokens > 200000 maximum"}}),
        answers(400, {"error": {"message": "the request exceeds the available context size, try increasing it"}}),
        answers(413, b"Request Entity Too Large"),
        fails("context_length_exceeded"),
    ],
)
def test_a_file_that_is_too_long_for_the_model_does_not_end_its_thread(provider, config, refusal):
    provider.replies = [refusal, RESPONSES.says("It is too long."), refusal, RESPONSES.says("One order.")]
    agent = ReactAgent(name="a", model=RESPONSES.model("m", provider.url, max_retries=0))
    for rows, name in ((b"every row", "all.csv"), (b"one row", "today.csv")):
        agent.invoke(UserMessage("Count", attachments=[Attachment(rows, name)]), config)
    last = json.dumps(provider.requests[-1])
    assert ("every row" in last, "one row" in last) == (False, True)
    assert 'all.csv\\" cannot be shown to you: the conversation is too long' in last


def test_a_model_is_told_of_what_there_is_no_room_for_and_of_what_is_missing(monkeypatch):
    monkeypatch.setattr("sayso.models.attached.MAX_REQUEST_BYTES", 10)
    missing = from_json(to_json(UserMessage(attachments=[Attachment(b"?", "gone")])))
    history = [UserMessage(attachments=[Attachment(b"123456", name)]) for name in ("old", "new")]

    def answer(messages):
        return json.dumps([[each.text, [file.data.decode() for file in each.attachments]] for each in messages])

    state = ReactAgent(name="a", model=ScriptedModel(answer)).invoke([missing, *history])
    assert json.loads(state["messages"][-1].text) == [
        ['[The attachment "gone" is not available.]', []],
        ['[The attachment "old" is left out, to make room for later ones.]', []],
        ["", ["123456"]],
    ]


def test_a_file_that_is_too_large_does_not_turn_a_tools_success_into_a_failure():
    def export():
        return Attachment(b"x" * (MAX_BYTES + 1), "all.csv"), Attachment(b"x", "some.csv")

    agent = ReactAgent(name="a", model=ScriptedModel([[ToolCall("export")], "Done"]), tools=[export])
    result = agent.invoke("Go")["messages"][2]
    assert [each.name for each in result.attachments] == ["some.csv"]
    assert result.text == "[Not attached, since a message may have 20 attachments, of 3,000,000 bytes in all: all.csv]"


def test_a_router_knows_of_a_message_that_has_only_a_file():
    router = ScriptedModel(lambda messages: "bills" if "bill.pdf" in messages[-1].text else "other")
    agents = [ReactAgent(name=name, model=ScriptedModel([name])) for name in ("bills", "other")]
    state = RoutingAgent(name="r", model=router, agents=agents).invoke(
        UserMessage(attachments=Attachment(pdf(), "bill.pdf"))
    )
    assert state["messages"][-1].text == "bills"


@pytest.mark.parametrize(
    ("attachment", "name", "media_type"),
    [
        (Attachment(png()), "attachment.png", "image/png"),
        (Attachment(SVG, "logo.png", "image/png"), "logo.png", "application/octet-stream"),
        (Attachment(SVG, "LOGO.SVG"), "LOGO.SVG", "image/svg+xml"),
        (Attachment(b"", "C:\\Users\\a\\my\r\nnotes", " Text/Plain; charset=utf-8"), "my notes", "text/plain"),
        (Attachment(b"MZ", "../photo\u202egpj.exe", "<b>"), "photogpj.exe", "application/octet-stream"),
        (Attachment.from_base64(" DATA:text/csv;base64,YSxi\r\nLGM= "), "attachment.csv", "text/csv"),
    ],
)
def test_a_name_and_a_type_are_made_plain(attachment, name, media_type):
    assert (attachment.name, attachment.media_type) == (name, media_type)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Attachment("photo.png"), "from_path"),
        (lambda: UserMessage(attachments=["photo.png"]), "from_path"),
        (lambda: UserMessage(attachments=[Attachment(b"")] * 21), "20 attachments"),
        (lambda: UserMessage(attachments=[Attachment(bytes(MAX_BYTES // 2 + 1))] * 2), "3,000,000 bytes"),
        (lambda: AssistantMessage(attachments=[Attachment(b"")]), "Only a user's or a tool's"),
        (lambda: Attachment.from_json({"data": "https://files.example/a.png"}), "No link is fetched"),
        (lambda: Attachment.from_json({"id": "../a", "size": 1}), "must be an object such as"),
    ],
)
def test_a_mistake_is_named(make, words):
    with pytest.raises(InvalidRequest, match=words):
        make()


def test_a_result_that_holds_messages_has_neither_bytes_nor_sealed_reasoning():
    photo = Attachment(png())
    plain = exactjson.plain(
        [UserMessage("Hi"), UserMessage(attachments=[photo]), AssistantMessage(layout={"parts": []})]
    )
    assert plain[0] == {"text": "Hi", "supplied": False, "automatic": False}
    assert (plain[1]["attachments"], "layout" in plain[2]) == ([photo.reference()], False)


def test_a_message_keeps_its_files_in_a_pydantic_model():
    class Letter(BaseModel):
        message: UserMessage

    photo = Attachment(png(), "photo.png")
    letter = Letter(message=UserMessage("Look", attachments=[photo]))
    assert Letter.model_validate_json(letter.model_dump_json()).message.attachments[0].data == photo.data
    assert Letter.model_validate(letter.model_dump()) == letter
    assert exactjson.plain(letter)["message"]["attachments"] == [photo.reference()]
