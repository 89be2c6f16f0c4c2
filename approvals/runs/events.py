"""Writes a run's events, each in the transaction of what it tells, and reads them back."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, cast
from uuid import UUID

from django.db.models import QuerySet

from approvals.db.prepared import prepared
from approvals.db.writing import insert
from approvals.models import UNFINISHED, Event, EventType, Interruption, Run
from approvals.review import loaders
from approvals.serializers import interruptions, values
from approvals.wakeups import changes
from sayso import NodeOutput, StreamingOutput, exactjson

PAGE_EVENTS = 200
PAGE_CHARACTERS = 32_000


@dataclass(slots=True)
class NewEvent:
    """An event that has no number yet."""

    type: EventType
    payload: Any
    response_id: str | None = None


def append(run: Run, batch: Sequence[NewEvent], *, are_first: bool = False) -> None:
    """Number and store events, and tell their readers."""
    if not batch:
        return
    last = 0 if are_first else last_number(run)
    insert([_row(run, new, number) for number, new in enumerate(batch, last + 1)])
    changes.events.announce(run.uid)


def _row(run: Run, new: NewEvent, number: int) -> Event:
    payload = exactjson.dumps(new.payload)
    return Event(run_id=run.pk, sequence=number, type=new.type, response_id=new.response_id, payload=payload)


def last_number(run: Run) -> int:
    """The number of the run's latest event. A queued run has none."""
    return next(iter(_last_number(run.pk)), 0)


@prepared
def _last_number(run_pk: int) -> QuerySet[Event, int]:
    return Event.objects.filter(run=run_pk).order_by("-sequence").values_list("sequence", flat=True)[:1]


def node(output: NodeOutput, checkpoint_id: str) -> NewEvent:
    """A node's last output, without its state."""
    streamed = output if isinstance(output, StreamingOutput) else None
    payload: dict[str, Any] = {
        "node": output.node,
        "agent": output.agent,
        "subGraph": output.sub_graph,
        "outputType": streamed and streamed.output_type,
        "message": values.message(streamed.message) if streamed and streamed.message else None,
        "tokenUsage": values.usage(output.token_usage) if output.token_usage else None,
        "checkpointId": checkpoint_id,
    }
    if streamed and streamed.result is not None:
        payload["result"] = exactjson.plain(streamed.result)
    return NewEvent(EventType.NODE, payload, streamed.response_id if streamed else None)


def interruption(row: Interruption) -> NewEvent:
    """A pause, as its owner may see it."""
    return NewEvent(EventType.INTERRUPTION, interruptions.many([row], for_reviewer=False)[0])


def interruption_at(checkpoint_id: UUID | str) -> NewEvent:
    """The pause at a checkpoint, as it now stands."""
    [row] = loaders.interruptions_at(UUID(str(checkpoint_id)))
    return interruption(row)


def warning(code: str, message: str, response_id: str | None = None) -> NewEvent:
    """Text and items that no `NODE` has closed are void."""
    return NewEvent(EventType.WARNING, {"code": code, "message": exactjson.storable(message)}, response_id)


def has_ended(run: Run) -> bool:
    """Whether the run is finished, and so its last event is `COMPLETE`."""
    return not Run.objects.filter(pk=run.pk, status__in=UNFINISHED).exists()


def retried_failures(run: Run) -> list[dict[str, Any]]:
    """The error of each earlier attempt, oldest first. Only a hosted run keeps them."""
    rows = Event.objects.filter(run=run, type=EventType.ERROR, sequence__lte=run.retried_after).order_by("sequence")
    return [exactjson.loads(payload) for payload in rows.values_list("payload", flat=True)]


def is_full(page: Sequence[Event]) -> bool:
    """Whether `read` may have left events for the next page."""
    return len(page) == PAGE_EVENTS or sum(len(event.payload) for event in page) > PAGE_CHARACTERS


def read(run_pk: int, after: int) -> list[Event]:
    """The next events, few enough that a reader which has stopped holds little memory."""
    rows = Event.objects.filter(run=run_pk, sequence__gt=after).order_by("sequence")[:PAGE_EVENTS]
    page: list[Event] = []
    size = 0
    with closing(cast(Any, rows.iterator(chunk_size=20))) as found:
        for event in found:
            page.append(event)
            if (size := size + len(event.payload)) > PAGE_CHARACTERS:
                break
    if any(event.type in _SUPERSEDED for event in page):
        retried_after = Run.objects.values_list("retried_after", flat=True).get(pk=run_pk)
        for event in page:
            if event.sequence <= retried_after and event.type in _SUPERSEDED:
                _supersede(event)
    return page


_SUPERSEDED: Mapping[str, str] = {EventType.ERROR: EventType.WARNING, EventType.COMPLETE: EventType.PROGRESS}


def _supersede(event: Event) -> None:
    """A failure that was retried no longer ends the stream, but keeps its numbers, so that there is no gap."""
    if event.type == EventType.COMPLETE:
        event.payload = exactjson.dumps({"step": "run", "message": "The run was retried"})
    event.type = _SUPERSEDED[event.type]
