"""Agents that pause for a person before a risky tool call."""

from sayso import testing
from sayso.attachments import Attachment
from sayso.config import RunnableConfig
from sayso.contexts import NodeContext, ToolContext
from sayso.errors import (
    AgentChanged,
    AlreadyClaimed,
    AlreadyDecided,
    Cancelled,
    DecisionsPending,
    EmptyResponse,
    Expired,
    InvalidArguments,
    InvalidDefinition,
    InvalidRequest,
    InvalidState,
    MergeConflict,
    ModelError,
    ModelTimeout,
    NoRoute,
    NotApproved,
    NotFound,
    OutcomeUnknown,
    OutputTooLarge,
    QuotaExceeded,
    Rejected,
    ResultNotAllowed,
    SaysoError,
    SchemaValidationFailed,
    StaleCheckpoint,
    StaleVersion,
    StepLimit,
    StillRunning,
    ThreadBusy,
    TimeLimit,
    TokenLimit,
    Unavailable,
)
from sayso.feedback import DecisionSource, Execution, ExecutionStatus, Fact, FeedbackResult, Review, ToolFeedback
from sayso.flows.loop import LoopAgent
from sayso.flows.parallel import ParallelAgent
from sayso.flows.routing import RoutingAgent
from sayso.flows.sequential import SequentialAgent
from sayso.graph.builder import CompiledGraph, StateGraph
from sayso.graph.checkpoints import END, START, Checkpoint, Origin
from sayso.graph.memory import InMemorySaver
from sayso.graph.state import KeyStrategy, OverAllState
from sayso.messages import AssistantMessage, Message, SystemMessage, ToolCall, ToolMessage, UserMessage
from sayso.models.anthropic import AnthropicModel
from sayso.models.openai import OpenAIChatModel
from sayso.models.openai_responses import OpenAIResponsesModel
from sayso.models.protocol import ChatModel, Limits, ModelReply, ModelRequest, ModelStream
from sayso.models.scripted import ScriptedModel
from sayso.outputs import (
    InterruptionMetadata,
    ItemOutput,
    NodeOutput,
    OutputType,
    StateSnapshot,
    StreamingOutput,
    ValidationOutput,
    WarningOutput,
)
from sayso.react.agent import ReactAgent
from sayso.react.ask_person import ask_person
from sayso.react.hooks import Hook, HumanInTheLoopHook
from sayso.remote.blocking_client import Client
from sayso.remote.client import AsyncClient
from sayso.remote.decorator import gate
from sayso.remote.saver import RemoteSaver
from sayso.reporting import Progress
from sayso.structured.spec import Structured
from sayso.tools import Tool, tool
from sayso.usage import Usage

__all__ = [
    "END",
    "START",
    "AgentChanged",
    "AlreadyClaimed",
    "AlreadyDecided",
    "AnthropicModel",
    "AssistantMessage",
    "AsyncClient",
    "Attachment",
    "Cancelled",
    "ChatModel",
    "Checkpoint",
    "Client",
    "CompiledGraph",
    "DecisionSource",
    "DecisionsPending",
    "EmptyResponse",
    "Execution",
    "ExecutionStatus",
    "Expired",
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
    "ItemOutput",
    "KeyStrategy",
    "Limits",
    "LoopAgent",
    "MergeConflict",
    "Message",
    "ModelError",
    "ModelReply",
    "ModelRequest",
    "ModelStream",
    "ModelTimeout",
    "NoRoute",
    "NodeContext",
    "NodeOutput",
    "NotApproved",
    "NotFound",
    "OpenAIChatModel",
    "OpenAIResponsesModel",
    "Origin",
    "OutcomeUnknown",
    "OutputTooLarge",
    "OutputType",
    "OverAllState",
    "ParallelAgent",
    "Progress",
    "QuotaExceeded",
    "ReactAgent",
    "Rejected",
    "RemoteSaver",
    "ResultNotAllowed",
    "Review",
    "RoutingAgent",
    "RunnableConfig",
    "SaysoError",
    "SchemaValidationFailed",
    "ScriptedModel",
    "SequentialAgent",
    "StaleCheckpoint",
    "StaleVersion",
    "StateGraph",
    "StateSnapshot",
    "StepLimit",
    "StillRunning",
    "StreamingOutput",
    "Structured",
    "SystemMessage",
    "ThreadBusy",
    "TimeLimit",
    "TokenLimit",
    "Tool",
    "ToolCall",
    "ToolContext",
    "ToolFeedback",
    "ToolMessage",
    "Unavailable",
    "Usage",
    "UserMessage",
    "ValidationOutput",
    "WarningOutput",
    "ask_person",
    "gate",
    "testing",
    "tool",
]
