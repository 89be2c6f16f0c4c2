"""The adapters' scenarios inside `reviewing`, so that it cannot drift from the server."""

import asyncio
from concurrent.futures import Future

import httpx
import pytest

import sayso
from sayso import exactjson
from sayso.testing import reviewing
from tests.external import test_adapters
from tests.external.test_adapters import agent, framework  # noqa: F401
from tests.support.ledger import Ledger, eventually

globals().update(
    (name, test)
    for name, test in vars(test_adapters).items()
    if name.startswith("test_") and not hasattr(test, "needs_server")
)


class Reviewer:
    """Has the methods of `tests.support.client.Client` that the scenarios use. `decide` waits for them."""

    def __init__(self):
        self.waiting = {}

    async def decide(self, call):
        decision = self.waiting[call.interruption_id] = Future()
        return (await asyncio.wrap_future(decision))(call)

    def pauses(self, thread_id, status=""):
        return exactjson.plain(sayso.Client().list_interruptions(status=status, thread_id=thread_id))

    def next_pause(self, thread_id):
        return eventually(lambda: self.pauses(thread_id, status="PENDING"))[0]

    def call_of(self, pause):
        return self.again(pause)["toolFeedbacks"][0]

    def again(self, pause):
        return exactjson.plain(sayso.Client().get_interruption(pause["id"]))

    def give(self, pause, decision):
        eventually(lambda: self.waiting.pop(pause["id"], None)).set_result(decision)
        return httpx.Response(200, text=exactjson.dumps(self.again(pause)))

    def approve(self, pause):
        return self.give(pause, lambda call: call.approve())

    def reject(self, pause, reason=None):
        return self.give(pause, lambda call: call.reject(reason))

    def edit(self, pause, arguments):
        return self.give(pause, lambda call: call.edit(arguments))


@pytest.fixture(autouse=True)
def reviewer():
    reviewer = Reviewer()
    with reviewing(reviewer.decide):
        yield reviewer


@pytest.fixture
def server():
    return None


@pytest.fixture
def ledger(tmp_path, thread):
    return Ledger(tmp_path, thread)
