"""Times a change's way to 1,000 sockets, beside bare Channels. Run it with `make bench`."""

import resource
import subprocess
import sys
import time
from functools import partial

import httpx
from websockets.asyncio.client import connect

from sayso import blocking
from tests.benchmarks.measuring import compare, in_turns, new_server
from tests.support.client import NO_TLS
from tests.support.ledger import eventually
from tests.support.readers import megabytes
from tests.support.server import ROOT
from tests.support.services import free_port, is_listening

SOCKETS, ROUNDS = 1000, 30


async def opened(url, headers=None):
    options = {"additional_headers": headers, "proxy": None, "ping_interval": None}
    return [await connect(url.replace("http", "ws"), **options) for _ in range(SOCKETS)]


async def received(sockets):
    """The next frame, once each of them has it."""
    [frame] = {await each.recv() for each in sockets}
    return frame


def pushed(change, sockets, frames):
    """From sending the request that makes the change, to the last socket's having it."""
    start, arriving = time.perf_counter(), blocking.start(received(sockets))
    change()
    frames.append(arriving.result(60))
    return [(time.perf_counter() - start) * 1000]


def measure(server, bare_url):
    idle, http = megabytes(server), httpx.Client(verify=NO_TLS)
    ours = blocking.run(opened(f"{server.url}/ws/inbox/", {"Authorization": f"Bearer {server.key('first')}"}))
    theirs, frames = blocking.run(opened(bare_url)), []
    blocking.run(received(ours))
    taken = in_turns(
        ROUNDS,
        ours=partial(pushed, partial(server.client("bot").submit, "thread"), ours, frames),
        theirs=partial(pushed, lambda: http.post(bare_url, content=frames[-1]), theirs, frames),
    )
    compare(f"A change pushed to {SOCKETS:,} sockets", taken["ours"], "Bare Channels", taken["theirs"])
    print(f"  Memory with them open: {megabytes(server):.0f} MB, from {idle:.0f} MB")


def main():
    resource.setrlimit(resource.RLIMIT_NOFILE, (4 * SOCKETS, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    port = free_port()
    daphne = [sys.executable, "-m", "daphne", "-v0", "-p", str(port), "tests.benchmarks.bare_channels:application"]
    with new_server() as server, subprocess.Popen(daphne, cwd=ROOT) as bare:
        try:
            eventually(lambda: is_listening(port))
            measure(server.start(), f"http://127.0.0.1:{port}/")
        finally:
            bare.kill()


if __name__ == "__main__":
    main()
