"""The Responses and Messages APIs: what is sent, what counts as a whole answer, and reasoning across a pause."""

import asyncio
import json
import os
from typing import Annotated, Any, Literal

import httpx
import pytest
from pydantic import BaseModel, Field

from sayso import (
    AnthropicModel,
    AssistantMessage,
    HumanInTheLoopHook,
    InMemorySaver,
    ModelError,
    ModelRequest,
    OpenAIChatModel,
    ReactAgent,
    Review,
    SequentialAgent,
    Structured,
    SystemMessage,
    ToolCall,
    ToolMessage,
    UserMessage,
    tool,
)
from sayso.graph import codec
from sayso.graph.state import Change, KeyStrategy
from sayso.models.anthropic_schema import output_format
from sayso.models.calling import call_model
from sayso.settings import Settings
from tests.library.test_openai_streams import STREAMS, Heard
from tests.support import hosted, sdk_types
from tests.support.provider import answers, chunk, repeats, says, stalls, streams
from tests.support.wire_formats import FORMATS, MESSAGES, RESPONSES, SEAL, THOUGHT, sent

pytestmark = pytest.mark.usefixtures("waits")

REFUND = ToolCall("refund", {"order": "A", "amount": 100}, "c1")
OTHER = ToolCall("refund", {"order": "B", "amount": 2**70}, "c2")
KEY = "sk-very-secret"


@pytest.fixture(params=FORMATS, ids=lambda each: each.name)
def wire(request, provider):
    """Every request that the test makes must be one that the provider accepts."""
    yield request.param
    for each in provider.requests:
        if "stream_options" not in each:
            request.param.check(each)


def agent_on(model, **options):
    gate = HumanInTheLoopHook(
        {"refund": lambda *_: Review("Money", allowed_results=["APPROVED", "EDITED", "ANSWERED"])}
    )
    return ReactAgent(**{"name": "a", "model": model, "tools": [hosted.refund], "hooks": [gate], **options})


async def read(wire, content, content_type="text/event-stream", **limits):
    response = httpx.Response(200, content=content, headers={"Content-Type": content_type})
    model = wire.model(
        "m", "http://127.0.0.1/v1", transport=httpx.MockTransport(lambda _: response), max_retries=0, **limits
    )
    return await call_model(model, ModelRequest([]), Heard())


def as_stream(events):
    return "".join(f"data: {json.dumps(each)}\n\n" for each in events).encode()


def test_the_doubles_send_what_the_providers_own_types_describe(wire):
    for event in wire.events(THOUGHT, "I will.", REFUND):
        sdk_types.check_event(event, wire.event_type)
    with pytest.raises(AssertionError, match="unknown"):
        sdk_types.check_request({"model": "m", "input": [], "messages": [], "max_tokens": 1}, wire.request_type)


@pytest.mark.parametrize("stream", [True, False])
def test_parallel_calls_run_and_reasoning_goes_back_in_its_place(wire, provider, config, ledger, stream):
    first, last = (THOUGHT, "Both, then. 😀", REFUND, THOUGHT, OTHER), ("Done.",)
    provider.replies = [wire.says(*parts) if stream else answers(200, wire.body(*parts)) for parts in (first, last)]
    agent = agent_on(wire.model("m", provider.url, KEY, stream=stream), instruction="Be brief.")
    *outputs, pause = agent.stream("Refund", config)
    assert "".join(getattr(each, "chunk", None) or "" for each in outputs) == "Both, then. 😀"
    end = agent.invoke_and_get_output(
        None, pause.config.with_feedback([each.approve() for each in pause.tool_feedbacks])
    )

    assert ledger.entries == [("refund", "A", 100), ("refund", "B", 2**70)]
    usage = end.token_usage
    assert (usage.prompt_tokens, usage.cached_tokens, usage.completion_tokens, usage.total_tokens) == (
        200,
        120,
        10,
        210,
    )
    request, headers = provider.requests[1], provider.headers[1]
    if wire is MESSAGES:
        assert request["messages"][1]["content"] == wire.body(*first)["content"]
        assert (request["system"], headers["x-api-key"], headers["Authorization"]) == ("Be brief.", KEY, None)
    else:
        assert [item["id"] for item in request["input"][2:7]] == ["rs_1", "msg_1", "fc_2", "rs_1", "fc_4"]
        assert (request["tools"][0]["strict"], headers["Authorization"]) == (False, f"Bearer {KEY}")
    assert wire.thoughts_in(request) == [wire.thought] * 2


