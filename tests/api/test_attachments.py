"""A server's attachment is stored once, read only by those who may read its message, and goes with its thread."""

import json
import shutil

import pytest

from approvals.runs.attachment_access import MAX_INTERRUPTIONS
from sayso import (
    Attachment,
    Client,
    HumanInTheLoopHook,
    NotFound,
    ReactAgent,
    RemoteSaver,
    RunnableConfig,
    ScriptedModel,
    SequentialAgent,
    ToolCall,
    ToolFeedback,
    UserMessage,
    blocking,
)
from sayso.attachments import MAX_BYTES
from sayso.remote.transcript import fitted
from tests.support import services, teams
from tests.support.client import ok, refused
from tests.support.files import SVG, pdf, png
from tests.support.ledger import eventually
from tests.support.provider import calls, says
from tests.support.talking import CHART
from tests.support.team import Settings

REFUND = calls("refund", order="A", amount=1)


def read(client, attachment):
    response = client.get(f"/attachments/{attachment.id}")
    return response.content if response.status_code == 200 else response.status_code


def stored_in(server, thread):
    rows = "SELECT a.digest FROM approvals_attachment a JOIN approvals_thread t ON t.id = a.thread_id WHERE t.name = ?"
    return sorted(digest for [digest] in server.sql(rows, thread))


def test_a_file_is_stored_once_outlives_a_backup_and_goes_with_its_thread(
    own_server, bot, reviewer, admin, provider, thread
):
    photo = Attachment(png(padding=600), "photo.png")
    marks = [photo.data[100:140], photo.data[100:140].hex().encode()]
    provider.replies = [calls("draw"), REFUND, says("Done"), says("Again")]
    pause = bot.pause("Look", thread, agent="viewer", attachments=[photo.to_json()])
    inline = {"messages": [{"role": "user", "text": "This too", "attachments": [photo.to_json()]}]}
    queued = bot.start(inline, thread, agent="viewer", onBusy="queue", wait=0, attachments=[photo.to_json()])
    assert queued["queuedAttachments"] == queued["queuedInput"]["messages"][0]["attachments"] == [photo.reference()]
    assert stored_in(own_server, thread) == sorted([photo.id, CHART.id])
    assert own_server.sql("SELECT size FROM approvals_interruption")[0][0] > photo.size + CHART.size

    if not services.POSTGRES_URL:
        assert own_server.command("backup", "copy.sqlite3").returncode == 0
        own_server.kill()
        for file in (own_server.folder / "data").glob("sayso.sqlite3*"):
            file.unlink()
        shutil.move(own_server.folder / "copy.sqlite3", own_server.folder / "data/sayso.sqlite3")
    own_server.restart()
    ok(reviewer.approve(reviewer.next_pause(thread)))
    eventually(lambda: ok(bot.get(f"/runs/{queued['id']}"))["status"] == "COMPLETED")

    last = json.dumps(provider.requests[-1])
    assert (last.count(photo.base64()), last.count(CHART.base64())) == (3, 1)
    assert bot.messages(thread)[2]["attachments"] == [CHART.reference()]
    assert CHART.id in json.dumps(bot.events(pause["runId"]))
    held = own_server.stored_bytes()
    assert (sum(map(held.count, marks)), held.count(photo.base64()[100:160].encode())) == (1, 0)
    exported = ok(admin.get(f"/threads/{thread}/export", owner="bot"))["attachments"]
    assert exported[0] == {"id": photo.id, "data": photo.base64()}

    assert admin.http.delete(f"/threads/{thread}", params={"owner": "bot"}).status_code == 204
    assert (read(admin, photo), sum(map(own_server.stored_bytes().count, marks))) == (404, 0)


