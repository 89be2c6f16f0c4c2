"""Pauses, their calls, what people decided on them, and what came of it."""

from datetime import datetime, timedelta

from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Substr
from django.utils import timezone

from approvals.models.accounts import Account
from approvals.models.fields import ExactJSONField, choices
from approvals.models.terms import Terms
from approvals.models.threads import Checkpoint, Run, Thread
from sayso import DecisionSource, ExecutionStatus, FeedbackResult
from sayso.feedback import DEFAULT_RESULTS, QUESTION_RESULTS, read_results

# Some providers pack kilobytes into a call's id, which would not fit in an index of PostgreSQL's.
_CALL_KEY = Substr("call_id", 1, 600)
_DEFAULT_TERMS = Terms()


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
    audience = models.TextField(blank=True, help_text="Who sees it, as `accounts.visibility` writes that")
    past_audience = models.TextField(blank=True, help_text="All who ever could, so that their inboxes can be told")
    revision = models.PositiveIntegerField(default=1)
    created_at = models.DateTimeField(default=timezone.now)
    resumed_at = models.DateTimeField(null=True)
    cancelled_at = models.DateTimeField(null=True)
    trace = ExactJSONField(null=True, help_text="The headers of the span in which it was asked")
    owner_name = models.CharField(max_length=150, default="", help_text="Its thread's, so that a list needs no join")
    call_count = models.PositiveIntegerField(default=1, help_text="What it counts as while it waits")
    size = models.BigIntegerField(default=0, help_text="The bytes that it counts as while it waits")
    decided_microseconds = models.BigIntegerField(
        default=0, db_index=True, help_text="When it last stopped waiting, as a number, so that it can be a cursor"
    )
    is_unclaimed = models.BooleanField(default=False, help_text="Whether an external agent has an approval to use")
    is_searchable = models.BooleanField(default=False, help_text="Whether its `SearchText` is up to date")

    class Meta:
        indexes = [
            models.Index(fields=["status", "audience"], name="count_by_audience"),
            models.Index(fields=["owner_name", "id"], name="interruption_by_owner"),
            models.Index(fields=["id"], condition=Q(is_unclaimed=True), name="interruption_unclaimed"),
            models.Index(fields=["id"], condition=Q(is_searchable=False), name="interruption_to_index"),
        ]
        constraints = [
            models.CheckConstraint(condition=Q(status__in=InterruptionStatus.values), name="interruption_status"),
            models.UniqueConstraint(
                fields=["thread", "replay_key"], condition=~Q(replay_key=""), name="one_per_replay_key"
            ),
        ]

    @property
    def traceparent(self) -> str | None:
        return self.trace.get("traceparent") if self.trace else None


class Feedback(models.Model):
    """One gated call. `arguments` are what is shown, and what runs."""

    interruption = models.ForeignKey(Interruption, models.CASCADE, related_name="feedbacks", db_index=False)
    call_id = models.TextField()
    name = models.CharField(max_length=200)
    arguments = ExactJSONField()
    original_arguments = ExactJSONField(null=True, help_text="The model's own, once a person has changed them")
    schema = ExactJSONField()
    schema_flaw = ExactJSONField(null=True, help_text="What its schema cannot check in an edit, for the reviewer")
    description = ExactJSONField()
    facts = ExactJSONField()
    stored_results = ExactJSONField(null=True, help_text="Those that its agent allows, if not the usual three")
    response_schema = ExactJSONField(
        null=True, help_text="For an answer in the tool's place. Without it, that is a text"
    )
    response = ExactJSONField(null=True, help_text="What stands in the tool's place, once it is ANSWERED")
    examination = ExactJSONField(null=True, help_text="What the finders made of these arguments")
    is_warned = models.BooleanField(default=False, help_text="Whether that has a warning, so that lists can filter")
    version = models.PositiveIntegerField(default=1)
    result = models.CharField(max_length=16, choices=choices(FeedbackResult), blank=True)
    reason = ExactJSONField(null=True)
    decided_by = models.ForeignKey(
        Account, models.PROTECT, to_field="username", null=True, related_name="+", db_index=False
    )
    asked_at = models.DateTimeField(null=True, help_text="When its latest wait began")
    decided_at = models.DateTimeField(null=True)
    source = models.CharField(max_length=16, choices=choices(DecisionSource), blank=True)
    approvers = ExactJSONField(default=list, help_text="Who has approved this version")
    asked_anew = models.TextField(blank=True, help_text="Why this version was asked, if not for an edit")
    standing_uid = models.UUIDField(null=True, help_text="The standing approval that approved this version")
    over_budget = ExactJSONField(null=True, help_text="A sentence on each budget that it did not fit")
    rule = models.CharField(max_length=150, blank=True)
    stored_terms = ExactJSONField(default=dict, help_text="What its rule asks of a review, apart from the defaults")
    is_gated = models.BooleanField(default=True, help_text="Whether its agent itself asked for a review")
    is_escalated = models.BooleanField(default=False)
    judged_under = models.PositiveIntegerField(null=True, help_text="The version of the rules, while that may matter")
    due_at = models.DateTimeField(null=True, help_text="When it expires or, once approved, must have been claimed")

    class Meta:
        ordering = ["pk"]
        indexes = [
            models.Index(fields=["name"], name="call_by_tool"),
            models.Index(fields=["interruption"], condition=Q(is_warned=True), name="call_warned"),
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="call_due"),
            models.Index(fields=["judged_under"], condition=Q(judged_under__isnull=False), name="call_judged"),
        ]
        constraints = [
            models.UniqueConstraint(F("interruption"), _CALL_KEY, name="one_feedback_per_call"),
            models.CheckConstraint(
                condition=Q(result="", source="", decided_by=None)
                | Q(
                    result__in=["APPROVED", "EDITED", "REJECTED", "ANSWERED"],
                    source="REVIEWER",
                    decided_by__isnull=False,
                )
                | (Q(result__in=["APPROVED", "REJECTED"], source="RULE") & ~Q(rule=""))
                | Q(result="REJECTED", source="EXPIRY"),
                name="result_has_a_decider",
            ),
        ]

    @property
    def terms(self) -> Terms:
        return Terms.model_validate(self.stored_terms) if self.stored_terms else _DEFAULT_TERMS

    @terms.setter
    def terms(self, terms: Terms) -> None:
        self.stored_terms = terms.model_dump(exclude_defaults=True)

    @property
    def own_results(self) -> tuple[FeedbackResult, ...]:
        """Those that its agent allows."""
        return read_results(self.stored_results) if self.stored_results else DEFAULT_RESULTS

    @property
    def allowed_results(self) -> tuple[FeedbackResult, ...]:
        """Those that its rule allows too."""
        by_rule = self.terms.allowed_results
        if by_rule is None and self.stored_results is None:
            return DEFAULT_RESULTS
        allowed = {FeedbackResult.REJECTED, *(each for each in self.own_results if not by_rule or each in by_rule)}
        # To approve an edited call is to agree to the edit. Under a quorum, no edit could stand without that.
        if self.original_arguments is not None:
            allowed.discard(FeedbackResult.APPROVED)
            if FeedbackResult.EDITED in allowed:
                allowed.add(FeedbackResult.APPROVED)
        return read_results(allowed)

    @property
    def is_question(self) -> bool:
        """Whether its agent wants an answer, and has no tool to run."""
        return self.own_results == QUESTION_RESULTS

    @property
    def groups(self) -> list[str]:
        """Those that it is routed to, or none for any reviewer. An escalation adds to them."""
        terms = self.terms
        return terms.groups + terms.escalate_to if terms.groups and self.is_escalated else terms.groups

    @property
    def use_by(self) -> datetime | None:
        """When its approval lapses, if it is not claimed."""
        seconds = self.terms.use_within_seconds
        if seconds and self.decided_at and self.result in (FeedbackResult.APPROVED, FeedbackResult.EDITED):
            return self.decided_at + timedelta(seconds=seconds)
        return None


