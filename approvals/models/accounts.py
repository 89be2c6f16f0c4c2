"""Who may use the server."""

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone

from approvals.models.fields import ExactJSONField


class Role(models.TextChoices):
    NONE = "none", "No role"
    AGENT = "agent"
    REVIEWER = "reviewer"
    ADMIN = "admin"


class Account(AbstractUser):
    """A person or a program. Its name never changes, so other rows refer to it by that, and show it without a join."""

    role = models.CharField(max_length=16, choices=Role, default=Role.AGENT)
    known_emails = ExactJSONField(
        default=list, blank=True, help_text="All that its sign-in provider ever gave, verified or not. They only bar"
    )
    verified_email = models.CharField(
        max_length=254, blank=True, default="", help_text="What its provider vouched for at the last sign-in"
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(Lower("username"), name="account_name_in_any_case"),
            models.CheckConstraint(condition=models.Q(role__in=Role.values), name="account_role"),
        ]

    @property
    def can_review(self) -> bool:
        return self.role in (Role.REVIEWER, Role.ADMIN)

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN


class ApiKey(models.Model):
    """A key's SHA-256 digest, and enough of its start to tell it from the account's others."""

    account = models.ForeignKey(Account, models.CASCADE, related_name="keys")
    digest = models.CharField(max_length=64, unique=True)
    prefix = models.CharField(max_length=16)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True)
    last_used_at = models.DateTimeField(null=True)

    @property
    def is_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()


class KeptAnswer(models.Model):
    """The answer to a POST that carried an `Idempotency-Key`. It is not final while its request still waits."""

    account = models.ForeignKey(Account, models.CASCADE, related_name="+", db_index=False)
    key_digest = models.CharField(max_length=64)
    request_digest = models.CharField(max_length=64)
    body = models.TextField()
    is_final = models.BooleanField()
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["account", "key_digest"], name="one_answer_per_key")]