def test_only_those_who_may_read_its_message_may_read_it_and_it_counts_against_the_quota(
    own_server, bot, reviewer, second_reviewer, admin, provider, thread
):
    own_server.environment["SAYSO_MAX_WAITING_MEGABYTES"] = "1"
    own_server.restart()
    settings = Settings(own_server)
    settings.post("/settings/groups", name="finance")
    settings.groups("first", "finance")
    settings.rules({"name": "finance", "tool": "refund", "effect": "review", "groups": ["finance"]})
    shown, later, other_bot = Attachment(png()), Attachment(png()), own_server.client("other-bot")
    provider.replies = [REFUND, says("Seen")]
    bot.pause("Look", thread, agent="viewer", attachments=[shown.to_json()])
    bot.start("And this", thread, agent="viewer", onBusy="supersede", attachments=[later.to_json()])

    everyone = (bot, admin, reviewer, second_reviewer, other_bot)
    assert [read(each, shown) for each in everyone] == [shown.data] * 3 + [404] * 2
    assert [read(each, later) for each in everyone] == [later.data] * 2 + [404] * 3

    provider.replies = [REFUND, calls("draw"), says("Drawn")]
    bot.run_of(ok(reviewer.approve(bot.pause("Then draw", "drawing", agent="viewer"))))
    assert [read(each, CHART) for each in (reviewer, second_reviewer)] == [CHART.data, 404]

    by_reference = {"agent": "puppet", "input": "Hi", "threadId": "copy", "attachments": [shown.reference()]}
    assert refused(other_bot.post("/runs", by_reference)) == (422, "INVALID_REQUEST")
    ok(bot.post("/runs", by_reference), 201)
    assert stored_in(own_server, "copy") == [shown.id]

    large = {"agent": "puppet", "input": "Hi", "attachments": [Attachment(bytes(1_000_001)).to_json()]}
    assert refused(bot.post("/runs", large)) == (409, "QUOTA_EXCEEDED")


