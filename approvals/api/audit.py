"""The audit log's route. `root.AdminKey` lets only admins in."""

from typing import Annotated, Any

from django.http import HttpResponse
from ninja import Query, Router
from pydantic import BeforeValidator, Field

from approvals.accounts import lookup
from approvals.api import responses
from approvals.api.auth import AuthenticatedRequest, answers
from approvals.api.paging import Moment, Paging
from approvals.audit import exporting, searching
from approvals.db import database
from approvals.models import AuditAction
from approvals.serializers import administration, shapes, sizes
from approvals.validators import InUpperCase

router = Router(tags=["Audit log"])


class AuditQuery(Paging):
    actor: str = Field("", description="The account that acted")
    account: str = Field("", description="The account that was acted on")
    action: Annotated[AuditAction | None, BeforeValidator(lambda given: given or None), InUpperCase] = None
    tool: str = ""
    thread_id: str = Field("", alias="threadId", description="A thread's id, or that of a run or an interruption")
    since: Moment = Field(None, description="Only those at or after this time; UTC, unless it says otherwise")
    until: Moment = Field(None, description="Only those before this time")


@router.get("/audit", response=answers(shapes.Page[administration.AuditEntry]))
async def list_entries(request: AuthenticatedRequest, query: Query[AuditQuery]) -> HttpResponse:
    """The audit log; admins only. To follow it, ask with `order=oldest` and the last `number` as the cursor."""

    def read() -> shapes.Page[dict[str, Any]]:
        entries = searching.entries(
            action=query.action or "",
            actor=lookup.stored_name(query.actor),
            account=lookup.stored_name(query.account),
            tool=query.tool.strip(),
            about=query.thread_id.strip(),
        )
        if query.since:
            entries = entries.filter(at__gte=query.since)
        if query.until:
            entries = entries.filter(at__lt=query.until)
        return query.of_rows(entries, lambda page: list(map(exporting.fields, page)), size=sizes.of_columns("details"))

    return responses.json(await database.long_read(read))
