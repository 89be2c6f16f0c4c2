import uuid

import django.contrib.auth.models
import django.contrib.auth.validators
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import approvals.models.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("PAUSED", "Paused"),
                            ("DECIDED", "Decided"),
                            ("ASKED_ANEW", "Asked Anew"),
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
                            ("RULES_CHANGED", "Rules Changed"),
                            ("DESTINATION_ADDED", "Destination Added"),
                            ("DESTINATION_REMOVED", "Destination Removed"),
                            ("ACCOUNT_ADDED", "Account Added"),
                            ("ACCOUNT_CHANGED", "Account Changed"),
                            ("GROUP_ADDED", "Group Added"),
                            ("GROUP_REMOVED", "Group Removed"),
                            ("KEY_ADDED", "Key Added"),
                            ("KEYS_REVOKED", "Keys Revoked"),
                        ],
                        db_index=True,
                        max_length=32,
                    ),
                ),
                (
                    "actor",
                    models.CharField(
                        blank=True, help_text="An account's name; empty for the server itself", max_length=150
                    ),
                ),
                ("run_uid", models.UUIDField(db_index=True, null=True)),
                ("interruption_uid", models.UUIDField(db_index=True, null=True)),
                ("details", approvals.models.fields.ExactJSONField(default=dict)),
                ("hash", models.CharField(help_text="Of this entry and the hash of the one before", max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name="Destination",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "channel",
                    models.CharField(
                        choices=[("email", "Email"), ("slack", "Slack"), ("webhook", "Webhook")], max_length=16
                    ),
                ),
                ("address", models.TextField(help_text="An email address or a URL")),
                ("group", models.CharField(blank=True, help_text="Empty for every call", max_length=150)),
                ("topics", approvals.models.fields.ExactJSONField()),
                ("secret", models.CharField(blank=True, help_text="Signs a webhook", max_length=100)),
            ],
        ),
        migrations.CreateModel(
            name="Feedback",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("call_id", models.TextField()),
                ("name", models.CharField(max_length=200)),
                ("arguments", approvals.models.fields.ExactJSONField()),
                (
                    "original_arguments",
                    approvals.models.fields.ExactJSONField(
                        help_text="The model's own, once a person has changed them", null=True
                    ),
                ),
                ("schema", approvals.models.fields.ExactJSONField()),
                ("description", approvals.models.fields.ExactJSONField()),
                ("facts", approvals.models.fields.ExactJSONField()),
                ("version", models.PositiveIntegerField(default=1)),
                (
                    "result",
                    models.CharField(
                        blank=True,
                        choices=[("APPROVED", "APPROVED"), ("REJECTED", "REJECTED"), ("EDITED", "EDITED")],
                        max_length=16,
                    ),
                ),
                ("reason", approvals.models.fields.ExactJSONField(null=True)),
                ("decided_at", models.DateTimeField(null=True)),
                (
                    "source",
                    models.CharField(
                        blank=True,
                        choices=[("REVIEWER", "REVIEWER"), ("RULE", "RULE"), ("EXPIRY", "EXPIRY")],
                        max_length=16,
                    ),
                ),
                (
                    "approvers",
                    approvals.models.fields.ExactJSONField(default=list, help_text="Who has approved this version"),
                ),
                (
                    "asked_anew",
                    models.TextField(blank=True, help_text="Why this version was asked, if not for an edit"),
                ),
                ("rule", models.CharField(blank=True, max_length=150)),
                (
                    "stored_terms",
                    approvals.models.fields.ExactJSONField(
                        default=dict, help_text="What its rule asks of a review, apart from the defaults"
                    ),
                ),
                (
                    "is_gated",
                    models.BooleanField(default=True, help_text="Whether its agent itself asked for a review"),
                ),
                ("is_escalated", models.BooleanField(default=False)),
                (
                    "judged_under",
                    models.PositiveIntegerField(help_text="The version of the rules, while that may matter", null=True),
                ),
                (
                    "due_at",
                    models.DateTimeField(
                        help_text="When it expires or, once approved, must have been claimed", null=True
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="RuleSet",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", approvals.models.fields.ExactJSONField()),
                ("digest", models.CharField(max_length=64)),
                ("author", models.CharField(blank=True, help_text="Empty for a command", max_length=150)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("HOSTED", "a hosted agent"),
                            ("SUBMITTED", "an external agent that submits its calls"),
                            ("SAVED", "an external agent with a RemoteSaver"),
                        ],
                        default="HOSTED",
                        max_length=16,
                    ),
                ),
                ("uid", models.UUIDField(default=uuid.uuid4, unique=True)),
                ("agent", models.CharField(max_length=200)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("PENDING", "Pending"),
                            ("RUNNING", "Running"),
                            ("VALIDATING", "Validating"),
                            ("INTERRUPTED", "Interrupted"),
                            ("COMPLETED", "Completed"),
                            ("FAILED", "Failed"),
                            ("CANCELLED", "Cancelled"),
                        ],
                        db_index=True,
                        default="PENDING",
                        max_length=16,
                    ),
                ),
                ("resumes_itself", models.BooleanField(default=True)),
                ("title", models.TextField(blank=True, help_text="The start of its input, to know it by in a list")),
                ("metadata", approvals.models.fields.ExactJSONField(default=dict)),
                ("requested_by", models.CharField(blank=True, max_length=200)),
                ("result", approvals.models.fields.ExactJSONField(null=True)),
                ("error", approvals.models.fields.ExactJSONField(null=True)),
                (
                    "raw_texts",
                    approvals.models.fields.ExactJSONField(
                        help_text="The answers that failed validation, for admins", null=True
                    ),
                ),
                (
                    "retried_after",
                    models.PositiveIntegerField(default=0, help_text="The last event before its latest retry"),
                ),
                ("prompt_tokens", models.BigIntegerField(default=0)),
                ("completion_tokens", models.BigIntegerField(default=0)),
                ("total_tokens", models.BigIntegerField(default=0)),
                ("lease", models.UUIDField(help_text="Only the runner that holds this may write", null=True)),
                (
                    "lease_until",
                    models.DateTimeField(
                        help_text="When a worker or an external process, if silent, may be replaced", null=True
                    ),
                ),
                (
                    "tries",
                    models.PositiveSmallIntegerField(default=0, help_text="Times taken up since it last made progress"),
                ),
                (
                    "has_gone_back",
                    models.BooleanField(default=False, help_text="Whether it is a branch, or has been edited"),
                ),
                ("cancel_requested", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Account",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                (
                    "is_superuser",
                    models.BooleanField(
                        default=False,
                        help_text="Designates that this user has all permissions without explicitly assigning them.",
                        verbose_name="superuser status",
                    ),
                ),
                (
                    "username",
                    models.CharField(
                        error_messages={"unique": "A user with that username already exists."},
                        help_text="Required. 150 characters or fewer. Letters, digits and @/./+/-/_ only.",
                        max_length=150,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                        verbose_name="username",
                    ),
                ),
                ("first_name", models.CharField(blank=True, max_length=150, verbose_name="first name")),
                ("last_name", models.CharField(blank=True, max_length=150, verbose_name="last name")),
                ("email", models.EmailField(blank=True, max_length=254, verbose_name="email address")),
                (
                    "is_staff",
                    models.BooleanField(
                        default=False,
                        help_text="Designates whether the user can log into this admin site.",
                        verbose_name="staff status",
                    ),
                ),
                (
                    "is_active",
                    models.BooleanField(
                        default=True,
                        help_text="Designates whether this user should be treated as active. Unselect this instead of deleting accounts.",
                        verbose_name="active",
                    ),
                ),
                ("date_joined", models.DateTimeField(default=django.utils.timezone.now, verbose_name="date joined")),
                (
                    "role",
                    models.CharField(
                        choices=[("none", "No role"), ("agent", "Agent"), ("reviewer", "Reviewer"), ("admin", "Admin")],
                        default="agent",
                        max_length=16,
                    ),
                ),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True,
                        help_text="The groups this user belongs to. A user will get all permissions granted to each of their groups.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.group",
                        verbose_name="groups",
                    ),
                ),
                (
                    "user_permissions",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Specific permissions for this user.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.permission",
                        verbose_name="user permissions",
                    ),
                ),
            ],
            managers=[
                ("objects", django.contrib.auth.models.UserManager()),
            ],
        ),
        migrations.CreateModel(
            name="ApiKey",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("prefix", models.CharField(max_length=16)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "account",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="keys", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Checkpoint",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("sequence", models.PositiveIntegerField()),
                ("node", models.TextField()),
                ("agent", models.CharField(max_length=200)),
                ("next_nodes", approvals.models.fields.ExactJSONField(help_text="Empty once the run has ended")),
                ("host_id", models.UUIDField(null=True)),
                (
                    "lane",
                    approvals.models.fields.ExactJSONField(
                        help_text="Its slot, kind and path, and whether it is parallel", null=True
                    ),
                ),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("NODE", "NODE"),
                            ("ENTRY", "ENTRY"),
                            ("BRANCH", "BRANCH"),
                            ("EDIT", "EDIT"),
                            ("CARRIED", "CARRIED"),
                        ],
                        default="NODE",
                        max_length=8,
                    ),
                ),
                ("changes", models.TextField(help_text="In the format of sayso.graph.codec")),
                ("token_usage", approvals.models.fields.ExactJSONField(null=True)),
                ("started_at", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField()),
                (
                    "parent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="approvals.checkpoint",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="checkpoints", to="approvals.run"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RiskNote",
            fields=[
                (
                    "feedback",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="risk_note",
                        serialize=False,
                        to="approvals.feedback",
                    ),
                ),
                ("model", models.CharField(max_length=200)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("RATING", "Rating"),
                            ("EXPLAINING", "Explaining"),
                            ("DONE", "Done"),
                            ("FAILED", "Failed"),
                            ("SKIPPED", "Skipped"),
                        ],
                        db_index=True,
                        default="RATING",
                        max_length=16,
                    ),
                ),
                ("level", models.CharField(blank=True, max_length=16)),
                ("reasons", approvals.models.fields.ExactJSONField(default=list)),
                ("explanation", approvals.models.fields.ExactJSONField(default=str)),
            ],
        ),
        migrations.AddField(
            model_name="feedback",
            name="decided_by",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
                to_field="username",
            ),
        ),
        migrations.CreateModel(
            name="Execution",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("call_id", models.TextField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("CLAIMED", "CLAIMED"),
                            ("SUCCEEDED", "SUCCEEDED"),
                            ("FAILED", "FAILED"),
                            ("UNKNOWN", "UNKNOWN"),
                            ("NOT_RUN", "NOT_RUN"),
                        ],
                        db_index=True,
                        max_length=16,
                    ),
                ),
                ("output", approvals.models.fields.ExactJSONField(default=str)),
                (
                    "unreviewed",
                    approvals.models.fields.ExactJSONField(
                        help_text="A hosted call that no person was asked about, as the rules saw it", null=True
                    ),
                ),
                (
                    "is_delegated",
                    models.BooleanField(
                        default=False, help_text="A call to an agent, whose claim lasts through pauses"
                    ),
                ),
                ("still_running", models.BooleanField(default=False)),
                (
                    "late_outcome",
                    approvals.models.fields.ExactJSONField(
                        help_text="What the tool reported after a person had settled it", null=True
                    ),
                ),
                ("claim_id", models.UUIDField(help_text="Known only to its external claimer", null=True)),
                ("lease_seconds", models.FloatField(null=True)),
                ("lease_until", models.DateTimeField(null=True)),
                (
                    "voided_approval",
                    approvals.models.fields.ExactJSONField(
                        help_text="What the claim ran on, kept once it is NOT_RUN", null=True
                    ),
                ),
                ("claimed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "checkpoint",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="executions",
                        to="approvals.checkpoint",
                    ),
                ),
                (
                    "settled_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        to_field="username",
                    ),
                ),
                (
                    "feedback",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="executions",
                        to="approvals.feedback",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("version", models.PositiveIntegerField()),
                (
                    "result",
                    models.CharField(
                        choices=[("APPROVED", "APPROVED"), ("REJECTED", "REJECTED"), ("EDITED", "EDITED")],
                        max_length=16,
                    ),
                ),
                ("arguments", approvals.models.fields.ExactJSONField(null=True)),
                ("reason", approvals.models.fields.ExactJSONField(null=True)),
                ("note", approvals.models.fields.ExactJSONField(null=True)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="decisions",
                        to=settings.AUTH_USER_MODEL,
                        to_field="username",
                    ),
                ),
                (
                    "feedback",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="decisions",
                        to="approvals.feedback",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Interruption",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uid", models.UUIDField(unique=True)),
                ("node", models.TextField()),
                ("agent", models.CharField(max_length=200)),
                (
                    "path",
                    approvals.models.fields.ExactJSONField(
                        help_text="The agents that it is inside, outermost first, and then its own"
                    ),
                ),
                (
                    "is_parallel",
                    models.BooleanField(default=False, help_text="Whether other branches may go on while it waits"),
                ),
                ("replay_key", models.CharField(blank=True, help_text="Its submitter's name for it", max_length=200)),
                ("automatically_approved", approvals.models.fields.ExactJSONField(default=list)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("PENDING", "Pending"),
                            ("DECIDED", "Decided"),
                            ("RESUMED", "Resumed"),
                            ("CANCELLED", "Cancelled"),
                        ],
                        db_index=True,
                        default="PENDING",
                        max_length=16,
                    ),
                ),
                ("audience", models.TextField(blank=True, help_text="Who sees it, as `review.audiences` writes that")),
                (
                    "past_audience",
                    models.TextField(blank=True, help_text="All who ever could, so that their inboxes can be told"),
                ),
                ("revision", models.PositiveIntegerField(default=1)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("resumed_at", models.DateTimeField(null=True)),
                ("cancelled_at", models.DateTimeField(null=True)),
                (
                    "checkpoint",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="interruption",
                        to="approvals.checkpoint",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="interruptions", to="approvals.run"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="feedback",
            name="interruption",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="feedbacks",
                to="approvals.interruption",
            ),
        ),
        migrations.CreateModel(
            name="KeptAnswer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key_digest", models.CharField(max_length=64)),
                ("request_digest", models.CharField(max_length=64)),
                ("body", models.TextField()),
                ("is_final", models.BooleanField()),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                (
                    "account",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uid", models.UUIDField(default=uuid.uuid4)),
                ("topic", models.CharField(max_length=32)),
                ("data", approvals.models.fields.ExactJSONField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="Null once it is sent, or given up", null=True
                    ),
                ),
                ("tries", models.PositiveSmallIntegerField(default=0)),
                ("sent_at", models.DateTimeField(null=True)),
                ("error", models.TextField(blank=True, help_text="Why the last try failed")),
                (
                    "destination",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="notices", to="approvals.destination"
                    ),
                ),
                (
                    "interruption",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="approvals.interruption",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sequence", models.PositiveIntegerField()),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("PROGRESS", "Progress"),
                            ("TOKEN", "Token"),
                            ("NODE", "Node"),
                            ("INTERRUPTION", "Interruption"),
                            ("WARNING", "Warning"),
                            ("ITEM", "Item"),
                            ("RESULT", "Result"),
                            ("ERROR", "Error"),
                            ("COMPLETE", "Complete"),
                        ],
                        max_length=16,
                    ),
                ),
                ("response_id", models.UUIDField(null=True)),
                ("payload", models.TextField(help_text="JSON, which is sent as it is")),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="approvals.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Thread",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(help_text="The id that its owner knows it by", max_length=200)),
                (
                    "salt",
                    models.UUIDField(default=uuid.uuid4, help_text="For the audit log's digests of what it holds"),
                ),
                (
                    "steered_by",
                    approvals.models.fields.ExactJSONField(
                        default=list, help_text="Others who have started a run in it, branched it or edited it"
                    ),
                ),
                (
                    "carried_requesters",
                    approvals.models.fields.ExactJSONField(
                        default=list, help_text="The `requestedBy` of runs that it has branched from"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="threads",
                        to=settings.AUTH_USER_MODEL,
                        to_field="username",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="run",
            name="thread",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="runs", to="approvals.thread"
            ),
        ),
        migrations.AddField(
            model_name="interruption",
            name="thread",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="interruptions", to="approvals.thread"
            ),
        ),
        migrations.AddField(
            model_name="checkpoint",
            name="thread",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="checkpoints",
                to="approvals.thread",
            ),
        ),
        migrations.AddConstraint(
            model_name="account",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("username"), name="account_name_in_any_case"
            ),
        ),
        migrations.AddConstraint(
            model_name="account",
            constraint=models.CheckConstraint(
                condition=models.Q(("role__in", ["none", "agent", "reviewer", "admin"])), name="account_role"
            ),
        ),
        migrations.AddConstraint(
            model_name="execution",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status", "NOT_RUN"), _negated=True),
                fields=("checkpoint", "call_id"),
                name="one_claim_per_call",
            ),
        ),
        migrations.AddConstraint(
            model_name="decision",
            constraint=models.UniqueConstraint(
                fields=("feedback", "version", "by", "result"), name="one_decision_per_reviewer"
            ),
        ),
        migrations.AddIndex(
            model_name="feedback",
            index=models.Index(fields=["name"], name="call_by_tool"),
        ),
        migrations.AddIndex(
            model_name="feedback",
            index=models.Index(condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="call_due"),
        ),
        migrations.AddIndex(
            model_name="feedback",
            index=models.Index(
                condition=models.Q(("judged_under__isnull", False)), fields=["judged_under"], name="call_judged"
            ),
        ),
        migrations.AddConstraint(
            model_name="feedback",
            constraint=models.UniqueConstraint(fields=("interruption", "call_id"), name="one_feedback_per_call"),
        ),
        migrations.AddConstraint(
            model_name="feedback",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("decided_by", None), ("result", ""), ("source", "")),
                    models.Q(
                        ("decided_by__isnull", False),
                        ("result__in", ["APPROVED", "EDITED", "REJECTED"]),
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
            model_name="keptanswer",
            constraint=models.UniqueConstraint(fields=("account", "key_digest"), name="one_answer_per_key"),
        ),
        migrations.AddIndex(
            model_name="notice",
            index=models.Index(condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="notice_due"),
        ),
        migrations.AddConstraint(
            model_name="event",
            constraint=models.UniqueConstraint(fields=("run", "sequence"), name="one_event_per_number"),
        ),
        migrations.AddConstraint(
            model_name="thread",
            constraint=models.UniqueConstraint(fields=("owner", "name"), name="thread_id_per_owner"),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(
                    ("status__in", ["PENDING", "RUNNING", "VALIDATING", "INTERRUPTED"]),
                    models.Q(("kind", "SUBMITTED"), _negated=True),
                ),
                fields=("thread",),
                name="one_unfinished_run",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "status__in",
                        ["PENDING", "RUNNING", "VALIDATING", "INTERRUPTED", "COMPLETED", "FAILED", "CANCELLED"],
                    )
                ),
                name="run_status",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("lease__isnull", False), ("status__in", ["RUNNING", "VALIDATING"])),
                    models.Q(models.Q(("status__in", ["RUNNING", "VALIDATING"]), _negated=True), ("lease", None)),
                    models.Q(("kind", "HOSTED"), _negated=True),
                    _connector="OR",
                ),
                name="leased_while_running",
            ),
        ),
        migrations.AddIndex(
            model_name="interruption",
            index=models.Index(fields=["status", "audience"], name="count_by_audience"),
        ),
        migrations.AddConstraint(
            model_name="interruption",
            constraint=models.CheckConstraint(
                condition=models.Q(("status__in", ["PENDING", "DECIDED", "RESUMED", "CANCELLED"])),
                name="interruption_status",
            ),
        ),
        migrations.AddConstraint(
            model_name="interruption",
            constraint=models.UniqueConstraint(
                condition=models.Q(("replay_key", ""), _negated=True),
                fields=("thread", "replay_key"),
                name="one_per_replay_key",
            ),
        ),
        migrations.AddConstraint(
            model_name="checkpoint",
            constraint=models.UniqueConstraint(fields=("thread", "sequence"), name="one_checkpoint_per_number"),
        ),
    ]
