"""Agents that pause for a person before a risky tool call."""

from sayso.config import RunnableConfig
from sayso.contexts import NodeContext, ToolContext
from sayso.errors import (
    AgentChanged,
    AlreadyDecided,
    Cancelled,
    InvalidArguments,
    InvalidDefinition,
    InvalidRequest,
    InvalidState,
    ModelError,
    ModelTimeout,
    NotFound,
    OutcomeUnknown,
    SaysoError,
    StaleCheckpoint,
    StaleVersion,
    StepLimit,
    StillRunning,
    ThreadBusy,
)
from sayso.feedback import Execution, ExecutionStatus, Fact, FeedbackResult, Review, ToolFeedback
from sayso.graph.builder import CompiledGraph, StateGraph
from sayso.graph.checkpoints import END, START, Checkpoint
from sayso.graph.memory import InMemorySaver
from sayso.graph.state import KeyStrategy, OverAllState
from sayso.messages import AssistantMessage, Message, SystemMessage, ToolCall, ToolMessage, UserMessage
from sayso.models.openai import OpenAIChatModel
from sayso.models.protocol import ChatModel, ModelReply, ModelRequest
from sayso.models.scripted import ScriptedModel
from sayso.outputs import InterruptionMetadata, NodeOutput, OutputType, StateSnapshot, StreamingOutput
from sayso.react.agent import ReactAgent
from sayso.react.hooks import Hook, HumanInTheLoopHook
from sayso.tools import Tool, tool
from sayso.usage import Usage

__all__ = [
    "END",
    "START",
    "AgentChanged",
    "AlreadyDecided",
    "AssistantMessage",
    "Cancelled",
    "ChatModel",
    "Checkpoint",
    "CompiledGraph",
    "Execution",
    "ExecutionStatus",
    "Fact",
    "FeedbackResult",
    "Hook",
    "HumanInTheLoopHook",
    "InMemorySaver",
    "InterruptionMetadata",
    "InvalidArguments",
    "InvalidDefinition",
    "InvalidRequest",
    "InvalidState",
    "KeyStrategy",
    "Message",
    "ModelError",
    "ModelReply",
    "ModelRequest",
    "ModelTimeout",
    "NodeContext",
    "NodeOutput",
    "NotFound",
    "OpenAIChatModel",
    "OutcomeUnknown",
    "OutputType",
    "OverAllState",
    "ReactAgent",
    "Review",
    "RunnableConfig",
    "SaysoError",
    "ScriptedModel",
    "StaleCheckpoint",
    "StaleVersion",
    "StateGraph",
    "StateSnapshot",
    "StepLimit",
    "StillRunning",
    "StreamingOutput",
    "SystemMessage",
    "ThreadBusy",
    "Tool",
    "ToolCall",
    "ToolContext",
    "ToolFeedback",
    "ToolMessage",
    "Usage",
    "UserMessage",
    "tool",
]
