"""Going back: the checkpoints that a branch and an edit add. Neither changes one that is there.

Each is a new checkpoint, and approvals belong to checkpoints, so none is ever inherited.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sayso import notices
from sayso.config import RunnableConfig
from sayso.contexts import NodeContext
from sayso.errors import Conflict, InvalidRequest, SaysoError, describe
from sayso.graph.checkpoints import END, Checkpoint, Origin, Turn, closing
from sayso.graph.definition import Graph
from sayso.graph.state import copied


def branched(graph: Graph, source: Checkpoint, update: Mapping[str, Any] | None) -> Checkpoint:
    """The first checkpoint of a run that goes on from `source` or, with an input, starts anew after it."""
    if update is not None:
        closed = closing(source, Turn(), notices.TAKEN_BACK)
        first = graph.first_checkpoint(closed, update)
        return replace(first, parent_id=source.id, changes=closed.changes + first.changes)
    _check_agent(graph, source)
    return _reopened(graph, _child(source, Origin.BRANCH, next=source.next or END, state=source.state))


async def edited(graph: Graph, source: Checkpoint, values: object, config: RunnableConfig) -> Checkpoint:
    """`source` with an update, as if its own node had made that: the node's edge is asked again."""
    _check_agent(graph, source)
    if not isinstance(values, Mapping) or not values:
        raise InvalidRequest("A state edit is a dict with at least one key.")
    before = graph.revived(source.state)
    try:
        changes = before.changes_for(graph.read_edit(before, values))
        edit = _child(source, Origin.EDIT, next=source.next, state=before.after(changes), changes=changes)
        edge = graph.edges.get(source.node)
        if graph.reroutes_edits and callable(edge):
            context = NodeContext(thread_id=config.thread_id, metadata=copied(config.metadata), step=source.node)
            return replace(edit, next=await edge(edit.state, context))
    except Exception as error:  # Strategies and edges are the user's own functions, and may raise anything.
        cause = None if isinstance(error, SaysoError) else error
        raise InvalidRequest(f"The state cannot be edited so. {describe(error)}") from cause
    return _reopened(graph, edit) if edit.next else edit


def new_breakpoint(graph: Graph, source: Checkpoint, edit: Checkpoint) -> str | None:
    """The node that an edit has turned the run towards, if that has a breakpoint of its own."""
    return edit.next if edit.next != source.next and edit.next in graph.interrupt_before else None


def _reopened(graph: Graph, checkpoint: Checkpoint) -> Checkpoint:
    """A reviewed decision lives in the state, where a branch would otherwise inherit it."""
    if (reopening := graph.reopen(checkpoint.state)) is None:
        return checkpoint
    changes = checkpoint.state.changes_for(reopening[0])
    state = checkpoint.state.after(changes)
    return replace(checkpoint, state=state, changes=checkpoint.changes + changes, next=reopening[1])


def check_editable(turn: Turn) -> None:
    """For the head. Its calls would be made afresh after an edit, so none of them may have started."""
    if turn.executions:
        raise Conflict("Calls at this checkpoint have already started. Let the run go on, or cancel it, and then edit.")


def _child(source: Checkpoint, origin: Origin, **fields: Any) -> Checkpoint:
    return Checkpoint(node=source.node, agent=source.agent, parent_id=source.id, origin=origin, **fields)


def _check_agent(graph: Graph, source: Checkpoint) -> None:
    if source.agent != graph.name:
        raise InvalidRequest(f'This checkpoint was made by "{source.agent}", not by "{graph.name}".')
