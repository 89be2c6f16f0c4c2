"""Where notices go, and those that are on their way."""

from uuid import uuid4

from django.db import models
from django.db.models import Q
from django.utils import timezone

from approvals.models.fields import ExactJSONField
from approvals.models.interruptions import Interruption


class Topic(models.TextChoices):
    REQUESTED = "call.requested", "A new call"
    ESCALATED = "call.escalated", "An escalation"
    DECIDED = "call.decided", "A decision"
    # Apart from DECIDED, whose receivers may know only the results that let a tool run, and a rejection.
    ANSWERED = "call.answered", "An answer"
    UNKNOWN = "call.unknown", "An unknown outcome"


class Channel(models.TextChoices):
    EMAIL = "email", "Email"
    SLACK = "slack", "Slack"
    SLACK_APP = "slack-app", "Slack app"
    WEBHOOK = "webhook", "Webhook"


class Destination(models.Model):
    channel = models.CharField(max_length=16, choices=Channel)
    address = models.TextField(help_text="An email address, a URL or a Slack channel")
    group = models.CharField(max_length=150, blank=True, help_text="Empty for every call")
    topics = ExactJSONField()
    secret = models.CharField(max_length=100, blank=True, help_text="Signs a webhook")
    shows_details = models.BooleanField(default=False, help_text="Whether a Slack channel sees what calls contain")
    held_until = models.DateTimeField(null=True, help_text="Its receiver asked for nothing to be sent before this")
    stopped_at = models.DateTimeField(null=True, help_text="When its receiver answered that it is gone")


class Notice(models.Model):
    """One message to one destination. It is committed with the change that it tells of, and holds no secret."""

    uid = models.UUIDField(default=uuid4)
    destination = models.ForeignKey(Destination, models.CASCADE, related_name="notices")
    interruption = models.ForeignKey(Interruption, models.CASCADE, null=True, related_name="+")
    topic = models.CharField(max_length=32)
    data = ExactJSONField()
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(null=True, default=timezone.now, help_text="Null once it is sent, or given up")
    tries = models.PositiveSmallIntegerField(default=0)
    sent_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True, help_text="Why the last try failed")

    class Meta:
        indexes = [models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="notice_due")]
