"""Gives the finders a call with its conversation and its history. It is done before the write that stores the call.

So a call has its findings from its first showing, and no finder's time is spent on the writer's thread.
"""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet

import sayso
from approvals.db import database
from approvals.db.prepared import prepared
from approvals.findings import Call, Earlier, registry, runner
from approvals.findings.examination import Examination, Examined
from approvals.models import UNFINISHED, Feedback, Interruption, Run, RunStatus
from approvals.review import loaders
from approvals.runs import authors, checkpoints, earlier_calls
from sayso import Message, ToolFeedback, UserMessage, exactjson
from sayso.feedback import QUESTION_RESULTS


@dataclass(frozen=True, slots=True)
class Setting:
    """Where calls are made. For stored ones, `but_for` has their own numbers, and `before` may say when that was."""

    owner: str
    thread: str
    messages: Sequence[Message] = ()
    but_for: Collection[int] = ()
    before: datetime | None = None


async def examine(calls: Sequence[ToolFeedback], setting: Setting) -> Examined:
    """On a thread of its own."""
    return await database.read_before_writing(partial(examine_here, calls, setting), setting.owner)


def examine_here(calls: Sequence[ToolFeedback], setting: Setting) -> Examined:
    """Never call it on the writer's thread. Each call counts as an earlier one, which waits, for those after it."""
    finders = registry.chosen(settings.SAYSO.finders)
    cpu_deadline = time.thread_time() + runner.TOTAL_SECONDS
    history: dict[str, list[Earlier]] = {}
    examined = {}
    for each in calls:
        # As they will be stored. A hosted tool's own form may have a Decimal, which no finder takes for a number.
        arguments = exactjson.loads(exactjson.dumps(each.arguments))
        call = Call(each.name, arguments, each.schema)
        # A question repeats no effect, and its words are the agent's own.
        if each.allowed_results != QUESTION_RESULTS:
            if each.name not in history:
                history[each.name] = earlier_calls.of(
                    setting.owner, setting.thread, each.name, but_for=setting.but_for, before=setting.before
                )
            call.messages, call.earlier = setting.messages, list(history[each.name])
            history[each.name].append(Earlier(arguments, "waiting", timedelta(), is_in_same_thread=True))
        examined[each.id] = runner.examine(call, finders, cpu_deadline)
    return examined


def examine_at(
    run: Run, at: sayso.Checkpoint, calls: Sequence[ToolFeedback], before: datetime | None = None
) -> Examined:
    """The same, for calls at a checkpoint, which need not be stored yet. Their own earlier versions are no repeats."""
    ids = {each.id for each in calls}
    own = {pk for pk, call_id in _stored_at(UUID(at.id)) if call_id in ids}
    return examine_here(calls, Setting(run.owner_name, run.thread.name, conversation(run, at), own, before))


@prepared
def _stored_at(checkpoint_id: UUID) -> QuerySet[Feedback, tuple[int, str]]:
    return Feedback.objects.filter(interruption__checkpoint_id=checkpoint_id).values_list("pk", "call_id")


def examine_stored(interruption: Interruption, call: ToolFeedback, *, as_it_was_then: bool = False) -> Examination:
    """For an edit of a stored call, or a call from before there were findings."""
    before = interruption.created_at if as_it_was_then else None
    return examine_at(interruption.run, checkpoints.load(interruption.checkpoint), [call], before)[call.id]


def conversation(run: Run, at: sayso.Checkpoint) -> list[Message]:
    """The messages at a checkpoint. Those in the user's role that no user wrote are marked `automatic`."""
    held = at.state.get("messages")
    messages = [each for each in held if isinstance(each, Message)] if isinstance(held, list) else []
    if at.lane is None:
        return messages
    # A child's request is in the user's role, but its caller's model wrote it, and may have been misled.
    sent = authors.texts_sent(run.thread_id)
    own = {each.text for each in messages if isinstance(each, UserMessage)}
    marked = [
        replace(each, automatic=True) if isinstance(each, UserMessage) and each.text not in sent else each
        for each in messages
    ]
    return [*(UserMessage(text) for text in sent if text not in own), *marked]


def fill_in() -> None:
    """Before serving: examine the calls from before there were findings that may yet be decided, or run."""
    runs = Run.objects.filter(status__in=[*UNFINISHED, RunStatus.FAILED])
    rows = Feedback.objects.filter(interruption__run__in=runs, interruption__cancelled_at=None, examination=None)
    for pk in list(rows.values_list("pk", flat=True)):
        for row in rows.filter(pk=pk).select_related("interruption__run__thread"):
            found = examine_stored(row.interruption, loaders.call(row, row.interruption), as_it_was_then=True)
            rows.filter(pk=pk, version=row.version).update(examination=found.stored(), is_warned=found.is_warned)
