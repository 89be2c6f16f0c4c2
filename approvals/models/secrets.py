"""What the servers on one store must agree on."""

from django.db import models


class Secret(models.Model):
    """Only a PostgreSQL store has any. A SQLite store's are files beside it."""

    SIGNING = "secret-key"

    name = models.CharField(max_length=32, primary_key=True)
    value = models.TextField()
