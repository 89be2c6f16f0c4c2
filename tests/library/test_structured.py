import json
import os
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from sayso import (
    InvalidArguments,
    InvalidDefinition,
    InvalidRequest,
    ItemOutput,
    ModelError,
    ReactAgent,
    SchemaValidationFailed,
    ScriptedModel,
    Structured,
    WarningOutput,
)
from sayso.settings import Settings
from tests.library.test_scanning import OBJECT, OTHER, RISK, cuttings
from tests.support import hosted, talking
from tests.support.provider import calls, says, streams
from tests.support.talking import Risk, high_means_high

BREAKS_RULE = '{"level": "HIGH", "score": 0.1}'


@pytest.fixture
def make(provider):
    return lambda output_type, **options: talking.agent("a", url=provider.url, output_type=output_type, **options)


def text_of(outputs):
    return "".join(getattr(each, "chunk", None) or "" for each in outputs)


def only(kind, outputs):
    return [each for each in outputs if isinstance(each, kind)]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.data())
def test_any_cutting_of_the_text_and_of_its_bytes_gives_the_same_result(provider, make, data):
    deltas = cuttings(data, f'```json\n{OBJECT[:-2]}😀"}}\n```')
    frames = (json.dumps({"choices": [{"delta": {"content": each}}]}, ensure_ascii=False) for each in deltas)
    provider.replies = [streams(*cuttings(data, "".join(f"data: {each}\n\n" for each in [*frames, "[DONE]"]).encode()))]
    assert make(Risk).invoke_and_get_output("Rate").result == RISK.model_copy(update={"reason": f"{RISK.reason}😀"})


def test_the_object_is_in_the_state_and_no_fragment_is_streamed(provider, make):
    provider.replies = [says(*OBJECT)]
    *outputs, end = make(Risk, output_key="risk", instruction="Be fair.").stream("Rate")
    assert (end.state.value("risk", Risk), end.result, text_of(outputs)) == (RISK, RISK, "")
    [request] = provider.requests
    assert [message["role"] for message in request["messages"]] == ["system", "user"]
    assert request["messages"][0]["content"].startswith("Be fair.")
    assert '"enum":["LOW","HIGH"]' in request["messages"][0]["content"]
    assert "response_format" not in request


@pytest.mark.parametrize(
    ("bad", "fault"), [('{"level": "HUGE", "score": 1}', "level"), (BREAKS_RULE, "needs a score of 0.5")]
)
def test_the_model_is_shown_its_error_and_the_conversation_keeps_only_the_good_answer(provider, make, bad, fault):
    provider.replies = [says(bad), says(OBJECT)]
    *outputs, end = make(Structured(Risk, rules=[high_means_high])).stream("Rate")
    assert ([each.code for each in only(WarningOutput, outputs)], end.result) == (["SCHEMA_VALIDATION_FAILED"], RISK)
    shown, complaint = provider.requests[1]["messages"][-2:]
    assert (shown["content"], fault in complaint["content"]) == (bad, True)
    assert [message.text for message in end.state["messages"]] == ["Rate", OBJECT]


@pytest.mark.parametrize(("options", "asked"), [({}, 3), ({"max_repairs": 0}, 1)])
def test_an_answer_that_never_fits_fails_after_the_set_repairs(provider, make, options, asked):
    provider.replies = [says(f"No JSON {number}") for number in range(5)]
    with pytest.raises(SchemaValidationFailed) as failure:
        make(Structured(Risk, **options)).invoke("Rate")
    assert failure.value.raw_texts == [f"No JSON {number}" for number in range(asked)]
    assert len(provider.requests) == asked


async def refuses_later(risk):
    raise ValueError("No")


@pytest.mark.parametrize("rule", [lambda risk: False, lambda risk: "No", refuses_later])
def test_each_way_of_refusing_counts(rule):
    agent = ReactAgent(
        name="a", model=ScriptedModel([OBJECT]), output_type=Structured(Risk, rules=[rule], max_repairs=0)
    )
    with pytest.raises(SchemaValidationFailed):
        agent.invoke("Rate")


