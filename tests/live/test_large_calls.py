"""Whatever is accepted reaches every inbox, and no list, snapshot or push is unbounded in bytes."""

import asyncio
import json

import pytest

from approvals.accounts import credentials
from approvals.actions import accounts
from approvals.db import database
from approvals.live.broadcaster import TRY_AGAIN, Broadcaster
from approvals.serializers.listings import Form
from tests.live.test_socket import decide
from tests.support.client import answer, next_frame, ok, open_socket, refund_call
from tests.support.puppet import call, script

MIB = 2**20


def large(size):
    return refund_call(arguments={"text": "x" * size})


def compact_socket(reviewer):
    return open_socket(reviewer.url, {"Authorization": f"Bearer {reviewer.key}"}, "/ws/inbox/?compact=true")


def pages(client, path, cursor="", **query):
    """Each page's items, from this cursor on. No page may be larger than a request."""
    found = []
    while cursor is not None:
        response = client.get(path, order="oldest", limit=500, cursor=cursor, **query)
        assert len(response.content) < 4 * MIB
        page = ok(response)
        found.append(page["items"])
        cursor = page["nextCursor"]
    return found


def ids(pages):
    return [each["id"] for page in pages for each in page]


def test_a_call_as_large_as_a_request_reaches_both_kinds_of_socket_and_is_decided(own_server, bot, reviewer, thread):
    with reviewer.socket() as whole, compact_socket(reviewer) as compact:
        next_frame(whole), next_frame(compact)
        pause, later = map(reviewer.again, [bot.submit(thread, large(4 * MIB - 300)), bot.submit(thread)])
        assert [next_frame(whole)["interruption"] for _ in range(2)] == [pause, later]
        summary, small = (next_frame(compact)["interruption"] for _ in range(2))
        assert (summary["id"], summary["isSummary"], small) == (pause["id"], True, later)
        assert summary["toolFeedbacks"][0]["argumentsStart"].startswith('{"text":"xxx')
        assert len(json.dumps(summary)) < 2000
        assert decide(compact, pause, answer(pause, "APPROVED"))["type"] == "decided"
        assert next_frame(whole)["interruption"]["status"] == "DECIDED"


def test_a_snapshot_ends_early_and_changes_that_do_not_fit_follow(own_server, bot, reviewer, admin, thread):
    submitted = [bot.submit(thread, large(200_000))["id"] for _ in range(8)]
    with compact_socket(reviewer) as compact:
        assert ids([next_frame(compact)["interruptions"]]) == submitted
    with reviewer.socket() as whole:
        snapshot = next_frame(whole)
        assert (len(snapshot["interruptions"]), snapshot["pending"]) == (3, 8)
        assert ids([snapshot["interruptions"], *pages(reviewer, "/interruptions", snapshot["nextCursor"])]) == submitted
        (own_server.folder / "rules.toml").write_text('[[rule]]\nname = "none"\neffect = "deny"\n')
        assert own_server.command("loadrules", "rules.toml").returncode == 0
        denied = set()
        while denied != set(submitted):
            denied.add(next_frame(whole, lambda frame: frame["type"] == "interruption")["interruption"]["id"])


def test_every_list_of_large_things_is_given_in_bounded_pages(bot, admin, thread):
    said = [{"role": "user", "content": f"{n} {'m' * 1_100_000}"} for n in range(3)]
    pauses = [bot.submit(thread, metadata={"blob": "b" * 1_200_000}) for _ in range(3)]
    pauses.append(bot.submit(thread, messages=said))
    assert ids(pages(bot, "/interruptions", threadId=thread)) == ids([pauses])
    assert [len(page) for page in pages(bot, "/interruptions", threadId=thread, compact=True)] == [4]
    assert len(ids(pages(bot, "/runs", threadId=thread, external=True))) == 4
    assert [len(page) for page in pages(bot, f"/interruptions/{pauses[-1]['id']}/messages")] == [2, 1]
    assert [len(page) for page in pages(admin, "/inspector/tree", threadId=thread, owner="bot")] == [2, 1, 1]


def test_a_hosted_calls_summary_follows_it_to_its_end(bot, reviewer, thread):
    pause = bot.pause(script(call("refund", order="A" * 20_000, amount=1)), thread)
    ok(reviewer.approve(pause))
    bot.told(pause)
    [summary] = bot.pauses(thread, compact=True)
    [refund] = summary["toolFeedbacks"]
    assert (summary["runEnd"], refund["execution"]) == ({"status": "COMPLETED"}, {"status": "SUCCEEDED"})


def test_a_large_earlier_call_is_counted_among_precedents_and_not_sent(bot, reviewer, thread):
    for size in (10, 20_000):
        ok(reviewer.approve(bot.submit(thread, large(size) | {"name": thread})))
    [found] = ok(reviewer.get(f"/interruptions/{bot.submit(thread, refund_call(name=thread))['id']}/precedents"))[
        "items"
    ]
    assert (found["counts"], len(found["closest"])) == ({"APPROVED": 2}, 1)


class BrokenSocket:
    form = Form.WHOLE

    def __init__(self, credential):
        self.credential, self.closed = credential, asyncio.Future()

    async def send(self, text_data):
        raise OSError("no room")

    async def close(self, code):
        self.closed.set_result(code)


@pytest.mark.django_db(transaction=True)
async def test_a_send_that_fails_closes_its_socket_and_is_logged(caplog):
    def sign_in():
        key = accounts.add_key(accounts.add("kim", "reviewer"))
        return credentials.check({"authorization": f"Bearer {key}"}, can_act=False)

    audience, socket = Broadcaster(), BrokenSocket(await database.call(sign_in))
    pump = asyncio.create_task(audience.work())
    audience.join(socket)
    try:
        assert await asyncio.wait_for(socket.closed, 20) == TRY_AGAIN
    finally:
        pump.cancel()
    assert "could not be sent to it: OSError('no room')" in caplog.text
