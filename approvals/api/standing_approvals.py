"""Routes for standing approvals."""

from functools import partial

from django.http import HttpResponse
from ninja import Query, Router
from pydantic import Field

from approvals.actions import standing_approvals as actions
from approvals.api import responses
from approvals.api.auth import AuthenticatedRequest, answers
from approvals.api.paging import Paging
from approvals.db import database
from approvals.review.standing_approvals import in_force, lately_ended
from approvals.serializers import shapes, standing_approvals

router = Router(tags=["Standing approvals"])


class StandingQuery(Paging):
    ended: bool = Field(False, description="In their place, those that have ended lately and let something through")


@router.get("/standing-approvals", response=answers(shapes.Page[shapes.StandingApproval]))
async def list_standing_approvals(request: AuthenticatedRequest, query: Query[StandingQuery]) -> HttpResponse:
    """Those in force that you have given or, for an admin, that anyone has."""

    def read() -> shapes.Page[shapes.StandingApproval]:
        rows = actions.seen_by(request.auth, lately_ended() if query.ended else in_force())
        return query.of_rows(rows, partial(standing_approvals.many, request.auth))

    return responses.json(await database.long_read(read))


@router.delete("/standing-approvals/{standing_id}", response=answers(None, 204))
async def revoke_standing_approval(request: AuthenticatedRequest, standing_id: str) -> HttpResponse:
    """End one at once. Calls that it has approved, and that have not started, are asked anew."""
    await database.call(actions.revoke, request.auth, standing_id)
    return HttpResponse(status=204)