class Decision(models.Model):
    """One reviewer's word on one version of one call. An edit keeps its arguments, and an answer its response."""

    feedback = models.ForeignKey(Feedback, models.CASCADE, related_name="decisions")
    by = models.ForeignKey(Account, models.PROTECT, to_field="username", related_name="decisions")
    version = models.PositiveIntegerField()
    result = models.CharField(max_length=16, choices=choices(FeedbackResult))
    arguments = ExactJSONField(null=True)
    response = ExactJSONField(null=True)
    reason = ExactJSONField(null=True)
    note = ExactJSONField(null=True)
    is_void = models.BooleanField(
        default=False, help_text="Its giver lost the right before it was used, or has answered anew"
    )
    standing_uid = models.UUIDField(null=True, help_text="The standing approval by which it was given")
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]
        indexes = [
            models.Index(fields=["standing_uid"], condition=Q(standing_uid__isnull=False), name="decision_ahead")
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["feedback", "version", "by", "result"],
                condition=Q(is_void=False),
                name="one_decision_per_reviewer",
            )
        ]


class Execution(models.Model):
    """The claim and outcome of one call, gated or not. A claim that was found `NOT_RUN` stays, as history."""

    checkpoint = models.ForeignKey(Checkpoint, models.CASCADE, related_name="executions")
    call_id = models.TextField()
    feedback = models.ForeignKey(Feedback, models.CASCADE, null=True, related_name="executions")
    status = models.CharField(max_length=16, choices=choices(ExecutionStatus), db_index=True)
    output = ExactJSONField(default=str)
    attachments = ExactJSONField(null=True, help_text="References to the images and files that its tool gave")
    unreviewed = ExactJSONField(
        null=True, help_text="A hosted call that no person was asked about, as the rules saw it"
    )
    unreviewed_tool = models.CharField(max_length=200, blank=True, help_text="Its name, to find repeats by")
    is_delegated = models.BooleanField(default=False, help_text="A call to an agent, whose claim lasts through pauses")
    still_running = models.BooleanField(default=False)
    late_outcome = ExactJSONField(null=True, help_text="What the tool reported after a person had settled it")
    claim_id = models.UUIDField(null=True, help_text="Known only to its external claimer")
    lease_seconds = models.FloatField(null=True)
    lease_until = models.DateTimeField(null=True)
    voided_approval = ExactJSONField(null=True, help_text="What the claim ran on, kept once it is NOT_RUN")
    claimed_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    settled_by = models.ForeignKey(
        Account, models.PROTECT, to_field="username", null=True, related_name="+", db_index=False
    )

    class Meta:
        ordering = ["pk"]
        indexes = [models.Index(fields=["unreviewed_tool"], name="execution_by_tool")]
        constraints = [
            models.UniqueConstraint(
                F("checkpoint"),
                _CALL_KEY,
                condition=~Q(status=ExecutionStatus.NOT_RUN.value),
                name="one_claim_per_call",
            )
        ]
