import asyncio
import socket
from decimal import Decimal

import psutil
import pytest

from sayso import AsyncClient, Client, InvalidArguments, NotFound, SaysoError, ToolFeedback, UserMessage
from sayso.errors import Expired, Unavailable
from tests.support.client import meanwhile, ok
from tests.support.ledger import eventually
from tests.support.puppet import call, script

REFUND = ToolFeedback("c1", "refund", {"amount": Decimal("19.990")}, schema={"required": ["amount"]})


def test_a_call_goes_from_submission_to_outcome(server, client, thread):
    pause = client.submit([REFUND], thread_id=thread, agent="a", state={"n": 2**70}, messages=[UserMessage("Hi")])
    with Client(server.url, server.key("first")) as reviewer:
        assert [each.id for each in reviewer.list_interruptions(thread_id=thread)] == [pause.id]
        with pytest.raises(InvalidArguments) as raised:
            reviewer.decide(pause.id, [{"id": "c1", "result": "EDITED", "arguments": {}}])
        assert list(raised.value.fields) == ["amount"]
        reviewer.decide(pause.id, [{"id": "c1", "result": "APPROVED"}])
    assert client.wait(pause.id).status == "DECIDED"
    assert client.resume(pause.id).state == {"n": 2**70}
    claim = client.claim(pause.id, "c1")
    assert str(claim.arguments["amount"]) == "19.990"
    client.renew(claim)
    assert client.report(claim, "SUCCEEDED", {"id": 7}).tool_feedbacks[0].execution.output == '{"id":7}'


def test_errors_carry_the_servers_code(server, client, thread):
    pause = client.submit([REFUND], thread_id=thread, agent="a")
    with pytest.raises(SaysoError) as raised:
        client.claim(pause.id, "c1")
    assert (raised.value.code, raised.value.retryable) == ("DECISIONS_PENDING", False)
    with pytest.raises(NotFound):
        client.get_interruption("../runs")
    with pytest.raises(Expired):
        client.wait(pause.id, timeout_seconds=0.1)
    with pytest.raises(SaysoError) as raised:
        Client(server.url, "wrong").wait(pause.id)
    assert raised.value.code == "UNAUTHENTICATED"
    with pytest.raises(SaysoError, match="Check the address"):
        Client(f"{server.url}/elsewhere", server.key("bot")).wait(pause.id)


def test_settings_as_people_paste_them_work_and_missing_ones_are_named(server, monkeypatch, approved):
    monkeypatch.delenv("SAYSO_API_KEY", raising=False)
    monkeypatch.delenv("SAYSO_URL", raising=False)
    with pytest.raises(SaysoError, match="SAYSO_URL"):
        Client()
    monkeypatch.setenv("SAYSO_URL", f" {server.url}/api/v1/\r")
    with pytest.raises(SaysoError, match="SAYSO_API_KEY"):
        Client()
    with pytest.raises(SaysoError, match="http://"):
        Client("localhost:8000", "key")
    assert Client(key=f"\ufeff{server.key('bot')}\r\n").get_interruption(approved["id"]).status == "DECIDED"


def test_a_server_that_stays_away_raises():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        away = Client(f"http://127.0.0.1:{unused.getsockname()[1]}", "key", retry_seconds=0.2)
        with pytest.raises(Unavailable, match="cannot be reached") as raised:
            away.submit([REFUND], thread_id="t", agent="a")
    assert raised.value.retryable


def test_a_run_whose_answer_is_lost_is_started_once(server, relay, bot, thread):
    relay.losses = ["/runs"]
    run = Client(relay.url, server.key("bot")).start_run("puppet", "Hi", thread_id=thread)
    assert relay.losses == []
    assert [each["id"] for each in ok(bot.get("/runs", threadId=thread))["items"]] == [run.id]


def test_each_event_comes_once_through_a_restart(own_server, client, reviewer, thread, ledger):
    run = client.start_run("puppet", script(call("refund", order="A", amount=1)), thread_id=thread)
    assert client.wait_for_run(run.id).status == "INTERRUPTED"
    stream, seen = client.events(run.id), []
    while not seen or seen[-1].event_type != "INTERRUPTION":
        seen.append(next(stream))
    rest = meanwhile(list, stream)
    own_server.restart()
    ok(reviewer.approve(reviewer.next_pause(thread)))
    seen += rest()
    assert [each.sequence for each in seen] == list(range(1, len(seen) + 1))
    assert [each.event_type for each in seen[-2:]] == ["RESULT", "COMPLETE"]
    assert list(client.events(run.id, after=len(seen))) == []
    assert ledger.entries == [("refund", "A", 1)]


async def test_a_hosted_run_is_retried_and_cancelled(server, thread, ledger):
    async with AsyncClient(server.url, server.key("bot")) as client:
        run = await client.start_run("press", {"fails": True}, thread_id=thread)
        assert (await client.wait_for_run(run.id)).error.code == "NODE_FAILED"
        ledger.release()
        await client.retry_run(run.id)
        assert (await client.wait_for_run(run.id)).status == "COMPLETED"
        paused = await client.wait_for_run((await client.start_run("careful-press", "Go")).id)
        assert (await client.cancel_run(paused.id)).status == "CANCELLED"
        assert [each.payload async for each in client.events(paused.id)][-1] == {"status": "CANCELLED"}


async def test_waiting_agents_hold_no_thread_and_no_connection_to_the_store(own_server, bot, reviewer, approved):
    process = psutil.Process(own_server.process.pid)

    def held():
        return process.num_threads(), sum("sqlite3" in each.path for each in process.open_files())

    pause, before = bot.submit("crowd"), held()
    async with AsyncClient(own_server.url, own_server.key("bot")) as client:
        waiting = [asyncio.create_task(client.wait(pause["id"])) for _ in range(100)]
        await asyncio.to_thread(eventually, lambda: len(process.net_connections()) > 100)
        await asyncio.to_thread(bot.again, pause)
        threads, files = held()
        assert threads <= before[0] + 2
        assert files <= before[1] + 3
        ok(await asyncio.to_thread(reviewer.approve, pause))
        assert {each.status for each in await asyncio.gather(*waiting)} == {"DECIDED"}
