import pytest

from sayso import AssistantMessage, InvalidDefinition, ModelError, ModelReply, ReactAgent, ScriptedModel, WarningOutput
from tests.support import talking
from tests.support.provider import answers, chunk, repeats, says, stalls, streams
from tests.support.talking import Risk

pytestmark = pytest.mark.usefixtures("waits")

SMALL = {"max_characters": 1000}
ARGUMENTS = chunk(tool_calls=[{"index": 0, "function": {"arguments": "xxxx"}}])


@pytest.mark.parametrize("output_type", [None, Risk])
@pytest.mark.parametrize(
    ("limits", "pieces", "code"),
    [
        (SMALL, [repeats(chunk(content="word "))], "OUTPUT_TOO_LARGE"),
        (SMALL, [repeats(chunk(reasoning_content="hmm "))], "OUTPUT_TOO_LARGE"),
        (SMALL, [repeats(ARGUMENTS)], "OUTPUT_TOO_LARGE"),
        (SMALL, [b"data: ", repeats(b"x" * 1000)], "OUTPUT_TOO_LARGE"),
        ({"max_tokens": 20}, [repeats(chunk(content="word "))], "TOKEN_LIMIT"),
        ({"total_seconds": 0.3}, [stalls], "TIME_LIMIT"),
        ({"timeout_seconds": 0.3}, [chunk(content="Once"), stalls], "MODEL_TIMEOUT"),
        ({"timeout_seconds": 0.3}, [repeats(chunk(content=""))], "MODEL_TIMEOUT"),
        ({}, [chunk("stop", content=" \n"), b"data: [DONE]\n\n", stalls], "EMPTY_RESPONSE"),
    ],
    ids=["text", "reasoning", "arguments", "one line", "tokens", "total", "silence", "empty deltas", "empty"],
)
def test_each_limit_has_its_own_code_and_closes_the_connection(provider, output_type, limits, pieces, code):
    provider.replies = [streams(*pieces)]
    with pytest.raises(ModelError) as failure:
        talking.agent("a", limits | {"max_retries": 0}, provider.url, output_type=output_type).invoke("Go")
    assert (failure.value.code, provider.closed.wait(10)) == (code, True)


def test_an_answer_that_ran_out_of_tokens_is_not_taken_for_whole(provider):
    provider.replies = [streams(chunk("length", content="The first half"))]
    with pytest.raises(ModelError, match="ran out of tokens"):
        talking.agent("a", {"max_tokens": 3}, provider.url).invoke("Go")
    assert [request["max_tokens"] for request in provider.requests] == [3]


def test_a_body_that_is_not_streamed_is_bounded_too(provider):
    provider.replies = [answers(200, b" " * 500_000)]
    with pytest.raises(ModelError, match="1,000 characters"):
        talking.agent("a", SMALL | {"stream": False}, provider.url).invoke("Go")


def test_a_dropped_answer_is_retried_under_a_new_id(provider):
    provider.replies = [streams(chunk(content="Once upon")), says("Once ", "upon ", "a time")]
    *outputs, end = talking.agent("a", url=provider.url).stream("Go")
    texts = {}
    for output in outputs:
        if isinstance(output, WarningOutput):
            assert texts.pop(output.response_id) == "Once upon"
        elif getattr(output, "chunk", None):
            texts[output.response_id] = texts.get(output.response_id, "") + output.chunk
    assert list(texts.values()) == [end.result] == ["Once upon a time"]


def test_a_users_own_model_is_held_to_the_limits_and_heard_even_if_it_never_streams():
    class Plain:
        async def complete(self, request, stream):
            return ModelReply(AssistantMessage("x" * int(request.messages[-1].text)))

    agent = ReactAgent(name="a", model=Plain())
    assert [each.chunk for each in agent.stream("3") if getattr(each, "chunk", None)] == ["xxx"]
    with pytest.raises(ModelError, match="1,000,000 characters"):
        agent.invoke("1000001")


@pytest.mark.parametrize("limit", [{"max_characters": 0}, {"timeout_seconds": None}, {"max_tokens": "100"}])
def test_a_limit_that_makes_no_sense_is_refused(limit):
    with pytest.raises(InvalidDefinition, match=next(iter(limit))):
        ScriptedModel([], **limit)


@pytest.mark.parametrize(
    ("written", "heard"),
    [
        ("\n<Think>Private.</think>\n\nHi <think>", "Hi <think>"),
        (" <thin", " <thin"),
        ("<b>Hi</think>", "<b>Hi</think>"),
    ],
)
def test_leading_thoughts_reach_no_reader(provider, written, heard):
    provider.replies = [says(*written)]
    *outputs, end = talking.agent("a", url=provider.url).stream("Go")
    assert "".join(getattr(each, "chunk", None) or "" for each in outputs) == end.result == heard
