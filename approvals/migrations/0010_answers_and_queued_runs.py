"""Answers in a tool's place, runs that wait for their thread, and leases on another framework's threads."""

from typing import Any

from django.conf import settings
from django.db import migrations, models

import approvals.models.fields


def tell_people_of_answers(apps: Any, schema_editor: Any) -> None:
    """Those who read of decisions want answers too. A webhook's program may not know them, so it must ask."""
    for destination in apps.get_model("approvals", "Destination").objects.exclude(channel="webhook"):
        if "call.decided" in destination.topics:
            destination.topics = [*destination.topics, "call.answered"]
            destination.save(update_fields=["topics"])


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0009_mcp_calls"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="feedback",
            name="result_has_a_decider",
        ),
        migrations.RemoveConstraint(
            model_name="run",
            name="one_unfinished_run",
        ),
        migrations.AddField(
            model_name="decision",
            name="response",
            field=approvals.models.fields.ExactJSONField(null=True),
        ),
        migrations.AddField(
            model_name="feedback",
            name="response",
            field=approvals.models.fields.ExactJSONField(
                help_text="What stands in the tool's place, once it is ANSWERED", null=True
            ),
        ),
        migrations.AddField(
            model_name="feedback",
            name="response_schema",
            field=approvals.models.fields.ExactJSONField(
                help_text="For an answer in the tool's place. Without it, that is a text", null=True
            ),
        ),
        migrations.AddField(
            model_name="feedback",
            name="stored_results",
            field=approvals.models.fields.ExactJSONField(
                help_text="Those that its agent allows, if not the usual three", null=True
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="is_queued",
            field=models.BooleanField(
                default=False, help_text="Whether it has not begun, and has no checkpoint, since its thread was busy"
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="queued_input",
            field=approvals.models.fields.ExactJSONField(help_text="Its input, until it begins", null=True),
        ),
        migrations.AlterField(
            model_name="decision",
            name="is_void",
            field=models.BooleanField(
                default=False, help_text="Its giver lost the right before it was used, or has answered anew"
            ),
        ),
        migrations.AlterField(
            model_name="decision",
            name="result",
            field=models.CharField(
                choices=[
                    ("APPROVED", "APPROVED"),
                    ("REJECTED", "REJECTED"),
                    ("EDITED", "EDITED"),
                    ("ANSWERED", "ANSWERED"),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="feedback",
            name="result",
            field=models.CharField(
                blank=True,
                choices=[
                    ("APPROVED", "APPROVED"),
                    ("REJECTED", "REJECTED"),
                    ("EDITED", "EDITED"),
                    ("ANSWERED", "ANSWERED"),
                ],
                max_length=16,
            ),
        ),
        migrations.AddConstraint(
            model_name="feedback",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("decided_by", None), ("result", ""), ("source", "")),
                    models.Q(
                        ("decided_by__isnull", False),
                        ("result__in", ["APPROVED", "EDITED", "REJECTED", "ANSWERED"]),
                        ("source", "REVIEWER"),
                    ),
                    models.Q(
                        ("result__in", ["APPROVED", "REJECTED"]),
                        ("source", "RULE"),
                        models.Q(("rule", ""), _negated=True),
                    ),
                    models.Q(("result", "REJECTED"), ("source", "EXPIRY")),
                    _connector="OR",
                ),
                name="result_has_a_decider",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(
                    ("is_queued", False),
                    ("status__in", ["PENDING", "RUNNING", "VALIDATING", "INTERRUPTED"]),
                    models.Q(("kind", "SUBMITTED"), _negated=True),
                ),
                fields=("thread",),
                name="one_unfinished_run",
            ),
        ),
        migrations.CreateModel(
            name="ThreadLease",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "thread_digest",
                    models.CharField(help_text="Of the thread's id, which must not outlive an erasure", max_length=64),
                ),
                ("holder", models.UUIDField()),
                ("until", models.DateTimeField()),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False, on_delete=models.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("owner", "thread_digest"), name="one_lease_per_thread")]
            },
        ),
        migrations.RunPython(tell_people_of_answers),
    ]
