"""What the finders made of each call. Calls that still wait are examined when a server next starts."""

from django.db import migrations, models

import approvals.models.fields


class Migration(migrations.Migration):
    dependencies = [("approvals", "0011_langgraph_checkpoints")]

    operations = [
        migrations.AddField(
            model_name="execution",
            name="unreviewed_tool",
            field=models.CharField(blank=True, help_text="Its name, to find repeats by", max_length=200),
        ),
        migrations.AddField(
            model_name="feedback",
            name="examination",
            field=approvals.models.fields.ExactJSONField(
                help_text="What the finders made of these arguments", null=True
            ),
        ),
        migrations.AddField(
            model_name="feedback",
            name="is_warned",
            field=models.BooleanField(default=False, help_text="Whether that has a warning, so that lists can filter"),
        ),
        migrations.AddIndex(
            model_name="execution", index=models.Index(fields=["unreviewed_tool"], name="execution_by_tool")
        ),
        migrations.AddIndex(
            model_name="feedback",
            index=models.Index(condition=models.Q(("is_warned", True)), fields=["interruption"], name="call_warned"),
        ),
    ]
