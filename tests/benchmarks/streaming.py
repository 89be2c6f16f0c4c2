"""Measures streaming against a provider double on loopback. Run it with `make bench`."""

import json
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from contextlib import ExitStack, suppress

import httpx

from tests.support import talking
from tests.support.client import NO_TLS, ok, until
from tests.support.ledger import eventually
from tests.support.provider import Provider, chunk, says, stalls, streams
from tests.support.readers import megabytes, stalled_reader
from tests.support.server import Server

ROUNDS, READERS, ANSWER_KILOBYTES = 100, 100, 1000


def first_token_and_cancel(server, provider):
    """The double sends one token and stalls, so nothing but that token can flush it."""
    bot, direct = server.client("bot"), httpx.Client(verify=NO_TLS)
    times = {
        "First token, straight from the double": [],
        "First token, through Sayso": [],
        "Reader leaves, to provider closed": [],
    }
    straight, through, closing = times.values()
    for _ in range(ROUNDS):
        provider.reset()
        provider.replies = [streams(chunk(content="Hi"), stalls)]
        start = time.perf_counter()
        with direct.stream("POST", f"{provider.url}/chat/completions", json={}) as response:
            next(response.iter_lines())
            straight.append(time.perf_counter() - start)
        provider.reset()
        provider.replies = [streams(chunk(content="Hi"), stalls)]
        start = time.perf_counter()
        with bot.stream_run("talker") as events:
            until(events, "TOKEN")
            through.append(time.perf_counter() - start)
            start = time.perf_counter()
        assert provider.closed.wait(10)
        closing.append(time.perf_counter() - start)
    for name, each in times.items():
        median, ratio = statistics.median(each), statistics.median(each) / statistics.median(straight)
        print(f"{name:40} median {median * 1000:6.1f} ms   worst {max(each) * 1000:6.1f} ms   {ratio:5.1f} x the first")


def stalled_readers(name, server, provider):
    bot = server.client("bot")
    provider.replies = [says(*["x" * 1000] * ANSWER_KILOBYTES)]
    run_id = bot.start("Go", agent="talker")["id"]
    size, before = len(bot.get(f"/runs/{run_id}/events").content) / 2**20, megabytes(server)
    with ExitStack() as stack:
        for _ in range(READERS):
            stack.enter_context(stalled_reader(bot, "GET", f"/runs/{run_id}/events"))
        # Readers take turns at the store, so each of the others has had all that it will get when this one is done.
        bot.events(run_id)
        ok(bot.get("/agents"))
        after = megabytes(server)
    print(f"{READERS} stalled readers of {size:.1f} MB, {name:14} {before:4.0f} MB before, {after:4.0f} MB with them")


def start_on_bare_daphne(server):
    server.kill()
    arguments = [sys.executable, "-m", "daphne", "-v", "0", "-p", str(server.port), "approvals.asgi:application"]
    server.process = subprocess.Popen(arguments, cwd=server.folder, env=server.environment)

    def is_listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", server.port)):
            return True

    eventually(is_listening)
    return server


def growth(provider):
    """In the library: a list of objects, in deltas of four characters, at a usual size and at ten times that."""
    agent, measured = talking.agent("a", url=provider.url, output_type=list[talking.Risk]), []
    for count in (50, 500, 5000):
        text = json.dumps([{"level": "LOW", "score": 0.5, "reason": "x" * 50}] * count)
        provider.replies = [
            streams(b"".join(chunk(content=text[n : n + 4]) for n in range(0, len(text), 4)), chunk("stop"))
        ] * 2
        start = time.perf_counter()
        agent.invoke("Go")
        seconds = time.perf_counter() - start
        tracemalloc.start()
        agent.invoke("Go")
        measured.append((len(text), seconds, tracemalloc.get_traced_memory()[1]))
        tracemalloc.stop()
    _, usual, large = measured
    time_ratio, memory_ratio = large[1] / usual[1], large[2] / usual[2]
    print(f"{large[0]:,} characters against {usual[0]:,}: {time_ratio:.1f} x the time, {memory_ratio:.1f} x the memory")


def main():
    provider = Provider()
    with tempfile.TemporaryDirectory() as folder:
        server = Server(folder, SAYSO_AGENTS="tests.support.talking:AGENTS", PROVIDER_URL=provider.url)
        server.make_accounts()
        try:
            first_token_and_cancel(server.start(), provider)
            stalled_readers("sayso serve:", server, provider)
            stalled_readers("bare Daphne:", start_on_bare_daphne(server), provider)
        finally:
            server.kill()
    growth(provider)


if __name__ == "__main__":
    main()
