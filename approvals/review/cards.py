"""Sets what a call's card shows on its row: arguments, facts, choices, findings, and why it is asked anew."""

from collections.abc import Sequence
from dataclasses import asdict

from approvals.findings.examination import Examination
from approvals.models import Feedback
from sayso import Fact, FeedbackResult, ToolFeedback
from sayso.feedback import DEFAULT_RESULTS

RESTORED = "Sayso was restored from a backup, and this call may have run since that was made. Check before you approve."


def show(row: Feedback, call: ToolFeedback) -> Feedback:
    """The row, with what reviewers are to see of the call."""
    row.arguments, row.schema = call.arguments, call.schema
    row.facts = stored_facts(call.facts)
    return row


def stored_facts(facts: Sequence[Fact]) -> list[dict[str, str]]:
    """As the API gives them."""
    return [{name: value for name, value in asdict(fact).items() if value is not None} for fact in facts]


def take_results(row: Feedback, call: ToolFeedback) -> None:
    """Only for a new call. One that is asked anew comes back with the results to which its rule had narrowed it."""
    row.stored_results = None if call.allowed_results == DEFAULT_RESULTS else list(call.allowed_results)
    row.response_schema = call.response_schema if FeedbackResult.ANSWERED in call.allowed_results else None
    if row.is_question and not row.description and isinstance(call.arguments.get("question"), str):
        row.description = call.arguments["question"]


def note_findings(row: Feedback, examination: Examination | None) -> None:
    """Call it whenever a call's arguments are set. With no examination, it reads as one that could not be checked."""
    examination = examination or Examination.read(None)
    row.examination, row.is_warned = examination.stored(), examination.is_warned


def explain(row: Feedback, cause: str) -> None:
    """Say why a call is asked anew. The warning of a restore stays, since nothing that follows makes it less true."""
    if row.asked_anew.startswith(RESTORED) and cause != RESTORED:
        cause = f"{RESTORED} {cause}".strip()
    row.asked_anew = cause
