"""A model's provider on a real loopback socket. Each reply is a function that writes to the connection."""

import json
import threading

from tests.support.loopback import Loopback, QuietHandler


def chunk(finish=None, **delta):
    return f"data: {json.dumps({'choices': [{'delta': delta, 'finish_reason': finish}]})}\n\n".encode()


def streams(*pieces):
    """A piece is bytes to send, or a function to call with the connection."""

    def reply(connection):
        connection.send_response(200)
        connection.send_header("Content-Type", "text/event-stream")
        connection.end_headers()
        for piece in pieces:
            piece(connection) if callable(piece) else connection.wfile.write(piece)

    return reply


def says(*texts):
    return streams(*(chunk(content=text) for text in texts), chunk("stop"), b"data: [DONE]\n\n")


def answers(status, body, **headers):
    def reply(connection):
        connection.send_response(status)
        for name, value in {"Content_Type": "application/json", **headers}.items():
            connection.send_header(name.replace("_", "-"), value)
        connection.end_headers()
        connection.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    return reply


def hangs_up(connection):
    """Closes the connection with no response."""


def stalls(connection):
    """Sends nothing more, until the client closes the connection."""
    connection.rfile.read(1)
    raise ConnectionResetError


def repeats(piece):
    """Sends it again and again, until the client closes the connection."""

    def write(connection):
        while True:
            connection.wfile.write(piece)

    return write


class Latch(threading.Event):
    """A piece of a stream that holds the rest back until the test sets it."""

    def __call__(self, connection):
        self.wait(60)


def calls(name, **arguments):
    call = {"index": 0, "id": "c1", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return streams(chunk("tool_calls", tool_calls=[call]))


class Provider(Loopback):
    """Gives its `replies` in order, and keeps the `requests`. `closed` is set when a client leaves early."""

    def __init__(self):
        self.reset()
        provider = self

        class Handler(QuietHandler):
            disable_nagle_algorithm = True

            def do_POST(self):
                provider.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                provider.headers.append(self.headers)
                closed = provider.closed
                try:
                    provider.replies.pop(0)(self)
                except ConnectionError:
                    closed.set()

        super().__init__(Handler, "/v1")

    def reset(self):
        self.replies, self.requests, self.headers = [], [], []
        self.closed = threading.Event()
