"""Routes for runs."""

from collections.abc import Callable
from functools import partial

from django.http import HttpResponse
from ninja import Query, Router
from pydantic import Field

from approvals import database
from approvals.api import idempotency, responses, waiting
from approvals.api.paging import Paging, statuses
from approvals.api.signed import SignedRequest, answers
from approvals.api.waiting import Wait
from approvals.dispatch import changes
from approvals.models import MOVING, Account, RunStatus
from approvals.presenting import shapes, threads
from approvals.presenting.requests import RunBody
from approvals.review import access
from approvals.runs import actions, registry

router = Router(tags=["Runs"])


class RunQuery(Paging):
    thread_id: str = Field("", alias="threadId")
    status: str = Field("", description="One or more, with commas between")
    agent: str = ""
    owner: str = Field("", description="For admins. With `threadId` it defaults to the admin's own account")


@router.get("/agents", response=answers(shapes.Page[shapes.Agent]))
async def list_agents(request: SignedRequest) -> HttpResponse:
    """The agents that this server hosts."""
    agents: list[shapes.Agent] = [
        {"name": name, "description": agent.description, "tools": list(agent.graph.tools)}
        for name, agent in registry.hosted().items()
    ]
    return responses.json({"items": agents, "nextCursor": None})


@router.post("/runs", response=answers(shapes.Run, 201), openapi_extra=idempotency.DOCUMENTED)
async def start_run(request: SignedRequest, body: RunBody, wait: Wait = 0, owner: str = "") -> HttpResponse:
    """Start a hosted agent. With `wait`, the answer is held until the run pauses or ends."""

    def start() -> shapes.Run:
        return threads.runs([actions.start(access.owner(request.auth, owner), body.parsed())], for_reviewer=False)[0]

    async def at_rest(run: shapes.Run) -> shapes.Run:
        return await _at_rest(request.auth, run["id"], wait)

    return await idempotency.once(request, start, status=201, then=at_rest if wait else None)


@router.get("/runs", response=answers(shapes.Page[shapes.Run]))
async def list_runs(request: SignedRequest, query: Query[RunQuery]) -> HttpResponse:
    """Your runs; for an admin, everyone's."""
    account = request.auth

    def read() -> shapes.Page[shapes.Run]:
        rows = access.runs(account)
        if query.owner or query.thread_id or not account.is_admin:
            rows = rows.filter(thread__owner=access.owner(account, query.owner))
        if query.thread_id:
            rows = rows.filter(thread__name=query.thread_id.strip())
        if query.agent:
            rows = rows.filter(agent__iexact=query.agent.strip())
        if wanted := statuses(query.status, RunStatus):
            rows = rows.filter(status__in=wanted)
        return query.of_rows(rows, partial(threads.runs, for_reviewer=account.can_review))

    return responses.json(await database.call(read))


@router.get("/runs/{run_id}", response=answers(shapes.Run))
async def get_run(request: SignedRequest, run_id: str, wait: Wait = 0) -> HttpResponse:
    """One run. With `wait`, the answer is held until it pauses or ends."""
    return responses.json(await _at_rest(request.auth, run_id, wait))


@router.post("/runs/{run_id}/cancel", response=answers(shapes.Run), openapi_extra=idempotency.DOCUMENTED)
async def cancel_run(request: SignedRequest, run_id: str) -> HttpResponse:
    """End a run and free its thread. A tool that has started finishes first."""
    return await _after(actions.cancel, request, run_id)


@router.post("/runs/{run_id}/retry", response=answers(shapes.Run), openapi_extra=idempotency.DOCUMENTED)
async def retry_run(request: SignedRequest, run_id: str) -> HttpResponse:
    """Go on from a failed run's last checkpoint. Calls that have an outcome do not run again."""
    return await _after(actions.retry, request, run_id)


async def _after(action: Callable[[Account, str], None], request: SignedRequest, run_id: str) -> HttpResponse:
    def act() -> shapes.Run:
        action(request.auth, run_id)
        return _read(request.auth, run_id)

    return await idempotency.once(request, act)


async def _at_rest(account: Account, run_id: str, seconds: float) -> shapes.Run:
    read = partial(_read, account, run_id)
    return await waiting.until(changes.runs_at_rest, run_id, seconds, read, lambda run: run["status"] not in MOVING)


def _read(account: Account, run_id: str) -> shapes.Run:
    return threads.runs([access.run(account, run_id)], for_reviewer=account.can_review)[0]