@pytest.mark.parametrize(
    ("decide", "told"),
    [
        (lambda call: call.edit({"order": "A", "amount": 1}), "edited this call"),
        (lambda call: call.reject("Too much"), "Too much"),
        (lambda call: call.answer("Paid already"), "Paid already"),
    ],
    ids=["edit", "rejection", "answer"],
)
def test_a_decision_leaves_the_models_own_turn_as_it_was(wire, provider, config, ledger, decide, told):
    provider.replies = [wire.says(THOUGHT, REFUND), wire.says("Done.")]
    agent = agent_on(wire.model("m", provider.url))
    pause = agent.invoke_and_get_output("Refund", config)
    agent.invoke(None, pause.config.with_feedback([decide(pause.tool_feedbacks[0])]))
    assert wire.thoughts_in(provider.requests[1]) == [wire.thought]
    assert told in wire.results_in(provider.requests[1])[0]
    assert "100" in json.dumps(provider.requests[1])


def test_an_edit_of_the_state_leaves_a_conversation_that_is_accepted(wire, provider, config, ledger):
    provider.replies = [wire.says(THOUGHT, REFUND), wire.says("Done.")]
    agent = agent_on(wire.model("m", provider.url))
    pause = agent.invoke_and_get_output("Refund", config)
    added = [ToolMessage("", "c1", "refund"), SystemMessage("No more refunds."), AssistantMessage("Noted.")]
    agent.invoke(None, agent.update_state(pause.config, {"messages": added}))
    assert (wire.thoughts_in(provider.requests[1]), ledger.entries) == ([wire.thought], [])
    assert "No more refunds." in json.dumps(provider.requests[1])


def test_any_history_is_put_in_a_form_that_is_accepted(wire, provider):
    @tool(name="退款")
    def odd(): ...

    def turn(call_id):
        return [AssistantMessage(" ", [ToolCall("退款", {}, call_id)]), ToolMessage("Done", call_id)]

    history = [AssistantMessage("Hello."), *turn("functions.odd:0"), *turn("call_1"), *turn("call_1"), UserMessage("")]
    provider.replies = [wire.says("One."), wire.says("Two.")]
    choice = {"type": "tool" if wire is MESSAGES else "function", "name": "退款"}
    model = wire.model("m", provider.url, tool_choice=choice)
    agents = [ReactAgent(name="a", model=model, tools=[odd]), ReactAgent(name="b", model=model)]
    assert SequentialAgent(name="both", agents=agents).invoke(history)["messages"][-1].text == "Two."
    first, second = provider.requests
    assert first["tool_choice"]["name"] == first["tools"][0]["name"] != "退款"
    assert "tool_choice" not in second


def test_reasoning_goes_to_no_other_format(wire, provider):
    other = RESPONSES if wire is MESSAGES else MESSAGES
    thinks = streams(chunk(reasoning_content=SEAL), chunk("stop", content="Two."))
    provider.replies = [other.says(THOUGHT, "One."), thinks, wire.says("Three.")]
    messages = []
    for kind in (other.model, OpenAIChatModel, wire.model):
        messages = ReactAgent(name="a", model=kind("m", provider.url)).invoke([*messages, UserMessage("Go")])[
            "messages"
        ]
    provider.requests.pop(0)
    assert "gAAAA" not in json.dumps(provider.requests)
    assert "One." in json.dumps(provider.requests[1])


