"""Who may use the gateway, that there is no way round it, and that no credential crosses it."""

import json
import subprocess
import sys

import httpx
import pytest
from mcp import MCPError

from tests.docs.test_examples import EXAMPLE
from tests.gateway.conftest import SECRET, both_protocols
from tests.support.client import NO_TLS, ok, refused
from tests.support.keys import expire
from tests.support.mcp_agent import McpAgent, over_http, pauses_of, said, status, waiting
from tests.support.mcp_upstream import REFUND, text
from tests.support.server import ROOT
from tests.support.team import Settings

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def post(server, name, account="bot", body=None, **headers):
    headers = {key.replace("_", "-"): value for key, value in headers.items()}
    headers |= {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    if account:
        headers["Authorization"] = f"Bearer {server.key(account)}"
    body = body or json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO})
    return httpx.post(f"{server.url}/mcp/{name}", content=body, headers=headers, verify=NO_TLS, timeout=30)


def test_only_a_key_of_an_owner_gets_in(server):
    assert [post(server, name, "other-bot").status_code for name in ("sales", "Sales/")] == [200, 200]
    assert [post(server, "sales", account).status_code for account in ("bot", "boss", None)] == [403, 403, 401]
    unknown = post(server, "none")
    assert (unknown.status_code, unknown.json()["error"]["data"]["code"]) == (404, "NOT_FOUND")
    cookie = "; ".join(f"{name}={value}" for name, value in Settings(server).http.cookies.items())
    assert post(server, "shop", None, Cookie=cookie, Origin=server.url).status_code == 401


@both_protocols
def test_a_client_that_is_refused_is_told_why(server, mode):
    for name, key, cause in [
        ("shop", "wrong", "key is not valid"),
        ("sales", server.key("bot"), "not among the owners"),
        ("none", server.key("bot"), 'no MCP server "none"'),
    ]:
        with pytest.RaisesGroup(pytest.RaisesExc(MCPError, match=cause), flatten_subgroups=True, allow_unwrapped=True):
            McpAgent(over_http(f"{server.url}/mcp/{name}", key), mode)


def test_the_manuals_python_client_gets_its_answer(server):
    code, _ = EXAMPLE.findall((ROOT / "docs/gate/mcp.md").read_text())[0]
    settings = {"SAYSO_URL": server.url, "SAYSO_API_KEY": server.key("bot")}
    assert subprocess.check_output([sys.executable, "-c", code], env=settings, timeout=60) == b"Did refund 5\n"


def test_another_sites_page_is_refused_even_if_its_name_leads_here(server):
    assert post(server, "shop", Origin=server.url).status_code == 200
    rebound = f"other.example:{server.port}"
    for headers in ({"Origin": "null"}, {"Origin": f"http://{rebound}", "Host": rebound}):
        assert post(server, "shop", **headers).status_code == 403


def test_a_session_is_its_accounts_alone(server, connect):
    session_id, ping = connect("shop", mode="legacy").session_id, '{"jsonrpc": "2.0", "id": "p", "method": "ping"}'
    answers = [post(server, "shop", account, ping, Mcp_Session_Id=session_id) for account in ("bot", "other-bot")]
    assert [each.status_code for each in answers] == [200, 404]


@pytest.mark.parametrize("amount", ["NaN", "1e999", "[" * 70 + "]" * 70])
def test_what_a_reviewer_could_not_be_shown_is_refused(server, connect, order, ledger, amount):
    params = f'{{"name": "refund", "arguments": {{"order": "{order}", "amount": {amount}}}}}'
    body = f'{{"jsonrpc": "2.0", "id": "c", "method": "tools/call", "params": {params}}}'
    answer = post(server, "open", body=body, Mcp_Session_Id=connect("open", mode="legacy").session_id)
    assert ("cannot be shown to a reviewer" in answer.text, ledger.entries) == (True, [])


