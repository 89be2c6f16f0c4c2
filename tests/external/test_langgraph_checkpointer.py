"""`SaysoCheckpointer` against a real server, beside LangGraph's own saver."""

import base64
import operator
import pickle
import random
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from typing import Annotated, TypedDict
from uuid import UUID, uuid4

import msgspec
import pytest
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send, interrupt

from sayso import AsyncClient, Client, InvalidRequest
from sayso.adapters.langgraph import SaysoCheckpointer
from sayso.remote import langgraph_wire as wire
from tests.support.client import ok, refused
from tests.support.langgraphs import DeltaState, chat, prose, shop


def config(thread_id, **more):
    return {"configurable": {"thread_id": thread_id, **more}}


def say(graph, thread_id, text):
    return graph.invoke({"messages": [HumanMessage(text, id=text[:40])]}, config(thread_id))["messages"]


def put(saver, thread_id, **values):
    return saver.put(config(thread_id), {**empty_checkpoint(), "channel_values": values}, {}, {})


def stored_bytes(server, thread_id):
    own = "thread_id IN (SELECT id FROM approvals_langgraphthread WHERE name = ?)"
    return server.sql(f"SELECT COALESCE(SUM(LENGTH(data)), 0) FROM approvals_langgraphpiece WHERE {own}", thread_id)[0][
        0
    ]


@pytest.fixture
def saver(client):
    return SaysoCheckpointer(client)


@pytest.fixture
def cold(client):
    """Makes a checkpointer that knows nothing yet, as another process's would."""
    return lambda **options: SaysoCheckpointer(client, **options)


async def test_it_passes_langgraphs_conformance_tests(server):
    @checkpointer_test(name="Sayso")
    async def make():
        async with AsyncClient(server.url, server.key("bot")) as client:
            yield SaysoCheckpointer(client)

    report = await validate(make)
    assert [failure for result in report.results.values() for failure in result.failures] == []
    assert report.passed_all_base()
    assert report.results["copy_thread"].passed


class Order(TypedDict):
    odd: object
    seen: Annotated[list, operator.add]


ODD = [2**63, Decimal("0.10"), "a\0b", b"\xff", {1: {2}}, (), None, datetime(2026, 1, 2, tzinfo=UTC), UUID(int=7)]


def fan_out(checkpointer):
    def check(item):
        if item == "b":
            return {"seen": [interrupt("First?"), interrupt("Second?")]}
        return {"seen": [item]}

    inner = StateGraph(Order).add_node("check", check)
    inner.add_conditional_edges(START, lambda state: [Send("check", item) for item in "cba"])
    outer = StateGraph(Order).add_node("inner", inner.compile()).add_edge(START, "inner")
    return outer.compile(checkpointer=checkpointer)


def test_interrupts_subgraphs_edits_and_replays_come_out_as_on_langgraphs_own_saver(cold):
    def story(new_saver):
        at = config(uuid4(), tenant="north")
        told = [fan_out(new_saver()).invoke({"odd": ODD, "seen": []}, at)["__interrupt__"][0].value]
        [task] = fan_out(new_saver()).get_state(at, subgraphs=True).tasks
        told += [task.state.values, [each.result for each in task.state.tasks]]
        told.append(fan_out(new_saver()).invoke(Command(resume="yes"), at)["__interrupt__"][0].value)
        told.append(fan_out(new_saver()).invoke(Command(resume="no"), at))
        graph = fan_out(new_saver())
        before_inner = next(graph.get_state_history(at, filter={"step": 0, "tenant": "north"}, limit=1))
        told.append(graph.invoke(None, before_inner.config)["__interrupt__"][0].value)
        edited = graph.update_state(before_inner.config, {"odd": "edited"})
        told.append(graph.get_state(edited).values)
        return told + [(each.values, each.next, each.metadata) for each in fan_out(new_saver()).get_state_history(at)]

    theirs = InMemorySaver()
    ours = story(cold)
    assert repr(ours) == repr(story(lambda: theirs))
    assert ours[4]["seen"] == ["c", "yes", "no", "a"]


async def test_a_delta_channel_is_rebuilt_from_snapshots_and_writes_also_in_a_copy(cold, thread):
    theirs = chat(InMemorySaver(), DeltaState)
    for turn in range(7):
        given = {"messages": [HumanMessage(prose(turn), id=str(turn))]}
        expected = await theirs.ainvoke(given, config(thread))
        assert await chat(cold(), DeltaState).ainvoke(given, config(thread)) == expected
    cold().copy_thread(thread, f"{thread}-copy")
    cold().delete_thread(thread)
    history = chat(cold(), DeltaState).get_state_history(config(f"{thread}-copy"), limit=9)
    assert [each.values for each in history] == [
        each.values for each in theirs.get_state_history(config(thread), limit=9)
    ]


