"""Routes for interruptions."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpResponse
from ninja import Query, Router
from pydantic import Field

import sayso
from approvals.accounts import permissions
from approvals.actions import cancelling, deciding, preparing
from approvals.api import external, idempotency, long_polling, responses, search
from approvals.api.auth import AuthenticatedRequest, answers
from approvals.api.long_polling import Wait
from approvals.api.paging import Order, Paging, statuses
from approvals.db import database, scopes
from approvals.external import claims
from approvals.models import Account, Decision, Execution, Feedback, Interruption, InterruptionStatus
from approvals.review.cards import stored_facts
from approvals.runs import authors, checkpoints, deadlines, search_index
from approvals.serializers import interruptions, listings, reviews, shapes, threads, values
from approvals.serializers.requests import AnswerBody, DecisionsBody, OutcomeBody, ResumeBody
from approvals.validators import InLowerCase
from approvals.wakeups import changes
from sayso import ExecutionStatus, exactjson

router = Router(tags=["Interruptions"])
post = partial(router.post, response=answers(shapes.Interruption), openapi_extra=idempotency.DOCUMENTED)


post("/interruptions", response=answers(shapes.Interruption, 201), tags=external.router.tags)(external.submit)


class InterruptionQuery(Paging):
    status: str = Field("", description="One or more, with commas between")
    agent: str = Field("", description="The agent that paused, or the hosted one that it is inside")
    tool: str = ""
    thread_id: str = Field("", alias="threadId")
    owner: str = ""
    unknown: bool = Field(False, description="Only those with a call whose outcome is unknown")
    unclaimed: bool = Field(False, description="Only external ones with an approval that has not been claimed")
    warned: bool | None = Field(None, description="For reviewers and admins: only those with a warning, or with none")
    q: str = Field("", max_length=500, description="Words to look for in calls, decisions and names")
    sort: Annotated[Literal["asked", "decided"], InLowerCase] = Field("asked", description="What `order` goes by")
    compact: bool = Field(False, description="Give summaries of those that are larger than 16 KiB")

    def narrow(self, rows: QuerySet[Interruption], viewer: Account) -> QuerySet[Interruption]:
        wanted = statuses(self.status, InterruptionStatus)
        if len(wanted) > 1 and InterruptionStatus.RESUMED in wanted:
            # Put this way, SQLite reads from the newest until the page is full, and does not sort all of History.
            rows = rows.exclude(status__in=[each for each in InterruptionStatus if each not in wanted])
        elif wanted:
            rows = rows.filter(status__in=wanted)
        if thread_id := self.thread_id.strip():
            rows = rows.filter(pk__in=Interruption.objects.filter(thread__name=thread_id).values("pk"))
        if owner := self.owner.strip():
            rows = rows.filter(owner_name__in=Account.objects.filter(username__iexact=owner).values("username"))
        if agent := self.agent.strip():
            rows = rows.filter(Q(agent__iexact=agent) | Q(run__agent__iexact=agent))
        if self.tool:
            rows = rows.filter(
                Exists(Feedback.objects.filter(interruption=OuterRef("pk"), name__iexact=self.tool.strip()))
            )
        if self.unknown:
            rows = rows.filter(
                pk__in=Execution.objects.filter(status=ExecutionStatus.UNKNOWN).values("feedback__interruption")
            )
        if self.unclaimed:
            rows = rows.filter(is_unclaimed=True)
        if self.warned is not None:
            permissions.require_reviewer(viewer)
            has_warning = Exists(Feedback.objects.filter(interruption=OuterRef("pk"), is_warned=True))
            rows = rows.filter(has_warning if self.warned else ~has_warning)
        return search.matching(rows, self.q, for_reviewer=viewer.can_review)


class DecisionQuery(Paging):
    elsewhere: bool = Field(False, description="Only those on interruptions that you may no longer see")


class MessageQuery(Paging):
    order: Order = "oldest"
    request: bool = Field(False, description="Only the user's last message and, if that is short, the one before it")


@router.get("/interruptions", response=answers(shapes.Page[listings.Listed]))
async def list_interruptions(request: AuthenticatedRequest, query: Query[InterruptionQuery]) -> HttpResponse:
    """The interruptions that you may see."""

    form = listings.Form.COMPACT if query.compact else listings.Form.WHOLE

    def read() -> shapes.Page[listings.Listed]:
        first_that_fit = partial(listings.first_that_fit, form=form, for_reviewer=request.auth.can_review)
        rows = query.narrow(permissions.interruptions(request.auth), request.auth)
        return query.of_keys(rows, first_that_fit, by="decided_microseconds" if query.sort == "decided" else "pk")

    if query.q:
        await search_index.catch_up()
    return responses.json(await database.long_read(read))


@router.get("/interruptions/{interruption_id}", response=answers(shapes.Interruption))
async def get_interruption(request: AuthenticatedRequest, interruption_id: str, wait: Wait = 0) -> HttpResponse:
    """One interruption. With `wait`, the answer is held until it is no longer `PENDING`."""
    read = partial(interruptions.one, uid=interruption_id)
    found = await long_polling.until(
        request, changes.interruptions, interruption_id, wait, read, lambda each: each["status"] != "PENDING"
    )
    return responses.json(found)


@router.get("/interruptions/{interruption_id}/messages", response=answers(shapes.Page[shapes.Message]))
async def list_messages(
    request: AuthenticatedRequest, interruption_id: str, query: Query[MessageQuery]
) -> HttpResponse:
    """The conversation that led to an interruption."""

    def read() -> shapes.Page[shapes.Message]:
        checkpoint = permissions.interruption(request.auth, interruption_id).checkpoint
        if query.request:
            return query.of_list(authors.last_request(checkpoint), values.message)
        page = query.of_list(authors.messages_at(checkpoint), values.message)
        authors.mark(page["items"], checkpoint)
        return page

    return responses.json(await database.long_read(read))


@router.get("/interruptions/{interruption_id}/precedents", response=answers(shapes.Page[shapes.Precedents]))
async def list_precedents(request: AuthenticatedRequest, interruption_id: str) -> HttpResponse:
    """For each of its calls, how people decided earlier ones to the same tool."""

    def read() -> list[shapes.Precedents]:
        return reviews.precedents(request.auth, permissions.interruption(request.auth, interruption_id))

    return responses.json({"items": await database.long_read(read), "nextCursor": None})


@router.post("/interruptions/{interruption_id}/rulings", include_in_schema=False)
async def preview_ruling(request: AuthenticatedRequest, interruption_id: str, body: AnswerBody) -> HttpResponse:
    """For the inbox's form: the rules' word on a call with these arguments, its findings and its facts."""
    edit = await preparing.edit_of(request.auth, interruption_id, body.parsed())
    ruling = await database.read(deciding.ruling_on_edit, request.auth, interruption_id, body.id, edit)
    return responses.json(
        {
            "effect": ruling.effect,
            "rule": ruling.rule or None,
            "reason": ruling.reason,
            "approvalsNeeded": ruling.terms.approvals,
            "groups": ruling.terms.groups,
            "findings": edit.examination.stored()["findings"],
            # The findings' places are in the tool's normal form of the edit, which may not be what was typed.
            "argumentsJson": exactjson.dumps(edit.arguments) if edit.examination.is_warned else "{}",
            "description": edit.review and edit.review.description,
            "facts": edit.review and stored_facts(edit.review.facts),
        }
    )


@router.get("/decisions", response=answers(shapes.Page[shapes.OwnDecision]))
async def list_decisions(request: AuthenticatedRequest, query: Query[DecisionQuery]) -> HttpResponse:
    """Your own decisions."""

    def read() -> shapes.Page[shapes.OwnDecision]:
        rows = Decision.objects.filter(by=request.auth).select_related("feedback__interruption")
        rows = rows.only("result", "version", "at", "feedback__name", "feedback__interruption__uid")
        if query.elsewhere:
            rows = rows.exclude(Exists(permissions.interruptions(request.auth).filter(feedbacks=OuterRef("feedback"))))
        return query.of_rows(rows, reviews.own_decisions)

    return responses.json(await database.long_read(read))


@post("/interruptions/{interruption_id}/decisions")
async def decide(request: AuthenticatedRequest, interruption_id: str, body: DecisionsBody) -> HttpResponse:
    """Approve, reject or edit calls. The answers are recorded all or none."""
    given = (request.auth, interruption_id, body.parsed())
    prepared = await preparing.prepare(*given)

    def act() -> shapes.Interruption:
        # An edit may route it elsewhere, and the editor is still told what they have just done.
        return interruptions.after_own_act(deciding.decide(*given, prepared))

    async with deadlines.showing_why(interruption_id):
        return await idempotency.once(request, act, scope=scopes.of_interruption(interruption_id))


@post("/interruptions/{interruption_id}/outcomes")
async def settle(request: AuthenticatedRequest, interruption_id: str, body: OutcomeBody) -> HttpResponse:
    """Say what became of a call: its claimer, or a reviewer if it is `UNKNOWN`. `NOT_RUN` asks anew."""
    said = body.parsed(interruption_id)

    def record() -> None:
        if body.claim_id is None:
            return deciding.settle(request.auth, said)
        row = claims.find(claims.own(request.auth, interruption_id).checkpoint_id, said.id, body.claim_id)
        return claims.report(request.auth, row, sayso.Execution(said.status, said.output))

    return await _after(record, request, interruption_id)


@post("/interruptions/{interruption_id}/cancel")
async def cancel_interruption(request: AuthenticatedRequest, interruption_id: str) -> HttpResponse:
    """Void the approvals that have not been used, and cancel any run that waits on them."""
    return await _after(
        partial(cancelling.cancel_interruption, request.auth, interruption_id), request, interruption_id
    )


@post("/interruptions/{interruption_id}/resume", response=answers(shapes.ResumedInterruption))
async def resume(request: AuthenticatedRequest, interruption_id: str, body: ResumeBody | None = None) -> HttpResponse:
    """Go on once the calls are decided, or from a breakpoint, and get the snapshot. A repeat changes nothing."""

    def act() -> shapes.ResumedInterruption:
        deciding.resume(request.auth, interruption_id, body.parsed() if body else None)
        row = permissions.interruption(request.auth, interruption_id)
        [shown] = interruptions.many([row], for_reviewer=request.auth.can_review)
        return {
            **shown,
            "snapshot": threads.snapshot(row.checkpoint, row.run.thread, checkpoints.state_at(row.checkpoint)),
        }

    return await idempotency.once(request, act, scope=scopes.of_interruption(interruption_id))


async def _after(action: Callable[[], None], request: AuthenticatedRequest, interruption_id: str) -> HttpResponse:
    def act() -> shapes.Interruption:
        action()
        return interruptions.one(request.auth, interruption_id)

    return await idempotency.once(request, act, scope=scopes.of_interruption(interruption_id))
