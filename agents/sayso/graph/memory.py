"""A saver that keeps threads in this process."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from sayso import decisions, notices
from sayso.config import RunnableConfig
from sayso.errors import AlreadyClaimed, NotApproved, NotFound, RunLost, StaleCheckpoint, ThreadBusy
from sayso.feedback import Execution, ExecutionStatus, Settlement, ToolFeedback
from sayso.graph import history
from sayso.graph.checkpoints import END, Checkpoint, Pause, Turn, closing
from sayso.graph.definition import Graph
from sayso.graph.saver import Position
from sayso.graph.state import copied
from sayso.outputs import StateSnapshot
from sayso.usage import Usage


@dataclass
class _Thread:
    """A thread. `config` and `usage` are of its latest run; `pause` and `executions` belong to the head."""

    config: RunnableConfig
    checkpoints: dict[str, Checkpoint] = field(default_factory=dict)
    configs: dict[str, RunnableConfig] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    pause: Pause | None = None
    executions: dict[str, Execution] = field(default_factory=dict)
    runner: "_Journal | None" = None
    is_paused: bool = False
    cancel_requested: bool = False

    @property
    def head(self) -> Checkpoint:
        return next(reversed(self.checkpoints.values()))

    @property
    def turn(self) -> Turn:
        return Turn(self.pause and self.pause.with_executions(self.executions), dict(self.executions))

    def add(self, checkpoint: Checkpoint) -> None:
        self.checkpoints[checkpoint.id], self.configs[checkpoint.id] = checkpoint, self.config
        self.pause, self.executions = None, {}
        if checkpoint.token_usage and checkpoint.node != END:
            self.usage += checkpoint.token_usage

    def snapshot(self, checkpoint: Checkpoint) -> StateSnapshot:
        pause = self.turn.pause if self.is_paused and checkpoint is self.head else None
        return StateSnapshot.of(checkpoint, self.configs[checkpoint.id], pause)

    def check_free(self) -> None:
        if self.runner or self.is_paused:
            raise ThreadBusy(self.config.thread_id)

    def begin(self, first: Checkpoint, metadata: Mapping[str, Any]) -> None:
        self.config, self.usage = RunnableConfig(self.config.thread_id, metadata=copied(dict(metadata))), Usage()
        self.add(first)

    def rest(self, *, paused: bool) -> None:
        self.runner, self.is_paused, self.cancel_requested = None, paused, False

    def cancel(self) -> None:
        runner = self.runner
        if any(execution.status is ExecutionStatus.CLAIMED for execution in self.executions.values()):
            self.cancel_requested = True
        elif runner or self.head.next:
            self.add(closing(self.head, self.turn, notices.CANCELLED))
            self.rest(paused=False)
            if runner:
                runner.stop()

    def take_feedback(self, graph: Graph, feedback: tuple[ToolFeedback | Settlement, ...]) -> None:
        """Record all of the answers, or none."""
        pause = self.turn.pause
        if pause is None or any(each.interruption_id != pause.id for each in feedback):
            raise StaleCheckpoint("This feedback is for an interruption that is not open on this thread.")
        answers = [
            decisions.Answer(each.id, each.result, each.arguments, each.reason, each.version)
            for each in feedback
            if isinstance(each, ToolFeedback)
        ]
        calls = {call.id: call for call in pause.tool_feedbacks}
        calls |= {call.id: call for call in decisions.decide(pause.tool_feedbacks, answers, graph.check_edit)}
        for settlement in (each for each in feedback if isinstance(each, Settlement)):
            call = decisions.find(list(calls.values()), settlement.id)
            execution = decisions.settle(call, settlement)
            voided = execution.status is ExecutionStatus.NOT_RUN
            calls[call.id] = decisions.ask_anew(call) if voided else replace(call, execution=execution)
        self.pause = replace(pause, tool_feedbacks=tuple(calls.values()))
        ungated = {call_id: each for call_id, each in self.executions.items() if call_id not in calls}
        self.executions = ungated | {call.id: call.execution for call in calls.values() if call.execution}


class InMemorySaver:
    """Keeps threads until the process ends. Any number of threads and event loops may share one."""

    def __init__(self) -> None:
        self._threads: dict[str, _Thread] = {}
        self._lock = threading.Lock()

    async def start(self, graph: Graph, update: Mapping[str, Any], config: RunnableConfig) -> "_Journal":
        """See `Saver`."""
        with self._lock:
            thread = self._threads.get(config.thread_id) or _Thread(config)
            thread.check_free()
            if thread.checkpoints and thread.head.next:
                thread.add(closing(thread.head, thread.turn, notices.ABANDONED))
            thread.begin(graph.first_checkpoint(thread.head if thread.checkpoints else None, update), config.metadata)
            self._threads[config.thread_id] = thread
            return _Journal(thread, self._lock)

    async def branch(self, graph: Graph, update: Mapping[str, Any] | None, config: RunnableConfig) -> "_Journal":
        """See `Saver`."""
        with self._lock:
            thread, source = self._find(config)
            thread.check_free()
            thread.begin(history.branched(graph, source, update), config.metadata or thread.configs[source.id].metadata)
            return _Journal(thread, self._lock)

    async def update(self, graph: Graph, values: Mapping[str, Any], config: RunnableConfig) -> RunnableConfig:
        """See `Saver`."""
        with self._lock:
            thread, source = self._find(config)
            head = thread.head
        edit = await history.edited(graph, source, values, thread.configs[source.id])
        with self._lock:
            if thread.runner or (thread.is_paused and source is not thread.head):
                raise ThreadBusy(config.thread_id)
            if thread.head is not head:
                raise StaleCheckpoint(f'Thread "{config.thread_id}" has just moved on. Look at it again.')
            if source is head:
                history.check_editable(thread.turn)
            pause, thread.config = thread.pause if source is head else None, thread.configs[source.id]
            thread.add(edit)
            thread.rest(paused=False)
            # Resuming from an edit at a breakpoint is what continues that breakpoint, so it must not stop there again.
            is_continued = pause and not pause.tool_feedbacks and not history.new_breakpoint(graph, source, edit)
            thread.pause = pause if is_continued else None
            return thread.snapshot(edit).config

    async def resume(self, graph: Graph, config: RunnableConfig) -> "_Journal | StateSnapshot":
        """See `Saver`."""
        with self._lock:
            thread, checkpoint = self._find(config)
            if checkpoint is not thread.head:
                raise StaleCheckpoint(
                    f'Thread "{config.thread_id}" has moved past this checkpoint. To go back, use config.branch().'
                )
            if thread.runner:
                raise ThreadBusy(config.thread_id)
            if config.feedback:
                thread.take_feedback(graph, config.feedback)
            pause = thread.turn.pause
            if checkpoint.next is None or (pause and pause.needs_person):
                return thread.snapshot(checkpoint)
            return _Journal(thread, self._lock)

    async def snapshot(self, config: RunnableConfig) -> StateSnapshot:
        """See `Saver`."""
        with self._lock:
            thread, checkpoint = self._find(config)
            return thread.snapshot(checkpoint)

    async def history(self, config: RunnableConfig) -> list[StateSnapshot]:
        """See `Saver`."""
        with self._lock:
            thread = self._threads.get(config.thread_id)
            return [thread.snapshot(each) for each in reversed(thread.checkpoints.values())] if thread else []

    async def cancel(self, config: RunnableConfig) -> None:
        """See `Saver`."""
        with self._lock:
            if thread := self._threads.get(config.thread_id):
                thread.cancel()

    def _find(self, config: RunnableConfig) -> tuple[_Thread, Checkpoint]:
        thread = self._threads.get(config.thread_id)
        if thread is None:
            raise NotFound(f'There is no thread "{config.thread_id}".')
        if config.checkpoint_id is None:
            return thread, thread.head
        if config.checkpoint_id not in thread.checkpoints:
            raise NotFound(f'Thread "{config.thread_id}" has no checkpoint "{config.checkpoint_id}".')
        return thread, thread.checkpoints[config.checkpoint_id]


class _Journal:
    """A `LocalJournal` on a `_Thread`. Making one takes the run."""

    def __init__(self, thread: _Thread, lock: threading.Lock) -> None:
        self._thread = thread
        self._lock = lock
        self.position = Position(thread.config, thread.head, thread.turn, thread.usage)
        self.stop: Callable[[], object] = lambda: None
        thread.runner, thread.is_paused = self, False

    @contextmanager
    def _held(self) -> Iterator[_Thread]:
        with self._lock:
            if self._thread.runner is not self:
                raise RunLost
            yield self._thread

    def add(self, checkpoint: Checkpoint) -> None:
        with self._held() as thread:
            thread.add(checkpoint)

    async def commit(self) -> None:
        """`add` has stored everything."""

    async def pause(self, pause: Pause) -> None:
        with self._held() as thread:
            thread.pause = pause
            thread.rest(paused=True)

    async def ask_anew(self, calls: Sequence[ToolFeedback]) -> None:
        with self._held() as thread:
            thread.pause = thread.pause and thread.pause.with_calls(calls)
            thread.rest(paused=True)

    async def claim(self, checkpoint_id: str, call_id: str) -> None:
        with self._held() as thread:
            feedback = thread.pause.feedback_on(call_id) if thread.pause else None
            if feedback and not feedback.is_approved:
                raise NotApproved(f'Call "{call_id}" is not approved.')
            if call_id in thread.executions:
                raise AlreadyClaimed(f'Call "{call_id}" has already started.')
            thread.executions[call_id] = Execution(ExecutionStatus.CLAIMED)

    async def report(self, checkpoint_id: str, call_id: str, execution: Execution) -> None:
        with self._lock:
            thread = self._thread
            recorded = thread.executions.get(call_id)
            if thread.head.id != checkpoint_id or recorded is None or not decisions.takes_report(recorded):
                return
            thread.executions[call_id] = execution
            if thread.cancel_requested:
                thread.cancel()
            elif execution.status is ExecutionStatus.UNKNOWN and thread.pause and thread.pause.feedback_on(call_id):
                thread.rest(paused=True)

    async def finish(self, end: object) -> None:
        with self._held() as thread:
            thread.rest(paused=False)

    async def fail(self, error: Exception) -> None:
        await self.finish(error)

    def when_cancelled(self, stop: Callable[[], object]) -> None:
        self.stop = stop

    async def cancel(self) -> None:
        with self._lock:
            self.stop = lambda: None
            if self._thread.runner is self:
                self._thread.cancel()