def test_an_agent_can_neither_claim_a_gateways_call_nor_pass_its_own_off_as_one(connect, bot, reviewer, order, ledger):
    agent = connect("brief")
    agent.call("refund", order=order, amount=100)
    pause = waiting(reviewer, order)
    ok(reviewer.approve(pause))
    assert refused(bot.claim(pause, id="call")) == (403, "FORBIDDEN")
    start = {"kind": "start", "id": pause["id"], "definition": REFUND, "leaseSeconds": 5}
    assert refused(bot.post("/mcp-calls", {"server": "brief", "act": start})) == (404, "NOT_FOUND")

    # The rule for "open" trusts the gateway's word for that name, and not an agent's.
    ask = {"kind": "ask", "tool": "refund", "arguments": {"order": order, "amount": 200}, "definition": REFUND}
    assert ok(bot.post("/mcp-calls", {"server": "open", "act": ask}))["call"]["state"] == "WAITING"
    claimed = {"allowsReadOnly": True, "definition": {"annotations": {"readOnlyHint": True}}}
    forged = ok(bot.post("/mcp-calls", {"server": "brief", "act": ask | claimed}))["call"]
    assert bot.call_of(forged)["rule"] == "its own --allow-read-only"
    assert "There is no call" in said(agent.call("sayso_wait", id=forged["id"]))
    assert (status(agent.call("refund", order=order, amount=200)), ledger.entries) == ("PENDING", [])


def test_a_key_that_is_revoked_while_its_call_waits_runs_nothing(own_gateway, connect, reviewer, order, ledger):
    call = connect("shop").start("refund", order=order, amount=100)
    pause = waiting(reviewer, order)
    assert own_gateway.command("revokekeys", "bot").returncode == 0
    ok(reviewer.approve(pause))
    assert ("key is not valid" in said(call.result()), ledger.entries) == (True, [])


def test_the_streams_of_both_protocols_end_when_their_key_expires(server, admin):
    key = ok(admin.post("/accounts/bot/keys"), 201)["key"]
    headers = {"Authorization": f"Bearer {key}", "Accept": "application/json, text/event-stream"}
    meta = {"protocolVersion": "2026-07-28", "clientCapabilities": {}, "clientInfo": HELLO["clientInfo"]}
    params = {
        "notifications": {"toolsListChanged": True},
        "_meta": {f"io.modelcontextprotocol/{name}": value for name, value in meta.items()},
    }
    listen = {"jsonrpc": "2.0", "id": 1, "method": "subscriptions/listen", "params": params}
    current = {"Mcp-Protocol-Version": "2026-07-28", "Mcp-Method": "subscriptions/listen"}
    with httpx.Client(base_url=server.url, headers=headers, verify=NO_TLS, timeout=10) as http:
        greeting = http.post("/mcp/shop", json={"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO})
        session = {"Mcp-Session-Id": greeting.headers["Mcp-Session-Id"]}
        with (
            http.stream("POST", "/mcp/shop", json=listen, headers=current) as newer,
            http.stream("GET", "/mcp/shop", headers=session) as older,
        ):
            assert (newer.status_code, older.status_code) == (200, 200)
            expire(server, key)
            assert b"acknowledged" in newer.read()
            assert b"data:" not in older.read()
        assert "key expired" in http.get("/mcp/shop", headers=session).json()["error"]["message"]


@pytest.mark.parametrize("name", ["open", "open_local"])
def test_an_upstream_gets_its_own_credentials_and_of_the_caller_only_its_trace(connect, server, order, name):
    traceparent = f"00-{'a' * 32}-{'b' * 16}-01"
    meta = {"unreviewed": "x", "traceparent": traceparent}
    told = said(connect(name).do("call_tool", "tell", {"order": order}, meta=meta))
    assert (SECRET in told, traceparent in told) == (True, True)
    assert [each for each in (server.key("bot"), "SAYSO_", "PROVIDER_URL", "unreviewed") if each in told] == []


@pytest.mark.parametrize("name", ["open", "open_local"])
def test_an_upstreams_credentials_are_in_no_error_and_on_no_page(connect, server, admin, order, name):
    agent = connect(name)
    with pytest.raises(MCPError) as raised:
        agent.call("refuse", order=order)
    assert raised.value.error.model_dump() == {
        "code": -32000,
        "message": "The key [hidden] may not",
        "data": {"key": "[hidden]"},
    }
    assert said(agent.call("echo", result=text(f"Bad key {SECRET}", isError=True))) == "Bad key [hidden]"
    agent.call("tell", order=order)
    refusal, told = (each["toolFeedbacks"][0]["execution"] for each in pauses_of(admin, order))
    assert (refusal["status"], told["status"]) == ("FAILED", "SUCCEEDED")
    assert SECRET not in refusal["output"] + told["output"] + Settings(server).http.get("/settings/mcp").text
