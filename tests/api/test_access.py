import re
from uuid import uuid4

import httpx
import pytest

from tests.support.client import ok, refused


def test_every_route_needs_a_valid_key(server):
    paths = httpx.get(f"{server.url}/api/v1/openapi.json", timeout=60).json()["paths"]
    routes = [(method, re.sub(r"\{.*?\}", str(uuid4()), path)) for path, methods in paths.items() for method in methods]
    assert len(routes) >= 16
    with httpx.Client(base_url=server.url, timeout=60) as http:
        for method, path in routes:
            for headers in (
                {},
                {"Authorization": "Bearer wrong"},
                {"Authorization": b"Bearer \xe9"},
                {"Cookie": "sayso_session=wrong-wrong"},
            ):
                assert refused(http.request(method, path, headers=headers)) == (401, "UNAUTHENTICATED"), path


def test_the_scheme_may_be_in_any_case(server, bot):
    ok(bot.http.get("/runs", headers={"Authorization": f"bearer  {bot.key}"}))


def test_keys_are_stored_hashed(server):
    stored = server.stored_bytes()
    assert (b"other-bot" in stored, server.key("bot").encode() in stored) == (True, False)


def test_an_agent_never_decides_even_its_own_call(bot, pending_refund, ledger):
    assert refused(bot.approve(pending_refund)) == (403, "FORBIDDEN")
    assert (bot.again(pending_refund), ledger.entries) == (pending_refund, [])


def test_another_agent_cannot_see_or_touch_a_thread(server, bot, pending_refund, thread):
    other = server.client("other-bot")
    pause, run = f"/interruptions/{pending_refund['id']}", f"/runs/{pending_refund['runId']}"
    reads = [pause, f"{pause}/messages", run, f"/threads/{thread}/state", f"/threads/{thread}/checkpoints"]
    acts = [f"{pause}/resume", f"{pause}/cancel", f"{run}/cancel", f"{run}/retry"]
    for response in [*map(other.get, reads), *map(other.post, acts), other.approve(pending_refund)]:
        assert refused(response) == (404, "NOT_FOUND")
    for path in ("/interruptions", "/runs", "/threads"):
        assert thread not in other.get(path).text
    assert refused(other.get(f"/threads/{thread}/state", owner="bot")) == (403, "FORBIDDEN")
    assert other.start("Mine", thread)["status"] == "COMPLETED"
    assert (
        refused(other.get(f"/threads/{thread}/state", checkpointId=pending_refund["config"]["checkpointId"]))[0] == 404
    )
    assert bot.again(pending_refund) == pending_refund


def test_a_reviewer_sees_what_asked_for_review_and_steers_nothing(bot, reviewer, pending_refund, thread):
    assert reviewer.run_of(pending_refund)["status"] == "INTERRUPTED"
    assert refused(reviewer.get(f"/runs/{bot.start('Private')['id']}"))[0] == 404
    assert refused(reviewer.get(f"/threads/{thread}/state"))[0] == 404
    for path in (f"/runs/{pending_refund['runId']}/cancel", f"/interruptions/{pending_refund['id']}/cancel"):
        assert refused(reviewer.post(path)) == (403, "FORBIDDEN")


def test_an_admin_reaches_any_thread_by_naming_its_owner(admin, pending_refund, thread):
    assert refused(admin.get(f"/threads/{thread}/state"))[0] == 404
    assert ok(admin.get(f"/threads/{thread}/state", owner="Bot"))["config"] == pending_refund["config"]
    assert [each["id"] for each in ok(admin.get("/runs", threadId=thread, owner="bot"))["items"]] == [
        pending_refund["runId"]
    ]
    assert ok(admin.post(f"/runs/{pending_refund['runId']}/cancel"))["status"] == "CANCELLED"


@pytest.mark.usefixtures("own_server")
def test_a_deactivated_accounts_key_stops_at_once(server, bot):
    ok(bot.get("/runs"))
    server.sql("UPDATE approvals_account SET is_active = false WHERE username = 'bot'")
    assert refused(bot.get("/runs"))[0] == 401
