"""Rules and groups for a test's server, set as an admin would."""

import json
import re

from tests.support.puppet import call, script
from tests.support.server import PASSWORD
from tests.web.test_signin import submit, visitor

LARGE = {"name": "large", "tool": "refund", "when": "args.amount > 500", "effect": "review", "groups": ["finance"]}


def toml_value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {json.dumps(each)}" for key, each in value.items()) + "}"
    return json.dumps(value)


def toml(*rules):
    return "".join(
        "[[rule]]\n" + "".join(f"{key} = {toml_value(value)}\n" for key, value in rule.items()) for rule in rules
    )


def refund(amount, **more):
    return script(call("refund", order="A", amount=amount, **more))


class Settings:
    """The admin's pages."""

    def __init__(self, server):
        self.server, self.http = server, visitor(server)
        assert submit(self.http, "/accounts/login/", login="boss", password=PASSWORD).status_code == 302

    def post(self, path, **fields):
        return self.http.post(path, data={"csrfmiddlewaretoken": self.http.cookies["sayso_csrf"], **fields})

    def rules(self, *rules):
        [(version,)] = self.server.sql("SELECT coalesce(max(id), 0) FROM approvals_ruleset")
        fields = {"action": "save", "text": toml(*rules), "based_on": version}
        saved = self.post("/settings/rules", **fields)
        if warned := re.search(r'name="despite" value="(\w+)"', saved.text):
            saved = self.post("/settings/rules", despite=warned[1], **fields)
        assert saved.status_code == 302, saved.text

    def groups(self, name, *groups):
        [(number, role)] = self.server.sql("SELECT id, role FROM approvals_account WHERE username = ?", name)
        assert (
            self.post(f"/settings/accounts/{number}", action="access", role=role, groups=list(groups)).status_code
            == 302
        )

    def destination(self, channel, address, group="", topics=("requested", "escalated", "decided", "unknown")):
        """Gives a webhook's secret."""
        page = self.post(
            "/settings/notices",
            channel=channel,
            address=address,
            group=group,
            topics=[f"call.{each}" for each in topics],
        )
        assert "The destination was added" in page.text, page.text
        return (re.findall(r"whsec_[\w+/=]+", page.text) or [None])[0]

    def move_clock(self, pause, seconds):
        """Make a pause's deadlines this much nearer."""
        shift = f"-{seconds} seconds"
        shifted = "{0} + ?::interval" if self.server.database_url else "strftime('%Y-%m-%d %H:%M:%f', {0}, ?)"
        moved = ", ".join(f"{column} = {shifted.format(column)}" for column in ("due_at", "decided_at"))
        self.server.sql(
            f"UPDATE approvals_feedback SET {moved} WHERE interruption_id = ?", shift, shift, pause["number"]
        )
