"""Approvals that are given ahead, and what calls have taken from budgets."""

import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import approvals.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0013_slack"),
    ]

    operations = [
        migrations.CreateModel(
            name="Spending",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("rule", models.TextField(help_text="Its name, with the case folded")),
                ("key_digest", models.CharField(help_text="Of the value of `per`", max_length=64)),
                (
                    "key",
                    approvals.models.fields.ExactJSONField(
                        help_text="The start of that value, until its thread is erased", null=True
                    ),
                ),
                ("amount", models.TextField(help_text="A decimal. SQLite would round a column of numbers")),
                (
                    "at",
                    models.DateTimeField(
                        db_index=True, help_text="When the call was allowed, and then when it started"
                    ),
                ),
                ("is_given_back", models.BooleanField(default=False, help_text="Whether the call surely never ran")),
                ("call_id", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="StandingApproval",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uid", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("owner_name", models.CharField(max_length=150)),
                ("tool", models.CharField(max_length=200)),
                (
                    "schema_digest",
                    models.CharField(help_text="A tool whose parameters have changed is another tool", max_length=64),
                ),
                (
                    "groups",
                    approvals.models.fields.ExactJSONField(
                        help_text="Those that its call was routed to. Its giver must stay in one"
                    ),
                ),
                ("scope", models.CharField(choices=[("THREAD", "Thread"), ("OWNER", "Owner")], max_length=16)),
                ("same_arguments", approvals.models.fields.ExactJSONField(help_text="What a later call must have too")),
                ("is_exact", models.BooleanField(help_text="Whether a later call must have no other argument")),
                ("when", approvals.models.fields.ExactJSONField(null=True)),
                ("max_uses", models.PositiveIntegerField(null=True)),
                ("used", models.PositiveIntegerField(default=0)),
                ("created_at", models.DateTimeField()),
                ("expires_at", models.DateTimeField()),
                ("revoked_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name="decision",
            name="standing_uid",
            field=models.UUIDField(help_text="The standing approval by which it was given", null=True),
        ),
        migrations.AddField(
            model_name="feedback",
            name="over_budget",
            field=approvals.models.fields.ExactJSONField(
                help_text="A sentence on each budget that it did not fit", null=True
            ),
        ),
        migrations.AddField(
            model_name="feedback",
            name="standing_uid",
            field=models.UUIDField(help_text="The standing approval that approved this version", null=True),
        ),
        migrations.AlterField(
            model_name="auditentry",
            name="action",
            field=models.CharField(
                choices=[
                    ("PAUSED", "Paused"),
                    ("DECIDED", "Decided"),
                    ("ASKED_ANEW", "Asked Anew"),
                    ("VOIDED", "Voided"),
                    ("STANDING_GIVEN", "Gave a standing approval"),
                    ("STANDING_REVOKED", "Revoked a standing approval"),
                    ("ESCALATED", "Escalated"),
                    ("RESUMED", "Resumed"),
                    ("CLAIMED", "Claimed"),
                    ("REPORTED", "Reported"),
                    ("SETTLED", "Settled"),
                    ("CANCELLED", "Cancelled"),
                    ("RETRIED", "Retried"),
                    ("BRANCHED", "Branched"),
                    ("EDITED_STATE", "Edited State"),
                    ("EXPORTED", "Exported"),
                    ("ERASED", "Erased"),
                    ("DELETED_CHECKPOINTS", "Deleted Checkpoints"),
                    ("RESTORED", "Restored"),
                    ("RULES_CHANGED", "Rules Changed"),
                    ("DESTINATION_ADDED", "Destination Added"),
                    ("DESTINATION_REMOVED", "Destination Removed"),
                    ("ACCOUNT_ADDED", "Account Added"),
                    ("ACCOUNT_CHANGED", "Account Changed"),
                    ("GROUP_ADDED", "Group Added"),
                    ("GROUP_REMOVED", "Group Removed"),
                    ("KEY_ADDED", "Key Added"),
                    ("KEYS_REVOKED", "Keys Revoked"),
                    ("SLACK_LINKED", "Slack Linked"),
                    ("SLACK_UNLINKED", "Slack Unlinked"),
                ],
                db_index=True,
                max_length=32,
            ),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(
                condition=models.Q(("standing_uid__isnull", False)), fields=["standing_uid"], name="decision_ahead"
            ),
        ),
        migrations.AddField(
            model_name="spending",
            name="interruption",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="approvals.interruption"
            ),
        ),
        migrations.AddField(
            model_name="standingapproval",
            name="by",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
                to_field="username",
            ),
        ),
        migrations.AddField(
            model_name="standingapproval",
            name="interruption",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="standing_approvals",
                to="approvals.interruption",
            ),
        ),
        migrations.AddIndex(
            model_name="spending",
            index=models.Index(fields=["rule", "key_digest", "at"], name="spending_by_budget"),
        ),
        migrations.AddIndex(
            model_name="standingapproval",
            index=models.Index(fields=["owner_name", "tool", "expires_at"], name="standing_by_tool"),
        ),
        migrations.AddConstraint(
            model_name="standingapproval",
            constraint=models.CheckConstraint(
                condition=models.Q(("max_uses", None), ("used__lte", models.F("max_uses")), _connector="OR"),
                name="within_its_uses",
            ),
        ),
    ]
