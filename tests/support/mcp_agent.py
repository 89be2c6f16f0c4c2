"""The official Python MCP client, for tests that block."""

import json
import os
import sys
from contextlib import ExitStack, asynccontextmanager
from functools import partial

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.client import NO_TLS, ok
from tests.support.ledger import eventually
from tests.support.server import ROOT, STARTUP

STDIO_SHOP = [sys.executable, "-m", "tests.support.mcp_upstream"]


def stdio_entry(folder, **env):
    environment = {"PYTHONPATH": f"{ROOT}{os.pathsep}{STARTUP}", "LEDGER_DIR": str(folder), **env}
    return {"command": STDIO_SHOP[0], "args": STDIO_SHOP[1:], "env": environment}


def write_config(folder, **servers):
    """Gives the settings of a server that uses it."""
    (folder / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    return {"SAYSO_MCP_CONFIG": str(folder / "mcp.json")}


@asynccontextmanager
async def over_http(url, key=None, seen=None, trust=NO_TLS, headers=None):
    """`seen` is given the headers of each answer."""

    async def note(response):
        if seen is not None:
            seen.update(response.headers)

    headers = (headers or {}) | ({"Authorization": f"Bearer {key}"} if key else {})
    limits = httpx2.Limits(max_connections=None)
    async with (
        httpx2.AsyncClient(
            headers=headers, timeout=60, verify=trust, limits=limits, event_hooks={"response": [note]}
        ) as http,
        streamable_http_client(url, http_client=http, keep_open_on_network_error=True) as streams,
    ):
        yield streams


class McpAgent(ExitStack):
    """`mode` is "auto" for the current protocol, or "legacy". `heard` has each notification's method."""

    def __init__(self, transport, mode="auto"):
        super().__init__()
        self.heard = []

        async def hear(message):
            self.heard.append(getattr(message, "method", None))

        client = Client(transport, mode=mode, cache=None, message_handler=hear)
        with ExitStack() as stack:  # So that a failure to connect leaves no thread behind.
            self.portal = stack.enter_context(start_blocking_portal())
            self.client = stack.enter_context(self.portal.wrap_async_context_manager(client))
            self.push(stack.pop_all())

    @classmethod
    def at(cls, server, name, account="bot", mode="auto", headers=None):
        seen = {}
        agent = cls(over_http(f"{server.url}/mcp/{name}", server.key(account), seen, headers=headers), mode)
        agent.session_id = seen.get("mcp-session-id")
        return agent

    def do(self, method, *arguments, **options):
        return self.portal.call(partial(getattr(self.client, method), *arguments, **options))

    def start(self, tool, progress=None, **arguments):
        """A future. Cancelling it cancels the request."""

        async def note(*notice):
            progress.append(notice)

        call = partial(self.client.call_tool, tool, arguments, progress_callback=None if progress is None else note)
        return self.portal.start_task_soon(call)

    def call(self, tool, /, **arguments):
        return self.do("call_tool", tool, arguments)

    def tools(self):
        found, cursor = {}, None
        while True:
            page = self.do("list_tools", cursor=cursor)
            found |= {each.name: as_json(each) for each in page.tools}
            if not (cursor := page.next_cursor):
                return found


def as_json(model):
    return model.model_dump(by_alias=True, mode="json", exclude_unset=True)


def said(result):
    return "\n".join(block.text for block in result.content)


def status(result):
    return result.is_error and (result.meta or {}).get("sayso/status")


def pauses_of(viewer, order, status=""):
    """Those of the calls on this order, oldest first."""
    latest = ok(viewer.get("/interruptions", status=status, order="newest", limit=20))["items"]
    return [each for each in reversed(latest) if each["toolFeedbacks"][0]["arguments"].get("order") == order]


def waiting(reviewer, order):
    [pause] = eventually(lambda: pauses_of(reviewer, order, "PENDING"))
    return pause
