"""Moving to PostgreSQL, and looking after a store there."""

import subprocess
from functools import partial

import pytest

from sayso import Attachment, Client
from sayso.adapters.langgraph import SaysoCheckpointer
from tests.commands.test_commands import failure
from tests.commands.test_restoring import back_up
from tests.support import services
from tests.support.client import meanwhile, ok, refused
from tests.support.cluster import Cluster
from tests.support.files import png
from tests.support.langgraphs import chat
from tests.support.ledger import Ledger, eventually
from tests.support.puppet import call, script
from tests.support.server import Server
from tests.support.team import LARGE, Settings, refund
from tests.web.test_signin import signed_in

pytestmark = pytest.mark.postgres


@pytest.fixture
def fresh(tmp_path):
    """On SQLite, unless a test says otherwise."""
    server = Server(tmp_path, forks=True, SAYSO_LEASE_SECONDS="2")
    yield server
    server.kill()


def test_a_store_moves_whole_and_its_paused_runs_go_on(fresh, empty_store):
    fresh.take_store(empty_store)
    fresh.make_accounts()
    fresh.start()
    bot, reviewer, settings, page = (
        fresh.client("bot"),
        fresh.client("first"),
        Settings(fresh),
        signed_in(fresh, "first"),
    )
    settings.post("/settings/groups", name="finance")
    for name in ("first", "second"):
        settings.groups(name, "finance")
    settings.rules(LARGE | {"approvals": 2})
    exact = call("transfer", account=2**70, amount="0.10", memo="a\0b\\n\t", extra={"z": 1, "a": None}, urgent=True)
    photo = Attachment(png())
    pauses = [
        bot.pause(script(exact), "exact", attachments=[photo.to_json()]),
        ok(reviewer.approve(bot.pause(refund(900), "half"))),
        bot.submit("out"),
    ]
    ok(reviewer.approve(pauses[2]))
    claim = ok(bot.claim(pauses[2]), 201)
    saved = {"configurable": {"thread_id": "out"}}
    checkpointer = partial(SaysoCheckpointer, Client(fresh.url, bot.key))
    state = chat(checkpointer()).invoke({"messages": "a\0b"}, saved)
    before = [[*map(bot.again, pauses)], bot.messages("exact"), fresh.command("verifyaudit").stdout.split()[-1]]

    fresh.environment["SAYSO_DATABASE_URL"] = services.new_database()
    assert "Another Sayso server" in failure(fresh.command("movestore"))
    fresh.kill()
    assert "its audit log verifies" in fresh.command("movestore").stdout
    assert [path.name[:6] for path in (fresh.folder / "data").glob("*.sqlite3*")] == ["moved-"]
    assert "was moved to PostgreSQL" in failure(fresh.command("serve", "--port", "0", SAYSO_DATABASE_URL=""))

    fresh.start()
    assert [[*map(bot.again, pauses)], bot.messages("exact"), fresh.command("verifyaudit").stdout.split()[-1]] == before
    assert page.get("/").status_code == 200
    assert reviewer.get(f"/attachments/{photo.id}").content == photo.data
    assert chat(checkpointer()).get_state(saved).values == state
    assert len(chat(checkpointer()).invoke({"messages": "More"}, saved)["messages"]) == 4
    ok(bot.report(pauses[2], claim, "SUCCEEDED"))
    for pause in (*pauses[:2], bot.pause(refund(1), "new")):
        ok(fresh.client("second").approve(pause))
        bot.told(pause)
    assert Ledger(fresh.folder, "exact").entries == [
        ("transfer", 2**70, "0.10", "a\0b\\n\t", "{'z': 1, 'a': None}", True)
    ]
    assert fresh.command("verifyaudit").returncode == 0


def test_a_backup_that_is_moved_before_it_is_served_is_still_known_as_one(fresh, empty_store):
    fresh.take_store(empty_store)
    fresh.make_accounts()
    pause = ok(fresh.start().client("first").approve(fresh.client("bot").submit("t")))
    back_up(fresh)()
    fresh.environment["SAYSO_DATABASE_URL"] = services.new_database()
    assert fresh.command("movestore").returncode == 0
    assert refused(fresh.start().client("bot").claim(pause)) == (409, "DECISIONS_PENDING")


def test_a_move_that_cannot_be_whole_moves_nothing(fresh, empty_store, store_with_accounts):
    fresh.take_store(empty_store)
    fresh.make_accounts()
    in_use, empty = services.new_database(like=store_with_accounts.database_url), services.new_database()
    assert "already accounts" in failure(fresh.command("movestore", SAYSO_DATABASE_URL=in_use))
    fresh.sql("DELETE FROM approvals_auditentry WHERE id = 2")
    assert "Entry 2 was removed" in failure(fresh.command("movestore", SAYSO_DATABASE_URL=empty))
    assert services.sql(empty, "SELECT count(*) FROM approvals_account") == [(0,)]
    assert fresh.sql("SELECT count(*) FROM approvals_account") == [(6,)]


