"""What reviewers are told of a call's review: who has approved, who still can, and how like calls went."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from django.db.models import Exists, OuterRef, QuerySet

from approvals.accounts import permissions
from approvals.accounts.reviewers import Reviewers
from approvals.models import Account, Decision, Feedback, Interruption
from approvals.serializers import shapes, sizes
from sayso import DecisionSource, FeedbackResult, exactjson

LOOKED_AT = 200
SHOWN = 3
MAX_PRECEDENT_BYTES = 16 * 2**10


class Reviews:
    """For any number of calls it takes one query at most."""

    @cached_property
    def _reviewers(self) -> Reviewers:
        return Reviewers.of_all()

    def of(self, row: Feedback, interruption: Interruption) -> shapes.Review:
        terms = row.terms
        shown: shapes.Review = {
            "when": terms.when,
            "groups": row.groups,
            "fourEyes": terms.four_eyes,
            "onExpiry": "reject" if row.is_escalated else terms.on_expiry,
            "isEscalated": row.is_escalated,
            "useBy": row.use_by,
            "askedAnew": row.asked_anew or None,
            "approvedBy": row.approvers,
            "stillCan": None,
            "barred": [],
            "isStuck": False,
        }
        if row.result or not (terms.groups or terms.four_eyes or terms.approvals > 1):
            return shown
        deciders, approvers = self._reviewers.deciders(row, interruption), self._reviewers.approvers(row, interruption)
        return shown | {
            "approvedBy": approvers,
            "stillCan": [name for name in deciders if name not in approvers] if terms.groups else None,
            "barred": sorted({*self._reviewers.members(row.groups)} - {*deciders}),
            "isStuck": len(deciders) < terms.approvals,
        }


def precedents(viewer: Account, interruption: Interruption) -> list[shapes.Precedents]:
    """For each call, what people decided on earlier ones to the same tool, of those that the viewer may see."""
    decided = Feedback.objects.filter(source=DecisionSource.REVIEWER, standing_uid=None).exclude(
        interruption=interruption
    )
    is_visible = Exists(permissions.interruptions(viewer).filter(pk=OuterRef("interruption")))
    visible = decided.filter(is_visible).order_by("-pk")
    calls = list(interruption.feedbacks.all())
    earlier = {name: _earlier(visible.filter(name=name)) for name in {row.name for row in calls}}
    return [_precedents(call, *earlier[call.name]) for call in calls]


def _earlier(calls: QuerySet[Feedback]) -> tuple[Counter[FeedbackResult], list[Feedback]]:
    """The latest ones' results, counted, and those of them that are small enough to be compared and shown."""
    results = dict(calls.values_list("pk", "result")[:LOOKED_AT])
    small = (
        Feedback.objects.alias(size=sizes.of_columns("arguments", "original_arguments", "reason", "response"))
        .filter(pk__in=results, size__lte=MAX_PRECEDENT_BYTES)
        .select_related("interruption")
        .defer(
            "schema", "response_schema", "facts", "description", "examination", "interruption__automatically_approved"
        )
    )
    return Counter(map(FeedbackResult, results.values())), list(small.order_by("-pk"))


def _precedents(call: Feedback, counts: Counter[FeedbackResult], earlier: Sequence[Feedback]) -> shapes.Precedents:
    def likeness(other: Feedback) -> int:
        asked = other.original_arguments or other.arguments
        return sum(key in call.arguments and call.arguments[key] == value for key, value in asked.items())

    return {
        "id": call.call_id,
        "counts": counts,
        "closest": [
            {
                "interruptionId": str(each.interruption.uid),
                "argumentsJson": exactjson.dumps(each.arguments),
                "result": FeedbackResult(each.result),
                "response": each.response,
                "by": each.decided_by_id or "",
                "reason": each.reason,
                "at": each.decided_at,
            }
            for each in sorted(earlier, key=likeness, reverse=True)[:SHOWN]
        ],
    }


def own_decisions(rows: Sequence[Decision]) -> list[shapes.OwnDecision]:
    """Only what their maker knew when they made them."""
    return [
        {
            "interruptionId": str(row.feedback.interruption.uid),
            "name": row.feedback.name,
            "result": FeedbackResult(row.result),
            "version": row.version,
            "at": row.at,
        }
        for row in rows
    ]
