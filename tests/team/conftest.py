import pytest

from tests.support.receivers import HttpReceiver
from tests.support.team import Settings


@pytest.fixture(scope="package")
def team_server(new_server, tmp_path_factory):
    """Apart from the shared one, since rules hold for every call."""
    server = new_server(tmp_path_factory.mktemp("team"))
    yield server, Settings(server)
    server.kill()
    assert " ERROR " not in server.log, server.log


@pytest.fixture
def server(request):
    return (
        request.getfixturevalue("own_server")
        if "own_server" in request.fixturenames
        else request.getfixturevalue("team_server")[0]
    )


@pytest.fixture
def settings(request, server):
    """With no rules, and with `first` and `second` in finance. `third` and `boss` are in no group."""
    settings = Settings(server) if "own_server" in request.fixturenames else request.getfixturevalue("team_server")[1]
    for group in ("finance", "directors"):
        settings.post("/settings/groups", name=group)
    for name, groups in {"first": ["finance"], "second": ["finance"], "third": [], "boss": []}.items():
        settings.groups(name, *groups)
    settings.rules()
    return settings


@pytest.fixture
def outsider(server):
    return server.client("third")


@pytest.fixture
def receiver():
    receiver = HttpReceiver()
    yield receiver
    receiver.close()
