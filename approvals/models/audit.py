"""The audit log."""

from django.db import models
from django.utils import timezone

from approvals.models.fields import ExactJSONField


class AuditAction(models.TextChoices):
    PAUSED = "PAUSED"
    DECIDED = "DECIDED"
    ASKED_ANEW = "ASKED_ANEW"
    VOIDED = "VOIDED"
    STANDING_GIVEN = "STANDING_GIVEN", "Gave a standing approval"
    STANDING_REVOKED = "STANDING_REVOKED", "Revoked a standing approval"
    ESCALATED = "ESCALATED"
    RESUMED = "RESUMED"
    CLAIMED = "CLAIMED"
    REPORTED = "REPORTED"
    SETTLED = "SETTLED"
    CANCELLED = "CANCELLED"
    RETRIED = "RETRIED"
    BRANCHED = "BRANCHED"
    EDITED_STATE = "EDITED_STATE"
    EXPORTED = "EXPORTED"
    ERASED = "ERASED"
    DELETED_CHECKPOINTS = "DELETED_CHECKPOINTS"
    RESTORED = "RESTORED"
    RULES_CHANGED = "RULES_CHANGED"
    DESTINATION_ADDED = "DESTINATION_ADDED"
    DESTINATION_REMOVED = "DESTINATION_REMOVED"
    ACCOUNT_ADDED = "ACCOUNT_ADDED"
    ACCOUNT_CHANGED = "ACCOUNT_CHANGED"
    GROUP_ADDED = "GROUP_ADDED"
    GROUP_REMOVED = "GROUP_REMOVED"
    KEY_ADDED = "KEY_ADDED"
    KEYS_REVOKED = "KEYS_REVOKED"
    SLACK_LINKED = "SLACK_LINKED"
    SLACK_UNLINKED = "SLACK_UNLINKED"


class AuditEntry(models.Model):
    """One act, committed with it. An entry refers to rows by id alone, so that it outlives them."""

    at = models.DateTimeField(default=timezone.now)
    action = models.CharField(max_length=32, choices=AuditAction, db_index=True)
    actor = models.CharField(max_length=150, blank=True, help_text="An account's name; empty for the server itself")
    run_uid = models.UUIDField(null=True, db_index=True)
    interruption_uid = models.UUIDField(null=True, db_index=True)
    details = ExactJSONField(default=dict)
    hash = models.CharField(max_length=64, help_text="Of this entry and the hash of the one before")
