"""One thread in memory: an `InMemorySaver`'s, which holds a lock around every use, or a `RemoteSaver`'s copy."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from sayso import decisions, model_feedback
from sayso.config import RunnableConfig
from sayso.errors import NotFound, StaleCheckpoint, ThreadBusy
from sayso.feedback import Execution, ExecutionStatus, Settlement, ToolFeedback
from sayso.graph.checkpoints import END, REWRITES, Checkpoint, Pause, Turn
from sayso.graph.definition import Graph
from sayso.graph.frontier import Place, build_place, closing_checkpoint
from sayso.graph.journal import Position
from sayso.graph.state import copied
from sayso.outputs import StateSnapshot
from sayso.tracing import propagation, spans
from sayso.usage import Usage


@dataclass(eq=False)
class Runner:
    """Whoever is running the thread, and how to stop them."""

    stop: Callable[[], object] = lambda: None


@dataclass(eq=False)
class MemoryThread:
    """`config` and `usage` are of its latest run. `recent` is the top lane's last checkpoint, and all since."""

    config: RunnableConfig
    checkpoints: dict[str, Checkpoint] = field(default_factory=dict)
    configs: dict[str, RunnableConfig] = field(default_factory=dict)
    recent: list[Checkpoint] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    pauses: dict[str, Pause] = field(default_factory=dict)
    executions: defaultdict[str, dict[str, Execution]] = field(default_factory=lambda: defaultdict(dict))
    runner: Runner | None = None
    is_paused: bool = False
    cancel_requested: bool = False
    has_gone_back: bool = False

    @property
    def place(self) -> Place:
        """Where its latest run stands."""
        return build_place(self.recent[0], self.recent[1:], lambda each: (each, self._turn(each.id)))

    def position(self, resumed_at: str | None) -> Position:
        return Position(replace(self.config, checkpoint_id=resumed_at), self.place, self.usage, self.has_gone_back)

    def _turn(self, checkpoint_id: str) -> Turn:
        pause, executions = self.pauses.get(checkpoint_id), dict(self.executions.get(checkpoint_id, {}))
        return Turn(pause and pause.with_executions(executions), executions)

    def place_at(self, source: Checkpoint) -> Place:
        """Where the run stood once this checkpoint was written, with nothing recorded there."""
        top = source
        while top.host_id:
            top = self.checkpoints[top.host_id]
        written = list(self.checkpoints.values())
        until = list(self.checkpoints).index(source.id)
        then = (each for number, each in enumerate(written) if number <= until or each.origin in REWRITES)
        return build_place(top, then, lambda each: (each, Turn()))

    def add(self, checkpoint: Checkpoint) -> None:
        self.checkpoints[checkpoint.id], self.configs[checkpoint.id] = checkpoint, self.config
        if checkpoint.lane is None:
            self.recent, self.pauses = [], {}
            self.executions.clear()
        self.recent.append(checkpoint)
        if checkpoint.token_usage and checkpoint.node != END:
            self.usage += checkpoint.token_usage

    def snapshot(self, checkpoint: Checkpoint, now: Place) -> StateSnapshot:
        place = now.find(checkpoint.id)
        return StateSnapshot.of(checkpoint, self.configs[checkpoint.id], place.open_pauses if place else ())

    def snapshots(self) -> list[StateSnapshot]:
        now = self.place
        return [self.snapshot(each, now) for each in reversed(self.checkpoints.values())]

    def find(self, config: RunnableConfig) -> Checkpoint:
        if config.checkpoint_id is None:
            return self.place.head.checkpoint
        if config.checkpoint_id not in self.checkpoints:
            raise NotFound(f'Thread "{config.thread_id}" has no checkpoint "{config.checkpoint_id}".')
        return self.checkpoints[config.checkpoint_id]

    def check_free(self) -> None:
        if self.runner or self.is_paused:
            raise ThreadBusy(self.config.thread_id)

    def begin(self, first: Iterable[Checkpoint], metadata: Mapping[str, Any]) -> None:
        self.config, self.usage = RunnableConfig(self.config.thread_id, metadata=copied(dict(metadata))), Usage()
        for checkpoint in first:
            self.add(checkpoint)

    def rest(self, *, paused: bool) -> None:
        self.runner, self.is_paused, self.cancel_requested = None, paused, False

    def cancel(self) -> None:
        runner = self.runner
        if any(each.is_at_work for calls in self.executions.values() for each in calls.values()):
            self.cancel_requested = True
        elif runner or self.recent[0].next:
            self.add(closing_checkpoint(self.place, model_feedback.CANCELLED))
            self.rest(paused=False)
            if runner:
                runner.stop()

    def resume(self, graph: Graph, config: RunnableConfig, at: Place) -> None:
        """Record all of the config's answers, or none. With no answers, it continues the breakpoints at or below it."""
        places = {each.turn.pause.id: each for each in self.place if each.turn.pause}
        answers: dict[str, list[ToolFeedback | Settlement]] = {}
        for each in config.feedback:
            if each.interruption_id not in places:
                raise StaleCheckpoint("This feedback is for an interruption that is not open on this thread.")
            answers.setdefault(each.interruption_id, []).append(each)
        answered = [(places[pause_id], _answered(graph, places[pause_id], each)) for pause_id, each in answers.items()]
        for place, calls in answered:
            checkpoint_id = place.checkpoint.id
            if propagation.is_on():
                _trace_reviews(place, calls, config.thread_id)
            self.pauses[checkpoint_id] = replace(self.pauses[checkpoint_id], tool_feedbacks=tuple(calls.values()))
            ungated = {call_id: each for call_id, each in place.turn.executions.items() if call_id not in calls}
            self.executions[checkpoint_id] = ungated | {
                each.id: each.execution for each in calls.values() if each.execution
            }
        continued = at.continued(was_shown=self.is_paused)
        for checkpoint_id, pause in self.pauses.items():
            if pause.tool_feedbacks or (checkpoint_id in continued and not config.feedback):
                self.pauses[checkpoint_id] = replace(pause, is_resumed=True)


def _trace_reviews(place: Place, calls: dict[str, ToolFeedback], thread_id: str) -> None:
    at = place.checkpoint
    for before in place.turn.pause.tool_feedbacks if place.turn.pause else ():
        if calls[before.id].result and not before.result:
            spans.review(calls[before.id], None, at.created_at, datetime.now(UTC), agent=at.agent, thread_id=thread_id)


def _answered(graph: Graph, place: Place, feedback: list[ToolFeedback | Settlement]) -> dict[str, ToolFeedback]:
    shown = place.turn.pause.tool_feedbacks if place.turn.pause else ()
    answers = [decisions.Answer.of(each) for each in feedback if isinstance(each, ToolFeedback)]
    decided = decisions.decide(shown, answers, graph.at(place.checkpoint.path).check_edit)
    calls = {call.id: call for call in (*shown, *decided)}
    for settlement in (each for each in feedback if isinstance(each, Settlement)):
        call = decisions.find(list(calls.values()), settlement.id)
        execution = decisions.settle(call, settlement)
        voided = execution.status is ExecutionStatus.NOT_RUN
        calls[call.id] = decisions.ask_anew(call) if voided else replace(call, execution=execution)
    return calls
