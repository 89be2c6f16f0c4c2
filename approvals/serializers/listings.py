"""Interruptions for a list, a snapshot or a push: as many as fit in a page, and a large one as a summary."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

from django.db.models import OuterRef, QuerySet, TextField, Value
from django.db.models.functions import Substr

from approvals.db.prepared import prepared
from approvals.models import Feedback, Interruption
from approvals.review import loaders
from approvals.serializers import interruptions, shapes, sizes
from approvals.serializers.reviews import Reviews
from sayso import DecisionSource, ExecutionStatus, FeedbackResult

ARGUMENTS_START_CHARACTERS = 200

Listed = shapes.Interruption | shapes.InterruptionSummary


class Form(IntEnum):
    """The bytes up to which an interruption is listed whole."""

    COMPACT = 16 * 2**10
    # Past all that one request can submit, since clients that know nothing of summaries get this form.
    WHOLE = 32 * 2**20


@dataclass(frozen=True, slots=True)
class _Measured:
    pk: int
    is_summary: bool
    size: int


def first_that_fit(pks: Sequence[int], form: Form, *, for_reviewer: bool) -> list[Listed]:
    """The first of these interruptions, in the order given. There is at least one, unless none was given."""
    page = sizes.first_that_fit(_measure(pks, form), lambda each: each.size)
    whole = _rows_with([each.pk for each in page if not each.is_summary])
    shown: list[Listed] = [
        *interruptions.many(whole, for_reviewer=for_reviewer),
        *_summaries([each.pk for each in page if each.is_summary], for_reviewer),
    ]
    by_pk = {each["number"]: each for each in shown}
    return [by_pk[each.pk] for each in page]


def _measure(pks: Sequence[int], form: Form) -> Iterator[_Measured]:
    for start in range(0, len(pks), sizes.MEASURED_AT_ONCE):
        batch = list(pks[start : start + sizes.MEASURED_AT_ONCE])
        found = {pk: (int(size), int(summary_size)) for pk, size, summary_size in _sizes_of(batch)}
        for pk in batch:
            size, summary_size = found[pk]
            if size > form:
                yield _Measured(pk, is_summary=True, size=summary_size)
            else:
                yield _Measured(pk, is_summary=False, size=size)


@prepared
def _sizes_of(pks: list[int]) -> QuerySet[Interruption, tuple[int, int, int]]:
    calls = Feedback.objects.filter(interruption=OuterRef("pk"))
    summary_size = sizes.total(calls, Value(sizes.BYTES_PER_CALL))
    return Interruption.objects.filter(pk__in=pks).values_list("pk", sizes.of_interruption(), summary_size)


@prepared
def _rows_with(pks: list[int]) -> QuerySet[Interruption]:
    return Interruption.objects.select_related("run__thread").filter(pk__in=pks)


def _summaries(pks: list[int], for_reviewer: bool) -> list[shapes.InterruptionSummary]:
    if not pks:
        return []
    large = ("automatically_approved", "run__metadata", "run__result", "run__error", "run__raw_texts")
    rows = Interruption.objects.select_related("run__thread").defer(*large).in_bulk(pks)
    feedbacks = (
        Feedback.objects.filter(interruption__in=pks)
        .defer(
            "arguments",
            "original_arguments",
            "schema",
            "description",
            "facts",
            "reason",
            "response",
            "response_schema",
            "examination",
        )
        .annotate(start=Substr("arguments", 1, ARGUMENTS_START_CHARACTERS, output_field=TextField()))
    )
    statuses = dict(
        loaders.standing_executions().filter(feedback__interruption__in=pks).values_list("feedback", "status")
    )
    reviews = Reviews()
    calls: defaultdict[int, list[shapes.CallSummary]] = defaultdict(list)
    for row in feedbacks:
        call = _call(row, row.start, statuses.get(row.pk))
        if for_reviewer:
            call["isWarned"] = row.is_warned
        if for_reviewer and (row.rule or row.asked_anew):
            call["review"] = reviews.of(row, rows[row.interruption_id])
        calls[row.interruption_id].append(call)
    return [_summary(row, calls[pk]) for pk, row in rows.items()]


def _call(row: Feedback, start: str, status: str | None) -> shapes.CallSummary:
    return {
        "name": row.name,
        "argumentsStart": start,
        "isQuestion": row.is_question,
        "result": FeedbackResult(row.result) if row.result else None,
        "source": DecisionSource(row.source) if row.source else None,
        "decidedBy": row.decided_by_id,
        "approvalsNeeded": row.terms.approvals,
        "execution": {"status": ExecutionStatus(status)} if status else None,
    }


def _summary(row: Interruption, calls: list[shapes.CallSummary]) -> shapes.InterruptionSummary:
    ended = interruptions.end_status(row)
    return {
        **interruptions.heading(row),
        "isSummary": True,
        "toolFeedbacks": calls,
        "runEnd": {"status": ended} if ended else None,
    }
