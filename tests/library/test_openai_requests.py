"""Requests that OpenAI would refuse are not sent. The `openai` package gives a second opinion."""

import json
import re
from copy import deepcopy
from datetime import date, datetime, timedelta
from enum import Enum
from pathlib import Path
from typing import Annotated, Any, Literal
from uuid import UUID

import httpx
import pytest
from jsonschema import Draft202012Validator
from openai.lib._pydantic import _ensure_strict_json_schema
from pydantic import BaseModel, Field, HttpUrl, create_model

from sayso import (
    HumanInTheLoopHook,
    InvalidRequest,
    ModelError,
    OpenAIChatModel,
    ReactAgent,
    Structured,
    messages,
    tool,
)
from tests.support.provider import answers, calls, says


class Colour(Enum):
    RED = "red"


class Node(BaseModel):
    colour: Colour = Field(Colour.RED, description="Its colour", examples=["red"])
    children: list[Annotated["Node", Field(description="A child")]]


class Cat(BaseModel):
    kind: Literal["cat"]


class Dog(BaseModel):
    kind: Literal["dog"]


def asked_for(provider, field_type):
    """The `json_schema` that the provider gets, and the type's own schema."""
    spec = Structured(create_model("Answer", field=(field_type, ...)), provider_mode=True)
    provider.replies = [answers(400, {})]
    with pytest.raises(ModelError):
        ReactAgent(name="a", model=OpenAIChatModel("m", provider.url), output_type=spec).invoke("Go")
    return provider.requests[-1]["response_format"]["json_schema"], spec.shape.object_schema


@pytest.mark.parametrize(
    "field_type",
    [
        Annotated[Colour, Field(description="Its colour")],
        Node,
        Cat | Dog | None,
        date | datetime | timedelta | UUID,
        Annotated[list[Annotated[int, Field(gt=0, multiple_of=2)]], Field(max_length=3)],
        Annotated[str, Field(pattern="^[a-z]+$")],
    ],
    ids=["described reference", "recursive", "union", "formats", "bounds", "pattern"],
)
def test_a_strict_schema_is_one_that_openais_own_package_would_not_change(provider, field_type):
    asked, _ = asked_for(provider, field_type)
    theirs = deepcopy(asked["schema"])
    assert (asked["strict"], asked["schema"]) == (True, _ensure_strict_json_schema(theirs, path=(), root=theirs))


def test_a_described_reference_keeps_its_meaning_and_its_description(provider):
    schema = asked_for(provider, Node)[0]["schema"]
    fits = Draft202012Validator(schema).is_valid
    assert fits({"field": {"colour": "red", "children": [{"colour": "red", "children": []}]}})
    assert not fits({"field": {"colour": "red", "children": [{"colour": "blue", "children": []}]}})
    assert schema["$defs"]["Node"]["properties"]["colour"]["description"] == "Its colour"


UNSUPPORTED = {
    "URL": HttpUrl,
    "path": Path,
    "bytes": bytes,
    "set": set[int],
    "tuple": tuple[int, str],
    "length": Annotated[str, Field(max_length=5)],
    "lookahead": Annotated[str, Field(pattern=re.compile("^(?!x)"))],
    "list of anything": list[Any],
    "patterned keys": dict[Annotated[str, Field(pattern="^a")], int],
    "tagged union": Annotated[Cat | Dog, Field(discriminator="kind")],
    "many values": Literal[tuple(range(1001))],
    "long values": Literal[tuple(f"{number:060}" for number in range(251))],
}


@pytest.mark.parametrize("name", UNSUPPORTED)
def test_a_schema_outside_the_subset_is_sent_whole_and_not_as_strict(provider, name):
    asked, own = asked_for(provider, list[UNSUPPORTED[name]] | None)
    assert (asked["strict"], asked["schema"]) == (False, own)


