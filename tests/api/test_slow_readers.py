from contextlib import ExitStack

import psutil

from tests.support.client import ok, payloads, until
from tests.support.ledger import eventually
from tests.support.provider import Latch, chunk, says, streams
from tests.support.readers import is_connected, megabytes, stalled_reader

PIECE = "x" * 1000


def test_stalled_readers_cost_bounded_memory_and_hold_nobody_back(own_server, bot, provider):
    provider.replies = [streams(latch := Latch(), *[chunk(content=PIECE)] * 4000, chunk("stop"))]
    run_id = bot.start("Go", agent="talker", wait=0)["id"]
    before = megabytes(own_server)
    with ExitStack() as stack:
        readers = [stack.enter_context(stalled_reader(bot, "GET", f"/runs/{run_id}/events")) for _ in range(50)]
        latch.set()
        assert payloads(bot.events(run_id), "RESULT") == [PIECE * 4000]
        readers += [stack.enter_context(stalled_reader(bot, "GET", f"/runs/{run_id}/events")) for _ in range(50)]
        bot.events(run_id)
        assert all(is_connected(own_server, reader) for reader in readers[:3])
        # The stream is 12 MB, so keeping it for each of them would take 1,200.
        assert megabytes(own_server) - before < 150


def test_a_stalled_reader_is_dropped_without_cancelling_and_finds_the_result_on_return(
    own_server, bot, provider, thread
):
    own_server.environment["SAYSO_STALLED_READER_SECONDS"] = "0.5"
    own_server.restart()
    provider.replies = [streams(*[chunk(content=PIECE)] * 1000, latch := Latch(), chunk("stop"))]
    with stalled_reader(bot, "POST", "/runs", {"agent": "talker", "input": "Go", "threadId": thread}) as reader:
        [run] = eventually(lambda: ok(bot.get("/runs", threadId=thread))["items"])
        eventually(lambda: not is_connected(own_server, reader))
    assert ok(bot.get(f"/runs/{run['id']}", wait=0.2))["status"] == "RUNNING"
    latch.set()
    assert payloads(bot.events(run["id"]), "RESULT") == [PIECE * 1000]
    assert "ERROR" not in own_server.log


def test_a_reader_that_pauses_and_goes_on_misses_nothing(bot, provider):
    provider.replies = [says(*[PIECE] * 3000)]
    with bot.stream_run("talker") as stream:
        run_id = next(stream)["requestId"]
        assert ok(bot.get(f"/runs/{run_id}", wait=30))["status"] == "COMPLETED"
        assert "".join(payloads(stream, "TOKEN")) == PIECE * 3000


def test_idle_streams_hold_no_thread_and_no_database_connection(own_server, bot, pending_refund):
    def held():
        process = psutil.Process(own_server.process.pid)
        return process.num_threads(), sum(file.path.endswith(".sqlite3") for file in process.open_files())

    threads, connections = held()
    with ExitStack() as stack:
        for _ in range(40):
            until(stack.enter_context(bot.stream("GET", f"/runs/{pending_refund['runId']}/events")), "INTERRUPTION")
        assert held()[0] <= threads
        assert held()[1] == connections
