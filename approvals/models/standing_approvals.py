"""Approvals that reviewers have given ahead, for later calls."""

from uuid import uuid4

from django.db import models
from django.db.models import F, Q

from approvals.models.accounts import Account
from approvals.models.fields import ExactJSONField
from approvals.models.interruptions import Interruption


class StandingScope(models.TextChoices):
    THREAD = "THREAD"
    OWNER = "OWNER"


class StandingApproval(models.Model):
    """It is for the owner, agent and tool of the call that it was given on, and is erased with that call's thread."""

    uid = models.UUIDField(default=uuid4, unique=True)
    by = models.ForeignKey(Account, models.PROTECT, to_field="username", related_name="+")
    interruption = models.ForeignKey(Interruption, models.CASCADE, related_name="standing_approvals")
    owner_name = models.CharField(max_length=150)
    tool = models.CharField(max_length=200)
    schema_digest = models.CharField(max_length=64, help_text="A tool whose parameters have changed is another tool")
    groups = ExactJSONField(help_text="Those that its call was routed to. Its giver must stay in one")
    scope = models.CharField(max_length=16, choices=StandingScope)
    same_arguments = ExactJSONField(help_text="What a later call must have too")
    is_exact = models.BooleanField(help_text="Whether a later call must have no other argument")
    when = ExactJSONField(null=True)
    max_uses = models.PositiveIntegerField(null=True)
    used = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField()
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["owner_name", "tool", "expires_at"], name="standing_by_tool")]
        constraints = [
            models.CheckConstraint(condition=Q(max_uses=None) | Q(used__lte=F("max_uses")), name="within_its_uses")
        ]