def test_openai_itself_is_given_max_completion_tokens():
    sent = []

    def answer(request):
        sent.append(json.loads(request.content))
        return httpx.Response(200, json={"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]})

    ReactAgent(name="a", model=OpenAIChatModel("m", max_tokens=9, transport=httpx.MockTransport(answer))).invoke("Go")
    assert (sent[0]["max_completion_tokens"], "max_tokens" in sent[0]) == (9, False)


def test_another_provider_is_given_max_completion_tokens_once_it_asks_for_that(provider):
    said = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
    provider.replies = [answers(400, {"error": {"message": said}}), says("Hi"), says("Hi")]
    agent = ReactAgent(name="a", model=OpenAIChatModel("m", provider.url, max_tokens=9, max_retries=0))
    assert [agent.invoke_and_get_output("Go").result for _ in range(2)] == ["Hi", "Hi"]
    limits = [(each.get("max_tokens"), each.get("max_completion_tokens")) for each in provider.requests]
    assert limits == [(9, None), (None, 9), (None, 9)]


def test_options_about_tools_are_left_out_of_a_request_that_has_none(provider):
    """OpenAI refuses them there, and a decision is explained with no tools."""

    def look(): ...

    provider.replies = [says('{"kind": "cat"}'), says("It purrs.")]
    model = OpenAIChatModel("m", provider.url, tool_choice="auto", parallel_tool_calls=False)
    ReactAgent(name="a", model=model, tools=[look], output_type=Structured(Cat, explain="Why?")).invoke("Go")
    deciding, explaining = provider.requests
    assert (deciding["tool_choice"], deciding["parallel_tool_calls"]) == ("auto", False)
    assert not explaining.keys() & {"tools", "tool_choice", "parallel_tool_calls"}


def test_a_tool_named_in_any_script_is_offered_in_ascii_and_gated_under_its_own_name(provider, config):
    ran = []

    def named(name):
        return tool(name=name, description="Does it.")(lambda: ran.append(name))

    def calls_the_second(connection):
        calls(provider.requests[0]["tools"][1]["function"]["name"])(connection)

    def agent():
        choice = {"type": "function", "function": {"name": "退款"}}
        model = OpenAIChatModel("m", provider.url, tool_choice=choice)
        tools = [named("查询"), named("退款"), named("é" * 64)]
        return ReactAgent(name="a", model=model, tools=tools, hooks=[HumanInTheLoopHook({"退款": ""})])

    provider.replies = [calls_the_second, says("Done")]
    gated = agent()
    pause = gated.invoke_and_get_output("Refund", config)
    assert (pause.tool_feedbacks[0].name, ran) == ("退款", [])
    gated.invoke(None, pause.config.with_feedback([pause.tool_feedbacks[0].approve()]))
    assert ran == ["退款"]
    request = provider.requests[1]
    offered = [each["function"]["name"] for each in request["tools"]]
    assert len({name for name in offered if re.fullmatch("[A-Za-z0-9_-]{1,64}", name)}) == 3
    assert request["messages"][1]["tool_calls"][0]["function"]["name"] == offered[1]
    assert request["tool_choice"]["function"]["name"] == offered[1]
    assert request["tools"][1]["function"]["description"] == "退款: Does it."


@pytest.mark.parametrize(
    ("message", "name"),
    [
        ({"parts": [{"type": "text", "text": "Hi"}]}, "parts"),
        ({"toolInvocations": [{"toolName": "refund"}]}, "toolInvocations"),
        ({"function_call": {"name": "refund"}}, "function_call"),
        ({"tool_calls": [{"name": "refund", "args": {"amount": 1}}]}, "args"),
        ({"toolCalls": [{"function": {"name": "refund", "input": {"amount": 1}}}]}, "input"),
    ],
)
def test_a_message_in_another_librarys_shape_is_refused_by_name_and_not_emptied(message, name):
    with pytest.raises(InvalidRequest, match=f'"{name}"'):
        messages.from_json({"role": "assistant", **message})