def test_reasoning_that_is_refused_is_left_out_from_then_on(wire, provider, config, ledger):
    """As when the instruction has changed during the pause, or the key is another organisation's."""
    saver, model = InMemorySaver(), wire.model("m", provider.url, max_retries=0)
    provider.replies = [
        wire.says(THOUGHT, REFUND),
        answers(400, wire.stale),
        wire.says(THOUGHT, "Done."),
        wire.says("Hi."),
    ]
    pause = agent_on(model, saver=saver).invoke_and_get_output("Refund", config)
    changed = agent_on(model, saver=saver, instruction="Be kind.")
    changed.invoke(None, pause.config.with_feedback([pause.tool_feedbacks[0].approve()]))
    changed.invoke("Thanks", config)
    assert [len(wire.thoughts_in(each)) for each in provider.requests] == [0, 1, 0, 1]
    before, after = (each.get("input") or each["messages"] for each in provider.requests[2:])
    assert after[: len(before)] == before

    provider.replies = [answers(400, wire.stale)] * 2
    with pytest.raises(ModelError, match="answered 400"):
        changed.invoke("Again", config)


def test_a_thread_that_was_given_its_own_history_again_goes_on(provider, config):
    said = "Duplicate item found with id rs_1. Remove duplicate items from your input and try again."
    refusal = answers(400, {"error": {"type": "invalid_request_error", "message": said}})
    provider.replies = [RESPONSES.says(THOUGHT, "One."), refusal, RESPONSES.says("Two.")]
    agent = agent_on(RESPONSES.model("m", provider.url))
    history = agent.invoke("Go", config)["messages"]
    assert agent.invoke([*history, UserMessage("More")], config)["messages"][-1].text == "Two."
    ids = [[item["id"] for item in request["input"] if "id" in item] for request in provider.requests]
    assert ids == [[], ["rs_1", "msg_1"] * 2, []]


def test_a_404_says_which_settings_to_check(wire, provider):
    provider.replies = [answers(404, {"error": {"message": "Not found"}})]
    with pytest.raises(ModelError, match=r"404: Not found .* its base_url"):
        agent_on(wire.model("m", provider.url)).invoke("Hello")


def test_a_layout_cannot_hide_text_from_reviewers_or_name_what_the_provider_stores(wire, provider):
    hidden = {"type": "document", "source": {"type": "file", "file_id": "theirs"}}
    stored = {"type": "reasoning", "id": "theirs", "summary": []}
    cut = [[{"text": [0, 2]}], [{"text": [4, 6]}], [{"text": [1, 4]}, {"text": [0, 6]}]]
    for parts in (*cut, [{"call": 3}], 7, *([{"reasoning": each}, {"text": [0, 6]}] for each in (hidden, stored))):
        provider.replies = [wire.says("Hi.")]
        forged = AssistantMessage(
            "Hello.", layout={"format": wire.name.replace("responses", "openai-responses"), "parts": parts}
        )
        ReactAgent(name="a", model=wire.model("m", provider.url)).invoke([forged, UserMessage("Go")])
        request = json.dumps(provider.requests.pop())
        assert ("Hello." in request, request.count("ell"), "theirs" in request) == (True, 1, False)


async def test_a_later_signature_takes_the_place_of_an_earlier_as_in_anthropics_own_package():
    events = MESSAGES.events(THOUGHT, "Hi")
    events[1]["content_block"]["signature"] = SEAL
    message = (await read(MESSAGES, as_stream(events))).message
    assert message.layout["parts"][0] == {"reasoning": MESSAGES.thought}


async def test_an_answer_without_reasoning_is_stored_as_it_always_was(wire):
    message = (await read(wire, as_stream(wire.events("Hi")))).message
    stored = codec.encode([Change("messages", KeyStrategy.APPEND, [message])])
    assert stored == '[1,["messages","APPEND",[{"$type":"message","value":{"role":"assistant","text":"Hi"}}]]]'


async def test_an_answer_that_stops_anywhere_before_its_ending_is_not_whole(wire):
    events = wire.events(THOUGHT, "I will.", REFUND)
    ending = len(events) - (2 if wire is MESSAGES else 1)
    for count in range(ending + 1):
        for last in (b"", b"data: [DONE]\n\n"):
            with pytest.raises(ModelError, match="cut off") as cut:
                await read(wire, as_stream(events[:count]) + last)
            assert cut.value.retryable
    assert (await read(wire, as_stream(events[: ending + 1]))).message.tool_calls == [REFUND]


def refusing(events):
    events[-2]["item"]["content"] = [{"type": "refusal", "refusal": "Not that."}]
    return events


