"""What the test tools really did. It is kept in files, so it outlives a killed server."""

import ast
import hashlib
import os
import time
from pathlib import Path


def eventually(check, seconds=20):
    """The first true value that `check` gives."""
    started = time.monotonic()
    while not (value := check()):
        waited = time.monotonic() - started
        assert waited < seconds, "it never happened"
        # A check is often a request. Asking without a pause would take a core from what is being waited for.
        time.sleep(min(0.01 + waited / 5, 0.1))
    return value


class Ledger:
    """One thread's effects, and the latch that its slow tools wait on."""

    def __init__(self, folder, thread_id):
        name = hashlib.sha256(thread_id.encode()).hexdigest()[:16]
        self._entries, self._latch = Path(folder) / f"{name}.ledger", Path(folder) / f"{name}.latch"
        self._waiter = Path(folder) / f"{name}.pid"

    def write(self, *entry):
        with self._entries.open("a") as entries:
            entries.write(f"{entry!a}\n")

    @property
    def entries(self):
        lines = self._entries.read_text().split("\n")[:-1] if self._entries.exists() else []
        return [ast.literal_eval(line) for line in lines]

    def wait_for_entries(self, count):
        eventually(lambda: len(self.entries) >= count)

    def release(self):
        self._latch.touch()

    @property
    def is_released(self):
        return self._latch.exists()

    @property
    def waiting_process(self):
        """The id of the one that last began to wait."""
        return self._waiter.exists() and int(self._waiter.read_text() or 0)

    def wait_for_release(self):
        self._waiter.write_text(str(os.getpid()))
        eventually(lambda: self.is_released, seconds=120)
