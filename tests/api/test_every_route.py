"""Each route and socket message as each role. A new route fails here until it has its row."""

import json
import re
from uuid import uuid4

import pytest
from langgraph.checkpoint.base import empty_checkpoint
from websockets import InvalidStatus

from sayso import Attachment, Client
from sayso.adapters.langgraph import SaysoCheckpointer
from tests.support.client import next_frame, ok, submission
from tests.support.files import png
from tests.support.team import Settings, refund

WHO = ["bot", "other-bot", "first", "boss"]
"""The owner, another agent, a reviewer and an admin."""

# For each of those: y if it is let in, whatever the act then comes to; f for 403; n for 404.
ROUTES = {
    "GET /agents": "yyyy",
    "GET /attachments/{attachment_id}": "ynyy",
    "GET /decisions": "yyyy",
    "GET /interruptions": "yyyy",
    "POST /interruptions": "yyyy",
    "GET /interruptions/{interruption_id}": "ynyy",
    "GET /interruptions/{interruption_id}/messages": "ynyy",
    "GET /interruptions/{interruption_id}/precedents": "ynyy",
    "POST /interruptions/{interruption_id}/decisions": "fnyy",
    "POST /interruptions/{interruption_id}/outcomes": "fnyy",
    "POST /interruptions/{interruption_id}/claims": "ynff",
    "POST /interruptions/{interruption_id}/resume": "ynfy",
    "POST /interruptions/{interruption_id}/cancel": "ynfy",
    "GET /standing-approvals": "ffyy",
    "DELETE /standing-approvals/{standing_id}": "ffnn",
    "POST /mcp-calls": "ynnn",
    "POST /thread-leases": "yyyy",
    # Each reaches only the caller's own threads, whatever their names.
    **{f"POST /langgraph/{each}": "yyyy" for each in ("save", "find", "fetch", "delete")},
    "GET /runs": "yffy",
    "POST /runs": "yffy",
    "GET /runs/{run_id}": "ynyy",
    "GET /runs/{run_id}/events": "ynyy",
    "POST /runs/{run_id}/cancel": "ynfy",
    "POST /runs/{run_id}/retry": "ynfy",
    "GET /threads": "yffy",
    "GET /threads/{thread_id}/checkpoints": "yffy",
    "POST /threads/{thread_id}/checkpoints": "ynnn",
    "POST /threads/{thread_id}/outcomes": "ynnn",
    "GET /threads/{thread_id}/journal": "ynnn",
    "GET /threads/{thread_id}/state": "yffy",
    "PATCH /threads/{thread_id}/state": "fffy",
    "GET /threads/{thread_id}/export": "fffy",
    "DELETE /threads/{thread_id}": "fffy",
    **dict.fromkeys(["GET /rules", "PUT /rules", "GET /audit", "GET /accounts", "POST /accounts"], "fffy"),
    **{f"{method} /accounts/{{name}}": "fffy" for method in ("GET", "PATCH", "DELETE")},
    "DELETE /accounts/{name}/keys/{prefix}": "fffy",
    **{f"{method} /accounts/{{name}}/keys": "fffy" for method in ("GET", "POST", "DELETE")},
    # The inspector's own, which the document leaves out.
    **{f"GET /inspector/{each}": "fffy" for each in ("tree", "change", "checkpoint", "picture", "overview")},
    "GET /inspector/suggested-rules": "fffy",
    **{f"GET /inspector/langgraph/{each}": "fffy" for each in ("threads", "tree", "change", "checkpoint")},
}


@pytest.fixture
def document(server, bot):
    return ok(bot.get("/openapi.json"))["paths"]


def test_every_route_has_its_row(document):
    routes = {
        f"{method.upper()} {path.removeprefix('/api/v1')}" for path, methods in document.items() for method in methods
    }
    assert routes == {route for route in ROUTES if "/inspector/" not in route}


def test_the_document_lists_each_form_in_which_a_run_can_be_started(document):
    forms = document["/api/v1/runs"]["post"]["responses"]["201"]["content"]
    assert set(forms) == {"application/json", "text/event-stream", "application/x-ndjson"}