def test_nothing_but_a_plain_image_is_served_as_what_it_is(bot, thread):
    files = [Attachment(png()), Attachment(SVG, "a.svg"), Attachment(b"<script>", "a.html"), Attachment(pdf())]
    bot.start(" ", thread, attachments=[each.to_json() | {"mediaType": "image/png"} for each in files])
    served = [bot.get(f"/attachments/{each.id}").headers for each in files]
    kinds = [(each["Content-Type"], each.get("Content-Disposition")) for each in served]
    assert kinds == [("image/png", None)] + [("application/octet-stream", "attachment")] * 3
    for headers in served:
        assert (headers["X-Content-Type-Options"], headers["Cache-Control"]) == ("nosniff", "no-store")
        assert headers["Content-Security-Policy"].startswith("sandbox; default-src 'none'")


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"attachments": [{"data": "https://files.example/a.png"}]}, "No link is fetched"),
        ({"attachments": [{"name": "a.png"}]}, "must be an object such as"),
        ({"attachments": [{"data": "AAAA" * (MAX_BYTES // 3 + 1)}]}, "3,000,000 bytes"),
        ({"attachments": [{"data": "AAAA"}], "input": {"order": 7}}, "no message from the user"),
    ],
)
def test_an_attachment_that_cannot_be_taken_is_refused_whole(bot, thread, fields, words):
    response = bot.post("/runs", {"agent": "puppet", "input": "Hi", "threadId": thread, **fields})
    assert (response.status_code, words in response.json()["detail"]) == (422, True)
    assert bot.get(f"/threads/{thread}/state").status_code == 404


def test_a_submitted_conversation_brings_its_own_files_once_and_links_to_none(server, bot, reviewer, thread):
    own, openai, anthropic = Attachment(png(), "own.png"), Attachment(png()), Attachment(pdf())
    parts = [
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{openai.base64()}"}},
        {"type": "image_url", "image_url": {"url": "https://files.example/a.png"}},
    ]
    document = {"type": "document", "source": {"type": "base64", "data": anthropic.base64()}}
    messages = [
        *fitted([UserMessage("Look", attachments=[own, Attachment(bytes(2_000_000), "large.bin")])]),
        {"role": "user", "content": parts},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c0", "content": [document]}]},
    ]
    bot.submit(thread, messages=messages[::-1])
    pause = bot.submit(thread, messages=messages)
    shown = ok(reviewer.get(f"/interruptions/{pause['id']}/messages"))["items"]
    assert [each["attachments"] for each in shown] == [[each.reference()] for each in (own, openai, anthropic)]
    assert shown[0]["text"] == "Look\n[attachment: large.bin]"
    assert stored_in(server, thread) == sorted(each.id for each in (own, openai, anthropic))
    assert read(reviewer, anthropic) == anthropic.data


def test_a_remote_saver_sends_each_file_once_and_another_process_reads_it(server, reviewer, thread):
    photo, scan, seen = Attachment(png()), Attachment(png(padding=MAX_BYTES - 2000)), []

    def look():
        return "\0" * 100_000, scan

    def pay():
        return Attachment(b"Paid", "receipt.txt")

    def model(messages):
        seen[:] = [each.data for message in messages for each in message.attachments]
        return {1: ToolCall("look"), 3: ToolCall("pay")}.get(len(messages), "Done")

    def agent(client):
        inner = ReactAgent(
            name="inner", model=ScriptedModel(model), tools=[look, pay], hooks=[HumanInTheLoopHook({"pay": ""})]
        )
        return SequentialAgent(name="outer", agents=[inner], saver=RemoteSaver(client))

    with Client(server.url, server.key("bot")) as client:
        agent(client).invoke(UserMessage("Look", attachments=[photo]), RunnableConfig(thread))
        pause = ok(reviewer.approve(reviewer.next_pause(thread)))
        assert read(reviewer, scan) == scan.data
        state = agent(client).invoke(None, RunnableConfig(thread, pause["config"]["checkpointId"]))

        assert seen == [photo.data, scan.data, b"Paid"]
        assert len(stored_in(server, thread)) == 3
        assert (
            blocking.run(state["messages"][0].attachments[0].read()) == client.read_attachment(photo.id) == photo.data
        )
        [receipt] = reviewer.call_of(pause)["execution"]["attachments"]
        assert read(reviewer, Attachment.from_json(receipt)) == b"Paid"
        with pytest.raises(NotFound):
            client.read_attachment("0" * 64)
        run = client.start_run("puppet", "", attachments=[photo])
        assert stored_in(server, run.thread_id) == [photo.id]


def test_a_client_that_submits_messages_sends_their_files(server, reviewer, thread):
    photo = Attachment(png())
    messages = [UserMessage("Look", attachments=[photo])]
    with Client(server.url, server.key("bot")) as client:
        client.submit([ToolFeedback("c1", "refund", {})], thread_id=thread, agent="support", messages=messages)
    assert read(reviewer, photo) == photo.data


def request_at(reviewer, pause):
    return ok(reviewer.get(f"/interruptions/{pause['id']}/messages", request=True))["items"]


def test_a_file_with_no_words_is_the_users_request_and_is_read_from_a_child_agents_card(server, reviewer, thread):
    bill = Attachment(pdf() + thread.encode(), "bill.pdf")
    model, gate = ScriptedModel([ToolCall("pay")]), HumanInTheLoopHook({"pay": ""})

    def pay(): ...

    child = ReactAgent(name="child", model=model, tools=[pay], hooks=[gate])
    with Client(server.url, server.key("bot")) as client:
        model = ScriptedModel(["Send it.", ToolCall("child", {"input": "Pay"})])
        parent = ReactAgent(name="parent", model=model, tools=[child.as_tool()], saver=RemoteSaver(client))
        parent.invoke("I have a bill", RunnableConfig(thread))
        parent.invoke(UserMessage(attachments=[bill]), RunnableConfig(thread))
    shown = request_at(reviewer, reviewer.next_pause(thread))
    assert [(each["text"], each.get("attachments")) for each in shown] == [
        ("I have a bill", None),
        ("", [bill.reference()]),
    ]
    assert read(reviewer, bill) == bill.data


def test_a_file_that_a_reviewer_is_not_shown_is_not_theirs_though_its_run_is(bot, reviewer, thread):
    private = Attachment(png())
    messages = [
        {"role": "user", "text": "Earlier", "attachments": [private.to_json()]},
        {"role": "user", "text": teams.plan(thread, lead=["deputy"], deputy=[teams.refund("A")])},
    ]
    pause = bot.pause({"messages": messages}, thread, agent="lead")
    shown = [reviewer.get(f"/interruptions/{pause['id']}/messages").text, json.dumps(request_at(reviewer, pause))]
    assert (private.id in "".join(shown), read(reviewer, private)) == (False, 404)


def test_a_file_that_comes_late_in_a_long_run_is_read_from_its_card(server, reviewer, thread):
    scan = Attachment(png())

    def look():
        return scan

    def pay(): ...

    model = ScriptedModel([*[ToolCall("pay")] * MAX_INTERRUPTIONS, ToolCall("look"), ToolCall("pay")])
    with Client(server.url, server.key("bot")) as client:
        gate = HumanInTheLoopHook({"pay": ""})
        agent = ReactAgent(name="a", model=model, tools=[look, pay], hooks=[gate], saver=RemoteSaver(client))
        pause = agent.invoke_and_get_output("Go", RunnableConfig(thread))
        for _ in range(MAX_INTERRUPTIONS):
            ok(reviewer.reject(reviewer.next_pause(thread)))
            pause = agent.invoke_and_get_output(None, pause.config)
    assert read(reviewer, scan) == scan.data