def test_repairs_are_counted_in_the_runs_tokens():
    end = ReactAgent(name="a", model=ScriptedModel(["one two", OTHER]), output_type=Risk).invoke_and_get_output("Rate")
    assert (end.token_usage.prompt_tokens, end.token_usage.completion_tokens) == (2 + 4, 2 + 4)


def test_provider_mode_sends_a_strict_schema_with_an_object_at_its_root(provider, make):
    provider.replies = [says(f'{{"items": [{OBJECT}]}}')]
    *outputs, end = make(Structured(list[Risk], provider_mode=True)).stream("Rate")
    assert end.result == [each.data for each in only(ItemOutput, outputs)] == [RISK]
    asked = provider.requests[0]["response_format"]["json_schema"]
    member = asked["schema"]["$defs"]["Risk"]
    assert (asked["strict"], asked["schema"]["required"]) == (True, ["items"])
    assert (member["required"], member["additionalProperties"]) == (["level", "score", "reason"], False)


def test_a_schema_that_cannot_be_strict_is_sent_as_it_is(provider, make):
    provider.replies = [says('{"a": 1}')]
    make(Structured(dict[str, int], provider_mode=True)).invoke("Count")
    assert provider.requests[0]["response_format"]["json_schema"]["strict"] is False


def test_tools_and_the_providers_schema_are_never_offered_together(provider, make, config, ledger):
    provider.replies = [calls("read", path="x"), says("It is risky."), says(OBJECT)]
    end = make(Structured(Risk, provider_mode=True), tools=[hosted.read]).invoke_and_get_output("Rate", config)
    assert (end.result, ledger.entries) == (RISK, [("read", "x")])
    assert [("tools" in each, "response_format" in each) for each in provider.requests] == [
        (True, False),
        (True, False),
        (False, True),
    ]


def test_no_item_follows_one_that_is_invalid_and_the_repair_starts_again(provider, make):
    provider.replies = [says(*f'[{OTHER}, {{"level": "?"}}, {OBJECT}]'), says(f"[{OTHER}, {OBJECT}]")]
    outputs = list(make(list[Risk]).stream("Rate"))
    void, warning, first, second = only(ItemOutput | WarningOutput, outputs)
    assert (void.index, first.index, second.index) == (0, 0, 1)
    assert void.response_id == warning.response_id != first.response_id == second.response_id
    assert outputs[-1].result == [first.data, second.data]


@pytest.fixture
def decider(provider, make):
    provider.replies = [says(OBJECT), says("On second thoughts ", OTHER)]
    return make(Structured(Risk, review="It holds the order", explain="Explain it."))


def resume(agent, pause, answer):
    return list(agent.stream(None, pause.config.with_feedback([answer])))


def test_a_decision_waits_for_a_person_and_its_explanation_cannot_change_it(provider, decider):
    *outputs, pause = decider.stream("Rate")
    [decision] = pause.tool_feedbacks
    assert (decision.name, decision.arguments, decision.description) == (
        "Risk",
        RISK.model_dump(),
        "It holds the order",
    )
    assert (pause.state["output"], text_of(outputs), len(provider.requests)) == (None, "", 1)
    *outputs, end = resume(decider, pause, decision.approve())
    assert (outputs[0].result, end.result, text_of(outputs)) == (RISK, RISK, f"On second thoughts {OTHER}")


def test_an_edited_decision_is_checked_and_is_what_gets_explained(provider, decider):
    pause = decider.invoke_and_get_output("Rate")
    [decision] = pause.tool_feedbacks
    for bad, field in [({"score": 2}, "score"), ({"extra": 1}, "extra")]:
        with pytest.raises(InvalidArguments, match=field):
            resume(decider, pause, decision.edit(decision.arguments | bad))
    end = resume(decider, pause, decision.edit({"level": "LOW", "score": Decimal("0.10")}))[-1]
    assert end.result == Risk(level="LOW", score="0.10")
    told, prompt = (message["content"] for message in provider.requests[1]["messages"][-2:])
    assert "reviewer edited this decision" in told
    assert '"level":"LOW","score":0.10' in prompt


