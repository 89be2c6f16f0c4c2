"""Tables and their constraints. Nothing here changes a row."""

from approvals.models.accounts import Account, ApiKey, KeptAnswer, Role
from approvals.models.attachments import Attachment
from approvals.models.audit import AuditAction, AuditEntry
from approvals.models.events import Event, EventType
from approvals.models.interruptions import OPEN, Decision, Execution, Feedback, Interruption, InterruptionStatus
from approvals.models.langgraph import LangGraphCheckpoint, LangGraphPiece, LangGraphTask, LangGraphThread
from approvals.models.mcp import McpCall, McpTool
from approvals.models.notices import Channel, Destination, Notice, Topic
from approvals.models.risk_notes import UNWRITTEN, NoteStatus, RiskNote
from approvals.models.rules import RuleSet
from approvals.models.search import SearchText
from approvals.models.secrets import Secret
from approvals.models.slack import SlackInvitation, SlackLink, SlackMessage
from approvals.models.spending import Spending
from approvals.models.standing_approvals import StandingApproval, StandingScope
from approvals.models.thread_leases import ThreadLease
from approvals.models.threads import LEASED, MOVING, UNFINISHED, Checkpoint, Run, RunKind, RunStatus, Thread

__all__ = [
    "LEASED",
    "MOVING",
    "OPEN",
    "UNFINISHED",
    "UNWRITTEN",
    "Account",
    "ApiKey",
    "Attachment",
    "AuditAction",
    "AuditEntry",
    "Channel",
    "Checkpoint",
    "Decision",
    "Destination",
    "Event",
    "EventType",
    "Execution",
    "Feedback",
    "Interruption",
    "InterruptionStatus",
    "KeptAnswer",
    "LangGraphCheckpoint",
    "LangGraphPiece",
    "LangGraphTask",
    "LangGraphThread",
    "McpCall",
    "McpTool",
    "NoteStatus",
    "Notice",
    "RiskNote",
    "Role",
    "RuleSet",
    "Run",
    "RunKind",
    "RunStatus",
    "SearchText",
    "Secret",
    "SlackInvitation",
    "SlackLink",
    "SlackMessage",
    "Spending",
    "StandingApproval",
    "StandingScope",
    "Thread",
    "ThreadLease",
    "Topic",
]
