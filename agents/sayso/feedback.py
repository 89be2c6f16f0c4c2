"""A gated call, what a person decides on it, and what comes of it."""

import base64
import csv
import difflib
import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Literal, Self

from sayso.attachments import Attachment
from sayso.errors import InvalidRequest


class Choice(StrEnum):
    """A closed set of words that people may type in any letter case."""

    @classmethod
    def _missing_(cls, value: object) -> Self:
        if isinstance(value, str) and value.strip().upper() in cls.__members__:
            return cls[value.strip().upper()]
        raise InvalidRequest(f"{value!r} is not one of {', '.join(cls)}.")


class FeedbackResult(Choice):
    """What a reviewer decided."""

    APPROVED = "APPROVED"
    REJECTED = "REJECTED"
    EDITED = "EDITED"
    ANSWERED = "ANSWERED"


APPROVING = (FeedbackResult.APPROVED, FeedbackResult.EDITED)
"""The only results that let a call run. Test for these, and never for "not rejected": an answered one must not run."""

DEFAULT_RESULTS = (FeedbackResult.APPROVED, FeedbackResult.REJECTED, FeedbackResult.EDITED)
QUESTION_RESULTS = (FeedbackResult.REJECTED, FeedbackResult.ANSWERED)
QUESTION_TOOL = "ask_person"
"""The name under which Sayso's own questions are asked, and by which rules know them."""


def read_results(given: Iterable[FeedbackResult | str] | str) -> tuple[FeedbackResult, ...]:
    """Each once, in their usual order. A rejection is always among them."""
    named = {FeedbackResult(each) for each in ([given] if isinstance(given, str) else given)}
    if not named:
        raise InvalidRequest(f"Allow at least one of {', '.join(FeedbackResult)}.")
    return tuple(each for each in FeedbackResult if each in named or each is FeedbackResult.REJECTED)


class DecisionSource(Choice):
    """What gave a call its result."""

    REVIEWER = "REVIEWER"
    RULE = "RULE"
    EXPIRY = "EXPIRY"


class ExecutionStatus(Choice):
    """How far a call got. `NOT_RUN` is a person's finding about an `UNKNOWN` one, and voids its claim."""

    CLAIMED = "CLAIMED"
    SUCCEEDED = "SUCCEEDED"
    FAILED = "FAILED"
    UNKNOWN = "UNKNOWN"
    NOT_RUN = "NOT_RUN"


@dataclass(frozen=True, slots=True)
class Execution:
    """The claim and outcome of one call. `still_running` marks a tool that is past its timeout.

    `is_delegated` marks a call to an agent. Its claim may last through pauses, and a crash leaves no doubt about it.
    """

    status: ExecutionStatus
    output: str = ""
    still_running: bool = False
    settled_by: str | None = None
    is_delegated: bool = False
    attachments: tuple[Attachment, ...] = field(default=(), repr=False)

    @property
    def is_at_work(self) -> bool:
        """Whether a tool has started, and must be left to report."""
        return self.status is ExecutionStatus.CLAIMED and not self.is_delegated


FactKind = Literal["diff", "table", "code", "image"]
MAX_IMAGE_BYTES = 140_000
"""In Base64, that is just within what an adapter sends of one text."""
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


@dataclass(frozen=True, slots=True)
class Fact:
    """A labelled value from your own systems that helps a reviewer, such as the order's total.

    `kind` says how the card shows the value, which is always a text. The class methods make each kind.
    """

    label: str
    value: str
    url: str | None = None
    kind: FactKind | None = field(default=None, repr=False)

    @classmethod
    def diff(cls, label: str, old: str, new: str) -> Self:
        """What would change in a text. The value is a unified diff, without the two lines that name files."""
        lines = list(difflib.unified_diff(old.split("\n"), new.split("\n"), lineterm=""))
        return cls(label, "\n".join(lines[2:]), kind="diff")

    @classmethod
    def table(cls, label: str, rows: Iterable[Mapping[str, object]]) -> Self:
        """Rows, each a mapping of heading to cell. The value is CSV, with the headings first."""
        records, text = list(rows), io.StringIO()
        writer = csv.DictWriter(text, list(dict.fromkeys(heading for row in records for heading in row)))
        writer.writeheader()
        writer.writerows(records)
        return cls(label, text.getvalue(), kind="table")

    @classmethod
    def code(cls, label: str, text: str) -> Self:
        """Text whose spaces and lines matter."""
        return cls(label, text, kind="code")

    @classmethod
    def image(cls, label: str, content: bytes, media_type: str = "image/png") -> Self:
        """A picture, by its bytes, since a card loads nothing from elsewhere. The value is a data URL."""
        media_type = media_type.strip().lower()
        if media_type not in _IMAGE_TYPES or len(content) > MAX_IMAGE_BYTES:
            raise InvalidRequest(f"An image is one of {', '.join(_IMAGE_TYPES)}, of up to {MAX_IMAGE_BYTES:,} bytes.")
        return cls(label, f"data:{media_type};base64,{base64.b64encode(content).decode()}", kind="image")


