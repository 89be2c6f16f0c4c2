"""Requests made from the OpenAPI document get no 500, and no answer that the document does not allow."""

import os
import subprocess
import sys

from tests.support.client import ok
from tests.support.puppet import call, script

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
EFFORT = os.environ.get("SCHEMATHESIS", "--phases fuzzing --max-examples 10").split()

# Most of the ids are those of real rows. Nothing is waited for, and the one real run has ended, so its stream ends.
CONFIG = """
[dictionaries.interruptions]
values = {interruptions}
[dictionaries.runs]
values = {runs}
[dictionaries.threads]
values = ["hosted", "external"]
[dictionaries.agents]
values = ["puppet", "press"]
[dictionaries.calls]
values = ["c1", "call_1"]
[dictionaries.accounts]
values = ["other-bot", "third"]

[parameters]
"query.wait" = 0
"path.interruption_id" = {{ dictionary = "interruptions", probability = 0.7 }}
"path.run_id" = {{ dictionary = "runs", probability = 0.7 }}
"path.thread_id" = {{ dictionary = "threads", probability = 0.7 }}
"path.name" = {{ dictionary = "accounts", probability = 1.0 }}
"body.agent" = {{ dictionary = "agents", probability = 0.7 }}
"body.id" = {{ dictionary = "calls", probability = 0.7 }}
"body.toolFeedbacks[*].id" = {{ dictionary = "calls", probability = 0.7 }}

# Or it would erase those rows before the other routes had met them.
[[operations]]
include-method = "DELETE"
parameters = {{ "path.thread_id" = "spare" }}
"""


def test_schemathesis_finds_nothing(own_server, admin):
    done = ok(admin.approve(admin.pause(script(call("refund", order="A", amount=1)), "hosted")))
    admin.told(done)
    pauses = [done, admin.submit("external"), ok(admin.approve(admin.submit("external")))]
    admin.submit("spare")
    config = CONFIG.format(interruptions=[each["id"] for each in pauses], runs=[done["runId"]])
    (own_server.folder / "schemathesis.toml").write_text(config)
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{own_server.url}/api/v1/openapi.json"]
    command += ["--header", f"Authorization: Bearer {admin.key}", "--checks", CHECKS]
    command += ["--seed", "1", "--generation-database", "none", *EFFORT]
    found = subprocess.run(command, cwd=own_server.folder, capture_output=True, text=True)
    print(found.stdout)
    assert found.returncode == 0, found.stdout + found.stderr
    ok(admin.get("/agents"))  # Had it revoked its own key, it would have tried nothing after that.
    assert " ERROR " not in own_server.log, own_server.log
