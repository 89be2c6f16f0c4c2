"""Replays stored calls under draft rules. Nothing is changed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from uuid import UUID

from approvals.findings.examination import Examination
from approvals.models import Checkpoint, Execution, Feedback, Run
from approvals.review.executions import Unreviewed
from approvals.rules.judging import Ruling
from approvals.rules.rulebook import Rulebook
from approvals.runs import checkpoints, examining
from sayso import FeedbackResult, ToolFeedback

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


@dataclass(frozen=True, slots=True)
class _Stored:
    at: datetime
    checkpoint_id: UUID
    run: Run
    call: Unreviewed
    fate: str
    row: Feedback | None = None


def replay(in_force: Rulebook, draft: Rulebook) -> list[Replayed]:
    """The latest calls, newest first, with what each version of the rules makes of them."""
    replayed = []
    for each in sorted(_stored(), key=lambda each: each.at, reverse=True)[:MAX_CALLS]:
        call, row = each.call, each.row
        if call.lacks_findings(in_force) or call.lacks_findings(draft):
            call = replace(call, examination=_examined(each).stored())
        is_approvable = row is None or FeedbackResult.APPROVED in row.own_results
        rulings = [call.ruling(book, each.run, is_approvable=is_approvable) for book in (in_force, draft)]
        uid = row.interruption.uid if row else None
        replayed.append(Replayed(each.at, each.run, uid, call.tool, call.arguments, each.fate, *rulings))
    return replayed


def _examined(stored: _Stored) -> Examination:
    """For a call that was edited, that no rule needed examined, or that is from before there were findings."""
    call, row = stored.call, stored.row
    shown = ToolFeedback(row.call_id if row else "", call.tool, call.arguments, schema=row.schema if row else {})
    at = checkpoints.load(Checkpoint.objects.get(pk=stored.checkpoint_id))
    return examining.examine_at(stored.run, at, [shown], before=stored.at)[shown.id]


def _stored() -> Iterator[_Stored]:
    for row in Feedback.objects.select_related("interruption__run__thread").order_by("-pk")[:MAX_CALLS]:
        pause = row.interruption
        if row.original_arguments is None:
            call = Unreviewed(row.name, row.arguments, pause.path, row.is_gated, row.examination)
        else:
            call = Unreviewed(row.name, row.original_arguments, pause.path, row.is_gated)
        fate = "expired" if row.source == "EXPIRY" else row.result.lower() or "undecided"
        yield _Stored(pause.created_at, pause.checkpoint_id, pause.run, call, fate, row)
    ran = Execution.objects.filter(unreviewed__isnull=False).select_related("checkpoint__run__thread")
    for each in ran.defer("checkpoint__changes", "output").order_by("-pk")[:MAX_CALLS]:
        call = Unreviewed(**each.unreviewed)
        yield _Stored(each.claimed_at, each.checkpoint_id, each.checkpoint.run, call, "ran unreviewed")
