"""The one run loop. It takes a run from where it stands to its next pause or its end.

A child, and each branch of a fan-out, is the same loop on a lane of its own. Nothing but checkpoints says how far
a lane has got, so a run that is taken up again walks down into its lanes and goes on there.
"""

import asyncio
import itertools
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Protocol

from sayso.config import RunnableConfig, new_id
from sayso.contexts import NodeContext
from sayso.errors import RunLost, SaysoError, StepLimit
from sayso.graph.checkpoints import END, JOIN, START, TOOL_NODE, Checkpoint, Lane, LaneKind, Origin, Pause, Waiting
from sayso.graph.definition import Graph, NodeResult, Step, Update, heading
from sayso.graph.frontier import Place
from sayso.graph.joining import joined
from sayso.graph.journal import Journal
from sayso.graph.output_emitter import OutputEmitter
from sayso.graph.parallel import Stop, side_by_side
from sayso.graph.state import Change, OverAllState, copied
from sayso.outputs import InterruptionMetadata, NodeOutput
from sayso.reporting import Reporter
from sayso.tracing import spans
from sayso.usage import Usage


class Listener(Protocol):
    """Takes a run's outputs, on the run's event loop."""

    def on_output(self, output: NodeOutput) -> None:
        """Take one output."""

    async def catch_up(self) -> None:
        """Return when the run may start its next node."""


@dataclass(slots=True)
class _Run:
    """What all the lanes of a run share."""

    journal: Journal
    listener: Listener | None
    config: RunnableConfig
    usage: Usage
    holds_costly_work: bool = False
    failures: list[tuple[Exception, str]] = field(default_factory=list)
    """Each error with each checkpoint whose step it ended, innermost first."""


class Executor:
    """Runs a graph against a journal."""

    def __init__(self, graph: Graph, journal: Journal, listener: Listener | None = None, *, run_id: str = "") -> None:
        self._graph = graph
        self._run_id = run_id
        self._run = _Run(journal, listener, journal.position.config, journal.position.token_usage)

    async def run(self) -> NodeOutput:
        """A pause or the end. Any error is recorded as the run's failure, and raised."""
        journal = self._run.journal
        try:
            with spans.agent(self._graph.name, self._run.config.thread_id, self._run_id) as span:
                outputs = await self._to_rest(journal.position.place)
                spans.note_stop(span, is_paused=isinstance(outputs[0], InterruptionMetadata))
        except RunLost:
            raise
        except Exception as error:
            failed_at = next((at for each, at in self._run.failures if each is error), None)
            await journal.fail(error, failed_at)
            raise
        for output in outputs:
            self._emit(output)
        return next((each for each in outputs if getattr(each, "config", None) == self._run.config), outputs[0])

    async def _to_rest(self, top: Place) -> list[NodeOutput]:
        first = top.checkpoint
        for place in top:
            self._graph.at(place.checkpoint.path)  # A child that is gone would leave its calls unanswered.
        is_new = first.node == START and not top.lanes
        if (is_new or all(place.checkpoint.origin is Origin.BRANCH for place in top)) and not any(
            place.turn.pause for place in top
        ):
            self._emit(NodeOutput(node=START, agent=first.agent, state=self._graph.revived(first.state)))
        stop = await _LaneRunner(self._run, self._graph, top).run()
        if isinstance(stop, Waiting):
            await self._run.journal.rest(stop.ids)
            return [InterruptionMetadata.of(pause, at, self._run.config) for pause, at in stop.pauses]
        usage, state = self._run.usage, stop.state
        self._run.journal.add(stop.followed_by((), node=END, next_nodes=(), state=state, token_usage=usage))
        end = NodeOutput(node=END, agent=stop.agent, state=state, token_usage=usage, result=self._graph.result(state))
        await self._run.journal.finish(end)
        return [end]

    def _emit(self, output: NodeOutput) -> None:
        if self._run.listener:
            self._run.listener.on_output(output)


