import resource
import sys

import pytest

from tests.chaos import mishaps
from tests.chaos.checker import faults
from tests.chaos.storm import Storm
from tests.support.client import ok, refused, submission
from tests.support.server import PASSWORD
from tests.web.test_signin import submit, visitor


@pytest.mark.sqlite
def test_a_short_storm_on_one_machine_breaks_no_promise(store_with_accounts, tmp_path):
    with mishaps.one_machine(store_with_accounts.copy(tmp_path / "server", SAYSO_AGENTS=mishaps.AGENTS)) as site:
        storm = Storm(site, calls=30, seed=1, kill_seconds=(2, 5), most_strikes=3)
        storm.run()
        assert (list(faults(storm)), storm.counts["servers killed"] > 0) == ([], True)


@pytest.mark.postgres
def test_a_short_storm_on_several_machines_breaks_no_promise(tmp_path):
    with mishaps.several_machines(tmp_path, forks=True) as site:
        storm = Storm(site, calls=60, seed=1, kill_seconds=(1, 2), most_strikes=5)
        storm.run()
        assert (list(faults(storm)), storm.counts["crashes of PostgreSQL"]) == ([], 1)


@pytest.mark.sqlite
def test_without_the_claims_guard_the_checker_finds_a_call_that_ran_twice(store_with_accounts, tmp_path):
    server = store_with_accounts.copy(tmp_path / "server", SAYSO_AGENTS="tests.chaos.unguarded:agent")
    server.sql("DROP INDEX one_claim_per_call")
    with mishaps.one_machine(server) as site:
        storm = Storm(site, calls=60, seed=1, most_strikes=0)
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
