"""Routes that the inspector's pages read. They change with those pages, so they are no part of the public API."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated, Any
from uuid import UUID

from django.http import HttpResponse
from ninja import Query, Router
from pydantic import BaseModel, Field

from approvals.accounts import permissions
from approvals.api import responses
from approvals.api.auth import AuthenticatedRequest
from approvals.api.paging import Paging
from approvals.db import database
from approvals.inspector import overview, picture, records, suggestions, tree
from approvals.models import Thread
from approvals.runs import frontier
from approvals.serializers import sizes
from approvals.wakeups import changes, waiting
from sayso import NotFound

WATCH_SECONDS = 25
GLANCE_SECONDS = 0.2
ACT = "use the inspector"

router = Router()
get = partial(router.get, include_in_schema=False)


class Where(BaseModel):
    owner: str = ""
    thread_id: str = Field(alias="threadId")
    checkpoint_id: str = Field("", alias="checkpointId")


class CheckpointQuery(Where):
    run_id: UUID | None = Field(None, alias="runId")


class TreeQuery(Where, Paging):
    pass


async def _of_thread(request: AuthenticatedRequest, where: Where, read: Callable[[Thread], Any]) -> Any:
    permissions.require_admin(request.auth, ACT)
    return await database.long_read(lambda: read(permissions.thread(request.auth, where.thread_id, where.owner)))


@get("/tree")
async def get_tree(request: AuthenticatedRequest, query: Query[TreeQuery]) -> HttpResponse:
    """Where a thread stands, and a page of its checkpoints."""

    def read(thread: Thread) -> dict[str, Any]:
        present, size = partial(tree.entries, thread=thread), sizes.of_checkpoint_with_interruption()
        page = query.of_rows(thread.checkpoints.all(), present, by="sequence", size=size)
        return {**tree.standing(thread, request.auth), **page}

    return responses.json(await _of_thread(request, query, read))


@get("/change")
async def await_change(request: AuthenticatedRequest, query: Query[Where], stamp: str = "") -> HttpResponse:
    """Held until the thread's stamp differs from this one, or for a while."""
    with waiting.watching(changes.events, changes.interruptions) as watch, suppress(TimeoutError):
        async with asyncio.timeout(WATCH_SECONDS):
            while await _of_thread(request, query, tree.stamp) == stamp:
                await watch.changed()
                # Hints name runs and pauses, so every thread's are heard. This keeps a busy server's from adding up.
                await asyncio.sleep(GLANCE_SECONDS)
    return responses.json({})


@get("/checkpoint")
async def get_checkpoint(request: AuthenticatedRequest, query: Query[CheckpointQuery]) -> HttpResponse:
    """All that is recorded at a checkpoint, or at a run's last."""

    def read(thread: Thread) -> dict[str, Any]:
        if query.run_id and not query.checkpoint_id:
            row = thread.checkpoints.filter(run__uid=query.run_id).order_by("sequence").last()
            if row is None:
                raise NotFound(f'Thread "{thread.name}" has no run "{query.run_id}".')
        else:
            row = frontier.find(thread, query.checkpoint_id)
        return records.at(row, thread, request.auth)

    return responses.json(await _of_thread(request, query, read))


@get("/picture")
async def get_picture(request: AuthenticatedRequest, query: Query[Where]) -> HttpResponse:
    """The agent's graph, as the run stood at a checkpoint."""
    found = await _of_thread(request, query, lambda thread: picture.at(frontier.find(thread, query.checkpoint_id)))
    return responses.json(found)


@get("/suggested-rules")
async def list_suggested_rules(request: AuthenticatedRequest) -> HttpResponse:
    """Rules that would have saved questions."""
    permissions.require_admin(request.auth, ACT)
    found = await database.long_read(suggestions.suggestions)
    fields = ("id", "text", "before", "saved", "asked", "kept", "free")
    items = [{name: getattr(each, name) for name in fields} | {"name": each.keys["name"]} for each in found]
    return responses.json({"items": items, "nextCursor": None})


@get("/overview")
async def get_overview(request: AuthenticatedRequest, days: Annotated[int, Field(ge=1, le=3660)] = 7) -> HttpResponse:
    """Figures for the plots."""
    permissions.require_admin(request.auth, ACT)
    return responses.json(await database.long_read(overview.figures, days))
