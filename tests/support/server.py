"""A real `sayso serve`, in a process of its own."""

import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg

from tests.support import services
from tests.support.client import Client
from tests.support.forking import Forked
from tests.support.ledger import eventually

ROOT = Path(__file__).parents[2]
STARTUP = ROOT / "tests/support/startup"
"""For the `PYTHONPATH` of a program that a test starts."""
PASSWORD = "correct horse battery"
ACCOUNTS = {
    "bot": "agent",
    "other-bot": "agent",
    "first": "reviewer",
    "second": "reviewer",
    "third": "reviewer",
    "boss": "admin",
}

_MAKE_ACCOUNTS = f"""
import json, pathlib
from approvals.actions import accounts
from approvals.db import store
store.prepare()
made = [accounts.add(name, role, password={PASSWORD!r}) for name, role in {ACCOUNTS!r}.items()]
pathlib.Path("keys.json").write_text(json.dumps({{each.username: accounts.add_key(each) for each in made}}))
"""


class Server:
    """`folder` is its working folder, and holds its store, its log and the tools' ledgers. See `forking`."""

    def __init__(self, folder, *, forks=False, **settings):
        self.folder, self.forks = Path(folder), forks
        self.log_name = "log"
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("SAYSO_", "DJANGO_", "PYTHONDONTWRITE"))
        }
        ours = {"SAYSO_DATA_DIR": "data", "SAYSO_AGENTS": "tests.support.hosted:AGENTS", "LEDGER_DIR": str(folder)}
        self.environment = inherited | ours | {"PYTHONPATH": str(ROOT)} | settings
        self.program = [sys.executable, str(ROOT / "manage.py")]
        self.process = None
        self.port = 0
        self._clients = {}

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def log(self):
        return (self.folder / self.log_name).read_text()

    @property
    def database_url(self):
        return self.environment.get("SAYSO_DATABASE_URL")

    @property
    def printed_sign_in(self):
        return re.search(r"Username +(\S+)\n +Password +(\S+)", self.log).groups()

    def audited(self, action):
        """The actor of each entry of this kind, oldest first."""
        return [
            actor for [actor] in self.sql("SELECT actor FROM approvals_auditentry WHERE action = ? ORDER BY id", action)
        ]

    def _spawn(self, arguments, streams, **settings):
        where = {"cwd": self.folder, "env": self.environment | settings}
        if self.forks:
            return Forked(arguments, streams=streams, **where)
        with Path(streams[0]).open() as stdin, streams[1].open("a") as stdout, streams[2].open("a") as stderr:
            return subprocess.Popen([*self.program, *arguments], stdin=stdin, stdout=stdout, stderr=stderr, **where)

    def command(self, *arguments, stdin=b"", **settings):
        with tempfile.TemporaryDirectory() as folder:
            streams = [Path(folder, name) for name in ("in", "out", "err")]
            for path, content in zip(streams, [stdin, b"", b""], strict=True):
                path.write_bytes(content)
            process = self._spawn(arguments, streams, **settings)
            try:
                status = process.wait(60)
            finally:
                process.kill()
            return subprocess.CompletedProcess(arguments, status, *(each.read_bytes().decode() for each in streams[1:]))

    def take_store(self, data):
        """Begin with a copy of this data folder, such as `empty_store`. Making the tables takes seconds."""
        shutil.copytree(data, self.folder / self.environment["SAYSO_DATA_DIR"])

    def make_accounts(self):
        done = self.command("shell", "--no-imports", "-c", _MAKE_ACCOUNTS)
        assert done.returncode == 0, done.stderr

    def launch(self, command="serve"):
        """Start the process, on the port that it had before, without waiting for it."""
        log, options = self.folder / self.log_name, () if command == "worker" else ("--port", str(self.port))
        log.write_text("")
        self.process = self._spawn([command, *options], [os.devnull, log, log])

    def start(self, command="serve"):
        self.launch(command)
        return self.started()

    def started(self):
        eventually(lambda: re.search("Sayso is at|worker is running", self.log) or self.process.poll() is not None, 60)
        assert self.process.poll() is None, self.log
        if address := re.search(r"Sayso is at http://127.0.0.1:(\d+)", self.log):
            self.port = self.port or int(address[1])
        return self

    def another(self, name, **settings):
        """A second process on the same store, with a data folder and a log of its own. It is not yet started."""
        other = Server(self.folder, forks=self.forks, **self.environment | {"SAYSO_DATA_DIR": name} | settings)
        other.log_name = f"{name}.log"
        return other

    def copy(self, folder, **settings):
        """A server on a copy of this one's store."""
        if self.database_url:
            settings = {"SAYSO_DATABASE_URL": services.new_database(like=self.database_url), **settings}
        return Server(shutil.copytree(self.folder, folder), forks=self.forks, **settings)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
        for client in self._clients.values():
            client.drop_connections()

    def restart(self):
        self.kill()
        self.start()

    def ask_to_stop(self):
        self.process.send_signal(signal.SIGTERM)
        eventually(lambda: "Stopping" in self.log)

    def key(self, name):
        return json.loads((self.folder / "keys.json").read_text())[name]

    def client(self, name):
        if name not in self._clients:
            self._clients[name] = Client(self.url, self.key(name))
        return self._clients[name]

    def stored_bytes(self):
        """All that its files hold or, on PostgreSQL, all that a dump does."""
        if self.database_url:
            return subprocess.check_output([services.postgres_program("pg_dump"), self.database_url])
        self.sql("PRAGMA wal_checkpoint(TRUNCATE)")
        return b"".join(path.read_bytes() for path in (self.folder / "data").glob("sayso.sqlite3*"))

    @contextmanager
    def store_locked(self):
        """By another program, so that nothing can be written."""
        if self.database_url:
            with psycopg.connect(self.database_url) as other:
                other.execute("LOCK approvals_auditentry IN EXCLUSIVE MODE")
                yield
        else:
            with closing(sqlite3.connect(self.folder / "data/sayso.sqlite3")) as other:
                other.execute("BEGIN IMMEDIATE")
                yield

    def sql(self, statement, *parameters):
        if self.database_url:
            return services.sql(self.database_url, statement.replace("%", "%%").replace("?", "%s"), *parameters)
        with closing(sqlite3.connect(self.folder / "data/sayso.sqlite3", timeout=20)) as store, store:
            return store.execute(statement, parameters).fetchall()
