"""The images and files that messages carry."""

import django.db.models.deletion
from django.db import migrations, models

import approvals.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0017_cached_tokens"),
    ]

    operations = [
        migrations.AddField(
            model_name="execution",
            name="attachments",
            field=approvals.models.fields.ExactJSONField(
                help_text="References to the images and files that its tool gave", null=True
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="queued_attachments",
            field=approvals.models.fields.ExactJSONField(
                help_text="References to those that go with that input", null=True
            ),
        ),
        migrations.CreateModel(
            name="Attachment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(help_text="The SHA-256 of its bytes, which is its id", max_length=64)),
                ("size", models.PositiveIntegerField()),
                ("data", models.BinaryField()),
                (
                    "run",
                    models.ForeignKey(
                        help_text="The first that had it",
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="approvals.run",
                    ),
                ),
                (
                    "thread",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="attachments", to="approvals.thread"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("digest", "thread"), name="one_attachment_per_digest")],
            },
        ),
    ]
