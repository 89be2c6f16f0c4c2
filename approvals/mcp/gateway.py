"""Serves each upstream over Streamable HTTP, to the accounts that may use it."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

from django.conf import settings
from django.utils.datastructures import CaseInsensitiveMapping
from mcp import types
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from approvals.accounts import credentials, limits, permissions
from approvals.api import responses
from approvals.db import database
from approvals.errors import Forbidden
from approvals.external.mcp_calls import Origin
from approvals.mcp import registry
from approvals.mcp.exchange import SCOPE_KEY, HttpExchange, Receive, Send
from approvals.models import Account
from sayso.errors import NotFound, SaysoError, Unavailable
from sayso.mcp.gate import Gate
from sayso.mcp.proxy import Context, Proxy

MAX_SESSIONS_PER_ACCOUNT = 2000
LAST_ANSWERS_SECONDS = 0.2
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")


class Gateway:
    """The ASGI application at `/mcp/`. It answers once `work` has begun."""

    def __init__(self) -> None:
        lease_seconds = settings.SAYSO.lease_seconds
        self._gates = {name.lower(): Gate(each, lease_seconds) for name, each in registry.upstreams().items()}
        self._proxies = {name: Proxy(gate, _exchange_of) for name, gate in self._gates.items()}
        self._sessions: dict[tuple[str, int], asyncio.Future[StreamableHTTPSessionManager]] = {}
        self._tasks: list[asyncio.Task[None]] = []
        self._has_stopped = False

    async def work(self) -> None:
        """Keep the upstreams running. Once cancelled, it lets the tools that have started finish."""
        self._tasks += [asyncio.create_task(gate.upstream.work()) for gate in self._gates.values()]
        try:
            await asyncio.Future()
        finally:
            await asyncio.gather(*(gate.finish() for gate in self._gates.values()))
            await asyncio.sleep(LAST_ANSWERS_SECONDS)
            await asyncio.gather(*(gate.flush() for gate in self._gates.values()))
            self._has_stopped = True
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    async def __call__(self, scope: Any, receive: Receive, send: Send) -> None:
        headers = CaseInsensitiveMapping(
            [(key.decode("latin-1"), value.decode("latin-1")) for key, value in scope["headers"]]
        )
        name = scope["path"].removeprefix("/mcp").strip("/").lower()
        with ExitStack() as held:
            try:
                _check_origin(headers)
                database.whose_turn.set(headers.get("authorization", ""))
                account = await database.call(_authenticate, headers)
                held.enter_context(limits.admitted(account))
                sessions = await self._sessions_for(name, account)
            except SaysoError as error:
                await _refuse(error, send)
                return
            origin = Origin(account, self._gates[name].upstream.name, is_gateway=True)
            exchange = HttpExchange(origin, partial(_authenticate, headers), scope["method"], receive, send)
            held.callback(exchange.close)
            await sessions.handle_request(scope | {SCOPE_KEY: exchange}, exchange.receive, exchange.send)

    async def _sessions_for(self, name: str, account: Account) -> StreamableHTTPSessionManager:
        """Each account has its own, so that none can enter another's session, or use up the room for them."""
        if name not in self._gates:
            raise NotFound(f'There is no MCP server "{name}". An admin finds their addresses under Settings.')
        if not registry.may_use(account, self._gates[name].upstream.entry):
            raise Forbidden(f'The account {account.username} is not among the owners of the MCP server "{name}".')
        if self._has_stopped:
            raise Unavailable("Sayso is stopping.")
        key = (name, account.pk)
        if key not in self._sessions:
            self._sessions[key] = asyncio.get_running_loop().create_future()
            self._tasks.append(asyncio.create_task(_keep_sessions(self._proxies[name], self._sessions[key])))
        return await asyncio.shield(self._sessions[key])


async def _keep_sessions(proxy: Proxy, ready: asyncio.Future[StreamableHTTPSessionManager]) -> None:
    sessions = StreamableHTTPSessionManager(
        proxy, max_sessions=MAX_SESSIONS_PER_ACCOUNT, max_request_body_size=settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    )
    async with sessions.run():
        ready.set_result(sessions)
        await asyncio.Future()


def _exchange_of(context: Context) -> HttpExchange:
    request: Any = context.request
    exchange: HttpExchange = request.scope[SCOPE_KEY]
    return exchange


def _authenticate(headers: Mapping[str, str]) -> Account:
    """Only a key counts. A reviewer's browser would send its cookie with any page's request."""
    account = credentials.check({"authorization": headers.get("authorization", "")}, can_act=True).account
    permissions.require_role(account)
    return account


def _check_origin(headers: Mapping[str, str]) -> None:
    """A browser names the page that asks. `Host` is not trusted, since another site can point its own name here."""
    origin = headers.get("origin", "").strip().lower()
    port = settings.SAYSO.address.rpartition(":")[2]
    if origin and origin not in (settings.SAYSO.address, *(f"http://{name}:{port}" for name in _LOOPBACK_NAMES)):
        raise Forbidden("The gateway does not answer the pages of other sites.")


async def _refuse(error: SaysoError, send: Send) -> None:
    """With the API's status, but as a JSON-RPC error, since an MCP client shows its user no other body."""
    response = responses.problem(error)
    problem = json.loads(response.content)
    fault = {"code": types.INVALID_REQUEST, "message": problem["detail"], "data": problem}
    response.content = json.dumps({"jsonrpc": "2.0", "id": None, "error": fault})
    response["Content-Type"] = "application/json"
    headers = [(name.encode(), value.encode()) for name, value in response.items()]
    await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
    await send({"type": "http.response.body", "body": response.content})
