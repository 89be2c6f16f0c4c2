"""Threads, their runs and their checkpoints."""

from typing import Any
from uuid import uuid4

from django.db import models
from django.db.models import Q
from django.utils import timezone

from approvals.models.accounts import Account
from approvals.models.fields import ExactJSONField, choices
from sayso import Origin, Usage


class Thread(models.Model):
    """One conversation. Its head is the checkpoint with the highest sequence number."""

    owner = models.ForeignKey(Account, models.PROTECT, to_field="username", related_name="threads", db_index=False)
    name = models.CharField(max_length=200, help_text="The id that its owner knows it by")
    salt = models.UUIDField(default=uuid4, help_text="For the audit log's digests of what it holds")
    steered_by = ExactJSONField(default=list, help_text="Others who have started a run in it, branched it or edited it")
    carried_requesters = ExactJSONField(default=list, help_text="The `requestedBy` of runs that it has branched from")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["name"], name="thread_by_name"),
            models.Index(fields=["owner", "id"], name="thread_by_owner"),
        ]
        constraints = [models.UniqueConstraint(fields=["owner", "name"], name="thread_id_per_owner")]

    @property
    def askers(self) -> list[str]:
        """Those who had a hand in its calls, beside its owner and a run's own requester."""
        return [*self.steered_by, *self.carried_requesters]


class RunStatus(models.TextChoices):
    PENDING = "PENDING"
    RUNNING = "RUNNING"
    VALIDATING = "VALIDATING"
    INTERRUPTED = "INTERRUPTED"
    COMPLETED = "COMPLETED"
    FAILED = "FAILED"
    CANCELLED = "CANCELLED"


LEASED = [RunStatus.RUNNING, RunStatus.VALIDATING]
MOVING = [RunStatus.PENDING, *LEASED]
UNFINISHED = [*MOVING, RunStatus.INTERRUPTED]


class RunKind(models.TextChoices):
    """Where a run's agent is. All the runs of a thread are of one kind."""

    HOSTED = "HOSTED", "a hosted agent"
    SUBMITTED = "SUBMITTED", "an external agent that submits its calls"
    SAVED = "SAVED", "an external agent with a RemoteSaver"