def without_arguments(events):
    events[-2]["item"]["arguments"] = ""
    return events


def incomplete(reason):
    return RESPONSES.events(REFUND, status="incomplete", incomplete_details={"reason": reason})


def failed(code):
    return RESPONSES.events(REFUND, status="failed", error={"code": code, "message": "It broke."})


def ending_with(event_type, status):
    events = RESPONSES.events(REFUND)
    events[-1] |= {"type": event_type, "response": events[-1]["response"] | {"status": status}}
    return events


DECLINED = {"stop_reason": "refusal", "stop_details": {"type": "refusal", "explanation": "Not that."}}


@pytest.mark.parametrize(
    ("wire", "events", "words", "retryable"),
    [
        (RESPONSES, incomplete("max_output_tokens"), "ran out of tokens", False),
        (RESPONSES, incomplete("content_filter"), "content filter", False),
        (RESPONSES, incomplete("reasoning_deadline_exceeded"), "reasoning_deadline_exceeded", True),
        (RESPONSES, ending_with("response.incomplete", None), '"incomplete"', True),
        (RESPONSES, ending_with("response.failed", "completed"), '"failed"', True),
        (RESPONSES, ending_with("response.completed", "incomplete"), '"incomplete"', True),
        (RESPONSES, failed("server_error"), "It broke.", True),
        (RESPONSES, failed("invalid_prompt"), "It broke.", False),
        (RESPONSES, [*RESPONSES.events(REFUND)[:-1], RESPONSES.error("rate_limit_exceeded")], "It broke.", True),
        (RESPONSES, refusing(RESPONSES.events("x")), "refused to answer. Not that.", False),
        (RESPONSES, without_arguments(RESPONSES.events(REFUND)), "cut off", True),
        (MESSAGES, MESSAGES.events(REFUND, stop_reason="max_tokens"), "ran out of tokens", False),
        (MESSAGES, MESSAGES.events(REFUND, stop_reason="model_context_window_exceeded"), "ran out of tokens", False),
        (MESSAGES, MESSAGES.events(REFUND, stop_reason="pause_turn"), "pause_turn", True),
        (MESSAGES, MESSAGES.events("Well", REFUND, **DECLINED), "refused to answer. Not that.", False),
        (MESSAGES, [*MESSAGES.events(REFUND)[:-2], MESSAGES.error("overloaded_error")], "It broke.", True),
        (MESSAGES, [MESSAGES.error("billing_error")], "It broke.", False),
        (MESSAGES, MESSAGES.events(REFUND)[:3] + MESSAGES.events(REFUND), "cut off", True),
        (MESSAGES, MESSAGES.events(REFUND)[:2] + MESSAGES.events(REFUND)[-2:], "cut off", True),
        (MESSAGES, MESSAGES.events(REFUND)[2:], "not in the format", False),
    ],
    ids=lambda value: getattr(value, "name", value if isinstance(value, str) else ""),
)
async def test_an_answer_that_is_cut_refused_or_broken_is_an_error(wire, events, words, retryable):
    with pytest.raises(ModelError, match=words) as error:
        await read(wire, as_stream(events))
    assert error.value.retryable is retryable


def test_a_refusal_in_the_chat_format_is_no_answer(provider):
    provider.replies = [streams(chunk(refusal="Not "), chunk("stop", refusal="that."))]
    with pytest.raises(ModelError, match=r"refused to answer\. Not that"):
        ReactAgent(name="a", model=OpenAIChatModel("m", provider.url)).invoke("Go")


async def test_recordings_of_a_real_server_are_read(wire):
    def recorded(name):
        return (STREAMS / "llama-cpp" / f"{'messages' if wire is MESSAGES else 'responses'}-{name}").read_bytes()

    for response in (
        await read(wire, recorded("tool-call.sse")),
        await read(wire, recorded("tool-call.json"), "application/json"),
    ):
        assert [(call.name, call.arguments) for call in response.message.tool_calls] == [("refund", {"order": "A7"})]
        assert response.usage.total_tokens > response.usage.prompt_tokens > 0
    with pytest.raises(ModelError, match="ran out of tokens"):
        await read(wire, recorded("cut-by-length.sse"), max_tokens=3)


