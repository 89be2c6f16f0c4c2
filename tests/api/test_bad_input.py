import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.client import ok, refused

GOOD = '{"agent": "puppet", "input": "Héllo"}'


@pytest.mark.parametrize(
    ("body", "status", "said"),
    [
        (b"{not json", 400, "cannot be read as JSON"),
        (GOOD.encode("utf-16"), 400, "not UTF-8"),
        (GOOD.encode("latin-1"), 400, "not UTF-8"),
        (b'{"agent": "puppet", "input": "\\ud800"}', 400, "JSON"),
        (b'{"agent": "puppet", "input": {"n": NaN}}', 400, "JSON"),
        (b"[" * 50_000, 400, "nested"),
        (b"", 422, "required"),
        (b"[]", 422, "JSON object"),
        (b'{"agent": "puppet"}', 422, "input: This field is required"),
        (b'{"agent": "puppet", "input": "  "}', 422, "input: It must be a text that is not empty"),
        (b'{"agent": "puppet", "input": "Hi", "thread_id": "t"}', 422, "thread_id: There is no such field"),
        (b'{"agent": "puppet", "input": "Hi", "threadId": "a\\u0000"}', 422, "threadId: It must not hold control"),
        (b'{"agent": "puppet", "input": "Hi", "resume": "later"}', 422, "resume"),
        (b'{"agent": "puppet", "input": {"messages": [{"role": "king"}]}}', 422, "role"),
        (b'{"agent": "nobody", "input": "Hi"}', 404, "Its agents are: puppet, second"),
        (b" " * (4 * 2**20 + 1), 413, "4 MiB"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_body_gets_its_cause_and_stores_nothing(server, bot, body, status, said):
    counts = "SELECT (SELECT count(*) FROM approvals_run), (SELECT count(*) FROM approvals_thread)"
    before = server.sql(counts)
    response = bot.http.post("/runs", content=body)
    assert refused(response)[0] == status
    assert said in response.json()["detail"]
    assert server.sql(counts) == before


def test_a_body_of_undeclared_length_is_read_and_limited_too(bot):
    ok(bot.http.post("/runs", content=iter([GOOD.encode()])), 201)
    assert refused(bot.http.post("/runs", content=iter([b" " * 2**20] * 9))) == (413, "BODY_TOO_LARGE")


def test_a_body_as_editors_save_it_works(bot):
    body = "\ufeff" + json.dumps(json.loads(GOOD), indent=2, ensure_ascii=False).replace("\n", "\r\n") + "\r\n"
    response = bot.http.post(
        "/runs?wait=30", content=body.encode(), headers={"Content-Type": "application/x-www-form-urlencoded"}
    )
    assert ok(response, 201)["result"] == "You said: Héllo"


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/runs?limit=0", 422),
        ("/runs?cursor=x", 422),
        (f"/runs?cursor={2**70}", 422),
        ("/runs?status=DONE", 422),
        ("/runs?thread_id=t", 422),
        ("/interruptions?Status=PENDING", 422),
        ("/runs?" + "a=1&" * 1200, 400),
        ("/runs/x?wait=nan", 422),
        ("/runs/x?wait=-1", 422),
        ("/runs/not-an-id?wait=5", 404),
        ("/interruptions/%00", 404),
        ("/threads/%00/state", 404),
        ("/nothing", 404),
        ("/runs/x/cancel", 405),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_address_gets_a_problem_document(bot, path, status):
    assert refused(bot.http.get(path))[0] == status


WORDS = [
    "role",
    "user",
    "assistant",
    "tool",
    "text",
    "messages",
    "input",
    "toolCalls",
    "toolCallId",
    "arguments",
    "id",
    "$type",
]
words = st.sampled_from([*WORDS, "call_1", "EDITED", "order", "amount", "\0", ""])
junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=4),
    max_leaves=10,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(value=junk)
def test_no_json_gets_a_500_or_runs_a_tool(bot, reviewer, pending_refund, ledger, value):
    pause = f"/interruptions/{pending_refund['id']}"
    attempts = [
        (bot, "/runs?wait=30", {"agent": "puppet", "input": {"messages": value}, "metadata": {"x": value}}),
        (bot, "/runs?wait=30", {"agent": "press", "input": value}),
        (reviewer, f"{pause}/decisions", {"toolFeedbacks": [{"id": "call_1", "result": "EDITED", "arguments": value}]}),
        (reviewer, f"{pause}/decisions", {"toolFeedbacks": value}),
        (reviewer, f"{pause}/outcomes", {"id": "call_1", "status": "FAILED", "output": value}),
        (bot, f"{pause}/resume", value),
    ]
    for client, path, body in attempts:
        response = client.http.post(path, content=json.dumps(body))
        assert response.status_code < 500, response.text
        if response.status_code == 201:
            ok(bot.get(f"/threads/{response.json()['threadId']}/state"))
    assert ledger.entries == []
