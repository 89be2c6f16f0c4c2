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


@pytest.fixture(scope="session")
def store_with_accounts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    Server(folder).make_accounts()
    return folder


@pytest.fixture(scope="session")
def shared_server(store_with_accounts, tmp_path_factory):
    server = Server(shutil.copytree(store_with_accounts, tmp_path_factory.mktemp("shared") / "server")).start()
    yield server
    server.kill()
    assert " ERROR " not in server.log, server.log


@pytest.fixture
def own_server(store_with_accounts, tmp_path):
    """For a test that kills its server, or needs an empty inbox. `server` and the clients then lead here."""
    server = Server(shutil.copytree(store_with_accounts, tmp_path / "server")).start()
    yield server
    server.kill()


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


@pytest.fixture
def provider():
    provider = Provider()
    yield provider
    provider.close()
