"""The one run loop. It carries a run from a checkpoint to its next pause or its end."""

import asyncio
import itertools
from dataclasses import replace
from typing import Any, Protocol

from sayso.config import new_id
from sayso.contexts import NodeContext
from sayso.errors import RunLost, SaysoError, StepLimit
from sayso.graph.checkpoints import END, START, TOOL_NODE, Checkpoint, Origin, Pause, Turn
from sayso.graph.definition import Graph, NodeResult, Step
from sayso.graph.narration import Narrator
from sayso.graph.saver import Journal
from sayso.graph.state import copied
from sayso.outputs import InterruptionMetadata, NodeOutput
from sayso.reporting import Reporter


class Listener(Protocol):
    """Takes a run's outputs, on the run's event loop."""

    def hear(self, output: NodeOutput) -> None:
        """Take one output."""

    async def catch_up(self) -> None:
        """Return when the run may start its next node."""


class Executor:
    """Runs a graph against a journal."""

    def __init__(self, graph: Graph, journal: Journal, listener: Listener | None = None) -> None:
        self._graph = graph
        self._journal = journal
        self._listener = listener
        position = journal.position
        self._config = position.config
        self._head = replace(position.checkpoint, state=graph.revived(position.checkpoint.state))
        self._turn = position.turn
        self._usage = position.token_usage
        self._holds_costly_work = False

    async def run(self) -> NodeOutput:
        """The pause or the end. Any error is recorded as the run's failure, and raised."""
        try:
            last = await self._run_nodes()
        except RunLost:
            raise
        except asyncio.CancelledError as cancelled:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            failure = SaysoError(f'"{self._head.next}" awaited something that was cancelled.', code="NODE_FAILED")
            await self._journal.fail(failure)
            raise failure from cancelled
        except Exception as error:
            await self._journal.fail(error)
            raise
        self._emit(last)
        return last

    async def _run_nodes(self) -> NodeOutput:
        if (self._head.node == START or self._head.origin is Origin.BRANCH) and self._turn.pause is None:
            self._emit(NodeOutput(node=START, agent=self._graph.name, state=self._head.state))
        for steps in itertools.count():
            # Nodes that never wait would otherwise keep the loop from other runs, and from a cancel.
            await (self._listener.catch_up() if self._listener else asyncio.sleep(0))
            if pause := await self._breakpoint():
                return InterruptionMetadata.of(pause, self._head, self._config)
            if self._head.next in (END, None):
                return await self._finish()
            if steps == self._graph.max_steps:
                break
            if pause := await self._run_node(self._head.next):
                return InterruptionMetadata.of(pause, self._head, self._config)
        raise StepLimit(f'"{self._graph.name}" took {self._graph.max_steps} steps without pausing or ending.')

    async def _breakpoint(self) -> Pause | None:
        node = self._graph.breakpoint_at(self._head)
        if node is None or self._turn.pause is not None:
            return None
        pause = Pause(new_id(), node)
        await self._journal.pause(pause)
        return pause

    async def _run_node(self, name: str) -> Pause | None:
        narrator = Narrator(name, self._head, self._graph.name, self._listener.hear) if self._listener else None
        metadata, reporter = copied(self._config.metadata), narrator or Reporter()
        context = NodeContext(thread_id=self._config.thread_id, metadata=metadata, step=name, reporter=reporter)
        if name == START:
            await self._advance(name, NodeResult({}), context)
            return None
        node = self._graph.node(name)
        if node.costly and self._holds_costly_work:
            await self._journal.commit()
        result = await node.run(Step(self._head, self._turn, self._journal, context))
        if isinstance(result, Pause):
            return result
        await self._advance(name, result, context)
        # The tool node's first claim has committed all before it. Without a claim, the next commit is soon enough.
        self._holds_costly_work = node.costly or (self._holds_costly_work and name != TOOL_NODE)
        if narrator:
            narrator.finished(result, self._head)
        return None

    async def _advance(self, name: str, result: NodeResult, context: NodeContext) -> None:
        changes = self._head.state.changes_for(result.update)
        state = self._head.state.after(changes).holding(result.typed)
        edge = self._graph.edges[name]
        following = edge if isinstance(edge, str) else await edge(state, context)
        self._add(node=name, next=following, state=state, changes=changes, token_usage=result.token_usage)
        if result.token_usage:
            self._usage += result.token_usage

    async def _finish(self) -> NodeOutput:
        self._add(node=END, next=None, state=self._head.state, token_usage=self._usage)
        state = self._head.state
        end = NodeOutput(
            node=END, agent=self._graph.name, state=state, token_usage=self._usage, result=self._graph.result(state)
        )
        await self._journal.finish(end)
        return end

    def _add(self, **fields: Any) -> None:
        checkpoint = Checkpoint(agent=self._graph.name, parent_id=self._head.id, **fields)
        self._journal.add(checkpoint)
        self._head, self._turn = checkpoint, Turn()

    def _emit(self, output: NodeOutput) -> None:
        if self._listener:
            self._listener.hear(output)
