"""Routes for threads and their checkpoints."""

from collections.abc import Awaitable, Callable
from typing import Any

from django.http import HttpResponse
from django.utils.text import slugify
from ninja import Query, Router
from pydantic import BaseModel, Field

from approvals.accounts import permissions
from approvals.actions import state_edits
from approvals.api import external, idempotency, responses
from approvals.api.auth import AuthenticatedRequest, answers
from approvals.api.paging import Paging
from approvals.db import database
from approvals.inspector import records
from approvals.runs import authors, checkpoints, erasing, frontier
from approvals.serializers import shapes, sizes, threads, values
from approvals.serializers.requests import StateBody

router = Router(tags=["Threads"])


class ThreadQuery(Paging):
    owner: str = Field("", description="For admins")


class StateQuery(BaseModel):
    checkpoint_id: str = Field("", alias="checkpointId", description="The thread's head, if left out")
    owner: str = Field("", description="For admins")
    authors: bool = Field(False, description="Mark with `byAgent` the user's messages that the agent wrote")


@router.get("/threads", response=answers(shapes.Page[shapes.Thread]))
async def list_threads(request: AuthenticatedRequest, query: Query[ThreadQuery]) -> HttpResponse:
    """Your threads; for an admin, everyone's."""

    def read() -> shapes.Page[shapes.Thread]:
        rows = permissions.threads(request.auth)
        if query.owner:
            rows = rows.filter(owner=permissions.owner(request.auth, query.owner))
        return query.of_rows(rows, threads.threads)

    return responses.json(await database.long_read(read))


@router.get("/threads/{path:thread_id}/checkpoints", response=answers(shapes.Page[shapes.Checkpoint]))
async def list_checkpoints(request: AuthenticatedRequest, thread_id: str, query: Query[ThreadQuery]) -> HttpResponse:
    """A thread's checkpoints, without their states."""

    def read() -> shapes.Page[shapes.Checkpoint]:
        thread = permissions.thread(request.auth, thread_id, query.owner)
        rows = thread.checkpoints.defer("changes")
        size = sizes.of_columns("next_nodes")
        return query.of_rows(
            rows, lambda page: [threads.checkpoint(row, thread) for row in page], by="sequence", size=size
        )

    return responses.json(await database.long_read(read))


router.post("/threads/{path:thread_id}/checkpoints", response=answers(dict[str, Any], 201), tags=external.router.tags)(
    external.write
)


@router.get("/threads/{path:thread_id}/state", response=answers(shapes.Snapshot))
async def get_state(request: AuthenticatedRequest, thread_id: str, query: Query[StateQuery]) -> HttpResponse:
    """A thread's state at a checkpoint."""

    def read() -> shapes.Snapshot:
        thread = permissions.thread(request.auth, thread_id, query.owner)
        row = frontier.find(thread, query.checkpoint_id)
        snapshot = threads.snapshot(row, thread, checkpoints.state_at(row))
        if query.authors and isinstance(snapshot["state"], dict):
            authors.mark(snapshot["state"].get("messages"), row)
        return snapshot

    return responses.json(await database.long_read(read))


@router.patch(
    "/threads/{path:thread_id}/state", response=answers(shapes.EditedSnapshot), openapi_extra=idempotency.DOCUMENTED
)
async def edit_state(request: AuthenticatedRequest, thread_id: str, body: StateBody, owner: str = "") -> HttpResponse:
    """Add a checkpoint with an update; admins only. A pause is cancelled, and its calls are asked anew."""
    thread = await database.call(permissions.thread, request.auth, thread_id, owner)
    store = await state_edits.prepare(request.auth, thread, state_edits.Edit(**dict(body)))

    def save_once() -> state_edits.Edited:
        # Only the id is kept for a retry, so that erasing the thread leaves none of its state behind.
        row = checkpoints.find(thread, idempotency.replay_or(request, lambda: str(store()[0].id)))
        return row, checkpoints.state_at(row)

    def act() -> shapes.EditedSnapshot:
        row, state = store() if body.dry_run else save_once()
        return {**threads.snapshot(row, thread, state), "types": values.types_in(dict(state))}

    return responses.json(await idempotency.write(request, act, None))


@router.get("/threads/{path:thread_id}/export", response=answers(dict[str, Any]))
async def export_thread(request: AuthenticatedRequest, thread_id: str, owner: str = "") -> HttpResponse:
    """A thread's runs, checkpoints, interruptions and executions, as one file; admins only. It is audited."""
    thread = await database.call(permissions.thread, request.auth, thread_id, owner)
    await database.call(records.note_export, request.auth, thread)
    whole = await database.long_read(
        lambda: records.export(request.auth, permissions.thread(request.auth, thread_id, owner))
    )
    response = responses.json(whole)
    response["Content-Disposition"] = f'attachment; filename="{slugify(thread_id)[:80] or "thread"}.json"'
    return response


@router.delete("/threads/{path:thread_id}", response=answers(None, 204))
async def erase_thread(request: AuthenticatedRequest, thread_id: str, owner: str = "") -> HttpResponse:
    """Delete a thread with all of its runs, checkpoints, calls and events; admins only."""
    await database.call(erasing.erase_named, request.auth, thread_id, owner)
    return HttpResponse(status=204)


def _erase_under_every_ending(*routers: Router) -> None:
    """The thread "report/export" has the address of the export of "report", and Django routes by the path alone."""
    start = "/threads/{path:thread_id}"
    for each in routers:
        for path in [path for path in each.path_operations if path.startswith(f"{start}/")]:
            each.delete(path, include_in_schema=False)(_eraser(path.removeprefix(start)))


def _eraser(ending: str) -> Callable[..., Awaitable[HttpResponse]]:
    async def erase(request: AuthenticatedRequest, thread_id: str, owner: str = "") -> HttpResponse:
        return await erase_thread(request, thread_id + ending, owner)

    return erase


_erase_under_every_ending(router, external.router)