def test_a_growing_list_is_neither_sent_nor_stored_whole_and_outlives_a_deletion_elsewhere(
    server, client, cold, thread, monkeypatch
):
    graph = chat(cold())
    graph.invoke({"messages": [prose(number) for number in range(400)]}, config(thread))
    whole = len(graph.checkpointer.serde.dumps_typed(graph.get_state(config(thread)).values["messages"])[1])
    connection, sent = client.twin.connection, []
    post = connection.post
    monkeypatch.setattr(
        connection, "post", lambda path, body, **options: sent.append(body) or post(path, body, **options)
    )
    before = stored_bytes(server, thread)
    say(graph, thread, "From the same process")
    say(chat(cold()), thread, "From another")
    assert stored_bytes(server, thread) - before < whole / 4
    assert sum(len(piece) for body in sent for piece in getattr(body, "pieces", ())) < whole / 4

    steps = graph.stream({"messages": ["While it is deleted"]}, config(thread), stream_mode="values", durability="sync")
    next(steps)
    cold().delete_thread(thread)
    *_, last = steps
    assert len(last["messages"]) == 407
    assert chat(cold()).get_state(config(thread)).values == last


def test_values_past_the_body_limit_and_lists_past_a_page_come_back_whole(saver, cold, thread):
    large = random.Random(1).randbytes(5 * 2**20)
    at = put(saver, thread, file=large, blank="x" * 10**6)
    assert cold().get(at)["channel_values"] == {"file": large, "blank": "x" * 10**6}

    # One id in several namespaces, so that a page ends between two that sort alike.
    checkpoint = empty_checkpoint()
    for number in range(3):
        saver.put(config(f"{thread}-2", checkpoint_ns=str(number)), checkpoint, {"step": number}, {})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(wire, "MAX_PAGE", 2)
        assert [each.metadata["step"] for each in cold().list(config(f"{thread}-2"))] == [2, 1, 0]


def test_lost_answers_change_nothing_and_a_repeated_deletion_is_audited_once(server, relay, cold, thread):
    with Client(relay.url, server.key("bot")) as client:
        saver = SaysoCheckpointer(client)
        relay.losses += ["/save"] * 3
        say(chat(saver), thread, "Hello")
        assert [each.metadata["step"] for each in cold().list(config(thread))] == [1, 0, -1]
        before = len(server.audited("DELETED_CHECKPOINTS"))
        relay.losses += ["/delete"]
        saver.delete_thread(thread)
    assert relay.losses == []
    assert server.audited("DELETED_CHECKPOINTS")[before:] == ["bot"]


def test_owners_reach_only_their_own_threads(server, saver, bot, thread):
    at = put(saver, thread, secret="bot's")
    [found] = ok(bot.post("/langgraph/find", {"threadId": thread}))["items"]
    for name in ("other-bot", "boss"):
        with Client(server.url, server.key(name)) as client:
            other = SaysoCheckpointer(client)
            assert other.get(at) is None
            assert thread not in {each.config["configurable"]["thread_id"] for each in other.list(None)}
            other.delete_thread(thread)
        digests = [found["contents"]["values"]["secret"][1]]
        assert ok(server.client(name).post("/langgraph/fetch", {"threadId": thread, "digests": digests})) == {
            "pieces": []
        }
        borrowed = server.client(name).post("/langgraph/save", {"threadId": thread, "checkpoint": found})
        assert refused(borrowed) == (409, "MISSING_PIECES")
    assert saver.get(at)["channel_values"] == {"secret": "bot's"}


@pytest.mark.parametrize(("thread_id", "cause"), [(" a", "white space"), ("a" * 201, "200"), ("a\0", "control")])
def test_an_id_that_cannot_be_kept_is_refused_before_the_graph_runs(saver, thread_id, cause):
    with pytest.raises(InvalidRequest, match=f"threadId: .*{cause}"):
        shop(saver, pytest.fail).invoke({"messages": []}, config(thread_id))


def test_approvals_share_a_thread_in_either_order_and_only_an_admin_erases_both(server, saver, bot, admin, thread):
    first, second, alone = (f"{thread}-{number}" for number in range(3))
    pauses = [bot.submit(first)]
    for name in (first, second, alone):
        put(saver, name, note=f"private-{name}")
    pauses.append(bot.submit(second))
    assert alone not in {each["id"] for each in ok(bot.get("/threads"))["items"]}
    listed = ok(admin.get("/inspector/langgraph/threads", q=thread.upper()))["items"]
    assert [(each["threadId"], each["approvalCount"]) for each in listed] == [(alone, 0), (second, 1), (first, 1)]
    for name, pause in zip((first, second), pauses, strict=True):
        put(saver, name)
        later = bot.submit(name)
        page = partial(admin.get, "/inspector/langgraph/tree", owner="bot", threadId=name, limit=1)
        placed = [ok(page(cursor=cursor))["items"][0]["interruption"]["id"] for cursor in (2, 3)]
        assert placed == [pause["id"], later["id"]]

    def notes():
        pieces = server.sql("SELECT data FROM approvals_langgraphpiece WHERE LENGTH(data) < 100")
        return sum(f"private-{thread}".encode() in data for [data] in pieces)

    assert notes() == 3
    saver.delete_thread(first)
    assert (saver.get(config(first)), bot.again(pauses[0])["status"]) == (None, "PENDING")

    for name in (second, alone):
        assert refused(bot.http.delete(f"/threads/{name}")) == (403, "FORBIDDEN")
        assert admin.http.delete(f"/threads/{name}", params={"owner": "bot"}).status_code == 204
        assert saver.get(config(name)) is None
    assert refused(bot.get(f"/interruptions/{pauses[1]['id']}")) == (404, "NOT_FOUND")
    assert notes() == 0


