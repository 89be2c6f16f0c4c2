"""Which process may run a thread whose graph is another framework's."""

from django.db import models

from approvals.models.accounts import Account


class ThreadLease(models.Model):
    """It is deleted when it is given up. One that is still there after `until` was cut off."""

    owner = models.ForeignKey(Account, models.CASCADE, related_name="+", db_index=False)
    thread_digest = models.CharField(max_length=64, help_text="Of the thread's id, which must not outlive an erasure")
    holder = models.UUIDField()
    until = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["owner", "thread_digest"], name="one_lease_per_thread")]
