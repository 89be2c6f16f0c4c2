"""What calls have taken from the rules' budgets."""

from django.db import models

from approvals.models.fields import ExactJSONField
from approvals.models.interruptions import Interruption


class Spending(models.Model):
    """One call's share of one budget. It outlives its thread, or erasing that would refill the budget."""

    rule = models.TextField(help_text="Its name, with the case folded")
    key_digest = models.CharField(max_length=64, help_text="Of the value of `per`")
    key = ExactJSONField(null=True, help_text="The start of that value, until its thread is erased")
    amount = models.TextField(help_text="A decimal. SQLite would round a column of numbers")
    at = models.DateTimeField(db_index=True, help_text="When the call was allowed, and then when it started")
    is_given_back = models.BooleanField(default=False, help_text="Whether the call surely never ran")
    interruption = models.ForeignKey(Interruption, models.SET_NULL, null=True, related_name="+")
    call_id = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["rule", "key_digest", "at"], name="spending_by_budget")]
