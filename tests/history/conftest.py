"""One way of driving a thread, in memory, hosted, and with a RemoteSaver."""

from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import pytest

from sayso import Client, InterruptionMetadata, RemoteSaver, RunnableConfig, SaysoError
from sayso.graph.runnable import Runnable
from tests.support import hosted, teams
from tests.support.client import ok
from tests.support.ledger import Ledger


@dataclass
class Stop:
    """Where a run has come to rest: at the first of its `waits`, if it has any. `calls` is `None` at its end."""

    checkpoint: str
    calls: list | None = None
    pause: object = None
    path: list | None = None
    waits: list = field(default_factory=list)
    result: object = None
    tokens: int = 0

    @classmethod
    def among(cls, waits):
        return replace(waits[0], waits=sorted(waits, key=lambda each: each.path))


def checked(response):
    if response.is_error:
        raise SaysoError(response.json()["detail"], code=response.json()["code"])
    return response.json()


class InMemory:
    def __init__(self, thread, folder):
        self.thread, self.ledger, self.agent = thread, Ledger(folder, thread), None
        self.models = Ledger(folder, f"{thread} models")

    def at(self, checkpoint=None):
        return RunnableConfig(self.thread, checkpoint)

    def run(self, input, config):
        output = self.agent.invoke_and_get_output(input, config)
        if not isinstance(output, InterruptionMetadata):
            return Stop(self.history()[0][0], result=output.result, tokens=output.token_usage.total_tokens)
        return Stop.among([*map(self.stop_at, self.agent.get_state(self.at()).interruptions)])

    def stop_at(self, pause):
        calls = [(each.arguments, each.result) for each in pause.tool_feedbacks]
        return Stop(pause.config.checkpoint_id, calls, pause, pause.path)

    def start(self, agent, input, **metadata):
        self.agent = next(each for each in (*hosted.AGENTS, *teams.AGENTS) if each.name == agent)
        return self.run(input, RunnableConfig(self.thread, metadata=metadata))

    def approve(self, stop):
        return self.run(None, stop.pause.config.with_feedback([each.approve() for each in stop.pause.tool_feedbacks]))

    def cancel(self):
        self.agent.cancel(self.at())

    def retry(self):
        return self.run(None, self.agent.get_state(self.at()).config)

    def branch(self, checkpoint, input=None):
        return self.run(input, self.at(checkpoint).branch())

    def edit(self, values, checkpoint=None):
        return self.agent.update_state(self.at(checkpoint), values).checkpoint_id

    def go_on(self, edit):
        return self.run(None, self.at(edit))

    def history(self):
        snapshots = self.agent.get_state_history(self.at())
        return [
            (each.config.checkpoint_id, each.parent_config and each.parent_config.checkpoint_id, each.origin)
            for each in snapshots
        ]

    def state(self, checkpoint=None):
        state = self.agent.get_state(self.at(checkpoint)).state
        return {**state, "messages": [each.text for each in state.get("messages", [])]}

    def metadata(self, stop):
        return stop.pause.metadata


class OnServer:
    def __init__(self, thread, server):
        self.thread, self.ledger = thread, Ledger(server.folder, thread)
        self.models = Ledger(server.folder, f"{thread} models")
        self.bot, self.admin, self.run_id = server.client("bot"), server.client("boss"), None

    def rest(self):
        run = ok(self.bot.get(f"/runs/{self.run_id}", wait=30))
        if run["error"]:
            raise SaysoError(run["error"]["message"], code=run["error"]["code"])
        if not run["interruptions"]:
            return Stop(self.history()[0][0], result=run["result"], tokens=run["tokenUsage"]["totalTokens"])
        return Stop.among([*map(self.stop_at, run["interruptions"])])

    def stop_at(self, pause):
        calls = [(each["arguments"], each["result"]) for each in pause["toolFeedbacks"]]
        return Stop(pause["config"]["checkpointId"], calls, pause, pause["path"])

    def run(self, **body):
        self.run_id = checked(self.bot.post("/runs", {"threadId": self.thread, **body}))["id"]
        return self.rest()

    def start(self, agent, input, **metadata):
        return self.run(agent=agent, input=input, metadata=metadata)

    def approve(self, stop):
        checked(self.admin.approve(stop.pause) if stop.calls else self.bot.resume(stop.pause))
        return self.rest()

    def cancel(self):
        ok(self.bot.post(f"/runs/{self.run_id}/cancel"))

    def retry(self):
        ok(self.bot.post(f"/runs/{self.run_id}/retry"))
        return self.rest()

    def branch(self, checkpoint, input=None):
        return self.run(branchFrom=checkpoint, input=input)

    def edit(self, values, checkpoint=None):
        body = {"values": values, "checkpointId": checkpoint}
        return checked(self.admin.http.patch(f"/threads/{self.thread}/state?owner=bot", json=body))["config"][
            "checkpointId"
        ]

    def go_on(self, edit):
        stop = self.rest()
        return self.approve(stop) if stop.calls == [] else stop

    def history(self):
        items = ok(self.bot.get(f"/threads/{self.thread}/checkpoints", limit=500))["items"]
        return [
            (
                each["config"]["checkpointId"],
                each["parentConfig"] and each["parentConfig"]["checkpointId"],
                each["origin"],
            )
            for each in items
        ]

    def state(self, checkpoint=None):
        state = ok(self.bot.get(f"/threads/{self.thread}/state", checkpointId=checkpoint or ""))["state"]
        return {**state, "messages": [each["text"] for each in state.get("messages", [])]}

    def metadata(self, stop):
        return stop.pause["metadata"]


class Remote(InMemory):
    """The agent runs here and is saved there. Each step has a new saver, as another process would."""

    def __init__(self, thread, folder, server):
        super().__init__(thread, folder)
        self.client, self.reviewer = Client(server.url, server.key("bot")), server.client("first")

    def run(self, input, config):
        self.agent = Runnable(self.agent.graph, RemoteSaver(self.client))
        return super().run(input, config)

    def approve(self, stop):
        if stop.calls:
            checked(self.reviewer.approve(self.reviewer.again({"id": stop.pause.id})))
        return self.run(None, stop.pause.config)


@pytest.fixture(params=[pytest.param("in memory", marks=pytest.mark.sqlite), "on a server", "remote"])
def driver(request, thread, tmp_path, monkeypatch):
    if request.param == "on a server":
        return OnServer(thread, request.getfixturevalue("shared_server"))
    monkeypatch.setenv("LEDGER_DIR", str(tmp_path))
    if request.param == "remote":
        return Remote(thread, tmp_path, request.getfixturevalue("shared_server"))
    return InMemory(thread, tmp_path)


@contextmanager
def refusal(*codes, match=None):
    with pytest.raises(SaysoError, match=match) as raised:
        yield
    assert raised.value.code in codes


def everything(driver):
    return [(entry, driver.state(entry[0])) for entry in driver.history()]
