import resource
import sys

import pytest

from tests.chaos.checker import faults
from tests.chaos.storm import Storm
from tests.support.client import ok, refused, submission
from tests.support.server import PASSWORD
from tests.web.test_signin import submit, visitor


@pytest.fixture
def stormy(store_with_accounts, tmp_path):
    server = store_with_accounts.copy(
        tmp_path / "server", SAYSO_LEASE_SECONDS="2", SAYSO_AGENTS="tests.chaos.agents:agent"
    )
    yield server
    server.kill()


def test_a_short_storm_breaks_no_promise(stormy):
    storm = Storm(stormy, calls=30, seed=1, kill_seconds=(2, 5))
    storm.run()
    assert list(faults(storm)) == []
    assert storm.counts["servers killed"] > 0


def test_without_the_claims_guard_the_checker_finds_a_call_that_ran_twice(stormy):
    stormy.environment["SAYSO_AGENTS"] = "tests.chaos.unguarded:agent"
    stormy.sql("DROP INDEX one_claim_per_call")
    storm = Storm(stormy, calls=60, seed=1, kill_seconds=(600, 600))
    storm.run()
    assert any("ran 2 times" in each for each in faults(storm))


@pytest.mark.sqlite
@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux lets one process limit another's files.")
def test_a_full_disk_gives_503_and_loses_nothing(own_server, bot, reviewer, pending_refund, ledger):
    page, limit = visitor(own_server), resource.RLIMIT_FSIZE
    page.get("/accounts/login/")
    before = resource.prlimit(own_server.process.pid, limit, (1, resource.getrlimit(limit)[1]))
    assert (
        refused(reviewer.approve(pending_refund))
        == refused(bot.post("/interruptions", submission("t")))
        == (503, "UNAVAILABLE")
    )
    assert submit(page, "/accounts/login/", login="first", password=PASSWORD).status_code == 503
    resource.prlimit(own_server.process.pid, limit, before)
    assert (bot.again(pending_refund), ledger.entries) == (pending_refund, [])
    ok(reviewer.approve(pending_refund))
    assert (len(bot.told(pending_refund)), len(ledger.entries), own_server.command("verifyaudit").returncode) == (
        1,
        1,
        0,
    )