class _LaneRunner:
    """Runs one lane. A branch of a fan-out ends where it would leave its `region`."""

    def __init__(self, run: _Run, graph: Graph, place: Place, region: frozenset[str] | None = None) -> None:
        self._run = run
        self._graph = graph
        self._place = replace(place, checkpoint=replace(place.checkpoint, state=graph.revived(place.checkpoint.state)))
        self._region = region
        self._started_at: datetime | None = None

    @property
    def _head(self) -> Checkpoint:
        return self._place.checkpoint

    async def run(self) -> Stop:
        for steps in itertools.count():
            # Nodes that never wait would otherwise keep the loop from other runs, and from a cancel.
            await (self._run.listener.catch_up() if self._run.listener else asyncio.sleep(0))
            nodes = self._head.next_nodes
            is_over = self._head.next in (END, None) or not (self._region is None or self._region.issuperset(nodes))
            if pause := await self._breakpoint(None if is_over or len(nodes) > 1 else nodes[0]):
                return Waiting(((pause, self._head),))
            if is_over:
                return self._head
            if steps == self._graph.max_steps:
                break
            try:
                waiting = await self._step(nodes)
            except Exception as error:
                self._run.failures.append((error, self._head.id))
                raise
            if waiting:
                return waiting
        raise StepLimit(f'"{self._graph.name}" took {self._graph.max_steps} steps without pausing or ending.')

    async def _breakpoint(self, coming: str | None) -> Pause | None:
        if pause := self._place.turn.pause:
            return pause if pause.is_open else None
        after = self._head.node in self._graph.interrupt_after
        if self._place.lanes or not (after or coming in self._graph.interrupt_before):
            return None
        pause = Pause(new_id(), self._head.node if after else coming or "")
        await self._run.journal.pause(self._head, pause)
        return pause

    async def _step(self, nodes: tuple[str, ...]) -> Waiting | None:
        self._started_at = self._head.created_at if self._place.lanes else datetime.now(UTC)
        try:
            return await (self._fan_out(nodes) if len(nodes) > 1 else self._run_node(nodes[0]))
        except asyncio.CancelledError as cancelled:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise SaysoError(f'"{nodes[0]}" awaited something that was cancelled.', code="NODE_FAILED") from cancelled

    async def _run_node(self, name: str) -> Waiting | None:
        run = self._run
        emitter = OutputEmitter(name, self._head, run.listener.on_output) if run.listener else None
        metadata, reporter = copied(run.config.metadata), emitter or Reporter()
        context = NodeContext(thread_id=run.config.thread_id, metadata=metadata, step=name, reporter=reporter)
        if name == START:
            await self._advance(name, NodeResult({}), context)
            return None
        node = self._graph.node(name)
        if node.costly and run.holds_costly_work:
            await run.journal.commit()
        result = await node.run(Step(self._head, self._place.turn, run.journal, context, self._run_child))
        if not isinstance(result, NodeResult):
            return Waiting(((result, self._head),)) if isinstance(result, Pause) else result
        await self._advance(name, result, context)
        # The tool node's first claim has committed all before it. Without a claim, the next commit is soon enough.
        run.holds_costly_work = node.costly or (run.holds_costly_work and (name != TOOL_NODE or self._head.is_parallel))
        if emitter:
            emitter.finished(result, self._head)
        return None

    async def _advance(self, name: str, result: NodeResult, context: NodeContext) -> None:
        state = self._graph.revived(self._head.state.after(result.changes)) if result.changes else self._head.state
        changes = state.changes_for(self._graph.storable(result) if result.typed else result.update)
        state = state.after(changes).holding(result.typed)
        following = await self._graph.edges[name].follow(state, context)
        self._add(
            result.changes + changes, node=name, next_nodes=following, state=state, token_usage=result.token_usage
        )
        if result.token_usage:
            self._run.usage += result.token_usage

    def _add(self, changes: tuple[Change, ...], **fields: Any) -> None:
        self._place = Place(self._head.followed_by(changes, started_at=self._started_at, **fields))
        self._run.journal.add(self._head)

    async def _run_child(self, name: str, kind: LaneKind, slot: str, input: object = None) -> Stop:
        child, place = self._graph.inside(kind, name), self._place.lanes.get(slot)
        if place is None:
            state = (OverAllState() if kind is LaneKind.TOOL else self._head.state).under(child.key_strategies)
            update = child.read_input(input) if kind is LaneKind.TOOL else child.enter(state)
            place = self._open(kind, slot, (*self._head.path, name), child.edges[START].at_start, state, update)
        with spans.agent(name, self._run.config.thread_id) as span:
            stop = await _LaneRunner(self._run, child, place).run()
            spans.note_stop(span, is_paused=isinstance(stop, Waiting))
        return stop

    async def _fan_out(self, nodes: tuple[str, ...]) -> Waiting | None:
        head, graph = self._head, self._graph
        for name in nodes:
            graph.node(name)
        regions = graph.routes.branches(nodes, after_join=head.node == JOIN)

        async def run_branch(name: str, place: Place | None) -> Stop:
            place = place or self._open(LaneKind.PARALLEL, name, head.path, (name,), head.state, {})
            return await _LaneRunner(self._run, graph, place, regions[name] & (self._region or regions[name])).run()

        ends = await side_by_side(list(regions), self._place, run_branch, self._run.journal)
        if isinstance(ends, Waiting):
            return ends
        changes = joined(head.state, {name: end.made for name, end in ends.items()})
        following = heading([node for name in nodes for node in (ends[name].next_nodes if name in ends else [name])])
        self._add(changes, node=JOIN, next_nodes=following, state=graph.revived(head.state.after(changes)))
        return None

    def _open(
        self,
        kind: LaneKind,
        slot: str,
        path: tuple[str, ...],
        first: tuple[str, ...],
        state: OverAllState,
        update: Update,
    ) -> Place:
        changes = state.changes_for(update)
        entry = Checkpoint(
            node=START,
            agent=path[-1],
            next_nodes=first,
            state=state.after(changes),
            changes=changes,
            parent_id=self._head.id,
            origin=Origin.ENTRY,
            lane=Lane(self._head.id, slot, kind, path, self._head.is_parallel or kind is LaneKind.PARALLEL),
        )
        self._run.journal.add(entry)
        return Place(entry)
