"""Routes for runs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any
from uuid import UUID, uuid4

from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpResponse, HttpResponseBase
from ninja import Query, Router
from pydantic import Field

from approvals.accounts import permissions
from approvals.actions import cancelling, starting
from approvals.api import idempotency, long_polling, responses, search, streams
from approvals.api.auth import AuthenticatedRequest, answers, authenticate_again
from approvals.api.long_polling import Wait
from approvals.api.paging import Moment, Paging, statuses
from approvals.api.reader import Reader
from approvals.db import database, scopes
from approvals.db.transactions import Scope
from approvals.hosted import registry
from approvals.models import MOVING, Account, Run, RunKind, RunStatus
from approvals.runs import events, search_index, thread_heads
from approvals.serializers import shapes, sizes, threads
from approvals.serializers.requests import RunBody
from approvals.wakeups import changes
from sayso.attachments import checked
from sayso.errors import InvalidRequest

router = Router(tags=["Runs"])
EventNumber = Annotated[int, Field(ge=0, lt=2**31)]
_MAY_STREAM: dict[str, Any] = {"responses": {201: {"content": streams.CONTENT}}}


class RunQuery(Paging):
    thread_id: str = Field("", alias="threadId")
    status: str = Field("", description="One or more, with commas between")
    agent: str = ""
    owner: str = Field("", description="For admins. With `threadId` it defaults to the admin's own account")
    q: str = Field("", max_length=500, description="Words to look for in names, ids, inputs, results, errors and calls")
    since: Moment = Field(None, description="Only those started at or after this time; UTC, unless it says otherwise")
    until: Moment = Field(None, description="Only those started before this time")
    latest: bool = Field(
        False, description="Only each thread's latest run that has begun. `q` then looks in all of its runs"
    )
    external: bool = Field(False, description="Also those that stand for the work of external agents")

    def narrow(self, rows: QuerySet[Run]) -> QuerySet[Run]:
        rows = rows if self.external else rows.filter(kind=RunKind.HOSTED)
        found = search.matching_runs(rows, self.q)
        if self.latest:
            later = Run.objects.filter(thread=OuterRef("thread"), pk__gt=OuterRef("pk"), is_queued=False)
            found = rows.filter(thread__in=found.values("thread")) if self.q.strip() else rows
            found = found.filter(is_queued=False).exclude(Exists(later))
        if thread_id := self.thread_id.strip():
            found = found.filter(pk__in=Run.objects.filter(thread__name=thread_id).values("pk"))
        filters = {
            "agent__iexact": self.agent.strip(),
            "status__in": statuses(self.status, RunStatus),
            "created_at__gte": self.since,
            "created_at__lt": self.until,
        }
        return found.filter(**{lookup: value for lookup, value in filters.items() if value})


@router.get("/agents", response=answers(shapes.Page[shapes.Agent]))
async def list_agents(request: AuthenticatedRequest) -> HttpResponse:
    """The agents that this server hosts."""
    agents: list[shapes.Agent] = [
        {"name": name, "description": agent.description, "tools": list(dict.fromkeys(agent.graph.form_names()))}
        for name, agent in registry.hosted().items()
    ]
    return responses.json({"items": agents, "nextCursor": None})


@router.post("/runs", response=answers(shapes.Run, 201), openapi_extra=idempotency.DOCUMENTED | _MAY_STREAM)
async def start_run(request: AuthenticatedRequest, body: RunBody, wait: Wait = 0, owner: str = "") -> HttpResponseBase:
    """Start a hosted agent. With `wait`, the answer is held until the run pauses or ends.

    With `Accept: text/event-stream` or `application/x-ndjson`, the answer is the run's events.
    """
    new = starting.NewRun(
        agent=body.agent or "",
        input=body.input,
        attachments=checked(each.parsed() for each in body.attachments),
        thread_id=body.thread_id,
        branch_from=body.branch_from,
        cancel_run=body.cancel_run,
        metadata=body.metadata or {},
        requested_by=body.requested_by or "",
        resumes_itself=body.resume == "auto",
        on_busy=body.on_busy,
    )

    def start(reader: UUID | None = None) -> shapes.Run:
        named, given = permissions.owner(request.auth, owner), replace(new, reader=reader)
        run = starting.branch(request.auth, given) if new.branch_from else starting.start(named, given, by=request.auth)
        return threads.new_run(run, request.auth)

    async def at_rest(run: shapes.Run) -> shapes.Run:
        return await _at_rest(request, run["id"], wait)

    in_thread = scopes.named(new.thread_id) if new.thread_id else scopes.NO_THREAD
    scope = None if new.branch_from else in_thread
    if framing := streams.asked_for(request):
        return await _start_streaming(request, start, scope, framing, cancels=body.on_disconnect == "cancel")
    return await idempotency.once(request, start, scope=scope, status=201, then=at_rest if wait else None)


async def _start_streaming(
    request: AuthenticatedRequest,
    start: Callable[[UUID], shapes.Run],
    scope: Scope | None,
    framing: streams.Framing,
    *,
    cancels: bool,
) -> HttpResponseBase:
    reader, last_seen = Reader.of(request), streams.last_seen(request)
    token = uuid4()
    started: list[str] = []

    def start_once() -> tuple[Run, int]:
        run = permissions.run(request.auth, idempotency.replay_or(request, partial(start, token))["id"])
        started.append(str(run.uid))
        if run.reader != token:
            starting.read_on(run, token)
        is_replay = last_seen and last_seen <= events.last_number(run) > 1
        return run, last_seen if is_replay else 0

    def abandon() -> None:
        if started:
            cancelling.abandon(request.auth, started[0], token)

    # Set first, since the reader may leave while the run is being stored.
    reader.on_leaving = abandon if cancels else None
    run, after = await idempotency.write(request, start_once, scope)
    response = streams.response(request, run, framing, after, status=201)
    response["Location"] = f"{request.path}/{run.uid}"
    return response


@router.get("/runs/{run_id}/events", response=answers(None, 204), openapi_extra=streams.DOCUMENTED)
async def follow_run(request: AuthenticatedRequest, run_id: str, after: EventNumber = 0) -> HttpResponseBase:
    """A run's events after `Last-Event-ID` or `after`, until `COMPLETE`: SSE or, if `Accept` asks for it, NDJSON."""
    after = streams.last_seen(request, after)

    def find() -> tuple[Run, int]:
        run = permissions.whole_run(request.auth, run_id)
        thread_heads.require_kind(run, RunKind.HOSTED)
        return run, events.last_number(run)

    run, last = await database.read(find)
    if run.is_finished and after >= last:
        return HttpResponse(status=204)
    if after > last:
        raise InvalidRequest(f"This run has no event {after}. Its latest is {last}.")
    return streams.response(request, run, streams.asked_for(request) or streams.SSE, after)


