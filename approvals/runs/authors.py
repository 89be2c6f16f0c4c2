"""Tells the messages that a user sent from those that a node or another agent wrote in the user's role."""

from collections.abc import Collection
from typing import Any

from django.db.models import Q

from approvals.models import Checkpoint, RunKind
from sayso import START, Origin, UserMessage
from sayso.graph import codec


def mark(shown: object, at: Checkpoint) -> None:
    """Add `byAgent` to such messages in a list, as `values.message` gives them, from the state at this checkpoint."""
    # An agent that only submits its calls reports its whole conversation itself, and the page says so.
    if not isinstance(shown, list) or at.run.kind == RunKind.SUBMITTED:
        return
    messages: list[Any] = [each for each in shown if isinstance(each, dict)]
    in_users_role = [each for each in messages if each.get("role") == "user" and not each.get("automatic")]
    sent = texts_sent(at.thread_id, at.sequence) if in_users_role else {}
    for message in in_users_role:
        if isinstance(message.get("text"), str) and message["text"] not in sent:
            message["byAgent"] = True


def texts_sent(thread_pk: int, last_sequence: int = 2**31 - 1) -> Collection[str]:
    """Oldest first. Only a run's input and an admin's edit bring messages in from outside."""
    from_outside = Q(node=START, host_id=None) | Q(origin=Origin.EDIT)
    rows = Checkpoint.objects.filter(from_outside, thread=thread_pk, sequence__lte=last_sequence).order_by("sequence")
    texts: dict[str, None] = {}
    for stored in rows.values_list("changes", flat=True):
        for change in codec.decode(stored):
            if change.key == "messages" and isinstance(change.value, list | tuple):
                texts |= dict.fromkeys(each.text for each in change.value if isinstance(each, UserMessage))
    return texts
