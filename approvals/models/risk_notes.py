"""A model's opinion of a gated call."""

from django.db import models

from approvals.models.fields import ExactJSONField
from approvals.models.interruptions import Feedback


class NoteStatus(models.TextChoices):
    RATING = "RATING"
    EXPLAINING = "EXPLAINING"
    DONE = "DONE"
    FAILED = "FAILED"
    SKIPPED = "SKIPPED"


UNWRITTEN = [NoteStatus.RATING, NoteStatus.EXPLAINING]


class RiskNote(models.Model):
    """It is about the call as the agent first made it. Nothing that decides or runs a call reads this table."""

    feedback = models.OneToOneField(Feedback, models.CASCADE, primary_key=True, related_name="risk_note")
    model = models.CharField(max_length=200)
    status = models.CharField(max_length=16, choices=NoteStatus, default=NoteStatus.RATING, db_index=True)
    level = models.CharField(max_length=16, blank=True)
    reasons = ExactJSONField(default=list)
    explanation = ExactJSONField(default=str)
