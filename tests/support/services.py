"""PostgreSQL and Redis, each in a folder of its own and on a free port of loopback.

`python -m tests.support.services COMMAND` runs a command with one of each, which the tests find in the environment.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import psycopg

from tests.support.ledger import eventually

POSTGRES_URL = os.environ.get("TEST_POSTGRES_URL")
REDIS_URL = os.environ.get("TEST_REDIS_URL")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
        return True
    return False


def postgres_program(name):
    """Debian keeps these off the path."""
    return str(max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=name))


def sql(url, statement, *parameters):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else []


def new_database(beside=POSTGRES_URL, *, like=None):
    """The address of an empty one, or of a copy."""
    (host, _, template), name = (like or beside).rpartition("/"), f"sayso_{uuid4().hex}"
    sql(f"{host}/postgres", f"CREATE DATABASE {name} TEMPLATE {template if like else 'template0'}")
    return f"{host}/{name}"


class Service:
    crash_signal = signal.SIGKILL
    user = None

    def __enter__(self):
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="sayso-service-")), free_port()
        self.set_up()
        return self.start()

    def __exit__(self, *error):
        self.crash()
        shutil.rmtree(self.folder)

    def set_up(self):
        pass

    def is_ready(self):
        return is_listening(self.port)

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self.command(), cwd=self.folder, user=self.user, stdout=log, stderr=log)
        eventually(lambda: self.is_ready() or self.process.poll() is not None, seconds=60)
        assert self.process.poll() is None, (self.folder / "log").read_text()
        return self

    def crash(self):
        self.process.send_signal(self.crash_signal)
        self.process.wait()


class Redis(Service):
    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}"

    def command(self):
        return ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]


class Postgres(Service):
    # Every process of it ends at once, with no checkpoint, so the next start recovers from the log.
    crash_signal = signal.SIGQUIT
    user = "nobody" if os.geteuid() == 0 else None

    def __init__(self, **settings):
        self.settings = {"listen_addresses": "127.0.0.1", "unix_socket_directories": "", **settings}

    @property
    def url(self):
        return f"postgresql://sayso@127.0.0.1:{self.port}/postgres"

    def set_up(self):
        if self.user:
            shutil.chown(self.folder, self.user)
        options = ["--username=sayso", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"]
        command = [postgres_program("initdb"), "data", *options]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, stdout=subprocess.DEVNULL)

    def command(self):
        options = (f"--{name}={value}" for name, value in self.settings.items())
        return [postgres_program("postgres"), "-D", "data", "-p", str(self.port), *options]

    def is_ready(self):
        with suppress(psycopg.OperationalError):
            return sql(self.url, "SELECT 1")


if __name__ == "__main__":
    # No test cuts this one's power, so it need not wait for the disk.
    with Postgres(fsync="off", max_connections=300) as postgres, Redis() as redis:
        found = {"TEST_POSTGRES_URL": postgres.url, "TEST_REDIS_URL": redis.url}
        sys.exit(subprocess.run(sys.argv[1:], env=os.environ | found).returncode)
