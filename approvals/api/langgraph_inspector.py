"""As `inspector`, for the threads that `SaysoCheckpointer` stores."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from django.http import HttpResponse
from ninja import Query, Router
from pydantic import Field

from approvals.accounts import permissions
from approvals.api import responses
from approvals.api.auth import AuthenticatedRequest
from approvals.api.inspector import ACT, WATCH_SECONDS, TreeQuery, Where
from approvals.api.paging import Moment, Paging
from approvals.api.search import MAX_WORDS
from approvals.db import database
from approvals.inspector import langgraph_threads
from approvals.models import LangGraphThread
from approvals.runs.search_index import folded
from sayso import NotFound

# A graph's writes send no hints. Each would cost every step, and seldom would anyone be watching.
GLANCE_SECONDS = 0.5

router = Router()
get = partial(router.get, include_in_schema=False)


class ListQuery(Paging):
    q: str = Field("", max_length=500)
    owner: str = ""
    since: Moment = None
    until: Moment = None


@get("/threads")
async def list_langgraph_threads(request: AuthenticatedRequest, query: Query[ListQuery]) -> HttpResponse:
    """Those whose id holds every word, and that were in use at some time in the period."""
    permissions.require_admin(request.auth, ACT)

    def read() -> object:
        rows = LangGraphThread.objects.filter(checkpoint_count__gt=0)
        for word in folded(query.q).split()[:MAX_WORDS]:
            rows = rows.filter(folded_name__contains=word)
        if query.owner:
            rows = rows.filter(owner=permissions.owner(request.auth, query.owner))
        if query.since:
            rows = rows.filter(written_at__gte=query.since)
        if query.until:
            rows = rows.filter(created_at__lt=query.until)
        return query.of_rows(rows, langgraph_threads.listed)

    return responses.json(await database.long_read(read))


async def _of_thread(request: AuthenticatedRequest, where: Where, read: Callable[[LangGraphThread], Any]) -> Any:
    permissions.require_admin(request.auth, ACT)

    def find_and_read() -> Any:
        thread = permissions.langgraph_thread(request.auth, where.thread_id, where.owner)
        if thread is None or not thread.checkpoint_count:
            raise NotFound(f'There is no LangGraph thread "{where.thread_id}".')
        return read(thread)

    return await database.long_read(find_and_read)


@get("/tree")
async def get_langgraph_tree(request: AuthenticatedRequest, query: Query[TreeQuery]) -> HttpResponse:
    """Where a thread stands, and a page of its checkpoints."""

    def read(thread: LangGraphThread) -> dict[str, Any]:
        present = partial(langgraph_threads.entries, thread=thread)
        return {**langgraph_threads.standing(thread), **query.of_keys(thread.checkpoints.all(), present, by="sequence")}

    return responses.json(await _of_thread(request, query, read))


@get("/change")
async def await_langgraph_change(request: AuthenticatedRequest, query: Query[Where], stamp: str = "") -> HttpResponse:
    """Held until the thread's stamp differs from this one, or for a while."""
    with suppress(TimeoutError):
        async with asyncio.timeout(WATCH_SECONDS):
            while await _of_thread(request, query, langgraph_threads.stamp) == stamp:  # noqa: ASYNC110
                await asyncio.sleep(GLANCE_SECONDS)
    return responses.json({})


@get("/checkpoint")
async def get_langgraph_checkpoint(request: AuthenticatedRequest, query: Query[Where]) -> HttpResponse:
    """All that is recorded at a checkpoint."""
    read = partial(langgraph_threads.at, number=query.checkpoint_id)
    return responses.json(await _of_thread(request, query, read))
