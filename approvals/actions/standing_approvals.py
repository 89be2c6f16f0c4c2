"""See and revoke standing approvals. One is given with a decision, in `deciding.py`."""

from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from approvals.accounts import permissions
from approvals.db import transactions
from approvals.models import Account, Decision, Interruption, StandingApproval
from approvals.review import loaders, standing_approvals
from approvals.runs import deadlines
from sayso import NotFound


def seen_by(account: Account, rows: QuerySet[StandingApproval]) -> QuerySet[StandingApproval]:
    """An admin sees everyone's, and a reviewer their own."""
    permissions.require_reviewer(account)
    return rows if account.is_admin else rows.filter(by=account)


@transactions.atomic()
def revoke(by: Account, standing_id: str) -> None:
    """Also one that has run out, since a call that it approved may not have started. A repeat changes nothing."""
    rows = seen_by(by, StandingApproval.objects.all())
    try:
        standing = rows.get(uid=UUID(standing_id.strip()))
    except (ValueError, StandingApproval.DoesNotExist):
        raise NotFound(f'There is no standing approval "{standing_id}" of yours.') from None
    standing_approvals.revoke(standing, by)
    has_started = Exists(loaders.standing_executions().filter(feedback=OuterRef("feedback")))
    unused = Decision.objects.filter(~has_started, standing_uid=standing.uid).values("feedback__interruption")
    for interruption in Interruption.objects.filter(pk__in=unused).select_related("run__thread").order_by("pk"):
        deadlines.reevaluate(interruption, is_sweep=True)
