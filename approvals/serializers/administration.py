"""What admins send and get: rules, audit entries, accounts and keys."""

from datetime import datetime
from typing import Annotated, Any, Literal, NotRequired

from pydantic import AwareDatetime, Field, StrictBool
from typing_extensions import TypedDict

from approvals import models
from approvals.serializers.requests import Body, Name
from approvals.validators import InLowerCase

MAX_TRIALS = 100
MAX_GROUPS = 500


class Rules(TypedDict):
    """A rules file, in TOML. Before the first, `version` is 0."""

    version: int
    text: str


class Ruling(TypedDict):
    """`rule` is null if none matches. `terms` are what a review asks for, and `reason` is that of a denial.

    `overBudget` has a sentence on each earlier rule that would have allowed the call, but for its budget.
    """

    effect: str
    rule: str | None
    reason: str | None
    overBudget: list[str]
    terms: dict[str, Any] | None


class ReplayedCall(TypedDict):
    """A stored call. `fate` is what became of it."""

    at: datetime
    interruptionId: str | None
    tool: str
    argumentsStart: str
    fate: str
    inForce: Ruling
    draft: Ruling


class Replay(TypedDict):
    """Of the latest `count` calls, `different` would go differently. `calls` has the latest 100 of those."""

    count: int
    different: int
    calls: list[ReplayedCall]


class TriedCall(Ruling):
    """A ruling, with what its conditions saw."""

    findings: list[str]
    warned: bool
    programs: list[str] | None
    statements: list[str] | None


class RulesReport(Rules):
    """`version` is the one in force afterwards. `slips` are likely mistakes, of which the rules page asks first.

    Only a dry run has `replay` and `tried`.
    """

    isChanged: bool
    slips: list[str]
    warnings: list[str]
    replay: NotRequired[Replay]
    tried: NotRequired[list[TriedCall]]


class AuditEntry(TypedDict):
    """As a line of the log's export. `actor` is empty for the server, a command and single sign-on."""

    number: int
    at: datetime
    action: str
    actor: str
    runId: str | None
    interruptionId: str | None
    details: dict[str, Any]
    hash: str


class Account(TypedDict):
    """With `hasSingleSignOn`, each sign-in sets its role and groups again.

    `version` stands for `role`, `groups` and `isActive`.
    """

    name: str
    role: models.Role
    groups: list[str]
    isActive: bool
    hasPassword: bool
    hasSingleSignOn: bool
    createdAt: datetime
    lastSignInAt: datetime | None
    version: str


class Key(TypedDict):
    """`prefix` is the key's start, which names it. `lastUsedAt` may be a minute early."""

    prefix: str
    createdAt: datetime
    expiresAt: datetime | None
    isExpired: bool
    lastUsedAt: datetime | None


class NewKey(Key):
    """Only this answer has the key."""

    key: str


class TrialBody(Body):
    tool: Name
    arguments: dict[str, Any] = {}
    agent: str = ""
    owner: str = ""
    metadata: dict[str, Any] = {}
    kind: Annotated[Literal["gated", "ungated", "external"], InLowerCase] = Field(
        "gated", description="Made by a hosted agent with or without a hook for the tool, or by an external agent"
    )


class RulesBody(Body):
    sent_back = frozenset(RulesReport.__annotations__)

    version: Annotated[int, Field(ge=0, strict=True)] = Field(description="The version that is in force")
    text: str = Field(description="The whole rules file")
    calls: list[TrialBody] = Field([], max_length=MAX_TRIALS, description="For a dry run: calls to try the text on")


Role = Annotated[models.Role, InLowerCase]
Groups = Annotated[list[str], Field(max_length=MAX_GROUPS, description="A group that does not exist is made")]


class NewAccountBody(Body):
    name: Name
    role: Role
    groups: Groups = []


class AccountBody(Body):
    """What is left out stays as it is. A client may also send a whole account back."""

    sent_back = frozenset(Account.__annotations__)

    role: Role | None = None
    groups: Groups | None = None
    is_active: StrictBool | None = None
    version: str | None = Field(None, description="If given, it must still be the account's")
    name: Name | None = Field(None, description="If given, it must be the account's: a name never changes")


class KeyBody(Body):
    expires_at: AwareDatetime | None = Field(None, description="Never, if left out")


def key(row: models.ApiKey) -> Key:
    return {
        "prefix": row.prefix,
        "createdAt": row.created_at,
        "expiresAt": row.expires_at,
        "isExpired": row.is_expired,
        "lastUsedAt": row.last_used_at,
    }
