"""Pauses, their calls, what people decided on them, and what came of it."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from approvals.models.accounts import Account
from approvals.models.fields import ExactJSONField, choices
from approvals.models.threads import Checkpoint, Run, Thread
from sayso import ExecutionStatus, FeedbackResult


class InterruptionStatus(models.TextChoices):
    PENDING = "PENDING"
    DECIDED = "DECIDED"
    RESUMED = "RESUMED"
    CANCELLED = "CANCELLED"


OPEN = [InterruptionStatus.PENDING, InterruptionStatus.DECIDED]


class Interruption(models.Model):
    """One stored pause. `status` follows from the rest, and only `review.interruptions.changed` writes it."""

    uid = models.UUIDField(unique=True)
    thread = models.ForeignKey(Thread, models.CASCADE, related_name="interruptions")
    run = models.ForeignKey(Run, models.CASCADE, related_name="interruptions")
    checkpoint = models.OneToOneField(Checkpoint, models.CASCADE, related_name="interruption")
    node = models.TextField()
    agent = models.CharField(max_length=200)
    path = ExactJSONField(help_text="The agents that it is inside, outermost first, and then its own")
    is_parallel = models.BooleanField(default=False, help_text="Whether other branches may go on while it waits")
    replay_key = models.CharField(max_length=200, blank=True, help_text="Its submitter's name for it")
    automatically_approved = ExactJSONField(default=list)
    status = models.CharField(
        max_length=16, choices=InterruptionStatus, default=InterruptionStatus.PENDING, db_index=True
    )
    revision = models.PositiveIntegerField(default=1)
    created_at = models.DateTimeField(default=timezone.now)
    resumed_at = models.DateTimeField(null=True)
    cancelled_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.CheckConstraint(condition=Q(status__in=InterruptionStatus.values), name="interruption_status"),
            models.UniqueConstraint(
                fields=["thread", "replay_key"], condition=~Q(replay_key=""), name="one_per_replay_key"
            ),
        ]


class Feedback(models.Model):
    """One gated call. `arguments` are what is shown, and what runs."""

    interruption = models.ForeignKey(Interruption, models.CASCADE, related_name="feedbacks", db_index=False)
    call_id = models.TextField()
    name = models.CharField(max_length=200)
    arguments = ExactJSONField()
    original_arguments = ExactJSONField(null=True, help_text="The model's own, once a person has changed them")
    schema = ExactJSONField()
    description = ExactJSONField()
    facts = ExactJSONField()
    version = models.PositiveIntegerField(default=1)
    result = models.CharField(max_length=16, choices=choices(FeedbackResult), blank=True)
    reason = ExactJSONField(null=True)
    decided_by = models.ForeignKey(
        Account, models.PROTECT, to_field="username", null=True, related_name="+", db_index=False
    )

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["interruption", "call_id"], name="one_feedback_per_call"),
            models.CheckConstraint(
                condition=Q(result="", decided_by=None)
                | Q(result__in=[result.value for result in FeedbackResult], decided_by__isnull=False),
                name="result_has_a_decider",
            ),
        ]


class Decision(models.Model):
    """One reviewer's word on one version of one call. An edit keeps the arguments that it set."""

    feedback = models.ForeignKey(Feedback, models.CASCADE, related_name="decisions", db_index=False)
    by = models.ForeignKey(Account, models.PROTECT, to_field="username", related_name="decisions")
    version = models.PositiveIntegerField()
    result = models.CharField(max_length=16, choices=choices(FeedbackResult))
    arguments = ExactJSONField(null=True)
    reason = ExactJSONField(null=True)
    note = ExactJSONField(null=True)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["feedback", "version", "by"], name="one_decision_per_reviewer")]


class Execution(models.Model):
    """The claim and outcome of one call, gated or not. A claim that was found `NOT_RUN` stays, as history."""

    checkpoint = models.ForeignKey(Checkpoint, models.CASCADE, related_name="executions")
    call_id = models.TextField()
    feedback = models.ForeignKey(Feedback, models.CASCADE, null=True, related_name="executions")
    status = models.CharField(max_length=16, choices=choices(ExecutionStatus), db_index=True)
    output = ExactJSONField(default=str)
    is_delegated = models.BooleanField(default=False, help_text="A call to an agent, whose claim lasts through pauses")
    still_running = models.BooleanField(default=False)
    late_outcome = ExactJSONField(null=True, help_text="What the tool reported after a person had settled it")
    claim_id = models.UUIDField(null=True, help_text="Known only to its external claimer")
    lease_seconds = models.FloatField(null=True)
    lease_until = models.DateTimeField(null=True)
    voided_approval = ExactJSONField(null=True, help_text="What an external claim ran on, kept once it is NOT_RUN")
    claimed_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    settled_by = models.ForeignKey(
        Account, models.PROTECT, to_field="username", null=True, related_name="+", db_index=False
    )

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["checkpoint", "call_id"],
                condition=~Q(status=ExecutionStatus.NOT_RUN.value),
                name="one_claim_per_call",
            )
        ]
