import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from sayso import Cancelled, ExecutionStatus, StaleVersion, StillRunning, ThreadBusy, tool
from tests.library.conftest import told
from tests.support import hosted
from tests.support.ledger import eventually
from tests.support.puppet import call, script


def effects(ledger):
    return [entry[0] for entry in ledger.entries]


def test_a_tool_that_raises_may_have_had_an_effect(pause_at, answer, ledger):
    [result] = told(answer(pause_at(call("explode"))))
    assert "may have had an effect" in result
    assert "the bank said no" in result
    assert effects(ledger) == ["explode"]


def test_a_result_that_is_not_json_gets_a_text_form(pause_at, answer):
    assert told(answer(pause_at(call("odd")))) == ["(range(0, 3), <class 'object'>)"]


def test_a_tool_that_exits_does_not_stop_the_loop(config, ledger):
    agent = hosted.make_agent(tools=[tool(name="quit")(lambda: sys.exit(3))])
    assert "sys.exit(3)" in told(agent.invoke_and_get_output(script(call("quit")), config))[0]


def test_a_late_outcome_settles_a_call_that_timed_out(agent, config, pause_at, answer, ledger):
    unknown = answer(pause_at(call("hang")))
    [hung] = unknown.tool_feedbacks
    assert hung.execution.status is ExecutionStatus.UNKNOWN
    with pytest.raises(StillRunning):
        answer(unknown, hung.settle("NOT_RUN"))
    ledger.release()
    eventually(lambda: not agent.get_state(config).interruptions[0].tool_feedbacks[0].is_unknown)
    assert told(agent.invoke_and_get_output(None, unknown.config)) == ["Finished at last."]
    assert effects(ledger) == ["started", "finished"]


def test_an_ungated_call_that_times_out_tells_the_model_so(agent, config):
    assert (
        "outcome of this call is unknown" in told(agent.invoke_and_get_output(script(call("hang_ungated")), config))[0]
    )


def test_an_unknown_outcome_holds_back_the_calls_after_it(agent, pause_at, answer, ledger):
    unknown = answer(pause_at([call("doubt"), call("refund", order="A", amount=1)]))
    assert agent.invoke_and_get_output(None, unknown.config).id == unknown.id
    assert effects(ledger) == ["doubt"]
    end = answer(unknown, unknown.tool_feedbacks[0].settle("succeeded", "Paid, says the bank."))
    assert told(end) == ["Paid, says the bank.", "Refunded 1 on A."]
    assert effects(ledger) == ["doubt", "refund"]


def test_not_run_spends_the_approval_and_asks_anew(pause_at, answer, ledger):
    pause = pause_at(call("doubt"))
    unknown = answer(pause)
    anew = answer(unknown, unknown.tool_feedbacks[0].settle("NOT_RUN"))
    assert (anew.tool_feedbacks[0].result, anew.tool_feedbacks[0].version) == (None, 2)
    with pytest.raises(StaleVersion):
        answer(pause)
    assert effects(ledger) == ["doubt"]
    answer(anew)
    assert effects(ledger) == ["doubt", "doubt"]


def test_a_cancel_lets_the_started_tool_finish_and_starts_no_other(agent, config, pause_at, answer, ledger):
    pause = pause_at([call("slow"), call("refund", order="A", amount=1)])
    with ThreadPoolExecutor() as pool:
        running = pool.submit(answer, pause)
        ledger.wait_for_entries(1)
        agent.cancel(config)
        with pytest.raises(ThreadBusy):
            agent.invoke("Hello", config)
        ledger.release()
        with pytest.raises(Cancelled):
            running.result()
    *_, finished, unstarted, _, _ = agent.invoke("Hello", config)["messages"]
    assert finished.text == "Finished at last."
    assert "cancelled" in unstarted.text
    assert effects(ledger) == ["started", "finished"]


async def test_a_caller_that_gives_up_leaves_the_outcome_recorded_and_the_thread_free(agent, config, ledger):
    running = asyncio.create_task(agent.ainvoke(script(call("slow_ungated")), config))
    await asyncio.to_thread(ledger.wait_for_entries, 1)
    running.cancel()
    await asyncio.gather(running, return_exceptions=True)
    ledger.release()
    await asyncio.to_thread(eventually, lambda: agent.get_state(config).next is None)
    assert (await agent.ainvoke("Hello", config))["messages"][-3].text == "Finished at last."


def test_closing_a_stream_cancels_the_run_before_its_next_node(agent, config, ledger):
    outputs = agent.stream(script(call("read", path="x")), config)
    next(output for output in outputs if output.node == "_AGENT_MODEL_")
    outputs.close()
    assert agent.invoke("Hello", config)["messages"][-1].text == "You said: Hello"
    assert ledger.entries == []
