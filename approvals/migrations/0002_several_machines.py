from typing import Any

from django.db import migrations, models
from django.db.models.functions import Substr


def number_hints(apps: Any, editor: Any) -> None:
    if editor.connection.vendor == "postgresql":
        editor.execute("CREATE SEQUENCE approvals_hint_number")


class Migration(migrations.Migration):
    dependencies = [("approvals", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="Secret",
            fields=[
                ("name", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("value", models.TextField()),
            ],
        ),
        migrations.AddField(
            "run", "reader", models.UUIDField(null=True, help_text="Stands for the stream whose closing may cancel it")
        ),
        migrations.AddField(
            "run", "runner", models.TextField(blank=True, help_text="The machine and process that last took it")
        ),
        migrations.RemoveConstraint("feedback", "one_feedback_per_call"),
        migrations.AddConstraint(
            "feedback",
            models.UniqueConstraint(models.F("interruption"), Substr("call_id", 1, 600), name="one_feedback_per_call"),
        ),
        migrations.RemoveConstraint("execution", "one_claim_per_call"),
        migrations.AddConstraint(
            "execution",
            models.UniqueConstraint(
                models.F("checkpoint"),
                Substr("call_id", 1, 600),
                condition=~models.Q(status="NOT_RUN"),
                name="one_claim_per_call",
            ),
        ),
        migrations.RunPython(number_hints),
    ]
