"""Follows the tutorial in an empty folder, with the page's own files and commands.

It skips the commands that install Sayso and enter that folder, and serves on a free port in place of 8000. For the
click on Approve, it signs in with the password and sends the decision with that session.
"""

import os
import pty
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from tests.support.client import answer, ok
from tests.support.ledger import eventually
from tests.support.server import PASSWORD, ROOT, STARTUP

PAGE = (ROOT / "docs/start/tutorial.md").read_text()
ADDRESS = "http://127.0.0.1:8000"


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture
def terminal(tmp_path):
    """Starts a script whose last line is the program that stays."""
    environment = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": os.pathsep.join(map(str, [ROOT, ROOT / "agents", STARTUP])),
        "PYTHONUNBUFFERED": "1",
    }
    with ExitStack() as processes:

        def start(script, **streams):
            *first_lines, last_line = script.splitlines()
            # With `exec`, killing the shell kills the program.
            command = ["sh", "-euc", "\n".join([*first_lines, f"exec env {last_line}"])]
            streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE} | streams
            # A session of its own keeps the password prompt away from the terminal that runs the tests.
            process = subprocess.Popen(
                command, cwd=tmp_path, env=environment, text=True, start_new_session=True, **streams
            )
            processes.enter_context(process)
            processes.callback(process.kill)
            return process

        yield start


def choose_a_password(terminal, command):
    keyboard, device = pty.openpty()
    try:
        process = terminal(command, stdin=device, stderr=subprocess.PIPE)
        for prompt in ("Password (empty for none): ", "Password again: "):
            shown = ""
            while not shown.endswith(prompt):
                character = process.stderr.read(1)
                assert character, shown
                shown += character
            os.write(keyboard, f"{PASSWORD}\n".encode())
        assert process.wait(60) == 0
    finally:
        os.close(keyboard)
        os.close(device)


def sign_in_and_approve(url):
    with httpx.Client(base_url=url, headers={"Origin": url}, timeout=60) as browser:
        browser.get("/accounts/login/")
        form = {"csrfmiddlewaretoken": browser.cookies["sayso_csrf"], "login": "lead", "password": PASSWORD}
        assert browser.post("/accounts/login/", data=form).status_code == 302
        browser.headers["X-CSRFToken"] = browser.cookies["sayso_csrf"]
        [pause] = ok(browser.get("/api/v1/interruptions?status=PENDING"))["items"]
        decision = {"toolFeedbacks": [answer(pause, "APPROVED")]}
        ok(browser.post(f"/api/v1/interruptions/{pause['id']}/decisions", json=decision))


def test_the_tutorial_leads_from_an_empty_folder_to_an_approved_call(terminal, tmp_path):
    _install, add_admin, serve, _enter_folder, add_agent, ask, show_ledger = blocks("sh")
    while_waiting, once_approved, ledger = blocks("text")
    for name, code in re.findall(r"Save this as `(.+?)`:\n\n```python\n(.*?)```", PAGE, re.DOTALL):
        (tmp_path / name).write_text(code)

    choose_a_password(terminal, add_admin)
    log = tmp_path / "log"
    with log.open("w") as output:
        terminal(f"{serve.strip()} --port 0", stdout=output)
    url = eventually(lambda: re.search(r"Sayso is at (\S+)\n", log.read_text()), seconds=60)[1]

    asking = terminal(add_agent.replace(ADDRESS, url) + ask)
    assert asking.stdout.readline().startswith('Made the agent account "bot".')
    assert asking.stdout.readline() == while_waiting
    assert not (tmp_path / "refunds.txt").exists()

    sign_in_and_approve(url)
    assert asking.stdout.read() == once_approved
    assert asking.wait(60) == 0
    assert terminal(show_ledger).stdout.read() == ledger