class Run(models.Model):
    """One input, followed to its end. It lasts through pauses and restarts.

    Of an agent that only submits its calls the server sees no more than those, so each submission stands as a run.
    """

    kind = models.CharField(max_length=16, choices=RunKind, default=RunKind.HOSTED)
    uid = models.UUIDField(default=uuid4, unique=True)
    thread = models.ForeignKey(Thread, models.CASCADE, related_name="runs")
    agent = models.CharField(max_length=200)
    status = models.CharField(max_length=16, choices=RunStatus, default=RunStatus.PENDING, db_index=True)
    resumes_itself = models.BooleanField(default=True)
    title = models.TextField(blank=True, help_text="The start of its input, to know it by in a list")
    metadata = ExactJSONField(default=dict)
    requested_by = models.CharField(max_length=200, blank=True)
    result = ExactJSONField(null=True)
    error = ExactJSONField(null=True)
    raw_texts = ExactJSONField(null=True, help_text="The answers that failed validation, for admins")
    failed_at = models.UUIDField(null=True, help_text="The checkpoint whose next node failed, if that is known")
    retried_after = models.PositiveIntegerField(default=0, help_text="The last event before its latest retry")
    prompt_tokens = models.BigIntegerField(default=0)
    completion_tokens = models.BigIntegerField(default=0)
    total_tokens = models.BigIntegerField(default=0)
    cached_tokens = models.BigIntegerField(default=0)
    lease = models.UUIDField(null=True, help_text="Only the runner that holds this may write")
    lease_until = models.DateTimeField(
        null=True, help_text="When a worker or an external process, if silent, may be replaced"
    )
    runner = models.TextField(blank=True, help_text="The machine and process that last took it")
    tries = models.PositiveSmallIntegerField(default=0, help_text="Times taken up since it last made progress")
    has_gone_back = models.BooleanField(default=False, help_text="Whether it is a branch, or has been edited")
    was_restored = models.BooleanField(
        default=False, help_text="Whether it was under way in a backup, and so may have gone further than is recorded"
    )
    is_gateway = models.BooleanField(
        default=False, help_text="Whether the MCP gateway submitted it, so that the server named its agent and runs it"
    )
    is_queued = models.BooleanField(
        default=False, help_text="Whether it has not begun, and has no checkpoint, since its thread was busy"
    )
    queued_input = ExactJSONField(null=True, help_text="Its input, until it begins")
    queued_attachments = ExactJSONField(null=True, help_text="References to those that go with that input")
    reader = models.UUIDField(null=True, help_text="Stands for the stream whose closing may cancel it")
    trace = ExactJSONField(null=True, help_text="The headers of the span that its own spans go under")
    cancel_requested = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    finished_at = models.DateTimeField(null=True)
    owner_name = models.CharField(max_length=150, default="", help_text="Its thread's, so that a list needs no join")
    size = models.BigIntegerField(default=0, help_text="The bytes of metadata and state that its owner has sent")
    is_searchable = models.BooleanField(default=False, help_text="Whether its `SearchText` is up to date")

    class Meta:
        indexes = [
            models.Index(fields=["owner_name", "id"], name="run_by_owner"),
            models.Index(fields=["id"], condition=Q(is_searchable=False), name="run_to_index"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["thread"],
                condition=Q(status__in=UNFINISHED, is_queued=False) & ~Q(kind=RunKind.SUBMITTED),
                name="one_unfinished_run",
            ),
            models.CheckConstraint(condition=Q(status__in=RunStatus.values), name="run_status"),
            models.CheckConstraint(
                condition=Q(status__in=LEASED, lease__isnull=False)
                | (~Q(status__in=LEASED) & Q(lease=None))
                | ~Q(kind=RunKind.HOSTED),
                name="leased_while_running",
            ),
        ]

    @property
    def is_hosted(self) -> bool:
        return self.kind == RunKind.HOSTED

    @property
    def usage(self) -> Usage:
        return Usage(self.prompt_tokens, self.completion_tokens, self.total_tokens, cached_tokens=self.cached_tokens)

    @staticmethod
    def usage_columns(usage: Usage) -> dict[str, Any]:
        names = ("prompt_tokens", "completion_tokens", "total_tokens", "cached_tokens")
        return {name: int(getattr(usage, name)) for name in names}

    @property
    def is_finished(self) -> bool:
        return self.status not in UNFINISHED


class Checkpoint(models.Model):
    """What one node changed. A state is its checkpoint's changes, applied after those of its ancestors.

    One that belongs to a child, or to a branch of a fan-out, is in a lane under the checkpoint `host_id`.
    """

    id = models.UUIDField(primary_key=True)
    thread = models.ForeignKey(Thread, models.CASCADE, related_name="checkpoints", db_index=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="checkpoints")
    parent = models.ForeignKey("self", models.DO_NOTHING, null=True, related_name="+")
    sequence = models.PositiveIntegerField()
    node = models.TextField()
    agent = models.CharField(max_length=200)
    next_nodes = ExactJSONField(help_text="Empty once the run has ended")
    host_id = models.UUIDField(null=True)
    lane = ExactJSONField(null=True, help_text="Its slot, kind and path, and whether it is parallel")
    origin = models.CharField(max_length=8, choices=choices(Origin), default=Origin.NODE.value)
    changes = models.TextField(help_text="In the format of sayso.graph.codec")
    token_usage = ExactJSONField(null=True)
    cached_tokens = models.BigIntegerField(default=0)
    started_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["thread", "sequence"], name="one_checkpoint_per_number")]

    @property
    def usage(self) -> Usage | None:
        return Usage(*self.token_usage, cached_tokens=self.cached_tokens) if self.token_usage else None

    @property
    def slot(self) -> str:
        return self.lane["slot"] if self.lane else ""

    @property
    def path(self) -> list[str]:
        return self.lane["path"] if self.lane else [self.agent]

    @property
    def next(self) -> str | None:
        return self.next_nodes[0] if self.next_nodes else None
