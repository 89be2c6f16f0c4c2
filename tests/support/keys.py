"""API keys, and their clock."""

from datetime import datetime, timedelta

from tests.support.client import ok


def keys_of(server, name):
    return ok(server.client("boss").get(f"/accounts/{name}/keys"))["items"]


def lifetime_days(key):
    lifetime = datetime.fromisoformat(key["expiresAt"]) - datetime.fromisoformat(key["createdAt"])
    return round(lifetime / timedelta(days=1))


def expire(server, key):
    server.sql("UPDATE approvals_apikey SET expires_at = created_at WHERE prefix = ?", key[:12])
