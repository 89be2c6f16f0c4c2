"""Link a Slack user to an account, whose decisions that user's clicks then are, and unlink them."""

import secrets
from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals.accounts import credentials, permissions
from approvals.audit import audit_log
from approvals.errors import Forbidden
from approvals.models import Account, AuditAction, Role, SlackInvitation, SlackLink
from sayso.errors import Conflict, NotFound

INVITATION_MINUTES = 10
PROVIDER_SIGN_IN_DAYS = 7


@dataclass(frozen=True, slots=True)
class Member:
    """A full member of the app's workspace. `email` is empty unless Slack has confirmed it."""

    team_id: str
    user_id: str
    label: str
    email: str = ""


def in_force() -> QuerySet[SlackLink]:
    """The links that have not been undone."""
    return SlackLink.objects.filter(unlinked_at=None)


def account_of(member: Member) -> Account | None:
    """The account that is linked, as it is now. Raises `Forbidden` if that may not decide."""
    link = in_force().select_related("account").filter(team_id=member.team_id, user_id=member.user_id).first()
    if link is None:
        return None
    account = link.account
    if not account.is_active:
        raise Forbidden(f"Your Sayso account, {account.username}, is deactivated.")
    permissions.require_reviewer(account)
    # Only a sign-in learns what the provider has taken away, and someone who decides in Slack would never need one.
    long_ago = timezone.now() - timedelta(days=PROVIDER_SIGN_IN_DAYS)
    is_overdue = account.last_login is None or account.last_login < long_ago
    if is_overdue and Account.objects.filter(pk=account.pk, socialaccount__isnull=False).exists():
        raise Forbidden(f"You last signed in to Sayso over {PROVIDER_SIGN_IN_DAYS} days ago. Sign in, and try again.")
    return account


@transaction.atomic
def link_by_email(member: Member) -> Account | None:
    """Link the one reviewer who is known to have this member's address, if they have never had a link."""
    # Outside ASCII, two addresses can be equal in lower case and belong to two people.
    if not (member.email and member.email.isascii()) or _is_linked(member):
        return account_of(member)
    # A provider's account takes its name from a claim that its holder may have typed. Any other was named by an admin.
    has_address = Q(verified_email__iexact=member.email) | Q(username__iexact=member.email, socialaccount=None)
    reviewers = Account.objects.filter(has_address, is_active=True, role__in=[Role.REVIEWER, Role.ADMIN]).distinct()
    found = [each for each in reviewers if (each.verified_email or each.username).isascii()]
    if len(found) != 1 or SlackLink.objects.filter(account=found[0]).exists():
        return None
    _link(found[0], member, "email")
    return account_of(member)


@transaction.atomic
def invite(member: Member) -> str:
    """A token with which to `accept`. Show it to that member alone."""
    now, token = timezone.now(), secrets.token_hex(24)
    SlackInvitation.objects.filter(expires_at__lt=now).delete()
    SlackInvitation.objects.create(
        digest=credentials.key_digest(token),
        team_id=member.team_id,
        user_id=member.user_id,
        label=member.label,
        expires_at=now + timedelta(minutes=INVITATION_MINUTES),
    )
    return token


def invited(token: str) -> Member:
    """Whom a token would link. Raises `NotFound`."""
    found = SlackInvitation.objects.filter(digest=credentials.key_digest(token), expires_at__gt=timezone.now()).first()
    if found is None:
        raise NotFound("This link has been used, or has expired. For a new one, click a call's button in Slack again.")
    return Member(found.team_id, found.user_id, found.label)


@transaction.atomic
def accept(by: Account, token: str) -> None:
    """Link the invited member to one's own account, in place of any other."""
    permissions.require_reviewer(by)
    member = invited(token)
    if _is_linked(member):
        raise Conflict("This Slack user is already linked to an account.")
    unlink(by, by)
    _link(by, member, "sign-in")


@transaction.atomic
def unlink(by: Account, account: Account) -> None:
    """From then on, only a sign-in links the account."""
    if by != account:
        permissions.require_admin(by, "unlink someone else's Slack user")
    for link in in_force().filter(account=account):
        SlackLink.objects.filter(pk=link.pk).update(unlinked_at=timezone.now())
        audit_log.append(
            AuditAction.SLACK_UNLINKED, None, by, account=account.username, team=link.team_id, user=link.user_id
        )


def _is_linked(member: Member) -> bool:
    return in_force().filter(team_id=member.team_id, user_id=member.user_id).exists()


def _link(account: Account, member: Member, how: str) -> None:
    SlackLink.objects.filter(account=account).delete()
    SlackLink.objects.create(account=account, team_id=member.team_id, user_id=member.user_id, label=member.label)
    SlackInvitation.objects.filter(team_id=member.team_id, user_id=member.user_id).delete()
    audit_log.append(
        AuditAction.SLACK_LINKED,
        None,
        account,
        account=account.username,
        team=member.team_id,
        user=member.user_id,
        how=how,
    )
