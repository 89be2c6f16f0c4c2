"""What `SaysoCheckpointer` stores. `sayso.remote.langgraph_wire` describes its forms."""

from typing import TYPE_CHECKING, Any

from django.db import models
from django.utils import timezone

from approvals.models.accounts import Account
from approvals.models.fields import ExactJSONField

if TYPE_CHECKING:
    _TextField = models.TextField[str, str]
else:
    _TextField = models.TextField


class BytewiseTextField(_TextField):
    """A text that sorts as Python sorts it, whatever the database's language."""

    def db_type(self, connection: Any) -> str:
        return 'text COLLATE "C"' if connection.vendor == "postgresql" else "text"


class LangGraphThread(models.Model):
    """Its approvals are in the `Thread` of the same owner and name, if there is one.

    It is not that row, since a `Thread` always has a run and a head, and either of the two may come first.
    """

    owner = models.ForeignKey(Account, models.PROTECT, to_field="username", related_name="+", db_index=False)
    name = models.CharField(max_length=200)
    folded_name = models.TextField(help_text="For searches")
    checkpoint_count = models.PositiveIntegerField(default=0)
    revision = models.BigIntegerField(default=0, help_text="Goes up with each write")
    created_at = models.DateTimeField(default=timezone.now)
    written_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["owner", "name"], name="langgraph_thread_per_owner")]


class LangGraphCheckpoint(models.Model):
    """LangGraph orders them by `checkpoint_id`. `sequence` is the order in which they were stored."""

    thread = models.ForeignKey(LangGraphThread, models.CASCADE, related_name="checkpoints", db_index=False)
    sequence = models.PositiveIntegerField()
    namespace = models.TextField(blank=True)
    checkpoint_id = BytewiseTextField()
    parent_id = models.TextField(blank=True)
    contents = ExactJSONField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["thread", "namespace", "checkpoint_id"], name="langgraph_checkpoint_id"),
            models.UniqueConstraint(fields=["thread", "sequence"], name="langgraph_checkpoint_number"),
        ]


class LangGraphTask(models.Model):
    """One task's writes. They may be stored before their checkpoint, so they name it by its id."""

    thread = models.ForeignKey(LangGraphThread, models.CASCADE, related_name="tasks", db_index=False)
    namespace = models.TextField(blank=True)
    checkpoint_id = BytewiseTextField()
    task_id = models.TextField()
    writes = ExactJSONField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["thread", "checkpoint_id", "namespace", "task_id"], name="langgraph_task_id"
            )
        ]


class LangGraphPiece(models.Model):
    """A part of one or more values. No two threads share one, so erasing a thread takes all that it held."""

    thread = models.ForeignKey(LangGraphThread, models.CASCADE, related_name="pieces", db_index=False)
    digest = models.CharField(max_length=40)
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["thread", "digest"], name="langgraph_piece_digest")]
