"""The modals in which a reviewer gives a reason or an answer."""

from approvals.slack import blocks, messages
from approvals.slack.answer_form import MAX_TEXT_CHARACTERS, AnswerForm
from approvals.slack.blocks import Block
from approvals.slack.payloads import Act, ModalReference
from approvals.slack.showing import Showing

REASON = "reason"


def rejecting(showing: Showing, reference: ModalReference) -> Block:
    """With an input whose block id is `REASON`."""
    reason = {
        "type": "input",
        "block_id": REASON,
        "optional": True,
        "label": blocks.plain("Reason"),
        "hint": blocks.plain("The agent is told this, so say what it should do instead."),
        "element": {
            "type": "plain_text_input",
            "action_id": "value",
            "multiline": True,
            "max_length": MAX_TEXT_CHARACTERS,
        },
    }
    verb = "Decline" if showing.row.is_question else "Reject"
    return _modal(Act.REJECT, verb, reference, [_about(showing), reason])


def answering(showing: Showing, form: AnswerForm, reference: ModalReference) -> Block:
    """With the form's inputs."""
    content = [_about(showing)]
    if not showing.row.is_question:
        content.append(blocks.note("The tool will not run. The agent gets your answer in its place."))
    if form.about:
        content.append(blocks.rich_text(blocks.paragraph(blocks.words(form.about))))
    return _modal(Act.ANSWER, "Answer", reference, [*content, *(field.block() for field in form.fields)])


def _about(showing: Showing) -> Block:
    """A modal covers the message that it was opened from."""
    return blocks.rich_text(messages.heading(showing.row), *messages.contents(showing))


def _modal(act: Act, verb: str, reference: ModalReference, content: list[Block]) -> Block:
    return {
        "type": "modal",
        "callback_id": act,
        "private_metadata": reference.model_dump_json(),
        "title": blocks.plain(verb),
        "submit": blocks.plain(verb),
        "close": blocks.plain("Cancel"),
        "blocks": content,
    }
