"""How many of the tokens that a model read came from its provider's cache."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0016_traces"),
    ]

    operations = [
        migrations.AddField(
            model_name="checkpoint",
            name="cached_tokens",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="run",
            name="cached_tokens",
            field=models.BigIntegerField(default=0),
        ),
    ]
