"""The bytes of the images and files that messages carry."""

from django.db import models

from approvals.models.threads import Run, Thread


class Attachment(models.Model):
    """Stored once for its thread. Its name and its type are in each message that refers to it."""

    thread = models.ForeignKey(Thread, models.CASCADE, related_name="attachments")
    run = models.ForeignKey(Run, models.CASCADE, related_name="+", help_text="The first that had it")
    digest = models.CharField(max_length=64, help_text="The SHA-256 of its bytes, which is its id")
    size = models.PositiveIntegerField()
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["digest", "thread"], name="one_attachment_per_digest")]
