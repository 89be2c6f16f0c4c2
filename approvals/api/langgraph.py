"""Routes for `SaysoCheckpointer`. Each acts on the caller's own threads, even an admin's."""

from functools import partial
from typing import Any

from django.http import HttpResponse
from ninja import Router

from approvals.api import idempotency, responses
from approvals.api.auth import AuthenticatedRequest, answers
from approvals.db import database, scopes
from approvals.external import langgraph_saver
from approvals.serializers.langgraph import DeleteBody, FetchBody, FindBody, SaveBody
from sayso import exactjson
from sayso.remote import langgraph_wire as wire

router = Router(tags=["LangGraph"])


@router.post("/langgraph/save", response=answers(dict[str, Any]))
async def save(request: AuthenticatedRequest, body: SaveBody) -> HttpResponse:
    """For `SaysoCheckpointer`: store pieces of values, and a checkpoint or a task's writes. A repeat is harmless."""
    await database.write(partial(langgraph_saver.save, request.auth, body), scopes.named(body.thread_id))
    return responses.json({})


@router.post("/langgraph/find", response=answers(wire.Page), by_alias=True)
async def find(request: AuthenticatedRequest, body: FindBody) -> HttpResponse:
    """For `SaysoCheckpointer`: a page of checkpoints with their writes, and the digests of their values."""
    return responses.json(await database.long_read(langgraph_saver.find, request.auth, body))


@router.post("/langgraph/fetch", response=answers(wire.Fetched))
async def fetch(request: AuthenticatedRequest, body: FetchBody) -> HttpResponse:
    """For `SaysoCheckpointer`: the pieces of values, by their digests."""
    return responses.json(await database.long_read(lambda: exactjson.plain(langgraph_saver.fetch(request.auth, body))))


@router.post("/langgraph/delete", response=answers(dict[str, Any]), openapi_extra=idempotency.DOCUMENTED)
async def delete(request: AuthenticatedRequest, body: DeleteBody) -> HttpResponse:
    """For `SaysoCheckpointer`: delete a thread's checkpoints, and none of its approvals. It is audited."""

    def act() -> dict[str, Any]:
        langgraph_saver.delete(request.auth, body.thread_id)
        return {}

    return await idempotency.once(request, act, scope=scopes.named(body.thread_id))
