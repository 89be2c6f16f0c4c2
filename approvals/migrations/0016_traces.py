"""What a trace needs to go on after a pause."""

from django.db import migrations, models

import approvals.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0015_key_expiry_and_use"),
    ]

    operations = [
        migrations.AddField(
            model_name="feedback",
            name="asked_at",
            field=models.DateTimeField(help_text="When its latest wait began", null=True),
        ),
        migrations.AddField(
            model_name="interruption",
            name="trace",
            field=approvals.models.fields.ExactJSONField(
                help_text="The headers of the span in which it was asked", null=True
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="trace",
            field=approvals.models.fields.ExactJSONField(
                help_text="The headers of the span that its own spans go under", null=True
            ),
        ),
    ]