def test_prune_keeps_a_thread_that_is_written_to_or_waits(own_server, saver, bot):
    names = ["old", "old-with-approval", "waiting", "written", "written-with-approval"]
    latest = {name: put(saver, name) for name in names}
    bot.submit("waiting")
    for name in ("old-with-approval", "written-with-approval"):
        ok(bot.post(f"/interruptions/{bot.submit(name)['id']}/cancel"))
    own_server.sql("UPDATE approvals_run SET finished_at = '2001-01-01' WHERE finished_at IS NOT NULL")
    own_server.sql("UPDATE approvals_checkpoint SET created_at = '2001-01-01'")
    own_server.sql("UPDATE approvals_langgraphthread SET written_at = '2001-01-01'")
    for name in ("written", "written-with-approval"):
        saver.put_writes(latest[name], [("note", 1)], "task")
    assert own_server.command("prune", "--older-than-days", "30", "--dry-run").stdout == "Would erase 2 threads.\n"
    assert own_server.command("prune", "--older-than-days", "30").stdout == "Erased 2 threads.\n"
    assert [name for name in names if saver.get(config(name))] == names[2:]
    assert {each["id"] for each in ok(bot.get("/threads"))["items"]} == {"waiting", "written-with-approval"}
    assert own_server.command("verifyaudit").returncode == 0


class Scrambler:
    """As a real cipher does, it gives other bytes each time."""

    def encrypt(self, plain):
        key = random.randbytes(8)
        return "scrambled", key + self.decrypt("", key + plain)

    def decrypt(self, name, data):
        return bytes(map(operator.xor, data[8:], random.Random(data[:8]).randbytes(len(data))))


def test_an_encrypted_value_that_is_unchanged_is_stored_once(server, cold, thread):
    def graph():
        return shop(cold(serde=EncryptedSerializer(Scrambler())), lambda: None)

    text = prose(1, words=10_000)
    graph().update_state(config(thread), {"messages": [text]}, as_node="plan")
    before = stored_bytes(server, thread)
    graph().update_state(config(thread), {"order": {"id": 1}}, as_node="plan")
    assert stored_bytes(server, thread) - before < len(text) / 10
    assert graph().get_state(config(thread)).values["messages"][0].text == text


class Touching:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


class AsGiven(JsonPlusSerializer):
    """A pair is taken to be serialized already."""

    def dumps_typed(self, value):
        return value if isinstance(value, tuple) else super().dumps_typed(value)


def test_the_inspector_runs_nothing_that_was_stored_and_bounds_what_it_decodes(cold, bot, admin, thread, tmp_path):
    mark = tmp_path / "ran"
    constructor = msgspec.msgpack.Ext(1, msgspec.msgpack.encode(["os", "mkdir", [str(mark)]]))
    values = {
        "pickled": ("pickle", pickle.dumps(Touching(mark))),
        "constructed": ("msgpack", msgspec.msgpack.encode(constructor)),
        "deep": ("msgpack", b"\x91" * 100_000 + b"\x01"),
        "cut": ("msgpack", b"\xdd\xff\xff\xff\xff"),
        "odd": [*ODD, float("nan")],
        "messages": [{"role": "user", "content": 5, "tool_calls": 7}, 1],
        "wide": [0] * 10**6,
    }
    put(cold(serde=AsGiven()), thread, **values)
    # A few pieces that stand for a petabyte.
    pieces = [wire.LEAF + b"x"]
    for _ in range(10):
        pieces.append(wire.branch_of([wire.digest_of(pieces[-1])] * 32))
    [found] = ok(bot.post("/langgraph/find", {"threadId": thread}))["items"]
    found["contents"]["values"]["vast"] = ["msgpack", wire.digest_of(pieces[-1])]
    encoded = [base64.b64encode(piece).decode() for piece in pieces]
    ok(bot.post("/langgraph/save", {"threadId": thread, "checkpoint": found, "pieces": encoded}))

    where = {"owner": "bot", "threadId": thread}
    [entry] = ok(admin.get("/inspector/langgraph/tree", **where))["items"]
    state = ok(admin.get("/inspector/langgraph/checkpoint", checkpointId=entry["id"], **where))["state"]
    assert not mark.exists()
    assert state == {
        "pickled": "[Not shown: it is stored as pickle]",
        "constructed": {"mkdir": [str(mark)]},
        "deep": "[Not shown: it cannot be read]",
        "cut": "[Not shown: it cannot be read]",
        "odd": [
            *(2**63, "0.10", "a\0b", "[1 byte]", {"1": [2]}, [], None),
            *("2026-01-02T00:00:00+00:00", str(UUID(int=7)), "nan"),
        ],
        "messages": values["messages"],
        "wide": "[Not shown: it is too large]",
        "vast": "[Not shown: it is too large]",
    }
