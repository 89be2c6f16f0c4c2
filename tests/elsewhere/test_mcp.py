"""The gateway between clients and servers that others wrote, which `make test-mcp` installs."""

import json
import os
import re
import socket
import subprocess
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

import httpx
import pytest

from tests.claude_code.conftest import PROGRAM, ClaudeCode
from tests.elsewhere.conformance_upstream import ConformanceUpstream
from tests.support.client import NO_TLS, meanwhile, ok
from tests.support.ledger import eventually
from tests.support.loopback import Loopback, QuietHandler
from tests.support.mcp_agent import McpAgent, as_json, over_http, write_config
from tests.support.team import Settings

MODULES = os.environ.get("MCP_MODULES", "")
pytestmark = pytest.mark.skipif(not MODULES, reason="Run `make test-mcp`.")


def installed(name):
    return f"{MODULES}/node_modules/.bin/{name}"


@pytest.fixture(scope="module")
def site(new_server, tmp_path_factory):
    """The filesystem server over stdio, and the "everything" server over HTTP. A rule allows all calls to "open*"."""
    folder = tmp_path_factory.mktemp("mcp")
    (folder / "files").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    with ExitStack() as stack:
        command = [installed("mcp-server-everything"), "streamableHttp"]
        environment = {"PATH": os.environ["PATH"], "PORT": str(port)}
        stack.callback(stack.enter_context(subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)).kill)
        everything = {"url": f"http://127.0.0.1:{port}/mcp"}
        files = {"command": installed("mcp-server-filesystem"), "args": [str(folder / "files")]}
        made = ConformanceUpstream(folder)
        stack.callback(made.stop)
        entries = {"files": files, "everything": everything, "open": everything, "open-made": {"url": made.url}}
        server = new_server(folder, **write_config(folder, **entries))
        stack.callback(server.kill)
        settings = Settings(server)
        settings.rules({"name": "open", "agent": "open*", "effect": "allow"})
        eventually(lambda: settings.http.get("/settings/mcp").text.count(">Up<") == len(entries), 60)
        yield SimpleNamespace(server=server, files=folder / "files", everything=everything["url"], made=made.url)
        assert " ERROR " not in server.log


def with_python(site, name, tool, arguments, folder):
    with McpAgent.at(site.server, name) as agent:
        agent.tools()
        return json.dumps(as_json(agent.call(tool, **arguments)))


def with_typescript(version):
    def call(site, name, tool, arguments, folder):
        where = [MODULES, version, f"{site.server.url}/mcp/{name}", site.server.key("bot")]
        command = ["node", Path(__file__).with_name("mcp_client.mjs"), *where, tool, json.dumps(arguments)]
        return subprocess.check_output(command, text=True, timeout=60)

    return call


def with_claude_code(site, name, tool, arguments, folder):
    """Gives what its model was told. It is set up with the line from the Settings page."""
    page = Settings(site.server).http.get("/settings/mcp").text
    line = re.search(rf"claude (mcp add --transport http {name} [^<]*)", page)[1].replace("&quot;", '"')
    with closing(ClaudeCode(Path(PROGRAM).resolve(), folder, site.server)) as claude:
        line = line.replace("KEY", site.server.key("bot"))
        subprocess.run(f"{claude.program} {line}", shell=True, cwd=claude.project, env=claude.environment, check=True)
        claude.settings, claude.allowed_tools = {}, f"mcp__{name}"
        claude.start(str(uuid4()), f"mcp__{name}__{tool}", arguments)
        return claude.finish()


CLIENTS = {
    "python": with_python,
    "typescript-1": with_typescript("1"),
    "typescript-2": with_typescript("2"),
    "claude-code": with_claude_code,
}


