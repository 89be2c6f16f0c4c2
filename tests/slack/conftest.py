from functools import partial
from uuid import uuid4

import pytest

from tests.support import services
from tests.support.slack import Person, Slack
from tests.support.team import Settings
from tests.web.test_signin import signed_in, submit

ASKING = ["call.requested", "call.escalated", "call.unknown"]


@pytest.fixture(scope="package")
def workspace():
    slack = Slack()
    yield slack
    slack.close()


@pytest.fixture
def slack(workspace):
    yield workspace
    faults, workspace.faults = workspace.faults, []
    workspace.before.clear()
    assert faults == []


@pytest.fixture(scope="package")
def server(new_server, workspace, tmp_path_factory):
    """It takes clicks both over HTTP and by Socket Mode. On PostgreSQL it has Redis and a worker."""
    apart = {"SAYSO_REDIS_URL": services.REDIS_URL} if services.REDIS_URL else {}
    server = new_server(tmp_path_factory.mktemp("slack"), **workspace.settings, **apart)
    processes = [server, server.another("worker").start("worker")] if apart else [server]
    yield server
    for each in processes:
        each.kill()
    assert " ERROR " not in server.log, server.log


@pytest.fixture(scope="package")
def settings(server):
    """`first` and `second` are in finance."""
    settings = Settings(server)
    for group in ("finance", "directors"):
        settings.post("/settings/groups", name=group)
    for name in ("first", "second"):
        settings.groups(name, "finance")
    return settings


@pytest.fixture
def rules(settings):
    yield settings.rules
    settings.rules()


@pytest.fixture
def add_channel(server, settings, slack):
    def add_channel(shows="details", group="", given=None):
        channel = given or f"C0{uuid4().hex[:9].upper()}"
        fields = {"channel": channel, "group": group, "topics": ASKING, "shows": shows}
        added = settings.post("/settings/notices", **{f"slack-{name}": value for name, value in fields.items()})
        assert added.status_code == 302, added.text
        return channel

    yield add_channel
    for [number] in server.sql("SELECT id FROM approvals_destination"):
        settings.post(f"/settings/notices/{number}", action="remove")


@pytest.fixture
def channel(add_channel):
    return add_channel()


@pytest.fixture(scope="package")
def new_person(server, workspace):
    return partial(Person, workspace, partial(workspace.by_http, server))


def invitation_for(person):
    """The path that they are given at a click."""
    call = f'{{"interruption": "{uuid4()}", "call": 1, "version": 1, "destination": 1}}'
    action = {"action_id": "approve", "value": call}
    person.deliver(person.payload("block_actions", actions=[action], channel={"id": "C0ANY"}))
    return "/" + person.told().buttons["Link my account"]["url"].split("/", 3)[3]


@pytest.fixture(scope="package")
def people(server, new_person):
    """The three reviewers in Slack, each linked by a sign-in."""
    people = {name: new_person() for name in ("first", "second", "third")}
    for name, person in people.items():
        assert submit(signed_in(server, name), invitation_for(person), account=name).status_code == 302
    return people


@pytest.fixture
def first(people):
    yield people["first"]
    assert [each.shown for each in people["first"].unread] == []