@dataclass(frozen=True, slots=True)
class Review:
    """What a reviewer is told beside a call, and what they may do with it.

    `facts` is a mapping of label to value, or a list of `Fact`. With `ANSWERED` among `allowed_results`, a reviewer may
    respond in the tool's place. `response_schema` is a JSON schema or a type for that response; by default it is text.
    """

    description: str = ""
    facts: Mapping[str, object] | Iterable[Fact | Mapping[str, Any] | tuple[str, object]] = ()
    allowed_results: Iterable[FeedbackResult | str] | None = None
    response_schema: Any = None


@dataclass(frozen=True, slots=True)
class Settlement:
    """A person's finding on a call whose outcome was `UNKNOWN`."""

    id: str
    interruption_id: str
    status: ExecutionStatus
    output: str = ""
    version: int | None = None


@dataclass(frozen=True, slots=True)
class ToolFeedback:
    """One gated call in an interruption, and what was decided on it.

    `original_arguments` are the model's own, and are set only once a person has changed them.
    `response` is what a person answered in the tool's place. It fits `response_schema` or, without one, is a text.
    """

    id: str
    name: str
    arguments: dict[str, Any]
    result: FeedbackResult | None = None
    description: str = ""
    reason: str | None = None
    interruption_id: str = ""
    facts: tuple[Fact, ...] = ()
    schema: Mapping[str, Any] = field(default_factory=dict, repr=False)
    version: int = 1
    original_arguments: dict[str, Any] | None = None
    decided_by: str | None = None
    execution: Execution | None = None
    source: DecisionSource | None = None
    allowed_results: tuple[FeedbackResult, ...] = DEFAULT_RESULTS
    response_schema: Mapping[str, Any] | None = field(default=None, repr=False)
    response: Any = None

    def __post_init__(self) -> None:
        if self.allowed_results is not DEFAULT_RESULTS:
            object.__setattr__(self, "allowed_results", read_results(self.allowed_results))

    def approve(self) -> Self:
        """An answer that lets the call run as shown."""
        return replace(self, result=FeedbackResult.APPROVED)

    def reject(self, reason: str | None = None) -> Self:
        """An answer that stops the call. The model is told the reason."""
        return replace(self, result=FeedbackResult.REJECTED, reason=reason)

    def edit(self, arguments: Mapping[str, Any] | str, reason: str | None = None) -> Self:
        """An answer that lets the call run with these arguments, which replace all of the old ones."""
        # Checked, and read if it is JSON text, when the answer is given.
        unchecked: Any = arguments
        return replace(self, result=FeedbackResult.EDITED, arguments=unchecked, reason=reason)

    def answer(self, response: Any) -> Self:
        """An answer that takes the tool's place. The tool does not run, and the model is told this response."""
        return replace(self, result=FeedbackResult.ANSWERED, response=response)

    def settle(self, status: ExecutionStatus | str, output: str = "") -> Settlement:
        """An answer for an `UNKNOWN` call: `SUCCEEDED`, `FAILED`, or `NOT_RUN`, which asks anew."""
        return Settlement(self.id, self.interruption_id, ExecutionStatus(status), output, self.version)

    @property
    def is_approved(self) -> bool:
        """Whether it has its yes, with or without an edit."""
        return self.result in APPROVING

    @property
    def is_answered(self) -> bool:
        """Whether a person has responded in the tool's place."""
        return self.result is FeedbackResult.ANSWERED

    @property
    def is_unknown(self) -> bool:
        """Whether it was started and nobody knows yet if it took effect."""
        return self.execution is not None and self.execution.status is ExecutionStatus.UNKNOWN

    @property
    def needs_person(self) -> bool:
        """Whether it waits for a decision or a settlement."""
        return self.result is None or self.is_unknown
