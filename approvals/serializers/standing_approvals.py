"""Standing approvals as public JSON."""

from collections.abc import Sequence

from django.db.models import CharField, Exists, OuterRef
from django.db.models.functions import Substr

from approvals.accounts import permissions
from approvals.models import Account, Decision, StandingApproval, StandingScope
from approvals.serializers import shapes

MAX_USES_SHOWN = 20
MAX_CHARACTERS_SHOWN = 200


def many(viewer: Account, rows: Sequence[StandingApproval]) -> list[shapes.StandingApproval]:
    """The rows come with their interruption and its thread."""
    return [_one(viewer, row) for row in rows]


def _one(viewer: Account, row: StandingApproval) -> shapes.StandingApproval:
    given_on, is_for_thread = row.interruption, row.scope == StandingScope.THREAD
    return {
        "id": str(row.uid),
        "by": row.by_id,
        "owner": row.owner_name,
        "agent": given_on.agent,
        "tool": row.tool,
        "scope": "THREAD" if is_for_thread else "OWNER",
        "threadId": given_on.run.thread.name if is_for_thread else None,
        "sameFields": None if row.is_exact else list(row.same_arguments),
        "arguments": row.same_arguments,
        "when": row.when,
        "uses": row.max_uses,
        "used": row.used,
        "createdAt": row.created_at,
        "expiresAt": row.expires_at,
        "revokedAt": row.revoked_at,
        "interruptionId": str(given_on.uid),
        "latestUses": _latest_uses(viewer, row) if row.used else [],
    }


def _latest_uses(viewer: Account, row: StandingApproval) -> list[shapes.StandingUse]:
    is_visible = Exists(permissions.interruptions(viewer).filter(pk=OuterRef("feedback__interruption")))
    uses = Decision.objects.filter(is_visible, standing_uid=row.uid).order_by("-pk")
    start = Substr("feedback__arguments", 1, MAX_CHARACTERS_SHOWN, output_field=CharField())
    found = uses.values_list("feedback__interruption__uid", "feedback__call_id", start, "at")[:MAX_USES_SHOWN]
    return [
        {"interruptionId": str(uid), "id": call_id, "argumentsStart": arguments, "at": at}
        for uid, call_id, arguments, at in found
    ]
