"""Tells the messages that a user sent from those that a node or another agent wrote in the user's role."""

from collections.abc import Collection, Iterator
from typing import Any

from django.db.models import Q

from approvals.models import Checkpoint, RunKind
from approvals.runs import checkpoints
from sayso import START, Message, Origin, UserMessage
from sayso.graph import codec

SHORT_REPLY_CHARACTERS = 25


def messages_at(at: Checkpoint) -> list[Message]:
    """The conversation in the state at this checkpoint."""
    stored = checkpoints.state_at(at).get("messages")
    return [each for each in stored if isinstance(each, Message)] if isinstance(stored, list) else []


def last_request(at: Checkpoint) -> list[Message]:
    """What a user last said. A reply such as "Yes, go ahead" says little alone, so it comes with the one before it."""
    # A child's request was written by its caller's model.
    while at.host_id:
        at = Checkpoint.objects.select_related("run").get(pk=at.host_id)
    from_users = [each for each in messages_at(at) if isinstance(each, UserMessage) and not each.automatic]
    said = [each for each in from_users if each.text or each.attachments]
    if at.run.kind != RunKind.SUBMITTED:
        sent = texts_sent(at.thread_id, at.sequence)
        said = [each for each in said if each.text in sent] or _input_sent(at)
    is_short = bool(said) and len(said[-1].text) <= SHORT_REPLY_CHARACTERS
    return [*said[-2:]] if is_short else [*said[-1:]]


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
    """The texts of the user's own messages, oldest first."""
    texts: dict[str, None] = {}
    for value in _values_from_outside("messages", thread_pk, last_sequence):
        if isinstance(value, list | tuple):
            texts |= dict.fromkeys(each.text for each in value if isinstance(each, UserMessage))
    return texts


def _input_sent(at: Checkpoint) -> list[UserMessage]:
    """A graph that keeps no messages has the user's text under `input`, unless a node has written over it."""
    text = checkpoints.state_at(at).get("input")
    if isinstance(text, str) and text and text in _values_from_outside("input", at.thread_id, at.sequence):
        return [UserMessage(text)]
    return []


def _values_from_outside(key: str, thread_pk: int, last_sequence: int) -> Iterator[object]:
    """Oldest first. Only a run's input and an admin's edit bring anything in from outside."""
    from_outside = Q(node=START, host_id=None) | Q(origin=Origin.EDIT)
    rows = Checkpoint.objects.filter(from_outside, thread=thread_pk, sequence__lte=last_sequence).order_by("sequence")
    for stored in rows.values_list("changes", flat=True):
        yield from (change.value for change in codec.decode(stored) if change.key == key)
