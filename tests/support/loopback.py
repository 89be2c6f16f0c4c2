"""What the tests' own HTTP servers have in common."""

import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class QuietHandler(BaseHTTPRequestHandler):
    def log_message(self, *said):
        pass


class Loopback:
    """Serves a handler at `url`, on a free port, until it is closed."""

    def __init__(self, handler, path=""):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}{path}"
        self._is_open = True
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def _serve(self):
        """`serve_forever` would wake all the time to see whether it should stop."""
        while self._is_open:
            self._server.handle_request()

    def close(self):
        if self._is_open:
            self._is_open = False
            with suppress(OSError):  # Another connection has woken it.
                socket.create_connection(self._server.server_address, timeout=1).close()
            self._thread.join()
        self._server.server_close()
