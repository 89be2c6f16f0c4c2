"""What a run gives out as it goes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import Any, Self

from sayso.config import RunnableConfig
from sayso.feedback import ToolFeedback
from sayso.graph.checkpoints import END, HOOK_PREFIX, MODEL_NODE, START, TOOL_NODE, Checkpoint, Origin, Pause
from sayso.graph.state import OverAllState, copied
from sayso.messages import Message, ToolCall
from sayso.reporting import Progress
from sayso.usage import Usage


class OutputType(StrEnum):
    """Which kind of node an output is from, and whether it is a delta or the node's last."""

    AGENT_MODEL_STREAMING = "AGENT_MODEL_STREAMING"
    AGENT_MODEL_FINISHED = "AGENT_MODEL_FINISHED"
    AGENT_TOOL_STREAMING = "AGENT_TOOL_STREAMING"
    AGENT_TOOL_FINISHED = "AGENT_TOOL_FINISHED"
    AGENT_HOOK_STREAMING = "AGENT_HOOK_STREAMING"
    AGENT_HOOK_FINISHED = "AGENT_HOOK_FINISHED"
    GRAPH_NODE_STREAMING = "GRAPH_NODE_STREAMING"
    GRAPH_NODE_FINISHED = "GRAPH_NODE_FINISHED"

    @classmethod
    def of(cls, node: str, *, finished: bool) -> Self:
        """The type that follows from a node's name."""
        prefixes = (prefix for prefix in (MODEL_NODE, TOOL_NODE, HOOK_PREFIX) if node.startswith(prefix))
        return cls(f"{next(prefixes, 'GRAPH_NODE').strip('_')}_{'FINISHED' if finished else 'STREAMING'}")


@dataclass(frozen=True, slots=True, kw_only=True)
class NodeOutput:
    """The state after a node. A model's output has that call's `token_usage`; `__END__` has the run's sum.

    `sub_graph` marks the output of an agent inside the one that was run.
    `__END__` also has the run's `result`: the validated object of an agent with an output type, or else the last
    assistant text. A decision that is yet to be explained is in the `result` of the node that made it final.
    """

    node: str
    agent: str
    state: OverAllState
    token_usage: Usage | None = None
    sub_graph: bool = False
    result: Any = None

    @property
    def is_start(self) -> bool:
        """Whether this is a run's first output."""
        return self.node == START

    @property
    def is_end(self) -> bool:
        """Whether this is a finished run's last output."""
        return self.node == END


@dataclass(frozen=True, slots=True, kw_only=True)
class StreamingOutput(NodeOutput):
    """A delta from a node at work, or its last word.

    `chunk` is the model's new text, and `None` otherwise, so joined chunks give the text once.
    `response_id` names the model's attempt; after a `WarningOutput`, the text starts again under a new one.
    `origin_data` is what the output was made from: the provider's data, a progress message or the node's update.
    """

    output_type: OutputType
    message: Message | None = None
    origin_data: Any = None
    chunk: str | None = None
    response_id: str | None = None
    progress: Progress | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class WarningOutput(NodeOutput):
    """A model's attempt is void, with any text and items that it gave. Another follows."""

    response_id: str
    code: str
    message: str


@dataclass(frozen=True, slots=True, kw_only=True)
class ItemOutput(NodeOutput):
    """One whole and valid member of a list result."""

    response_id: str
    index: int
    data: Any


@dataclass(frozen=True, slots=True, kw_only=True)
class ValidationOutput(NodeOutput):
    """The check of a structured answer has begun, or ended."""

    is_validating: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class InterruptionMetadata(NodeOutput):
    """A pause. A breakpoint has no `tool_feedbacks`. `config` resumes it."""

    id: str
    config: RunnableConfig
    path: list[str]
    metadata: Mapping[str, Any] = field(default_factory=dict)
    tool_feedbacks: list[ToolFeedback] = field(default_factory=list)
    tools_automatically_approved: list[ToolCall] = field(default_factory=list)

    @property
    def is_start(self) -> bool:
        """A pause is never the start."""
        return False

    @classmethod
    def of(cls, pause: Pause, checkpoint: Checkpoint, config: RunnableConfig) -> Self:
        """The pause at a checkpoint. Arguments are copied, so that changing them changes nothing stored."""
        return cls(
            id=pause.id,
            node=pause.node,
            agent=checkpoint.agent,
            path=list(checkpoint.path),
            sub_graph=len(checkpoint.path) > 1,
            state=checkpoint.state.interrupted(),
            config=_at(config, checkpoint.id),
            metadata=copied(config.metadata),
            tool_feedbacks=[replace(call, arguments=copied(call.arguments)) for call in pause.tool_feedbacks],
            tools_automatically_approved=list(pause.tools_automatically_approved),
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class StateSnapshot(NodeOutput):
    """A checkpoint, read. `config` resumes from here, and `interruptions` are the open ones, here or in children."""

    config: RunnableConfig
    next_nodes: list[str]
    path: list[str]
    created_at: datetime
    parent_config: RunnableConfig | None = None
    origin: Origin = Origin.NODE
    interruptions: list[InterruptionMetadata] = field(default_factory=list)

    @property
    def next(self) -> str | None:
        """The node that runs next, or the first of several. `None` once the run has ended."""
        return self.next_nodes[0] if self.next_nodes else None

    @classmethod
    def of(
        cls, checkpoint: Checkpoint, config: RunnableConfig, pauses: Sequence[tuple[Pause, Checkpoint]] = ()
    ) -> Self:
        """The snapshot of a checkpoint in the thread that `config` names."""
        return cls(
            node=checkpoint.node,
            agent=checkpoint.agent,
            path=list(checkpoint.path),
            sub_graph=len(checkpoint.path) > 1,
            state=checkpoint.state.interrupted() if pauses else checkpoint.state,
            token_usage=checkpoint.token_usage,
            next_nodes=list(checkpoint.next_nodes),
            origin=checkpoint.origin,
            created_at=checkpoint.created_at,
            config=_at(config, checkpoint.id),
            parent_config=_at(config, checkpoint.parent_id) if checkpoint.parent_id else None,
            interruptions=[InterruptionMetadata.of(pause, at, config) for pause, at in pauses],
        )


def _at(config: RunnableConfig, checkpoint_id: str) -> RunnableConfig:
    return RunnableConfig(config.thread_id, checkpoint_id, copied(config.metadata))
