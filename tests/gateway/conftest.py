from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.support.ledger import Ledger
from tests.support.mcp_agent import McpAgent, stdio_entry, write_config
from tests.support.mcp_upstream import HttpShop
from tests.support.team import Settings

SECRET = "upstream-credential-4711"
RULES = [
    {"name": "small", "tool": "refund", "when": "args.amount <= 10", "effect": "allow"},
    {"name": "huge", "tool": "refund", "when": "args.amount > 900", "effect": "deny"},
    {"name": "trusted", "agent": "open*", "effect": "allow"},
]

both_protocols = pytest.mark.parametrize("mode", ["auto", "legacy"])


@pytest.fixture(scope="package")
def shops(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shops")
    shops = SimpleNamespace(folder=folder, new=HttpShop(folder), old=HttpShop(folder, is_old=True))
    yield shops
    shops.new.stop()
    shops.old.stop()


@pytest.fixture(scope="package")
def gateway(new_server, shops):
    """A rule allows every call to the servers whose names begin with "open"."""
    over_http = {"url": shops.new.url, "headers": {"Authorization": "Bearer ${SHOP_KEY}"}}
    config = write_config(
        shops.folder,
        shop=over_http,
        brief=over_http | {"holdSeconds": 0.05, "allowReadOnly": True},
        sales=over_http | {"owners": ["OTHER-*"]},
        open=over_http,
        open_asking=over_http | {"askPerson": True},
        answering=over_http | {"allowAnswers": True},
        open_hasty=over_http | {"timeoutSeconds": 0.2},
        open_old=over_http | {"url": shops.old.url},
        open_local=stdio_entry(shops.folder, SHOP_KEY="${SHOP_KEY}"),
    )
    server = new_server(shops.folder, **config, SHOP_KEY=SECRET, SAYSO_LEASE_SECONDS="15")
    Settings(server).rules(*RULES)
    yield server
    server.kill()
    assert " ERROR " not in server.log, server.log
    assert SECRET not in server.log


@pytest.fixture
def server(request):
    return request.getfixturevalue("own_gateway" if "own_gateway" in request.fixturenames else "gateway")


@pytest.fixture
def own_shop(shops):
    shop = HttpShop(shops.folder, is_old=True)
    yield shop
    shop.stop()


@pytest.fixture
def own_gateway(new_server, tmp_path, own_shop):
    """For a test that kills its server or its upstream, or changes a tool."""
    entry = {"url": own_shop.url, "allowReadOnly": True}
    config = write_config(tmp_path, shop=entry, brief=entry | {"holdSeconds": 0.05})
    server = new_server(tmp_path, **config, SAYSO_LEASE_SECONDS="1")
    yield server
    server.kill()


@pytest.fixture
def connect(server):
    with ExitStack() as agents:
        yield lambda *where, **options: agents.enter_context(McpAgent.at(server, *where, **options))


@pytest.fixture
def order(thread):
    return thread


@pytest.fixture
def ledger(shops, order):
    ledger = Ledger(shops.folder, order)
    yield ledger
    ledger.release()
