"""`sayso-mcp`, as a desktop client starts it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import StdioServerParameters, stdio_client

from tests.support.client import ok
from tests.support.mcp_agent import STDIO_SHOP, McpAgent, as_json, said, status, stdio_entry, waiting
from tests.support.mcp_upstream import ALL_KINDS, REFUND

PROGRAM = str(Path(sys.executable).with_name("sayso-mcp"))


@pytest.fixture
def environment(server, shops):
    return stdio_entry(shops.folder, SAYSO_URL=server.url, SAYSO_API_KEY=server.key("bot"), SHOP_KEY="its-own")["env"]


def start(environment, *options, mode):
    parameters = StdioServerParameters(command=PROGRAM, args=[*options, "--", *STDIO_SHOP], env=environment)
    return McpAgent(stdio_client(parameters, sys.__stderr__), mode)


def test_it_gates_a_local_server_and_a_call_outlives_its_process(environment, reviewer, order, ledger):
    with start(environment, "--name", "desk", "--hold-seconds", "0", "--allow-read-only", mode="legacy") as agent:
        assert agent.tools()["refund"] == REFUND
        assert said(agent.call("look", order=order)) == "Did look"
        assert status(agent.call("refund", order=order, amount=100)) == "PENDING"
    pause = waiting(reviewer, order)
    assert (pause["agent"], pause["isGateway"]) == ("desk", False)
    ok(reviewer.edit(pause, {"order": order, "amount": 25}))

    with start(environment, "--name", "desk", mode="auto") as agent:
        note, own = agent.call("refund", order=order, amount=100).content
        assert ('"amount":25' in note.text, own.text) == (True, "Did refund 25")
        # The rule "small" names no owner, and here the server has only the owner's word for the call.
        call = agent.start("refund", order=order, amount=5)
        ok(reviewer.reject(waiting(reviewer, order), "No"))
        assert status(call.result()) == "REJECTED"
        assert ledger.entries == [("look", {}), ("refund", {"amount": 25})]

        call = agent.start("echo", order=order, result=ALL_KINDS)
        ok(reviewer.approve(waiting(reviewer, order)))
        assert as_json(call.result())["content"] == ALL_KINDS["content"]
        meta = {"traceparent": f"00-{'a' * 32}-{'b' * 16}-01"}
        call = agent.portal.start_task_soon(lambda: agent.client.call_tool("tell", {"order": order}, meta=meta))
        assert ok(reviewer.approve(waiting(reviewer, order)))["traceparent"] == meta["traceparent"]
        assert meta["traceparent"] in said(call.result())
        assert ("its-own" in said(call.result()), "SAYSO_" in said(call.result())) == (True, False)


def test_it_refuses_calls_while_sayso_is_away_and_writes_only_the_protocol(own_gateway, environment, order, ledger):
    own_gateway.kill()
    hello = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "look", "arguments": {"order": order}}},
    ]
    command, pipes = (
        [PROGRAM, "--allow-read-only", "--", *STDIO_SHOP],
        dict.fromkeys(["stdin", "stdout"], subprocess.PIPE),
    )
    with subprocess.Popen(command, env=environment, text=True, **pipes) as process:
        print(*(json.dumps({"jsonrpc": "2.0", **each}) for each in messages), sep="\n", file=process.stdin, flush=True)
        greeting, answer = (json.loads(process.stdout.readline())["result"] for _ in range(2))
        process.stdin.close()
        assert (process.stdout.read(), process.wait(30)) == ("", 0)
    assert (greeting["protocolVersion"], answer["isError"], ledger.entries) == ("2024-11-05", True, [])
    assert "Nothing was run by this request" in answer["content"][0]["text"]


@pytest.mark.parametrize(
    ("changed", "cause"), [({"SAYSO_API_KEY": ""}, "Set SAYSO_API_KEY"), ({}, '"mcp" did not start. [Errno 2]')]
)
def test_it_says_why_it_cannot_start(environment, changed, cause):
    done = subprocess.run(
        [PROGRAM, "--", "/no/such/program"], env=environment | changed, capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, done.stdout, cause in done.stderr, "Traceback" in done.stderr) == (1, "", True, False)
