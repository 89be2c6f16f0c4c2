"""Gives a hosted run its first checkpoints: as it is started or, if it was queued, when its turn has come."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import sayso
from approvals.db.writing import update
from approvals.hosted import registry
from approvals.models import Checkpoint, Run
from approvals.runs import checkpoints, endings, events, queued, thread_heads
from approvals.runs.checkpoints import Unsaved
from sayso import START, NodeOutput, UserMessage
from sayso.attachments import stored
from sayso.errors import AgentChanged, InvalidRequest, describe
from sayso.graph.definition import Graph, Update


def first_checkpoints(make: Callable[[], Sequence[sayso.Checkpoint]], field: str) -> list[Unsaved]:
    """Raises `InvalidRequest`, which names the request's `field`, if they cannot be made or stored."""
    try:
        return [Unsaved(each) for each in make()]
    except Exception as error:  # A key's strategy is the user's own function, and may raise anything.
        raise InvalidRequest(f"{field}: {describe(error)}") from error


def read_input(graph: Graph, given: object, attachments: Sequence[sayso.Attachment]) -> Update:
    """The state update that a run's input stands for, with these attachments on its last message."""
    values = graph.read_input(given)
    if not attachments:
        return values
    match values.get("messages"):
        case [*earlier, UserMessage() as last]:
            return {**values, "messages": [*earlier, replace(last, attachments=(*last.attachments, *attachments))]}
    raise InvalidRequest(f'It gives "{graph.name}" no message from the user, so it cannot have attachments.')


def store(run: Run, first: Sequence[Unsaved], head: Checkpoint | None) -> None:
    """Add them after the thread's head, with the run's first event."""
    checkpoints.append(run, first, after=head.sequence if head else 0)
    start = first[0].checkpoint
    started = NodeOutput(node=START, agent=run.agent, state=start.state)
    events.append(run, [events.node(started, start.id)], are_first=True)


def begin_queued(run: Run) -> bool:
    """Gives whether it has begun. One whose input no longer fits its agent fails, and makes way for the next."""
    if Run.objects.filter(queued.is_held_up(), pk=run.pk).exists():
        return False
    head = thread_heads.head_to_follow(run.thread)
    parent = checkpoints.load(head)
    attachments = stored(run.queued_attachments or (), None)

    def make_first() -> list[sayso.Checkpoint]:
        return [graph.first_checkpoint(parent, read_input(graph, run.queued_input, attachments))]

    try:
        graph = registry.for_stored_run(run.agent)
        first = first_checkpoints(make_first, "input")
    except (AgentChanged, InvalidRequest) as error:
        endings.fail(run, error)
        return False
    update(run, is_queued=False, queued_input=None, queued_attachments=None, is_searchable=False)
    store(run, first, head)
    return True
