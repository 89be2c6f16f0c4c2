"""Standing approvals: a reviewer's own yes, given ahead. One never does what its giver could not do on the card.

It is looked for only when a call is first asked, so it never covers one that is asked anew. Each function here belongs
inside its caller's transaction.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from typing import Any

from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from approvals.accounts.reviewers import Reviewers
from approvals.audit import audit_log
from approvals.db import transactions
from approvals.db.prepared import prepared
from approvals.models import Account, AuditAction, Feedback, Interruption, McpCall, StandingApproval, StandingScope
from approvals.rules import judging
from approvals.rules.conditions import Expression, Unanswerable
from sayso import FeedbackResult, decisions, exactjson
from sayso.errors import InvalidRequest

MAX_IN_FORCE = 200
"""Of one reviewer. The store waits while a new call is held against them."""
MAX_ARGUMENT_CHARACTERS = 20_000

_HAS_USES = Q(max_uses=None) | Q(used__lt=F("max_uses"))


@dataclass(frozen=True, slots=True)
class Remember:
    """Which later calls an approval is also for. Without `same_fields`, they must have the very same arguments."""

    scope: StandingScope
    seconds: float
    same_fields: Sequence[str] | None = None
    when: str | None = None
    uses: int | None = None


@dataclass(frozen=True, slots=True)
class Answer(decisions.Answer):
    """As the server takes it."""

    remember: Remember | None = None


def in_force() -> QuerySet[StandingApproval]:
    """Those that can still approve a call."""
    rows = StandingApproval.objects.select_related("interruption__run__thread")
    return rows.filter(_HAS_USES, revoked_at=None, expires_at__gt=timezone.now())


def lately_ended() -> QuerySet[StandingApproval]:
    """Those that were still within their time a day ago, and that have let something through."""
    rows = StandingApproval.objects.select_related("interruption__run__thread").exclude(pk__in=in_force().values("pk"))
    return rows.filter(used__gt=0, expires_at__gt=timezone.now() - timedelta(days=1))


def obstacle(row: Feedback, interruption: Interruption) -> str | None:
    """Why this call must be decided on its own card: it can neither give a standing approval, nor use one."""
    terms, run = row.terms, interruption.run
    causes = {
        "it does not allow approval": FeedbackResult.APPROVED not in row.allowed_results,
        "it needs more than one approval": terms.approvals > 1,
        "it needs four eyes": terms.four_eyes,
        "it has a warning": row.is_warned,
        "it was asked anew, or its tool has changed": bool(row.asked_anew),
        f'the rule "{row.rule}" allows none': terms.longest_standing_seconds < 1,
        "its run is a branch, or was edited": run.has_gone_back,
        "its run was restored from a backup": run.was_restored,
    }
    return next((cause for cause, applies in causes.items() if applies), None)


def scopes_for(interruptions: Sequence[Interruption]) -> dict[int, list[StandingScope]]:
    """Those that can be given on each, narrowest first. No later call shares an MCP call's thread."""
    # The name spares most lists the query. It proves nothing, since any agent may name a thread so.
    named = [each.pk for each in interruptions if each.run.thread.name.startswith(McpCall.THREAD_PREFIX)]
    scopes = {each.pk: [StandingScope.THREAD, StandingScope.OWNER] for each in interruptions}
    if named:
        for pk in McpCall.objects.filter(interruption__in=named).values_list("interruption", flat=True):
            scopes[pk] = [StandingScope.OWNER]
    return scopes


def give(by: Account, row: Feedback, interruption: Interruption, wish: Remember) -> None:
    """With an approval of this call that has just been recorded. Raises `InvalidRequest`."""
    if cause := obstacle(row, interruption) or _fault_in(wish, row, interruption):
        raise InvalidRequest(f"remember: Nothing was recorded. Calls like this cannot be approved ahead, as {cause}.")
    if in_force().filter(by=by).count() >= MAX_IN_FORCE:
        raise InvalidRequest(f"remember: You have {MAX_IN_FORCE} standing approvals in force. Revoke one first.")
    now = timezone.now()
    given = StandingApproval.objects.create(
        by=by,
        interruption=interruption,
        owner_name=interruption.owner_name,
        tool=row.name,
        schema_digest=_digest(row.schema),
        groups=row.groups,
        scope=wish.scope,
        same_arguments=_same_arguments(wish, row),
        is_exact=wish.same_fields is None,
        when=wish.when,
        max_uses=wish.uses,
        created_at=now,
        expires_at=now + timedelta(seconds=wish.seconds),
    )
    # A condition may quote the call's values, so the log has only its digest.
    covered = [given.same_arguments, given.when]
    limits = {"scope": wish.scope, "sameFields": wish.same_fields, "seconds": wish.seconds, "uses": wish.uses}
    _audit(AuditAction.STANDING_GIVEN, given, by, payload=covered, hasCondition=bool(wish.when), **limits)