@router.get("/runs", response=answers(shapes.Page[shapes.Run]))
async def list_runs(request: AuthenticatedRequest, query: Query[RunQuery]) -> HttpResponse:
    """Your runs; for an admin, everyone's."""
    account = request.auth

    def read() -> shapes.Page[shapes.Run]:
        rows = permissions.runs(account)
        if query.owner or query.thread_id or not account.is_admin:
            rows = rows.filter(owner_name=permissions.owner(account, query.owner).username)
        return query.of_rows(query.narrow(rows), partial(threads.runs, viewer=account), size=sizes.of_run())

    if query.q:
        await search_index.catch_up()
    return responses.json(await database.long_read(read))


@router.get("/runs/{run_id}", response=answers(shapes.Run))
async def get_run(request: AuthenticatedRequest, run_id: str, wait: Wait = 0) -> HttpResponse:
    """One run. With `wait`, the answer is held until it pauses or ends."""
    return responses.json(await _at_rest(request, run_id, wait))


@router.post("/runs/{run_id}/cancel", response=answers(shapes.Run), openapi_extra=idempotency.DOCUMENTED)
async def cancel_run(request: AuthenticatedRequest, run_id: str) -> HttpResponse:
    """End a run and free its thread. A tool that has started finishes first."""
    return await _after(cancelling.cancel, request, run_id)


@router.post("/runs/{run_id}/retry", response=answers(shapes.Run), openapi_extra=idempotency.DOCUMENTED)
async def retry_run(request: AuthenticatedRequest, run_id: str) -> HttpResponse:
    """Go on from a failed run's last checkpoint. Calls that have an outcome do not run again."""
    return await _after(starting.retry, request, run_id)


async def _after(action: Callable[[Account, str], None], request: AuthenticatedRequest, run_id: str) -> HttpResponse:
    def act() -> shapes.Run:
        action(request.auth, run_id)
        return _read(request.auth, run_id)

    return await idempotency.once(request, act)


async def _at_rest(request: AuthenticatedRequest, run_id: str, seconds: float) -> shapes.Run:
    def read(account: Account) -> shapes.Run | None:
        run = permissions.run(account, run_id)
        return None if seconds and run.status in MOVING else threads.runs([run], account)[0]

    found = await long_polling.until(request, changes.runs_at_rest, run_id, seconds, read, bool)
    return found or await database.read(lambda: _read(authenticate_again(request), run_id))


def _read(account: Account, run_id: str) -> shapes.Run:
    return threads.runs([permissions.run(account, run_id)], account)[0]
