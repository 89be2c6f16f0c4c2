"""When a key expires, and when it was last used. The keys that a store already has never expire."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("approvals", "0014_standing_approvals_and_budgets")]

    operations = [
        migrations.AddField(model_name="apikey", name="expires_at", field=models.DateTimeField(null=True)),
        migrations.AddField(model_name="apikey", name="last_used_at", field=models.DateTimeField(null=True)),
    ]
