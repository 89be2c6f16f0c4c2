"""A call's message. It is made from the store alone, so it is the same whichever changes led there."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from django.conf import settings

from approvals.accounts.reviewers import Reviewers
from approvals.findings.examination import Examination
from approvals.models import Execution, Feedback, states
from approvals.review import loaders
from approvals.runs import checkpoints, examining
from approvals.slack import blocks
from approvals.slack.answer_form import AnswerForm
from approvals.slack.blocks import Block
from approvals.slack.payloads import Act, CallReference
from approvals.slack.showing import Showing
from sayso import ExecutionStatus, FeedbackResult, UserMessage
from sayso.feedback import APPROVING

# Together these keep a message well under the 12,000 or so characters at which Slack refuses its blocks.
MAX_REQUEST_CHARACTERS = 500
MAX_LINE_CHARACTERS = 250
MAX_WARNINGS = 4
MAX_FACTS = 5
MAX_OPTION_BUTTONS = 5
# Slack cuts a button's label short at about this length.
MAX_BUTTON_CHARACTERS = 30

_WAITING = ("WAITING", "QUESTION", "ESCALATED")
_HARMLESS_NAME = re.compile(r"[\w-]{1,80}", re.ASCII)


@dataclass(frozen=True, slots=True)
class Message:
    """`text` is for notifications, where Slack would parse it, so it has no prose from an agent."""

    text: str
    blocks: list[Block]
    is_final: bool = True


def saying(text: str, *more: Block) -> Message:
    """One of Sayso's own sentences."""
    return Message(text, [blocks.rich_text(blocks.paragraph(blocks.words(text))), *more])


def of_call(showing: Showing) -> Message:
    """The row comes with its interruption, run and thread."""
    row = showing.row
    execution = loaders.standing_executions().filter(feedback=row).defer("output").first()
    state = _state(row, execution)
    _, state_words = states.CALL_STATES[state]
    about = [heading(row, state_words), *_request(showing), *contents(showing), *_facts(showing), *_warnings(showing)]
    content = [blocks.rich_text(*about)]
    if progress := [*_review(showing, is_waiting=state in _WAITING), *_outcome(execution)]:
        content.append(blocks.rich_text(*progress))
    if state in _WAITING:
        content += _controls(showing)
    else:
        content.append(blocks.actions(_open_button(row)))
    is_named = not row.is_question and _HARMLESS_NAME.fullmatch(row.name)
    return Message(f"{state_words}: {row.name}" if is_named else state_words, content, _is_final(row, execution))


def _state(row: Feedback, execution: Execution | None) -> str:
    """A tool that runs and succeeds leaves it as it is, since Slack allows few updates in a minute."""
    if execution and execution.status in (ExecutionStatus.UNKNOWN, ExecutionStatus.FAILED):
        return execution.status
    could_have_run = not row.result or row.result in APPROVING
    if row.interruption.cancelled_at and could_have_run and not execution:
        return "CANCELLED"
    if row.result:
        state = states.of_decided_call(row.result, row.source)
        return "DECLINED" if state == "REJECTED" and row.is_question else state
    if row.is_escalated:
        return "ESCALATED"
    return "QUESTION" if row.is_question else "WAITING"


def _is_final(row: Feedback, execution: Execution | None) -> bool:
    if execution:
        return execution.status in (ExecutionStatus.SUCCEEDED, ExecutionStatus.FAILED)
    return row.result in (FeedbackResult.REJECTED, FeedbackResult.ANSWERED) or bool(row.interruption.cancelled_at)


def heading(row: Feedback, state_words: str = "") -> Block:
    """Who asks, and for which tool. Every channel is shown this."""
    agent, owner = blocks.line(row.interruption.agent, MAX_LINE_CHARACTERS), row.interruption.owner_name
    subject = "A question" if row.is_question else blocks.spelt(row.name)
    title = subject if state_words in ("", "Question") else f"{state_words}: {subject}"
    return blocks.paragraph(blocks.words(title, is_bold=True), blocks.words(f" from {agent}, run by {owner}"))


def contents(showing: Showing) -> Iterator[Block]:
    """The call itself."""
    if not showing.has_details:
        return
    if description := showing.description:
        yield blocks.labelled("Question" if showing.row.is_question else "Why it needs a review", description)
    if showing.arguments:
        yield blocks.code(showing.arguments)
    elif not showing.row.is_question:
        yield blocks.labelled("Arguments", "none")


def _request(showing: Showing) -> Iterator[Block]:
    if not showing.has_details:
        return
    interruption = showing.row.interruption
    said = examining.conversation(interruption.run, checkpoints.load(interruption.checkpoint))
    requests = [each.text for each in said if isinstance(each, UserMessage) and not each.automatic]
    if requests and (shown := showing.line(requests[-1], MAX_REQUEST_CHARACTERS)):
        yield blocks.labelled("Request", shown)


def _facts(showing: Showing) -> Iterator[Block]:
    row = showing.row
    if not showing.has_details or not row.facts:
        return
    # An external agent's facts are about the arguments that it sent.
    are_stale = row.original_arguments is not None and not row.interruption.run.is_hosted
    simple = [] if are_stale else [fact for fact in row.facts if not fact.get("kind")][:MAX_FACTS]
    for fact in simple:
        # As one text, so that a secret is also known by its label.
        yield blocks.labelled("Fact", showing.line(f"{fact['label']}: {fact['value']}", MAX_LINE_CHARACTERS))
    if left_out := len(row.facts) - len(simple):
        yield blocks.labelled("Facts that only its card shows", str(left_out))