def test_each_role_gets_what_its_row_says_in_a_form_that_the_document_lists(server, bot, admin, thread, document):
    photo = Attachment(png())
    pause, found = bot.submit(thread, messages=[{"role": "user", "attachments": [photo.to_json()]}]), {}
    [run] = ok(bot.get("/runs", threadId=thread, external=True))["items"]
    ids = {"interruption_id": pause["id"], "run_id": run["id"], "thread_id": thread, "standing_id": uuid4()}
    ids["attachment_id"] = photo.id
    ids["name"] = ok(admin.post("/accounts", {"name": thread, "role": "agent"}), 201)["name"]
    ids["prefix"] = ok(admin.post(f"/accounts/{thread}/keys"), 201)["prefix"]
    with Client(server.url, server.key("bot")) as client:
        SaysoCheckpointer(client).put({"configurable": {"thread_id": thread}}, empty_checkpoint(), {}, {})
    ask = {"kind": "ask", "tool": "refund", "arguments": {"order": thread}, "definition": {}}
    mcp_call = ok(bot.post("/mcp-calls", {"server": "shop", "act": ask}))["call"]
    bodies = {
        "/mcp-calls": {"server": "shop", "act": {"kind": "look", "id": mcp_call["id"]}},
        "/interruptions": submission(f"{thread}-2"),
        "/runs": {"agent": "puppet", "input": "Hi"},
        "/decisions": {"toolFeedbacks": [{"id": "c1", "result": "APPROVED"}]},
        "/save": {"threadId": thread},
        "/find": {"threadId": thread},
        "/fetch": {"threadId": thread, "digests": []},
        "/delete": {"threadId": f"{thread}-2"},
        "/claims": {"id": "c1"},
        "/outcomes": {
            "id": "c1",
            "status": "FAILED",
            "claimId": None,
            "checkpointId": pause["config"]["checkpointId"],
            "output": "",
        },
        "/checkpoints": {"lease": str(uuid4())},
        "/state": {"values": {}},
        "/rules": {"version": 2**31, "text": ""},
        "/accounts": {"name": thread, "role": "agent"},
        "/{name}": {"groups": []},
    }
    # The erasure is last.
    for route in sorted(ROUTES, key=lambda route: route.startswith("DELETE")):
        method, path = route.split()
        query = (
            {"owner": "bot", "threadId": thread, "stamp": "0"} if re.match("/(runs$|threads|inspector)", path) else {}
        )
        if "/langgraph/checkpoint" in path:
            query["checkpointId"] = "1"
        body = None if method in ("GET", "DELETE") else bodies.get(path[path.rindex("/") :])
        answers = [
            server.client(name).http.request(method, path.format(**ids), params=query, json=body) for name in WHO
        ]
        found[route] = "".join({403: "f", 404: "n"}.get(each.status_code, "y") for each in answers)
        for each in (each for each in answers if each.status_code != 204 and "/inspector/" not in path):
            listed = document[f"/api/v1{path}"][method.lower()]["responses"][str(each.status_code)]
            assert each.headers["Content-Type"] in listed["content"], route
    assert found == ROUTES


def test_no_route_lets_in_a_missing_key_or_an_account_with_no_role(own_server):
    own_server.sql("UPDATE approvals_account SET role = 'none' WHERE username = 'first'")
    for route in ROUTES:
        method, path = re.sub("{.*}", str(uuid4()), route).split()
        send = own_server.client("first").http.request
        assert (send(method, path, headers={"Authorization": ""}).status_code, send(method, path).status_code) == (
            401,
            403,
        )
    with pytest.raises(InvalidStatus), own_server.client("first").socket():
        pass


def test_each_socket_message_as_each_role(own_server, bot):
    settings = Settings(own_server)
    settings.post("/settings/groups", name="finance")
    settings.groups("first", "finance")
    settings.rules({"name": "finance", "effect": "review", "groups": ["finance"]})
    # `second` owns it, `third` has nothing to do with it, `boss` is in no group, and it is routed to `first`.
    pause = own_server.client("second").pause(refund(1))
    about = {"interruptionId": pause["id"], "toolFeedbacks": [{"id": "call_1", "result": "APPROVED"}], "ref": "r"}

    def answers(name):
        with own_server.client(name).socket() as socket:
            yield len(next_frame(socket)["interruptions"])
            for kind in ("ping", "view", "decide"):
                socket.send(json.dumps({"type": kind, **about}))
                frame = next_frame(socket, lambda frame: "ref" in frame)
                yield frame.get("code", frame["type"])

    assert {name: list(answers(name)) for name in ("second", "third", "boss", "first")} == {
        "second": [1, "pong", "viewing", "FORBIDDEN"],
        "third": [0, "pong", "NOT_FOUND", "NOT_FOUND"],
        "boss": [1, "pong", "viewing", "FORBIDDEN"],
        "first": [1, "pong", "viewing", "decided"],
    }
    with pytest.raises(InvalidStatus), bot.socket():
        pass
