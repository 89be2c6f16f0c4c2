"""Starts the peer from its own environment, which `make bench` makes."""

import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from uuid import uuid4

import httpx
import psutil

from tests.support.client import NO_TLS, ok
from tests.support.ledger import eventually
from tests.support.server import ROOT
from tests.support.services import free_port, is_listening

BIN = ROOT / ".venv-bench/bin"
AGENT = ROOT / "tests/benchmarks/peer/agent.py"
OFFLINE = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true", "LANGSMITH_TRACING": "false"}


@contextmanager
def _running(command, folder, **streams):
    environment = {"PATH": os.environ["PATH"], "HOME": folder, **OFFLINE}
    with subprocess.Popen(command, cwd=folder, env=environment, text=True, **streams) as process:
        try:
            yield process
        finally:
            for each in [process, *psutil.Process(process.pid).children(recursive=True)]:
                each.kill()


class InProcess:
    """The agent, called directly by a process that also times it."""

    def __init__(self, process, folder):
        self._process, self._folder = process, Path(folder)

    def times(self, saver, cycles, thread=""):
        print(saver, cycles, thread, file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def stored_bytes(self):
        with closing(sqlite3.connect(self._folder / "peer.sqlite3")) as store:
            return store.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]


@contextmanager
def in_process():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with tempfile.TemporaryDirectory() as folder, _running([BIN / "python", AGENT], folder, **pipes) as process:
        yield InProcess(process, folder)


@contextmanager
def development_server():
    """`langgraph dev`. Gives a function that does one cycle on it."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(AGENT, folder)
        config = {"dependencies": ["."], "graphs": {"bench": "./agent.py:served"}}
        Path(folder, "langgraph.json").write_text(json.dumps(config))
        port, quiet = free_port(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with _running([BIN / "langgraph", "dev", "--no-browser", "--port", str(port)], folder, **quiet):
            eventually(lambda: is_listening(port), seconds=120)
            http = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, verify=NO_TLS)
            yield lambda: _cycle(http)


def _cycle(http):
    path, run = f"/threads/{uuid4()}/runs/wait", {"assistant_id": "bench", "if_not_exists": "create"}
    asked = ok(http.post(path, json=run | {"input": {"messages": [{"role": "user", "content": "Refund"}]}}))
    assert asked["__interrupt__"]
    done = ok(http.post(path, json=run | {"command": {"resume": {"decisions": [{"type": "approve"}]}}}))
    assert done["messages"][-1]["content"] == "Done."
