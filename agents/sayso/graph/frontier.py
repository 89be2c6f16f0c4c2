"""Where a run stands: the last checkpoint of its own lane, and of every lane that is under way below that."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from sayso import model_feedback
from sayso.graph.checkpoints import CLOSED, HOOK_PREFIX, REWRITES, TOOL_NODE, Checkpoint, LaneKind, Pause, Turn
from sayso.graph.state import Change, KeyStrategy
from sayso.messages import Message, open_calls


@dataclass(frozen=True, slots=True)
class Place:
    """A lane's last checkpoint, what is recorded there, and the lanes inside it, by slot."""

    checkpoint: Checkpoint
    turn: Turn = field(default_factory=Turn)
    lanes: Mapping[str, "Place"] = field(default_factory=dict)

    def __iter__(self) -> Iterator["Place"]:
        """This place and all below it, outer ones first."""
        yield self
        for lane in self.lanes.values():
            yield from lane

    @property
    def kind(self) -> LaneKind | None:
        """Its lane's, or `None` at the top."""
        return self.checkpoint.lane.kind if self.checkpoint.lane else None

    @property
    def head(self) -> "Place":
        """The innermost place that holds the whole of the thread's state, as a tool's or a branch's does not."""
        return next((lane.head for lane in self.lanes.values() if lane.kind is LaneKind.NODE), self)

    @property
    def open_pauses(self) -> list[tuple[Pause, Checkpoint]]:
        """Here and below."""
        return [(each.turn.pause, each.checkpoint) for each in self if each.turn.pause and each.turn.pause.is_open]

    def continued(self, *, was_shown: bool) -> set[str]:
        """The checkpoints whose breakpoints a resume from here continues. A run that failed has shown none."""
        return {each.checkpoint.id for each in (self if was_shown else [self])}

    def find(self, checkpoint_id: str) -> "Place | None":
        """The place of a checkpoint, unless the run has moved past it."""
        return next((each for each in self if each.checkpoint.id == checkpoint_id), None)


class Stored(Protocol):
    """A checkpoint as any saver holds it."""

    @property
    def id(self) -> object: ...
    @property
    def host_id(self) -> object: ...
    @property
    def slot(self) -> str: ...


Row = TypeVar("Row", bound=Stored)


def build_place(top: Row, later: Iterable[Row], read: Callable[[Row], tuple[Checkpoint, Turn]]) -> Place:
    """The place that a checkpoint and those written after it, oldest first, come to. Only last ones are read."""
    last: defaultdict[object, dict[str, Row]] = defaultdict(dict)
    for row in later:
        last[row.host_id][row.slot] = row

    def place(row: Row) -> Place:
        checkpoint, turn = read(row)
        order = {name: number for number, name in enumerate(checkpoint.next_nodes)}
        slots = sorted(last[row.id], key=lambda slot: order.get(slot, 0))
        return Place(checkpoint, turn, {slot: place(last[row.id][slot]) for slot in slots})

    return place(top)


def closing_checkpoint(top: Place, not_run: str) -> Checkpoint:
    """The last checkpoint of a run that was cut short. It answers every open call, so the thread can go on."""
    added = _last_messages(top, not_run)
    changes = (Change("messages", KeyStrategy.APPEND, added),) if added else ()
    return top.checkpoint.followed_by(changes, node=CLOSED, next_nodes=())


def _last_messages(place: Place, not_run: str) -> list[Message]:
    """What unfinished children have said stays in the conversation, since it tells of what their tools did."""
    head, turn, added = place.checkpoint, place.turn, []
    for lane in place.lanes.values():
        if lane.kind is not LaneKind.TOOL:
            said = [change for change in lane.checkpoint.made if change.key == "messages" and not change.replaces]
            added += [each for change in said if isinstance(change.value, list) for each in change.value]
            added += _last_messages(lane, not_run)
    messages = head.state.get("messages")
    if head.next and head.next.startswith((TOOL_NODE, HOOK_PREFIX)) and isinstance(messages, list):
        not_run = model_feedback.TAKEN_BACK if head.origin in REWRITES else not_run
        for call in open_calls(messages):
            execution = turn.executions.get(call.id)
            said_of_it = model_feedback.cut_short(turn.feedback_on(call.id), execution, not_run)
            added.append(model_feedback.tell(call, said_of_it, execution))
    return added
