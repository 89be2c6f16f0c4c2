"""What a linked reviewer's click or submitted modal does. A decision goes through `actions.deciding`, as any does."""

from dataclasses import dataclass
from functools import partial

from approvals.accounts import permissions
from approvals.accounts.reviewers import Reviewers
from approvals.actions import deciding, preparing, slack_links
from approvals.actions.slack_links import Member
from approvals.db import database, scopes
from approvals.errors import Forbidden
from approvals.models import Account, Destination, KeptAnswer
from approvals.runs import deadlines
from approvals.slack import api, modals
from approvals.slack.answer_form import AnswerForm
from approvals.slack.blocks import Block
from approvals.slack.payloads import Act, CallReference, Click, ModalReference, Submission
from approvals.slack.showing import Showing
from sayso import FeedbackResult
from sayso.decisions import Answer
from sayso.errors import Conflict, InvalidArguments, NotFound, ResultNotAllowed, StaleVersion


@dataclass(frozen=True, slots=True)
class Actor:
    """Who acts, and on what. `key` is the same for each delivery of one click."""

    member: Member
    account: Account
    reference: CallReference
    key: str


def is_done(actor: Actor) -> bool:
    """Whether an earlier delivery has been recorded, by any server."""
    return KeptAnswer.objects.filter(account=actor.account, key_digest=actor.key).exists()


async def click(actor: Actor, clicked: Click) -> None:
    """Decide, or open a modal. Raises `SaysoError` or `SlackFailure`."""
    act, _, option = clicked.actions[0].action_id.partition(":")
    showing = await database.read_before_writing(partial(_shown, actor, is_rejecting=act == Act.REJECT))
    if act == Act.APPROVE:
        await _decide(actor, showing, FeedbackResult.APPROVED)
    elif act == Act.CHOOSE:
        await _decide(actor, showing, FeedbackResult.ANSWERED, response=_form(showing).fields[0].read(option))
    elif act in (Act.REJECT, Act.ANSWER):
        view = await database.read_before_writing(partial(_modal, actor, showing, act, clicked.channel.id))
        await api.call("views.open", trigger_id=clicked.trigger_id, view=view)


async def submit(actor: Actor, submitted: Submission) -> None:
    """Reject or answer. Raises `SaysoError`; the faults of an `InvalidArguments` are by block id."""
    is_rejecting = submitted.view.callback_id == Act.REJECT
    showing = await database.read_before_writing(partial(_shown, actor, is_rejecting=is_rejecting))
    if is_rejecting:
        reason = submitted.entered.get(modals.REASON)
        await _decide(actor, showing, FeedbackResult.REJECTED, reason=reason.text if reason else None)
        return
    form = _form(showing)
    try:
        await _decide(actor, showing, FeedbackResult.ANSWERED, response=form.read(submitted.entered))
    except InvalidArguments as error:
        raise InvalidArguments(form.faults(error)) from None


def _shown(actor: Actor, *, is_rejecting: bool) -> Showing:
    """The call, if it is still the version that was shown. A decision checks that again, so the rest holds too."""
    reference = actor.reference
    try:
        interruption = permissions.interruption(actor.account, str(reference.interruption))
    except NotFound:
        raise NotFound("This call is for other reviewers, or has been erased.") from None
    row = interruption.feedbacks.filter(pk=reference.call).first()
    destination = Destination.objects.filter(pk=reference.destination).first()
    if row is None or destination is None:
        raise NotFound("Sayso no longer keeps this message up to date. Open the card instead.")
    if row.version != reference.version:
        raise StaleVersion("This call has changed since that message was written. Read it again.")
    showing = Showing(row, destination)
    if showing.obstacle and not is_rejecting:
        raise Forbidden(f"{showing.obstacle} It can be approved or answered only on its card.")
    return showing


def _modal(actor: Actor, showing: Showing, act: str, channel_id: str) -> Block:
    row = showing.row
    # The decision checks these too. They are here so that nobody fills in a modal for nothing.
    if row.result or row.interruption.cancelled_at:
        raise Conflict("This call no longer waits for a decision.")
    Reviewers.of([actor.account.username]).require_decider(actor.account, row, row.interruption)
    reference = ModalReference(**actor.reference.model_dump(), channel=channel_id)
    if act == Act.REJECT:
        return modals.rejecting(showing, reference)
    return modals.answering(showing, _form(showing), reference)


def _form(showing: Showing) -> AnswerForm:
    form = AnswerForm.of(showing)
    if form is None:
        raise ResultNotAllowed("This call cannot be answered in Slack. Open the card instead.")
    return form


async def _decide(
    actor: Actor, showing: Showing, result: FeedbackResult, *, reason: str | None = None, response: object = None
) -> None:
    uid = str(actor.reference.interruption)
    answer = Answer(showing.row.call_id, result, reason=reason, version=actor.reference.version, response=response)
    prepared = await preparing.prepare(actor.account, uid, [answer])
    async with deadlines.showing_why(uid):
        await database.write(partial(_record, actor, answer, prepared), scopes.of_interruption(uid), key=actor.key)


def _record(actor: Actor, answer: Answer, prepared: preparing.Prepared) -> None:
    # Checked afresh: the account may have been unlinked or deactivated since the click.
    account = slack_links.account_of(actor.member)
    if account is None or account != actor.account:
        raise Forbidden("Your Slack user is no longer linked to that account.")
    # Without this, a late repeat could give again an approval that has been voided since.
    if not is_done(actor):
        deciding.decide(account, str(actor.reference.interruption), [answer], prepared, via="slack")
        KeptAnswer.objects.create(account=account, key_digest=actor.key, is_final=True)
