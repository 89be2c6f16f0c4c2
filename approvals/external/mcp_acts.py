"""Does what an MCP gate asks. The gateway calls this in process, and `sayso-mcp` through one REST route."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from uuid import UUID

from approvals.db import database, scopes
from approvals.external import mcp_calls, mcp_tools, schemas
from approvals.external.mcp_calls import Origin
from approvals.runs import examining
from approvals.wakeups import changes, waiting
from sayso.mcp import wire
from sayso.mcp.wire import Standing

Reauthenticate = Callable[[], object]
"""Raises if the caller's key or role has gone since its request began. It runs on the database's thread."""


async def do(origin: Origin, act: wire.Act, reauthenticate: Reauthenticate) -> Standing | None:
    """An act that only records something gives `None`."""
    if isinstance(act, wire.Ask):
        return await _ask(origin, act)
    if isinstance(act, wire.Look):
        return await _look(origin, act, reauthenticate)
    scope = scopes.of_interruption(str(act.id))
    match act:
        case wire.Start():
            flaws = await _schema_flaws(origin, act.definition)

            def start() -> Standing:
                reauthenticate()
                return mcp_calls.start(origin, act, flaws)

            return await database.write(start, scope)
        case wire.Renew():
            await database.write(partial(mcp_calls.renew, origin, act), scope)
        case wire.Report():
            await database.write(partial(mcp_calls.report, origin, act), scope)
        case wire.Delivered():
            await database.write(partial(mcp_calls.note_delivered, origin, act), scope)
    return None


async def _ask(origin: Origin, act: wire.Ask) -> Standing:
    flaws = await _schema_flaws(origin, act.definition)
    call = replace(mcp_tools.bare_call(act.definition or {}), name=act.tool, arguments=act.arguments)
    if act.is_question:
        call = mcp_tools.question(act.arguments)
    examined = await examining.examine([call], examining.Setting(origin.account.username, ""))
    # Of two same calls at once, on any servers, this lock lets one be made and has the other join it.
    scope = scopes.named(origin.join_key(act))
    return await database.write(partial(mcp_calls.ask, origin, act, flaws, examined), scope)


async def _schema_flaws(origin: Origin, definition: wire.Definition | None) -> dict[str, str]:
    return await schemas.check_schemas(origin.account, [mcp_tools.bare_call(definition or {})])


async def _look(origin: Origin, act: wire.Look, reauthenticate: Reauthenticate) -> Standing:
    """While it waits, it holds no thread and no connection to the store."""

    def read() -> Standing:
        reauthenticate()
        return mcp_calls.standing(mcp_calls.find(origin, act.id))

    loop = asyncio.get_running_loop()
    deadline = loop.time() + act.wait_seconds
    with waiting.watching(changes.interruptions, uids=[act.id]) as watch:
        found = await database.read(read)
        while found.state == act.seen and loop.time() < deadline:
            await watch.changed(deadline - loop.time())
            found = await database.read(read)
    if not found.is_final:
        return found
    return await database.write(partial(_hand_out, origin, act.id), scopes.of_interruption(str(act.id)))


def _hand_out(origin: Origin, uid: UUID) -> Standing:
    return mcp_calls.hand_out(mcp_calls.find(origin, uid))
