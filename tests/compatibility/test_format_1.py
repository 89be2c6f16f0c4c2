"""What was stored with the first release, or written for it, still works. `make_fixtures` made these files with it."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from itertools import takewhile

import pytest
from pydantic import TypeAdapter

import sayso
from tests.compatibility import signatures
from tests.compatibility.make_fixtures import FIXTURES, printed_by
from tests.support import services
from tests.support.client import ok
from tests.support.server import Server

RELEASED = json.loads((FIXTURES / "signatures.json").read_text())


@pytest.fixture
def old_server(tmp_path):
    """On PostgreSQL, the store is upgraded and then moved there."""
    (tmp_path / "data").mkdir()
    with closing(sqlite3.connect(tmp_path / "data/sayso.sqlite3")) as store:
        store.executescript((FIXTURES / "store.sql").read_text())
    for name in ("keys.json", "shop.py"):
        shutil.copy(FIXTURES / name, tmp_path)
    server = Server(tmp_path, forks=True, SAYSO_AGENTS="shop:agent")
    if services.POSTGRES_URL:
        server.start().kill()
        server.environment["SAYSO_DATABASE_URL"] = services.new_database()
        assert server.command("movestore").returncode == 0
    yield server.start()
    server.kill()


def with_the_fields_of(then, now):
    """Later releases may add fields."""
    if isinstance(then, dict):
        return {key: with_the_fields_of(value, now[key]) for key, value in then.items()}
    if isinstance(then, list):
        return [with_the_fields_of(*pair) for pair in zip(then, now, strict=True)]
    return now


def test_its_store_opens_whole_and_what_was_waiting_goes_on(old_server):
    bot, reviewer = old_server.client("bot"), old_server.client("first")
    shown = json.loads((FIXTURES / "shown.json").read_text())
    for then in shown.values():
        now = reviewer.again(then)
        assert now["revision"] >= then.pop("revision")  # An upgrade may put a waiting call through the rules again.
        assert with_the_fields_of(then, now) == then

    def listed(client, **query):
        return [each["threadId"] for each in ok(client.get("/interruptions", **query))["items"]]

    assert listed(bot) == ["unclaimed", "waiting", "paused", "finished"]
    assert (listed(reviewer, unclaimed=True), listed(reviewer, q="GRÖSSE")) == (["unclaimed"], ["finished"])

    assert ok(old_server.client("second").approve(shown["paused"]))["status"] == "RESUMED"
    assert bot.run_of(shown["paused"])["result"] == "Refunded 900.50."
    assert (old_server.folder / "refunds").read_text() == "A-2 900.50\n"

    claim = ok(bot.claim(ok(reviewer.approve(shown["waiting"]))), 201)
    assert claim["arguments"] == {"order": "B-1", "amount": 7, "account": 2**70}
    ok(bot.report(shown["waiting"], claim, "SUCCEEDED", "Done."))

    assert bot.pause("A-3 501", "finished", agent="shop")["toolFeedbacks"][0]["approvalsNeeded"] == 2
    verified = old_server.command("verifyaudit")
    assert verified.returncode == 0, verified.stderr


def test_a_program_that_uses_each_of_its_names_prints_the_same(own_server):
    program = FIXTURES / "program.py"
    assert set(re.findall(r"\bs\.(\w+)", program.read_text())) == {name for name in RELEASED if "." not in name}
    assert printed_by(program, own_server) == (FIXTURES / "printed.txt").read_text()


def takes_all_of(now, then):
    """Whether every call that the old parameters took is still taken, with the same meaning."""
    if not then:
        return True
    positional = list(takewhile(lambda each: each[1].startswith("POSITIONAL"), then))
    is_in_place = [each[:2] for each in now[: len(positional)]] == [each[:2] for each in positional]
    required = {name for name, kind, has_default in now if not has_default and not kind.startswith("VAR")}
    was_required = {name for name, _, has_default in then if not has_default}
    return is_in_place and required <= was_required and {each[0] for each in then} <= {each[0] for each in now}


def test_each_of_its_members_is_there_and_takes_what_it_took():
    now = signatures.public_names()
    assert [name for name, then in RELEASED.items() if name not in now or not takes_all_of(now[name], then)] == []


@pytest.mark.parametrize(
    "name", ["Execution", "Message", "ModelReply", "RunnableConfig", "ToolFeedback", "UserMessage"]
)
def test_its_records_can_still_be_fields_of_a_pydantic_model(name):
    """As in the body of a FastAPI route."""
    adapter = TypeAdapter(getattr(sayso, name))
    assert all(adapter.json_schema(mode=mode) for mode in ("validation", "serialization"))