def _fault_in(wish: Remember, row: Feedback, interruption: Interruption) -> str | None:
    longest = row.terms.longest_standing_seconds
    if wish.seconds > longest:
        return f"seconds may be at most {longest:.0f} for it"
    if unknown := [name for name in wish.same_fields or () if name not in row.arguments]:
        return f'sameFields has "{unknown[0]}", and its arguments are: {", ".join(row.arguments) or "none"}'
    if len(exactjson.dumps(_same_arguments(wish, row))) > MAX_ARGUMENT_CHARACTERS:
        return f"the arguments that must be the same are over {MAX_ARGUMENT_CHARACTERS:,} characters long"
    if wish.when and (fault := _condition(wish.when).fault):
        return f"its condition cannot be used. {fault}"
    if wish.scope not in scopes_for([interruption])[interruption.pk]:
        return "each MCP call has a thread of its own. Use the scope OWNER"
    return None


def _same_arguments(wish: Remember, row: Feedback) -> dict[str, object]:
    return {
        name: value for name, value in row.arguments.items() if wish.same_fields is None or name in wish.same_fields
    }


def use_one_for(row: Feedback, interruption: Interruption) -> StandingApproval | None:
    """Count a use of the oldest that covers a new call, which is already under its rule's terms."""
    if obstacle(row, interruption):
        return None
    for each in _for_tool(interruption.owner_name, row.name):
        if not (_is_from_the_same_agent(each, interruption) and _covers(each, row, interruption)):
            continue
        if each.by_id not in Reviewers.of([each.by_id]).deciders(row, interruption):
            continue
        transactions.lock_allowances()
        if in_force().filter(pk=each.pk).update(used=F("used") + 1):
            return each
    return None


@prepared
def _for_tool(owner: str, tool: str) -> QuerySet[StandingApproval]:
    rows = StandingApproval.objects.filter(
        _HAS_USES, owner_name=owner, tool=tool, revoked_at=None, expires_at__gt=Now()
    )
    return rows.select_related("interruption__run").order_by("pk")


def _is_from_the_same_agent(standing: StandingApproval, interruption: Interruption) -> bool:
    """An external agent may call itself anything, so the way in must be the same too."""
    first, later = ((each.path, each.run.kind, each.run.is_gateway) for each in (standing.interruption, interruption))
    is_in_scope = standing.scope == StandingScope.OWNER or standing.interruption.thread_id == interruption.thread_id
    return is_in_scope and first == later


def _covers(standing: StandingApproval, row: Feedback, interruption: Interruption) -> bool:
    if timezone.now() > standing.created_at + timedelta(seconds=row.terms.longest_standing_seconds):
        return False
    compared = row.arguments
    if not standing.is_exact:
        compared = {name: value for name, value in row.arguments.items() if name in standing.same_arguments}
    if not (exactjson.same(compared, standing.same_arguments) and standing.schema_digest == _digest(row.schema)):
        return False
    if standing.when is None:
        return True
    condition, call = _condition(standing.when), judging.Call.of_row(row, interruption)
    try:
        return not (condition.reads_metadata and call.is_steered) and condition.holds(call.scope)
    except Unanswerable:
        return False


def still_covers(row: Feedback, interruption: Interruption) -> bool:
    """For a call that one has approved, and that has not started."""
    is_unrevoked = StandingApproval.objects.filter(uid=str(row.standing_uid), revoked_at=None).exists()
    return is_unrevoked and not obstacle(row, interruption)


def revoke(standing: StandingApproval, by: Account | None, cause: str | None = None) -> None:
    """For good. The calls that it has approved, and that have not started, are asked anew before they can."""
    if StandingApproval.objects.filter(pk=standing.pk, revoked_at=None).update(revoked_at=timezone.now()):
        _audit(AuditAction.STANDING_REVOKED, standing, by, cause=cause, account=standing.by_id)


def revoke_lost(reviewers: Reviewers) -> None:
    """Those whose giver could no longer approve the call that they were given on."""
    for each in in_force():
        if each.by_id not in reviewers.members(each.groups):
            revoke(each, None, "Its giver lost the right to give it.")


def _audit(action: AuditAction, standing: StandingApproval, by: Account | None, **details: Any) -> None:
    named: dict[str, Any] = {"standingApproval": str(standing.uid), "tool": standing.tool}
    audit_log.append(action, standing.interruption, by, **details, **named)


@lru_cache(maxsize=256)
def _condition(source: str) -> Expression:
    return Expression(source)


def _digest(schema: object) -> str:
    return hashlib.sha256(exactjson.dumps(schema, sort_keys=True).encode()).hexdigest()
