"""Replays stored calls under draft rules. Nothing is changed."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from approvals.models import Execution, Feedback, Run
from approvals.review.executions import Unreviewed
from approvals.rules.judging import Ruling
from approvals.rules.rulebook import Rulebook
from sayso import FeedbackResult

MAX_CALLS = 2000


@dataclass(frozen=True, slots=True)
class Replayed:
    """One stored call, as its agent first made it. `fate` is what became of it."""

    at: datetime
    run: Run
    interruption_uid: UUID | None
    tool: str
    arguments: dict[str, Any]
    fate: str
    now: Ruling
    draft: Ruling

    @property
    def differs(self) -> bool:
        """In what would happen, and not only in a rule's name or condition."""
        now, draft = ((each.effect, each.terms.model_dump(exclude={"when"})) for each in (self.now, self.draft))
        return now != draft


def replay(in_force: Rulebook, draft: Rulebook) -> list[Replayed]:
    """The latest calls, newest first, with what each version of the rules makes of them."""
    latest = sorted(_stored(), key=lambda each: each[0], reverse=True)[:MAX_CALLS]
    replayed = []
    for at, run, uid, call, fate, is_approvable in latest:
        rulings = [call.ruling(book, run, is_approvable=is_approvable) for book in (in_force, draft)]
        replayed.append(Replayed(at, run, uid, call.tool, call.arguments, fate, *rulings))
    return replayed


def _stored() -> Iterator[tuple[datetime, Run, UUID | None, Unreviewed, str, bool]]:
    for row in Feedback.objects.select_related("interruption__run__thread").order_by("-pk")[:MAX_CALLS]:
        pause, arguments = row.interruption, row.arguments if row.original_arguments is None else row.original_arguments
        fate = "expired" if row.source == "EXPIRY" else row.result.lower() or "undecided"
        call = Unreviewed(row.name, arguments, pause.path, row.is_gated)
        yield pause.created_at, pause.run, pause.uid, call, fate, FeedbackResult.APPROVED in row.own_results
    ran = Execution.objects.filter(unreviewed__isnull=False).select_related("checkpoint__run__thread")
    for each in ran.defer("checkpoint__changes", "output").order_by("-pk")[:MAX_CALLS]:
        yield each.claimed_at, each.checkpoint.run, None, Unreviewed(**each.unreviewed), "ran unreviewed", True
