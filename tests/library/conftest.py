import json

import pytest

from sayso import InterruptionMetadata, RunnableConfig
from tests.support import hosted
from tests.support.ledger import Ledger
from tests.support.puppet import script


@pytest.fixture
def config(thread):
    return RunnableConfig(thread_id=thread)


@pytest.fixture
def ledger(thread, tmp_path, monkeypatch):
    monkeypatch.setenv("LEDGER_DIR", str(tmp_path))
    ledger = Ledger(tmp_path, thread)
    yield ledger
    ledger.release()


@pytest.fixture
def agent(ledger):
    return hosted.make_agent()


@pytest.fixture
def pause_at(agent, config):
    def pause_at(*turns):
        pause = agent.invoke_and_get_output(script(*turns), config)
        assert isinstance(pause, InterruptionMetadata)
        return pause

    return pause_at


@pytest.fixture
def answer(agent):
    """Resumes with these answers, or with an approval of every call."""

    def answer(pause, *answers):
        answers = answers or [call.approve() for call in pause.tool_feedbacks]
        return agent.invoke_and_get_output(None, pause.config.with_feedback(answers))

    return answer


def told(output):
    """What the puppet model was told of each call."""
    assert output.is_end, output
    return json.loads(output.state["messages"][-1].text)


@pytest.fixture
def waits(monkeypatch):
    """The seconds that were to be waited before each retry of a model. None really is."""
    seconds = []

    async def note(duration):
        seconds.append(duration)

    monkeypatch.setattr("sayso.models.calling.sleep", note)
    return seconds
