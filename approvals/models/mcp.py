"""What Sayso keeps of a call to an MCP server, beside its interruption, and of that server's tools."""

from django.db import models
from django.db.models import Q

from approvals.models.fields import ExactJSONField
from approvals.models.interruptions import Interruption


class McpCall(models.Model):
    """Until it is delivered, a request with the same `join_key` joins it."""

    THREAD_PREFIX = "mcp-"
    """Each call has a thread of its own, whose name begins with this."""

    interruption = models.OneToOneField(Interruption, models.CASCADE, related_name="mcp_call")
    join_key = models.CharField(max_length=64, help_text="A digest of its account, server, tool and arguments")
    definition_digest = models.CharField(max_length=64, help_text="Of the tool's definition, as its card shows it")
    reply = ExactJSONField(null=True, help_text="What the MCP server answered, whole")
    handed_out_at = models.DateTimeField(null=True, help_text="When a gate last took its answer for a caller")
    is_delivered = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["join_key"], condition=Q(is_delivered=False), name="one_call_to_join")
        ]


class McpTool(models.Model):
    """A tool's definition as a person last approved a call to it or, before that, as it was first seen."""

    key = models.CharField(max_length=64, unique=True, help_text="A digest of its server and its name")
    definition = ExactJSONField()