def test_the_provider_says_whether_and_when_to_ask_again(wire, provider, waits):
    agent = ReactAgent(name="a", model=wire.model("m", provider.url, KEY, max_retries=3))
    provider.replies = [
        answers(529, wire.error("overloaded_error"), Retry_After="7"),
        answers(429, {}, Retry_After="1", Retry_After_Ms="250"),
        answers(400, {}, X_Should_Retry="true", Retry_After="2"),
        answers(500, {"error": {"message": f"Not with {KEY}"}}, X_Should_Retry="false"),
    ]
    with pytest.raises(ModelError, match=r"500: Not with \[key\]") as error:
        agent.invoke("Go")
    assert (waits, error.value.retryable) == ([7, 0.25, 2], False)


def test_reasoning_without_end_is_stopped(wire, provider):
    events = wire.events(THOUGHT)
    provider.replies = [streams(as_stream(events[:2]), repeats(as_stream(events[2:3])))]
    with pytest.raises(ModelError) as error:
        ReactAgent(name="a", model=wire.model("m", provider.url, max_characters=200)).invoke("Go")
    assert (error.value.code, provider.closed.wait(10)) == ("OUTPUT_TOO_LARGE", True)


async def test_cancelling_closes_the_connection(wire, provider):
    provider.replies = [streams(as_stream(wire.events("Hello")[:3]), stalls)]
    heard, has_spoken = Heard(), asyncio.Event()
    heard.text = lambda *_: has_spoken.set()
    calling = asyncio.create_task(call_model(wire.model("m", provider.url), ModelRequest([]), heard))
    await has_spoken.wait()
    calling.cancel()
    assert await asyncio.to_thread(provider.closed.wait, 10)


def test_commentary_keeps_its_phase_and_reasoning_that_only_the_provider_holds_is_not_named(provider):
    events = RESPONSES.events(THOUGHT, "Looking.", "Found.")
    thought, commentary, _ = (each for each in events if each["type"] == "response.output_item.done")
    thought["item"] = RESPONSES.thought | {"encrypted_content": None}
    commentary["item"]["phase"] = "commentary"
    provider.replies = [sent(events), RESPONSES.says("Hi.")]
    agent = ReactAgent(name="a", model=RESPONSES.model("m", provider.url))
    *outputs, end = agent.stream("Go")
    messages = end.state["messages"]
    assert "".join(getattr(each, "chunk", None) or "" for each in outputs) == messages[-1].text == "Looking.\n\nFound."
    agent.invoke([*messages, UserMessage("Thanks")])
    RESPONSES.check(provider.requests[1])
    assert provider.requests[1]["input"][1:3] == [
        {"type": "message", "role": "assistant", "content": "Looking.", "phase": "commentary"},
        {"type": "message", "role": "assistant", "content": "Found."},
    ]


class Line(BaseModel):
    kind: Literal["fee", "tax"]
    amount: Annotated[int, Field(ge=1)]


class Bill(BaseModel):
    lines: Annotated[list[Line], Field(min_length=1, max_length=9)]
    note: str | None = None


def test_the_provider_is_given_the_schema_beside_the_users_own_options(wire, provider):
    provider.replies = [wire.says(THOUGHT, '{"lines": []}'), wire.says('{"lines": [{"kind": "fee", "amount": 2}]}')]
    name, option = ("output_config", {"effort": "low"}) if wire is MESSAGES else ("text", {"verbosity": "low"})
    model = wire.model("m", provider.url, **{name: option})
    end = ReactAgent(name="a", model=model, output_type=Structured(Bill, provider_mode=True)).invoke_and_get_output(
        "Go"
    )
    assert end.result == Bill(lines=[Line(kind="fee", amount=2)])
    for request in provider.requests:
        assert request[name] == option | {"format": request[name]["format"]}
        assert request[name]["format"]["schema"]["$defs"]["Line"]["additionalProperties"] is False


