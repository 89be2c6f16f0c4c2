"""A run's stream."""

from django.db import models

from approvals.models.threads import Run


class EventType(models.TextChoices):
    PROGRESS = "PROGRESS"
    TOKEN = "TOKEN"  # noqa: S105 - A model's, not a secret.
    NODE = "NODE"
    INTERRUPTION = "INTERRUPTION"
    WARNING = "WARNING"
    ITEM = "ITEM"
    RESULT = "RESULT"
    ERROR = "ERROR"
    COMPLETE = "COMPLETE"


class Event(models.Model):
    """One numbered entry in a run's stream. It is stored before any reader gets it."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="events", db_index=False)
    sequence = models.PositiveIntegerField()
    type = models.CharField(max_length=16, choices=EventType)
    response_id = models.UUIDField(null=True)
    payload = models.TextField(help_text="JSON, which is sent as it is")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "sequence"], name="one_event_per_number")]