def test_a_rejected_decision_is_no_result_and_the_model_is_told(provider, decider):
    pause = decider.invoke_and_get_output("Rate")
    assert resume(decider, pause, pause.tool_feedbacks[0].reject("Known customer"))[-1].result is None
    assert "Known customer" in provider.requests[1]["messages"][-2]["content"]


@pytest.mark.parametrize(("verdict", "is_end"), [(False, True), (True, False), (None, False)])
def test_only_a_plain_no_waives_the_review(verdict, is_end):
    spec = Structured(Risk, review="", review_if=lambda risk: verdict)
    end = ReactAgent(name="a", model=ScriptedModel([OBJECT]), output_type=spec).invoke_and_get_output("Rate")
    assert end.is_end is is_end


@pytest.mark.parametrize(
    ("build", "said"),
    [
        (lambda: Structured(Risk, stream_text=True, review="x"), "not streamed"),
        (lambda: Structured(Risk, review_if=bool), "needs review"),
        (lambda: Structured(ScriptedModel), "no JSON schema"),
        (
            lambda: ReactAgent(name="a", model=None, output_type=Structured(list[Risk], review="x")),
            "one pydantic model",
        ),
    ],
)
def test_options_that_cannot_work_are_refused_at_once(build, said):
    with pytest.raises(InvalidDefinition, match=said):
        build()


class Mood(BaseModel):
    happy: bool


@pytest.mark.skipif(
    "SAYSO_MODEL_URL" not in os.environ, reason="Set SAYSO_MODEL and SAYSO_MODEL_URL to try a real model."
)
def test_a_real_model_gives_a_valid_object():
    model = Settings().chat_model(temperature=0)
    agent = ReactAgent(name="a", model=model, output_type=Structured(Mood, provider_mode=True))
    assert isinstance(agent.invoke_and_get_output("I love this lamp!").result, Mood)


def test_items_from_a_draft_are_withdrawn(provider, make):
    provider.replies = [says(f"Maybe [{OBJECT}], no.</think>[{OTHER}, {OTHER}]")]
    outputs = list(make(list[Risk]).stream("Rate"))
    _, warning, *items = only(ItemOutput | WarningOutput, outputs)
    assert (warning.code, [each.data for each in items]) == ("ITEMS_REPLACED", outputs[-1].result)


def test_streamed_text_may_hold_code_and_other_json(provider, make):
    provider.replies = [says(f'Use [5" nails:\n```json\n{OTHER}\n```\nif (x) {{ go() \n```JSON\r\n{OBJECT}\r\n```')]
    assert make(Structured(Risk, stream_text=True)).invoke_and_get_output("Rate").result == RISK


def test_no_branch_input_or_edit_gives_a_decision_that_nobody_reviewed(config):
    agent = ReactAgent(name="a", model=ScriptedModel([OBJECT]), output_type=Structured(Risk, review=""))
    pause = agent.invoke_and_get_output("Rate", config)
    resume(agent, pause, pause.tool_feedbacks[0].approve())
    end, decided, *_ = agent.get_state_history(config)
    for go_back in (end.config.branch, decided.config.branch, lambda: agent.update_state(decided.config, {"note": 1})):
        anew = agent.invoke_and_get_output(None, go_back())
        assert (anew.result, anew.tool_feedbacks[0].arguments) == (None, RISK.model_dump())
        agent.cancel(config)
    for key in ("output", "proposal"):
        with pytest.raises(InvalidRequest, match=key):
            agent.invoke({"input": "Rate", key: {}}, config)
        with pytest.raises(InvalidRequest, match=key):
            agent.update_state(decided.config, {key: {}})

    with pytest.raises(ModelError):
        agent.invoke("Rate another", end.config.branch())
    agent.cancel(config)
    assert agent.invoke_and_get_output(None, agent.get_state(config).config.branch()).result is None
