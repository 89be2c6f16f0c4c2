"""The Slack app's messages, and which Slack user is which account."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from approvals.models.accounts import Account
from approvals.models.interruptions import Feedback
from approvals.models.notices import Destination


class SlackMessage(models.Model):
    """One call's message in one channel. It outlives an erased call, until the message is due to be blanked."""

    destination = models.ForeignKey(Destination, models.CASCADE, related_name="+")
    feedback = models.ForeignKey(Feedback, models.SET_NULL, null=True, related_name="+")
    channel_id = models.CharField(max_length=64)
    ts = models.CharField(max_length=64, help_text="Slack's id for it in that channel")
    digest = models.CharField(max_length=64, help_text="Of what it shows")
    revision = models.PositiveIntegerField(
        null=True, help_text="The interruption's, when it was last followed. Null once the call cannot change"
    )

    class Meta:
        indexes = [models.Index(fields=["revision"], condition=Q(revision__isnull=False), name="slack_followed")]


class SlackLink(models.Model):
    """An account's Slack user. The row stays after an unlinking, so that an email does not link the account again."""

    account = models.OneToOneField(Account, models.CASCADE, related_name="slack_link")
    team_id = models.CharField(max_length=64)
    user_id = models.CharField(max_length=64)
    label = models.TextField(help_text="The user's name and email in Slack, when it was linked")
    linked_at = models.DateTimeField(default=timezone.now)
    unlinked_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["team_id", "user_id"], condition=Q(unlinked_at=None), name="one_account_per_slack_user"
            )
        ]


class SlackInvitation(models.Model):
    """Lets whoever signs in with it link one Slack user, once. Only its token's digest is stored."""

    digest = models.CharField(max_length=64, unique=True)
    team_id = models.CharField(max_length=64)
    user_id = models.CharField(max_length=64)
    label = models.TextField()
    expires_at = models.DateTimeField()
