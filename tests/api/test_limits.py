"""Each limit, on a server that may use little more memory than it starts with."""

import json
import resource
import socket
import sys
from collections import Counter
from contextlib import ExitStack, suppress

import httpx
import psutil
import pytest
from websockets import ConnectionClosed, InvalidStatus

from tests.support.client import NO_TLS, at_once, next_frame, ok, refund_call, refused, submission
from tests.support.ledger import eventually
from tests.support.readers import is_connected

pytestmark = [pytest.mark.sqlite, pytest.mark.skipif(sys.platform != "linux", reason="It needs prlimit.")]

MIB = 2**20
CONNECTIONS, ROOM = 150, 200 * MIB


@pytest.fixture(scope="module")
def capped(new_server, tmp_path_factory):
    server = new_server(tmp_path_factory.mktemp("capped"), SAYSO_MAX_CONNECTIONS=str(CONNECTIONS))
    server.client("bot").start("Hello")
    most = psutil.Process(server.process.pid).memory_info().data + ROOM
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (most, most))
    yield server
    server.kill()


@pytest.fixture
def server(request):
    if "own_server" in request.fixturenames:
        yield request.getfixturevalue("own_server")
        return
    capped = request.getfixturevalue("capped")
    yield capped
    assert capped.client("other-bot").start("Hello")["status"] == "COMPLETED"
    assert " ERROR " not in capped.log, capped.log


def connection(server):
    return socket.create_connection(("127.0.0.1", server.port), timeout=20)


def bare_socket(server, admin):
    """A websocket that answers nothing by itself."""
    client = connection(server)
    head = ["GET /ws/inbox/ HTTP/1.1", "Host: x", "Upgrade: websocket", "Connection: Upgrade"]
    head += ["Sec-WebSocket-Version: 13", f"Sec-WebSocket-Key: {'A' * 22}==", f"Authorization: Bearer {admin.key}"]
    client.sendall("\r\n".join([*head, "", ""]).encode())
    assert client.recv(12) == b"HTTP/1.1 101"
    return client


def frame_head(size):
    return b"\x81\xff" + size.to_bytes(8) + bytes(4)


def test_a_body_that_says_it_is_too_large_is_refused_before_it_is_sent(server):
    with connection(server) as client:
        client.sendall(b"POST /api/v1/runs HTTP/1.1\r\nHost: x\r\nContent-Length: 99999999999\r\n\r\n")
        assert client.recv(4096).startswith(b"HTTP/1.1 413 ")


def test_many_bodies_at_and_past_the_limit_all_get_their_answers(server):
    def post(content):
        return refused(httpx.post(f"{server.url}/api/v1/runs", content=content, verify=NO_TLS, timeout=60))

    whole, piece = b"a&" * 2 * MIB, b" " * MIB
    bodies = [*[whole] * 80, *(iter([piece] * 100) for _ in range(5))]
    answers = at_once(*(lambda body=body: post(body) for body in bodies))
    assert Counter(answers) == {(401, "UNAUTHENTICATED"): 80, (413, "BODY_TOO_LARGE"): 5}


def test_nesting_and_calls_are_taken_up_to_their_limits(bot, thread):
    def nested(levels):
        return bot.post("/interruptions", submission(thread, state=json.loads("[" * levels + "1" + "]" * levels)))

    def calls(count):
        return bot.post("/interruptions", submission(thread, *(refund_call(id=f"c{n}") for n in range(count))))

    assert [nested(63).status_code, calls(100).status_code] == [201, 201]
    assert ("64 levels" in nested(64).text, "at most 100" in calls(101).text) == (True, True)
    assert refused(bot.http.post("/runs", content=b"[" * 4 * MIB))[0] == 400


def test_connections_past_the_limit_get_503_until_some_close(server, bot):
    with ExitStack() as stack:
        for _ in range(CONNECTIONS):
            stack.enter_context(connection(server))
        answer = httpx.get(f"{server.url}/healthz", verify=NO_TLS, timeout=60)
        assert (refused(answer), "limit of 150 connections" in answer.text) == ((503, "UNAVAILABLE"), True)
    eventually(lambda: httpx.get(f"{server.url}/healthz", verify=NO_TLS, timeout=60).status_code == 200)


def test_one_account_gets_half_of_the_connections_and_no_more(server, reviewer, second_reviewer):
    with ExitStack() as stack:
        for _ in range(CONNECTIONS // 2):
            stack.enter_context(reviewer.socket())
        assert refused(reviewer.get("/runs")) == (429, "RATE_LIMITED")
        with pytest.raises(InvalidStatus), reviewer.socket():
            pass
        ok(second_reviewer.get("/runs"))
    eventually(lambda: reviewer.get("/runs").status_code == 200)


def test_an_account_past_its_rate_gets_429_on_both_ways_in_and_then_recovers(own_server, reviewer, second_reviewer):
    own_server.environment["SAYSO_REQUESTS_PER_SECOND"] = "1"
    own_server.restart()
    with reviewer.socket() as live:
        assert [reviewer.get("/agents").status_code for _ in range(8)] == [200] * 8
        answer = eventually(lambda: (each := reviewer.get("/agents")).status_code != 200 and each)
        assert (refused(answer), answer.headers["Retry-After"]) == ((429, "RATE_LIMITED"), "1")
        for _ in range(10):
            live.send('{"type": "ping"}')
        next_frame(live, lambda frame: frame.get("code") == "RATE_LIMITED")
    ok(second_reviewer.get("/agents"))
    eventually(lambda: reviewer.get("/agents").status_code == 200)


def test_a_socket_message_past_the_limit_gets_the_code_for_that(reviewer):
    with reviewer.socket() as live:
        next_frame(live)
        with suppress(ConnectionClosed):
            live.send(" " * (4 * MIB + 1))
        with pytest.raises(ConnectionClosed) as closed:
            next_frame(live)
    assert closed.value.rcvd.code == 1009


def test_a_socket_that_sends_faster_than_it_is_answered_loses_nothing(second_reviewer, pending_refund):
    message = {"type": "view", "interruptionId": pending_refund["id"], "padding": " " * 3 * MIB}
    with second_reviewer.socket() as live:
        for number in range(100):
            live.send(json.dumps({**message, "ref": number}))
        assert [next_frame(live, lambda frame: "ref" in frame)["ref"] for _ in range(100)] == list(range(100))


def test_a_socket_message_far_past_the_limit_is_not_kept(server, admin):
    with bare_socket(server, admin) as client:
        client.sendall(frame_head(2**40))
        with pytest.raises(ConnectionError):
            eventually(lambda: client.sendall(bytes(16 * MIB)))


def test_a_socket_that_never_reads_is_dropped(server, admin):
    with bare_socket(server, admin) as client:
        echoed = json.dumps({"type": "ping", "ref": "x" * MIB}).encode()
        with pytest.raises(ConnectionError):
            client.sendall((frame_head(len(echoed)) + echoed) * 100)
        assert not is_connected(server, client)
