import gc
import os
import shutil
from uuid import uuid4

import pytest
from django.db import connections
from filelock import FileLock
from hypothesis import settings

from approvals.db import database
from sayso import blocking
from tests.support import services
from tests.support.ledger import Ledger
from tests.support.provider import Provider
from tests.support.puppet import call, script
from tests.support.server import STARTUP, Server

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since a test spends part of its time waiting."""
    return (os.cpu_count() or 1) + 1


def pytest_collection_modifyitems(config, items):
    """Each run leaves out the tests that are about the other database."""
    other = "sqlite" if services.POSTGRES_URL else "postgres"
    config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker(other)])
    items[:] = [item for item in items if not item.get_closest_marker(other)]


def pytest_sessionstart():
    gc.set_threshold(50_000)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(STARTUP)]))


def pytest_collection_finish():
    """The frameworks that the tests import are millions of objects, which each full collection would walk."""
    gc.freeze()


@pytest.fixture(scope="session")
def django_db_keepdb():
    """Or Django would delete the copy below, and make the tables anew."""
    return not services.POSTGRES_URL


@pytest.fixture(scope="session")
def django_db_modify_db_settings(django_db_modify_db_settings, request):
    if not services.POSTGRES_URL:
        made = request.getfixturevalue("empty_store") / "sayso.sqlite3"
        shutil.copy(made, connections["default"].settings_dict["TEST"]["NAME"])


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    """The store's thread must let go of the test database before that is dropped."""
    yield
    with django_db_blocker.unblock():
        blocking.run(database.call(connections.close_all))


@pytest.fixture(scope="session")
def store_with_accounts(tmp_path_factory, request):
    """A server that is never started, to `copy`."""
    on_postgres = {"SAYSO_DATABASE_URL": services.new_database()} if services.POSTGRES_URL else {}
    template = Server(tmp_path_factory.mktemp("template"), forks=True, **on_postgres)
    if not on_postgres:
        template.take_store(request.getfixturevalue("empty_store"))
    template.make_accounts()
    return template


@pytest.fixture(scope="session")
def shared_server(new_server, tmp_path_factory):
    """On PostgreSQL it has Redis and a worker. A test's own server carries its runs itself, and dies with them."""
    apart = {"SAYSO_REDIS_URL": services.REDIS_URL, "SAYSO_LEASE_SECONDS": "15"} if services.REDIS_URL else {}
    server = new_server(tmp_path_factory.mktemp("shared"), **apart)
    processes = [server, server.another("worker").start("worker")] if apart else [server]
    yield server
    for each in processes:
        each.kill()
    for each in processes:
        assert " ERROR " not in each.log, each.log


@pytest.fixture
def own_server(new_server, tmp_path):
    """For a test that kills its server, or needs an empty inbox. `server` and the clients then lead here."""
    server = new_server(tmp_path)
    yield server
    server.kill()


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory, worker_id):
    """The data folder of a SQLite store that has its tables, and nothing else. The workers share it."""
    own = tmp_path_factory.getbasetemp()
    maker = Server((own if worker_id == "master" else own.parent) / "empty", forks=True)
    maker.folder.mkdir(exist_ok=True)
    with FileLock(maker.folder / "lock"):
        if not (maker.folder / "data").exists():
            done = maker.command("shell", "--no-imports", "-c", "from approvals.db import store; store.prepare()")
            assert done.returncode == 0, done.stderr
    return maker.folder / "data"


@pytest.fixture
def demo(tmp_path, empty_store):
    """For `demo.start("demo")`. Its tables are made already, since that is most of a first start."""
    shutil.copytree(empty_store, tmp_path / "demo/sayso-demo")
    demo = Server(tmp_path / "demo", forks=True)
    for name in ("SAYSO_DATA_DIR", "SAYSO_AGENTS", "PYTHONPATH"):
        del demo.environment[name]
    # Its own MCP server takes seconds to start, and has a test of its own.
    (tmp_path / "no-mcp.json").write_text('{"mcpServers": {}}')
    demo.environment["SAYSO_MCP_CONFIG"] = str(tmp_path / "no-mcp.json")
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
    def new_server(folder, port=0, **more):
        agents = ",".join(f"tests.support.{module}:AGENTS" for module in ("hosted", "talking", "teams", "asking"))
        settings = {"SAYSO_AGENTS": agents, "PROVIDER_URL": shared_provider.url, "SAYSO_HEARTBEAT_SECONDS": "0.2"}
        # Tests share a server and an order, so nearly every call would be a repeat.
        settings["SAYSO_FINDERS"] = "-repeats, -outliers"
        server = store_with_accounts.copy(folder / "server", **settings | {"SAYSO_LEASE_SECONDS": "2"} | more)
        server.port = port
        return server.start()

    return new_server
