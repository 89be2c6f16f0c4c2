"""Servers and workers on one PostgreSQL store, each a process with a data folder of its own."""

import signal
from contextlib import contextmanager

from tests.support.ledger import eventually


class Cluster:
    """`first` has the accounts, and is not yet started. The others take its settings."""

    def __init__(self, first, *, servers, workers):
        self.servers = [first, *(first.another(f"server-{number}") for number in range(1, servers))]
        self.workers = [first.another(f"worker-{number}") for number in range(workers)]

    def __enter__(self):
        for each in self.servers:
            each.launch()
        for each in self.workers:
            each.launch("worker")
        try:
            for each in self.processes:
                each.started()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        for each in self.processes:
            each.kill()

    @property
    def processes(self):
        return [*self.servers, *self.workers]

    def worker_in(self, ledger):
        """The one whose tool is waiting at this ledger's latch."""
        [found] = eventually(lambda: [each for each in self.workers if each.process.pid == ledger.waiting_process])
        return found


@contextmanager
def frozen(server):
    server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)