def decided(site, decision, calling, edited):
    reviewer = site.server.client("first")
    [pause] = eventually(lambda: reviewer.pauses("", status="PENDING"), 60)
    if decision == "edit":
        ok(reviewer.edit(pause, edited))
    else:
        ok(reviewer.approve(pause) if decision == "approve" else reviewer.reject(pause, "Not today"))
    told = calling()
    assert ("A human reviewer edited" in told, "Not today" in told) == (decision == "edit", decision == "reject"), told
    return told


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize(("decision", "written"), [("approve", "asked"), ("edit", "changed"), ("reject", None)])
def test_the_filesystem_server(site, tmp_path, client, decision, written):
    path = site.files / f"{client}-{decision}.txt"
    calling = meanwhile(CLIENTS[client], site, "files", "write_file", {"path": str(path), "content": "asked"}, tmp_path)
    told = decided(site, decision, calling, {"path": str(path), "content": "changed"})
    assert (path.read_text() if path.exists() else None, "Successfully wrote" in told) == (written, bool(written))


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize(("decision", "sums"), [("approve", ["3"]), ("edit", ["41"]), ("reject", [])])
def test_the_everything_server(site, tmp_path, client, decision, sums):
    calling = meanwhile(CLIENTS[client], site, "everything", "get-sum", {"a": 1, "b": 2}, tmp_path)
    assert re.findall(r"and \d+ is (\d+)", decided(site, decision, calling, {"a": 1, "b": 40})) == sums


def test_the_everything_server_looks_the_same_through_the_gateway(site):
    def seen_by(agent):
        tools, notices = agent.tools(), []
        tools.pop("sayso_wait", None)
        agent.start("trigger-long-running-operation", notices, duration=0.6, steps=3).result()
        results = [
            agent.call("get-tiny-image"),
            agent.call("get-structured-content", location="Chicago"),
            agent.call("get-annotated-message", messageType="error", includeImage=True),
            agent.call("get-resource-links", count=2),
            *(agent.do(method) for method in ("list_prompts", "list_resources", "list_resource_templates")),
            agent.do("get_prompt", "args-prompt", {"city": "Oslo"}),
        ]
        return tools, notices[:2], agent.client.instructions, list(map(as_json, results))

    with (
        McpAgent(over_http(site.everything), "legacy") as direct,
        McpAgent.at(site.server, "open", mode="legacy") as through,
    ):
        assert seen_by(through) == seen_by(direct)


class WithKey(Loopback):
    """Adds the key, since the conformance tool sends none."""

    def __init__(self, server, name):
        class Handler(QuietHandler):
            def forward(self):
                body = self.rfile.read(int(self.headers["Content-Length"] or 0))
                headers = {**self.headers, "Authorization": f"Bearer {server.key('bot')}"}
                if headers.get("origin", headers.get("Origin")) == own.url:
                    headers = {key: value for key, value in headers.items() if key.lower() != "origin"}
                asked = httpx.stream(
                    self.command, f"{server.url}/mcp/{name}", headers=headers, content=body, verify=NO_TLS, timeout=60
                )
                with suppress(httpx.HTTPError, OSError), asked as answer:
                    self.send_response(answer.status_code)
                    for key in {"content-type", "mcp-session-id"} & set(answer.headers):
                        self.send_header(key, answer.headers[key])
                    self.send_header("Connection", "close")
                    self.end_headers()
                    for piece in answer.iter_raw():
                        self.wfile.write(piece)

            do_GET = do_POST = do_DELETE = forward

        own = self
        super().__init__(Handler)


def passed_scenarios(url, folder):
    command = [installed("conformance"), "server", "--url", url]
    printed = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=170).stdout
    summary = printed.partition("=== SUMMARY ===")[2]
    print(url, summary)
    return set(re.findall(r"\u2713 ([\w-]+):", summary))


def test_the_conformance_tool_passes_all_that_the_upstream_does(site, tmp_path):
    with closing(WithKey(site.server, "open-made")) as front:
        directly, through = passed_scenarios(site.made, tmp_path), passed_scenarios(front.url, tmp_path)
    assert (through, len(through)) == (directly, 24)


def test_the_conformance_tool_on_the_everything_server(site, tmp_path):
    """That server lacks the tools that are asked for. Two scenarios take its "not found" result for their answer."""
    with closing(WithKey(site.server, "open")) as front:
        directly, through = passed_scenarios(site.everything, tmp_path), passed_scenarios(front.url, tmp_path)
    assert directly - through == {"logging-set-level", "tools-call-simple-text", "tools-call-error"}
    assert through - directly == {"dns-rebinding-protection"}
