"""Runs the examples for external agents, each as a program of its own, beside a reviewer who lowers the amount."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs.test_examples import EXAMPLE
from tests.support.client import ok
from tests.support.ledger import eventually
from tests.support.server import ROOT, STARTUP

PAGES = {name: (ROOT / f"docs/gate/{name}.md").read_text() for name in ("function", "adapters", "rest")}
PROGRAMS = [*EXAMPLE.findall(PAGES["function"]), *EXAMPLE.findall(PAGES["adapters"])]


@pytest.fixture
def run(own_server, reviewer, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    settings = {
        "SAYSO_URL": own_server.url,
        "SAYSO_API_KEY": own_server.key("bot"),
        "PATH": path,
        "PYTHONPATH": str(STARTUP),
        "HOME": str(tmp_path),
    }

    def run(*command, given="", is_reviewed=True, **overrides):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, cwd=tmp_path, env=settings | overrides, text=True, **pipes) as process:
            try:
                process.stdin.write(given)
                process.stdin.close()
                if is_reviewed:
                    [pause] = eventually(lambda: reviewer.pauses("", status="PENDING"), seconds=60)
                    ok(reviewer.edit(pause, {"order": "A-1001", "amount": 25}))
                return process.wait(timeout=60), process.stdout.read()
            finally:
                process.kill()

    return run


def test_python_examples_print_what_their_page_says(run):
    assert len(PROGRAMS) == 6
    for code, printed in PROGRAMS:
        assert run(sys.executable, "-c", code) == (0, printed)


def test_the_checkpointers_example_prints_what_its_page_says(run):
    [(code, printed)] = EXAMPLE.findall((ROOT / "docs/gate/langgraph-checkpointer.md").read_text())
    assert run(sys.executable, "-c", code, is_reviewed=False) == (0, printed)


def test_the_walk_through_with_curl_prints_what_its_page_says(run):
    script, printed = (
        "".join(re.findall(rf"```{kind}\n(.*?)```", PAGES["rest"], re.DOTALL)) for kind in ("sh", "text")
    )
    assert run("sh", "-euc", script) == (0, printed)
