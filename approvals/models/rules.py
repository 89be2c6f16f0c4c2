"""Every version of the rules."""

from django.db import models
from django.utils import timezone

from approvals.models.fields import ExactJSONField


class RuleSet(models.Model):
    """The one with the highest number is in force. None is ever changed."""

    text = ExactJSONField()
    digest = models.CharField(max_length=64)
    author = models.CharField(max_length=150, blank=True, help_text="Empty for a command")
    created_at = models.DateTimeField(default=timezone.now)