def test_processes_that_start_together_on_an_empty_database_migrate_it_once(fresh):
    fresh.environment |= {"SAYSO_DATABASE_URL": services.new_database(), "SAYSO_REDIS_URL": services.REDIS_URL}
    assert fresh.command("check", "--deploy").returncode == 0
    assert fresh.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == []
    with Cluster(fresh, servers=1, workers=1) as cluster:
        fresh.make_accounts()
        assert fresh.client("bot").start("Hello")["status"] == "COMPLETED"
        fresh.kill()
        assert fresh.command("migrate", "sessions", "zero").returncode == 0
        assert "Stop them all first" in failure(fresh.command("serve", "--port", "0"))
        cluster.workers[0].kill()
        assert fresh.start().sql("SELECT count(*) FROM django_session") == [(0,)]


def test_a_dump_restores_with_its_paused_run(own_server, bot, reviewer, pending_refund, ledger):
    assert "pg_dump" in failure(own_server.command("backup", "copy"))
    file, restored = own_server.folder / "sayso.dump", services.new_database()
    subprocess.run([services.postgres_program("pg_dump"), "-Fc", "-f", file, own_server.database_url], check=True)
    subprocess.run([services.postgres_program("pg_restore"), "--no-owner", "-d", restored, file], check=True)
    own_server.environment["SAYSO_DATABASE_URL"] = restored
    own_server.restart()
    ok(reviewer.approve(pending_refund))
    assert (len(bot.told(pending_refund)), ledger.entries) == (1, [("refund", "A", 100)])


def test_a_database_that_is_away_gives_503_and_a_clean_recovery(fresh):
    with services.Postgres() as postgres:
        fresh.environment["SAYSO_DATABASE_URL"] = postgres.url
        fresh.make_accounts()
        bot, reviewer, page = fresh.start().client("bot"), fresh.client("first"), signed_in(fresh, "first")
        waiting, ledger = bot.pause(refund(1)), Ledger(fresh.folder, "busy")
        busy = ok(reviewer.approve(bot.pause(script(call("slow")), "busy")))
        ledger.wait_for_entries(1)

        postgres.crash()
        ledger.release()
        many = [meanwhile(reviewer.approve, waiting) for _ in range(50)]
        assert {refused(each()) for each in many} == {(503, "UNAVAILABLE")}
        assert [page.get(path).status_code for path in ("/", "/healthz", "/readyz")] == [503] * 3
        assert "Connection refused" in failure(fresh.command("addkey", "bot"))

        postgres.start()
        eventually(lambda: page.get("/readyz").status_code == 200)
        ok(reviewer.approve(waiting))
        assert (bot.told(waiting), page.get("/").status_code) == (["Refunded 1 on A."], 200)
        eventually(lambda: bot.run_of(busy)["status"] == "COMPLETED")
        assert (bot.told(busy), len(ledger.entries)) == (["Finished at last."], 2)
        eventually(lambda: "The store is back" in fresh.log)
        assert " ERROR " not in fresh.log, fresh.log


def test_a_process_that_freezes_with_the_stores_lock_holds_up_the_others_only_briefly(own_server, bot):
    hold = (
        "from django.db import transaction; import time\nwith transaction.atomic(): print(flush=True); time.sleep(99)"
    )
    command = [*own_server.program, "shell", "--no-imports", "-c", hold]
    with subprocess.Popen(command, cwd=own_server.folder, env=own_server.environment, stdout=subprocess.PIPE) as holder:
        try:
            holder.stdout.readline()
            assert (bot.start("Hello")["status"], holder.poll()) == ("COMPLETED", None)
        finally:
            holder.kill()


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"SAYSO_DATABASE_URL": "postgresql://sayso:hun/ter2@127.0.0.1/sayso"}, "percent-encoded"),
        ({"SAYSO_DATABASE_URL": f"{services.POSTGRES_URL}"}, "needs SAYSO_DATABASE_URL and SAYSO_REDIS_URL"),
        (
            {
                "SAYSO_DATABASE_URL": f" {services.POSTGRES_URL}x".replace(
                    "postgresql://sayso", "Postgres://sayso:hunter2"
                ),
                "SAYSO_REDIS_URL": f"{services.REDIS_URL}",
            },
            '"postgresx" does not exist',
        ),
    ],
    ids=["odd password", "no Redis", "no such database"],
)
def test_a_worker_with_a_bad_setting_says_why_and_shows_no_password(fresh, settings, said):
    error = failure(fresh.command("worker", **settings))
    assert (said in error, "ter2" in error) == (True, False), error
