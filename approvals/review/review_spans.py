"""Records `sayso.review` when a wait ends. Its start and its parent are stored, so any process can, days later."""

from datetime import datetime

from django.db import transaction

from approvals.models import Feedback, Interruption
from approvals.review import loaders
from sayso.tracing import propagation, spans


def is_wanted(interruption: Interruption) -> bool:
    """Not if its agent records the wait itself."""
    return propagation.is_on() and propagation.REVIEW_HEADER not in (interruption.trace or ())


def record(interruption: Interruption, row: Feedback, ended_at: datetime, *, had_waited: bool = True) -> None:
    """Once the transaction has committed: a decision that is undone was never made."""
    call, rule = loaders.call(row, interruption), row.rule
    asked_at = (row.asked_at or interruption.created_at) if had_waited else ended_at
    agent, thread_id, parent = interruption.agent, interruption.run.thread.name, propagation.read(interruption.trace)

    def record_span() -> None:
        spans.review(call, parent, asked_at, ended_at, agent=agent, thread_id=thread_id, rule=rule)

    transaction.on_commit(record_span, robust=True)