def _warnings(showing: Showing) -> Iterator[Block]:
    if not showing.has_details:
        return
    warnings = [each for each in Examination.read(showing.row.examination).findings if each.level == "warning"]
    for each in warnings[:MAX_WARNINGS]:
        # A finding may quote part of a secret, which masking would then not recognise.
        text = each.code.replace("_", " ").capitalize() if showing.may_hold_secrets else each.message
        yield blocks.labelled("⚠ Warning", showing.line(text, MAX_LINE_CHARACTERS))
    if len(warnings) > MAX_WARNINGS:
        yield blocks.labelled("⚠ More warnings on its card", str(len(warnings) - MAX_WARNINGS))


def _review(showing: Showing, *, is_waiting: bool) -> Iterator[Block]:
    row = showing.row
    standing = list(row.decisions.filter(is_void=False).defer("arguments", "response"))
    editors = [each.by_id for each in standing if each.result == FeedbackResult.EDITED]
    answers = [each for each in standing if each.result == FeedbackResult.ANSWERED and each.version == row.version]
    is_refused = row.result == FeedbackResult.REJECTED
    about = {
        "Rule": row.rule,
        "Asked anew": is_waiting and row.asked_anew,
        "Budget": is_waiting and showing.has_details and " ".join(row.over_budget or ()),
        "Needs": is_waiting and _needs(row),
        "Edited by": editors and editors[-1],
        "Approved by": not is_refused and ", ".join(row.approvers),
        "Answered by": not is_refused and ", ".join(each.by_id for each in answers),
        "Declined by" if row.is_question else "Rejected by": is_refused and row.decided_by_id,
        "Reason": showing.has_details and row.reason,
    }
    for label, text in about.items():
        if text:
            yield blocks.labelled(label, showing.line(str(text), MAX_LINE_CHARACTERS) or "none")
    if is_waiting and row.due_at:
        deadline = {
            "type": "date",
            "timestamp": int(row.due_at.timestamp()),
            "format": "{date_short_pretty}, {time}",
            "fallback": f"{row.due_at:%d %b %Y, %H:%M} UTC",
        }
        yield blocks.paragraph(blocks.words("Deadline: ", is_bold=True), deadline)


def _needs(row: Feedback) -> str:
    if row.terms.approvals == 1 and not row.groups and not row.terms.four_eyes:
        return ""
    needs = f"{row.terms.approvals} of {' or '.join(row.groups) or 'the reviewers'}"
    if len(Reviewers.of_all().deciders(row, row.interruption)) < row.terms.approvals:
        return f"{needs}. Too few people could approve it when this was written."
    return needs


def _outcome(execution: Execution | None) -> Iterator[Block]:
    if execution and execution.status == ExecutionStatus.UNKNOWN:
        yield blocks.labelled("To do", "Find out whether it took effect, and say so on its card.")
    elif execution and execution.settled_by_id:
        yield blocks.labelled(f"Settled as {execution.status.lower()} by", execution.settled_by_id)


def _controls(showing: Showing) -> list[Block]:
    row = showing.row
    reference = CallReference(
        interruption=row.interruption.uid, call=row.pk, version=row.version, destination=showing.destination.pk
    )
    carried: Block = {"value": reference.model_dump_json()}
    rest = [
        blocks.button("Decline" if row.is_question else "Reject", Act.REJECT, style="danger", **carried),
        _open_button(row),
    ]
    if showing.obstacle:
        verb = "answered" if row.is_question else "approved"
        return [blocks.note(f"{showing.obstacle} It can be {verb} only on its card."), blocks.actions(*rest)]
    if row.version > 1:
        carried["confirm"] = _has_changed(row)
    buttons = []
    if FeedbackResult.APPROVED in row.allowed_results:
        buttons.append(blocks.button("Approve", Act.APPROVE, style="primary", **carried))
    form = AnswerForm.of(showing)
    if form and row.is_question and _fit_on_buttons(form.options):
        labels = [label for label, _ in form.options]
        buttons += [blocks.button(label, f"{Act.CHOOSE}:{index}", **carried) for index, label in enumerate(labels)]
    elif form:
        buttons.append(blocks.button("Answer", Act.ANSWER, value=carried["value"]))
    elif FeedbackResult.ANSWERED in row.allowed_results:
        return [blocks.note("Its answer needs the form on its card."), blocks.actions(*buttons, *rest)]
    return [blocks.actions(*buttons, *rest)]


def _fit_on_buttons(options: list[tuple[str, object]]) -> bool:
    """An option must not pass for one of Sayso's own buttons."""
    labels = [label for label, _ in options]
    if any(label.lower() in ("decline", "open the card") for label in labels):
        return False
    return 0 < len(labels) <= MAX_OPTION_BUTTONS and all(blocks.fits(each, MAX_BUTTON_CHARACTERS) for each in labels)


def _has_changed(row: Feedback) -> Block:
    """Slack changes a message in place, perhaps between someone's reading it and their click."""
    return {
        "title": blocks.plain("This call has changed"),
        "text": blocks.plain(f"It was edited or asked anew, and is at version {row.version}. Have you read it since?"),
        "confirm": blocks.plain("Yes, go on"),
        "deny": blocks.plain("Go back"),
    }


def _open_button(row: Feedback) -> Block:
    return blocks.button("Open the card", Act.OPEN, url=card_url(row.interruption.uid))


def card_url(interruption_uid: object) -> str:
    """It opens the call after a sign-in, and decides nothing."""
    return f"{settings.SAYSO.address}/interruptions/{interruption_uid}"
