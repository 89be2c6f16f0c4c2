import os
import shutil
from uuid import uuid4

import pytest
from hypothesis import settings

from tests.support.ledger import Ledger
from tests.support.provider import Provider
from tests.support.puppet import call, script
from tests.support.server import Server

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since a test spends part of its time waiting."""
    return (os.cpu_count() or 1) + 1


@pytest.fixture(scope="session")
def store_with_accounts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    Server(folder).make_accounts()
    return folder


@pytest.fixture(scope="session")
def shared_server(new_server, tmp_path_factory):
    server = new_server(tmp_path_factory.mktemp("shared"))
    yield server
    server.kill()
    assert " ERROR " not in server.log, server.log


@pytest.fixture
def own_server(new_server, tmp_path):
    """For a test that kills its server, or needs an empty inbox. `server` and the clients then lead here."""
    server = new_server(tmp_path)
    yield server
    server.kill()


@pytest.fixture
def demo(tmp_path):
    """A folder with nothing set up, for `demo.start("demo")`."""
    (tmp_path / "demo").mkdir()
    demo = Server(tmp_path / "demo")
    for name in ("SAYSO_DATA_DIR", "SAYSO_AGENTS", "PYTHONPATH"):
        del demo.environment[name]
    yield demo
    demo.kill()


@pytest.fixture
def server(request):
    return request.getfixturevalue("own_server" if "own_server" in request.fixturenames else "shared_server")


@pytest.fixture
def bot(server):
    return server.client("bot")


@pytest.fixture
def reviewer(server):
    return server.client("first")


@pytest.fixture
def second_reviewer(server):
    return server.client("second")


@pytest.fixture
def admin(server):
    return server.client("boss")


@pytest.fixture
def thread():
    return f"thread-{uuid4()}"


@pytest.fixture
def ledger(server, thread):
    ledger = Ledger(server.folder, thread)
    yield ledger
    ledger.release()


@pytest.fixture
def pending_refund(bot, thread):
    return bot.pause(script(call("refund", order="A", amount=100)), thread)


@pytest.fixture(scope="session")
def shared_provider():
    provider = Provider()
    yield provider
    provider.close()


@pytest.fixture
def provider(shared_provider):
    """The model behind the agents in `tests.support.talking`."""
    shared_provider.reset()
    return shared_provider


@pytest.fixture(scope="session")
def new_server(store_with_accounts, shared_provider):
    def new_server(folder, **more):
        agents = ",".join(f"tests.support.{module}:AGENTS" for module in ("hosted", "talking", "teams"))
        settings = {"SAYSO_AGENTS": agents, "PROVIDER_URL": shared_provider.url, "SAYSO_HEARTBEAT_SECONDS": "0.2"}
        return Server(shutil.copytree(store_with_accounts, folder / "server"), **settings, **more).start()

    return new_server
