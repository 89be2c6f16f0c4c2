"""Routes for agents that run elsewhere.

A path belongs to one router, whatever its methods, so `submit` and `write` are routed beside the lists at theirs.
"""

from functools import partial
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from ninja import Query, Router
from pydantic import TypeAdapter, ValidationError

from approvals.accounts import permissions
from approvals.api import idempotency, responses
from approvals.api.auth import AuthenticatedRequest, answers, authenticate_again
from approvals.api.paging import Paging
from approvals.db import database, scopes
from approvals.external import claims, mcp_acts, mcp_calls, remote_saver, schemas, submitting, thread_leases
from approvals.models import Account, Execution, RunKind
from approvals.review.interruptions import note_schema_flaws
from approvals.runs import checkpoints, deadlines, frontier, thread_heads
from approvals.serializers import conversations, interruptions, journals, shapes
from approvals.serializers.requests import ThreadName, refusal
from approvals.serializers.submissions import ClaimBody, McpBody, SubmissionBody, WriteBody
from sayso import exactjson
from sayso.mcp import wire as mcp_wire
from sayso.remote import wire

DEFAULT_LEASE_SECONDS = 60

router = Router(tags=["External agents"])
post = partial(router.post, openapi_extra=idempotency.DOCUMENTED)

_thread_name: TypeAdapter[str] = TypeAdapter(ThreadName)


async def submit(request: AuthenticatedRequest, body: SubmissionBody) -> HttpResponse:
    """Put calls to a reviewer, with any state that the agent will need to go on."""
    given = submitting.Submission(
        thread_id=body.thread_id,
        agent=body.agent,
        pause=body.pause(),
        messages=conversations.read(body.messages or ()),
        state=body.state,
        next_nodes=tuple(body.next or ()),
        checkpoint_id=body.checkpoint_id,
        metadata=body.metadata or {},
        requested_by=body.requested_by or "",
        replay_key=body.replay_key or "",
        is_branch=body.is_branch,
    )
    flaws = await schemas.check_schemas(request.auth, given.pause.tool_feedbacks)
    given = await database.read_before_writing(partial(submitting.with_findings, request.auth, given))

    def act() -> shapes.Interruption:
        uid = submitting.submit(request.auth, given)
        if flaws:
            note_schema_flaws(permissions.interruption(request.auth, uid).checkpoint_id, flaws)
        return interruptions.one(request.auth, uid)

    return await idempotency.once(request, act, scope=scopes.named(given.thread_id), status=201)


@post("/interruptions/{interruption_id}/claims", response=answers(shapes.Claim, 201))
async def claim(request: AuthenticatedRequest, interruption_id: str, body: ClaimBody) -> HttpResponse:
    """Take the right to run an approved call, which is given once; or renew that claim's lease."""

    def claim_or_renew() -> shapes.Claim:
        interruption = claims.own(request.auth, interruption_id)
        made: list[Execution] = []

        def take() -> str:
            seconds = body.lease_seconds or DEFAULT_LEASE_SECONDS
            if body.claim_id is None:
                made.append(claims.claim(request.auth, interruption, body.id, seconds))
            return str(body.claim_id or made[0].claim_id)

        # Only the id is kept for a retry, which must find the claim still standing.
        claim_id = UUID(idempotency.replay_or(request, take))
        if made:
            return interruptions.claim(made[0], interruption)
        row = claims.find(interruption.checkpoint_id, body.id, claim_id)
        claims.renew(row, body.lease_seconds)
        return interruptions.claim(row, interruption)

    async with deadlines.showing_why(interruption_id):
        claimed = await idempotency.write(request, claim_or_renew, scopes.of_interruption(interruption_id))
    return responses.json(claimed, 201)


@router.post("/mcp-calls", response=answers(mcp_wire.Answer))
async def act_on_mcp_call(request: AuthenticatedRequest, body: McpBody) -> HttpResponse:
    """For `sayso-mcp`: make or join a call, wait for it, claim it, or say what came of it."""
    origin = mcp_calls.Origin(request.auth, body.server, is_gateway=False)
    call = await mcp_acts.do(origin, body.act, partial(authenticate_again, request))
    return responses.json(exactjson.plain(mcp_wire.Answer(call=call)))


@router.post("/thread-leases", response=answers(wire.Held), by_alias=True)
async def hold_thread(request: AuthenticatedRequest, body: wire.Hold) -> HttpResponse:
    """For `run_with_review`: take, renew or give up the right to run one of your threads."""
    held = await database.write(partial(thread_leases.hold, request.auth, body), scopes.named(body.thread_id))
    return responses.json(exactjson.plain(held))


async def write(request: AuthenticatedRequest, thread_id: str, body: WriteBody) -> HttpResponse:
    """For `RemoteSaver`: add checkpoints after the thread's head or, with `branch`, after any."""
    try:
        name = _thread_name.validate_python(thread_id)
    except ValidationError as error:
        raise refusal({**fault, "loc": ["threadId"]} for fault in error.errors()) from None
    pause = body.act.pause.read() if isinstance(body.act, wire.Ask) else None
    flaws = await schemas.check_schemas(request.auth, pause.tool_feedbacks) if pause else {}
    examine = partial(remote_saver.examine, request.auth, name, body)
    examined = await database.read_before_writing(examine) if pause else {}

    def save() -> bool:
        has_turn_changed = remote_saver.write(request.auth, name, body, examined)
        if isinstance(body.act, wire.Ask):
            note_schema_flaws(body.act.pause.checkpoint_id, flaws)
        return has_turn_changed

    def act() -> bool:
        if not (has_turn_changed := idempotency.replay_or(request, save)):
            remote_saver.confirm(request.auth, name, body)
        return bool(has_turn_changed)

    return responses.json({"hasTurnChanged": await idempotency.write(request, act, scopes.named(name))}, 201)


@router.post("/threads/{path:thread_id}/outcomes", response=answers(dict[str, Any]))
async def report(request: AuthenticatedRequest, thread_id: str, body: wire.Report) -> HttpResponse:
    """For `RemoteSaver`: the outcome of a call, gated or not."""
    await database.write(partial(remote_saver.report, request.auth, thread_id, body), scopes.named(thread_id))
    return responses.json({})


@router.get("/threads/{path:thread_id}/journal", response=answers(dict[str, Any]))
async def read(request: AuthenticatedRequest, thread_id: str, query: Query[Paging]) -> HttpResponse:
    """For `RemoteSaver`: a page of checkpoints as their changes, and where the run stands."""
    return responses.json(await database.read(_journal, request.auth, thread_id, query))


def _journal(account: Account, thread_id: str, query: Paging) -> dict[str, Any]:
    thread = permissions.thread(account, thread_id, None)
    head = checkpoints.head(thread.pk)
    thread_heads.require_kind(head.run, RunKind.SAVED)
    page = query.of_rows(thread.checkpoints.all(), journals.entries, by="sequence", size=journals.size())
    standing = journals.standing(head, frontier.last_rows(head), account)
    return {**page, **standing, "canGoOn": thread_heads.can_go_on(head.run, head)}