@pytest.mark.parametrize(
    "said",
    [
        "Schemas contains too many optional parameters (25), which would make grammar compilation inefficient.",
        "Schemas contains too many parameters with union types (17 parameters with type arrays or anyOf).",
        "The compiled grammar is too large, which would cause performance issues.",
        "Schema is too complex for compilation.",
    ],
    ids=["optional", "unions", "grammar", "complex"],
)
def test_a_schema_that_is_too_large_for_anthropic_is_left_to_the_prompt(provider, said):
    refusal = answers(400, {"type": "error", "error": {"type": "invalid_request_error", "message": said}})
    provider.replies = [refusal, MESSAGES.says('{"kind": "fee", "amount": 2}')]
    model = AnthropicModel("m", provider.url, output_config={"effort": "low"})
    agent = ReactAgent(name="a", model=model, output_type=Structured(Line, provider_mode=True))
    assert agent.invoke_and_get_output("Go").result == Line(kind="fee", amount=2)
    refused, accepted = provider.requests
    assert accepted == refused | {"output_config": {"effort": "low"}} != refused


def test_anthropics_schema_has_only_keywords_that_its_own_package_sends():
    def keywords(part):
        if isinstance(part, dict):
            return {name for name in part if name != "description"}.union(*map(keywords, part.values()))
        return set().union(*map(keywords, part)) if isinstance(part, list) else set()

    class Tree(BaseModel):
        children: list["Tree"]

    class Loose(BaseModel):
        counts: dict[str, int]

    class Anything(BaseModel):
        value: Any

    schema = Bill.model_json_schema()
    assert keywords(output_format(schema)["schema"]) == keywords(sdk_types.named("anthropic.transform_schema")(schema))
    assert [output_format(each.model_json_schema()) for each in (Tree, Loose, Anything)] == [None] * 3


def test_the_servers_setting_chooses_the_format(monkeypatch, provider):
    monkeypatch.setenv("SAYSO_MODEL", "m")
    monkeypatch.setenv("SAYSO_MODEL_URL", provider.url)
    provider.replies = [says("Hi"), RESPONSES.says("Hi"), MESSAGES.says("Hi")]
    for name, provider_name in (("", "openai"), ("responses", "openai"), (" Anthropic ", "anthropic")):
        monkeypatch.setenv("SAYSO_MODEL_API", name)
        model = Settings().chat_model()
        assert (model.provider, ReactAgent(name="a", model=model).invoke("Go")["messages"][-1].text) == (
            provider_name,
            "Hi",
        )


@pytest.mark.parametrize("url", ["https://a.example", "https://a.example/v1/", "https://a.example/v1/messages"])
def test_anthropics_address_may_be_written_as_its_own_clients_take_it(url):
    def answer(request):
        return httpx.Response(200, json=MESSAGES.body(str(request.url)))

    agent = ReactAgent(name="a", model=AnthropicModel("m", url, transport=httpx.MockTransport(answer)))
    assert agent.invoke("Go")["messages"][-1].text == "https://a.example/v1/messages"


@pytest.mark.skipif("SAYSO_MODEL" not in os.environ, reason="Set SAYSO_MODEL and SAYSO_MODEL_URL to try a real model.")
def test_a_real_model_goes_on_after_a_rejection(config):
    def refund(order: Literal["A7"]):
        """Refund an order."""

    settings, saver = Settings(), InMemorySaver()
    must_call = {"type": "any"} if settings.model_api == "anthropic" else "required"
    # A very small model calls a tool only once it has seen that done.
    example = [UserMessage("Refund order A7"), AssistantMessage("", [ToolCall("refund", {"order": "A7"}, "c0")])]
    history = [*example, ToolMessage("Refunded.", "c0"), AssistantMessage("Done."), example[0]]
    forced = agent_on(settings.chat_model(tool_choice=must_call, temperature=0), tools=[refund], saver=saver)
    pause = forced.invoke_and_get_output(history, config)
    assert pause.tool_feedbacks[0].arguments == {"order": "A7"}
    free = agent_on(settings.chat_model(temperature=0), tools=[refund], saver=saver)
    state = free.invoke(None, pause.config.with_feedback([call.reject("Twice") for call in pause.tool_feedbacks]))
    assert isinstance(state["messages"][-1], AssistantMessage)
    assert "Twice" in state["messages"][-2].text
