import asyncio
import json

import pytest

from sayso import HumanInTheLoopHook, ModelError, ModelTimeout, OpenAIChatModel, ReactAgent, Usage
from tests.library.test_openai_streams import STREAMS, read
from tests.support import hosted
from tests.support.provider import answers, chunk, hangs_up, says, stalls, streams

pytestmark = pytest.mark.usefixtures("waits")


def agent_on(provider, **options):
    model = OpenAIChatModel(model="m", base_url=provider.url, api_key="sk-very-secret", **options)
    return ReactAgent(name="a", model=model, tools=[hosted.refund], hooks=[HumanInTheLoopHook({"refund": ""})])


def reply_of(agent):
    return agent.invoke("Hello")["messages"][-1].text


def test_a_request_carries_the_key_the_tools_and_extra_parameters(provider):
    provider.replies = [says("Hi")]
    assert reply_of(agent_on(provider, temperature=0)) == "Hi"
    [request] = provider.requests
    assert provider.headers[0]["Authorization"] == "Bearer sk-very-secret"
    assert (request["stream"], request["stream_options"], request["temperature"]) == (True, {"include_usage": True}, 0)
    assert list(request["tools"][0]["function"]["parameters"]["properties"]) == ["order", "amount"]


def test_reasoning_goes_back_with_its_message_after_the_pause(provider, config, ledger):
    provider.replies = [streams(read("reasoning")), says("Done")]
    agent = agent_on(provider)
    pause = agent.invoke_and_get_output("Refund", config)
    agent.invoke(None, pause.config.with_feedback([pause.tool_feedbacks[0].approve()]))
    _, asked, result = provider.requests[1]["messages"]
    assert asked["reasoning_content"]
    assert result == {"role": "tool", "content": "Refunded 100 on A.", "tool_call_id": asked["tool_calls"][0]["id"]}
    assert ledger.entries == [("refund", "A", 100)]


def test_an_answer_can_be_asked_for_whole(provider):
    usage = {"prompt_tokens": 2, "completion_tokens": 1, "total_tokens": 3}
    provider.replies = [
        answers(200, {"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}], "usage": usage})
    ]
    end = agent_on(provider, stream=False).invoke_and_get_output("Hello")
    assert (end.state["messages"][-1].text, end.token_usage) == ("Hi", Usage(2, 1, 3))
    assert "stream" not in provider.requests[0]


def test_retry_after_is_honoured(provider, waits):
    provider.replies = [
        answers(429, {}, Retry_After="7"),
        answers(503, {}, Retry_After="Wed, 21 Oct 2015 07:28:00 GMT"),
        says("Hi"),
    ]
    assert reply_of(agent_on(provider)) == "Hi"
    assert waits == [7, 0]


@pytest.mark.parametrize("fault", [hangs_up, answers(502, b"<html>Bad gateway"), streams(read("cut-in-arguments"))])
def test_a_passing_fault_is_retried_a_bounded_number_of_times(provider, fault):
    provider.replies = [fault, says("Hi"), fault, fault, fault]
    assert reply_of(agent_on(provider)) == "Hi"
    with pytest.raises(ModelError) as failure:
        reply_of(agent_on(provider))
    assert (failure.value.retryable, len(provider.requests)) == (True, 5)


def test_a_very_long_retry_after_fails_at_once(provider, waits):
    provider.replies = [answers(429, {"error": "Daily quota"}, Retry_After="86400")]
    with pytest.raises(ModelError, match="Daily quota"):
        reply_of(agent_on(provider))
    assert waits == []


def test_a_refusal_is_not_retried_and_keeps_the_providers_words(provider):
    body = json.loads((STREAMS / "llama-cpp/context-overflow-400.json").read_text())
    provider.replies = [answers(400, body)]
    with pytest.raises(ModelError) as failure:
        reply_of(agent_on(provider))
    assert body["error"]["message"] in str(failure.value)
    assert (failure.value.retryable, len(provider.requests)) == (False, 1)


QUOTED = b'{"error": {"message": "Wrong key sk-very-secret", "code": 401}}'


@pytest.mark.parametrize("reply", [answers(401, QUOTED), streams(b"data: " + QUOTED)])
def test_a_key_that_the_provider_quotes_is_masked(provider, reply):
    provider.replies = [reply]
    with pytest.raises(ModelError, match=r"Wrong key \[key\]$"):
        reply_of(agent_on(provider))


def test_silence_times_out_and_closes_the_connection(provider):
    provider.replies = [streams(stalls)]
    with pytest.raises(ModelTimeout):
        reply_of(agent_on(provider, timeout_seconds=0.2, max_retries=0))
    assert provider.closed.wait(10)


async def test_a_cancel_closes_the_providers_connection(provider, config):
    provider.replies = [streams(chunk(content="Once upon"), stalls)]
    outputs = agent_on(provider).astream("Tell a story", config)
    async for output in outputs:
        if getattr(output, "chunk", None):
            break
    await outputs.aclose()
    assert await asyncio.to_thread(provider.closed.wait, 10)
