import stat

import pytest

from approvals.management.commands import serve
from tests.support.client import Client, ok, refused
from tests.support.server import Server
from tests.web.test_signin import submit, visitor


@pytest.fixture
def new(tmp_path):
    server = Server(tmp_path, forks=True)
    yield server
    server.kill()


def failure(done):
    assert (done.returncode != 0, done.stdout, "Traceback" in done.stderr) == (True, "", False), done.stderr
    return done.stderr


@pytest.mark.sqlite
def test_a_first_run_needs_no_setup_and_has_no_account(new):
    new.forks = False
    new.start()
    assert "no account yet" in new.log
    assert visitor(new).get("/healthz").status_code == 200
    assert (
        new.command(
            "adduser",
            "lead",
            "--role",
            "Admin",
            "--group",
            "finance",
            "--password-stdin",
            stdin=b"\xef\xbb\xbfa long password\r\n",
        ).returncode
        == 0
    )
    assert submit(visitor(new), "/accounts/login/", login="lead", password="a long password").status_code == 302
    [key] = new.command("addkey", "LEAD").stdout.splitlines()
    assert Client(new.url, key).start("Hello")["status"] == "COMPLETED"
    assert new.sql("SELECT name FROM auth_group") == [("finance",)]
    assert [stat.S_IMODE((new.folder / name).stat().st_mode) for name in ("data", "data/secret-key")] == [0o700, 0o600]


@pytest.mark.sqlite
def test_account_commands_refuse_with_the_cause(new, empty_store):
    new.take_store(empty_store)
    assert 'no account "nobody"' in failure(new.command("addkey", "nobody"))
    assert new.command("adduser", "bot", "--role", "agent").returncode == 0
    assert "already" in failure(new.command("adduser", "Bot", "--role", "admin"))
    assert "valid username" in failure(new.command("adduser", "two words", "--role", "agent"))
    assert "too short" in failure(new.command("adduser", "lead", "--role", "admin", "--password-stdin", stdin=b"\n"))
    assert new.sql("SELECT username, role FROM approvals_account") == [("bot", "agent")]


@pytest.mark.sqlite
@pytest.mark.parametrize(
    ("setting", "value", "said"),
    [
        ("SAYSO_AGENTS", "agent.py", "takes module:attribute"),
        ("SAYSO_AGENTS", "nowhere:agent", "No module named 'nowhere'"),
        ("SAYSO_AGENTS", "os:path", "not an agent"),
        (
            "SAYSO_AGENTS",
            "tests.support.hosted:AGENTS,tests.support.hosted:WITHOUT_REFUND",
            'two agents named "puppet"',
        ),
        ("SAYSO_BASE_URL", "sayso.example.com", "SAYSO_BASE_URL"),
        ("SAYSO_DATABASE_URL", "mysql://127.0.0.1/sayso", "must look like postgresql://"),
        ("SAYSO_REDIS_URL", "redis://127.0.0.1", "set SAYSO_DATABASE_URL too"),
        ("SAYSO_RISK_NOTES", "true", "SAYSO_MODEL must be set"),
        ("SAYSO_DATA_DIR", __file__, "File exists"),
    ],
)
def test_a_bad_setting_stops_serve_with_the_cause(new, setting, value, said):
    assert said in failure(new.command("serve", "--port", "0", **{setting: value}))


@pytest.mark.sqlite
def test_settings_and_agents_are_found_in_the_working_folder(new):
    (new.folder / "mine.py").write_text("from tests.support.hosted import unnamed as flow")
    (new.folder / ".env").write_bytes(
        b"\xef\xbb\xbfSAYSO_AGENTS = mine:flow, \r\nSAYSO_DATA_DIR=kept here\r\nSAYSO_BASE_URL=\r\nOTHER=1\r\n"
    )
    del new.environment["SAYSO_AGENTS"], new.environment["SAYSO_DATA_DIR"]
    assert "Agents  flow\n" in new.start().log
    assert (new.folder / "kept here/sayso.sqlite3").exists()


@pytest.mark.parametrize(
    ("bound", "linked"), [("0.0.0.0", "127.0.0.1"), ("::", "[::1]"), ("192.0.2.7", "192.0.2.7"), ("::1", "[::1]")]
)
def test_links_name_an_address_that_a_browser_can_open(bound, linked):
    assert serve.host_for_links(bound) == linked


@pytest.mark.sqlite
def test_a_second_server_refuses_the_same_port_or_store(server, bot):
    assert "Cannot listen" in failure(server.command("serve", "--port", str(server.port)))
    assert "Another Sayso server" in failure(server.command("serve", "--port", "0"))
    ok(bot.get("/runs"))


@pytest.mark.sqlite
def test_an_upgrade_copies_the_store_first_and_never_happens_under_a_server(own_server, bot, pending_refund):
    assert own_server.command("migrate", "sessions", "zero").returncode == 0
    assert "Another Sayso server" in failure(own_server.command("addkey", "bot"))
    own_server.restart()
    [copy] = (own_server.folder / "data").glob("before-upgrade-*.sqlite3")
    assert b"Money leaves the company" in copy.read_bytes()
    assert (own_server.sql("SELECT count(*) FROM django_session"), bot.again(pending_refund)) == (
        [(0,)],
        pending_refund,
    )


def test_a_store_from_a_later_release_is_left_alone(own_server):
    own_server.kill()
    own_server.sql(
        "INSERT INTO django_migrations (app, name, applied) VALUES ('approvals', '9999_future', '2030-01-01')"
    )
    assert "later release" in failure(own_server.command("serve", "--port", "0"))


def test_access_is_taken_away_by_name_in_any_case(own_server, bot, reviewer):
    assert own_server.command("deactivate", "FIRST").returncode == 0
    assert refused(reviewer.get("/runs"))[0] == 401
    own_server.command("deactivate", "first", "--undo")
    ok(reviewer.get("/runs"))
    assert "no such key" in failure(own_server.command("revokekeys", "bot", "--starting", reviewer.key))
    ok(bot.get("/runs"))
    own_server.command("revokekeys", "Bot", "--starting", bot.key)
    assert refused(bot.get("/runs"))[0] == 401
    own_server.command("changepassword", "First", "--password-stdin", stdin=b"another long one\n")
    assert (
        submit(visitor(own_server), "/accounts/login/", login="first", password="another long one").status_code == 302
    )


@pytest.mark.sqlite
def test_a_misspelt_setting_is_named(new):
    assert "SAYSO_DATADIR is not a setting" in new.command("serve", "--help", SAYSO_DATADIR="x").stderr
