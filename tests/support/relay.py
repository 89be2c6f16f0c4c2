"""A proxy before a server, which can lose an answer after the server has acted on its request."""

from contextlib import suppress

import httpx

from tests.support.client import NO_TLS
from tests.support.loopback import Loopback, QuietHandler

PASSED_ON = ("Authorization", "Idempotency-Key", "Content-Type")


class Relay(Loopback):
    """Each entry in `losses` is the end of a path, and loses one answer to a POST there."""

    def __init__(self, target):
        self.losses = []
        relay, onward = self, httpx.Client(base_url=target, verify=NO_TLS, timeout=60)

        class Handler(QuietHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                headers = {name: self.headers[name] for name in PASSED_ON if name in self.headers}
                with suppress(httpx.TransportError, ConnectionError):
                    answer = onward.request(self.command, self.path, content=body, headers=headers)
                    if self.command == "POST" and relay.losses and self.path.endswith(relay.losses[0]):
                        relay.losses.pop(0)
                        return
                    self.send_response(answer.status_code)
                    self.send_header("Content-Type", answer.headers["Content-Type"])
                    self.end_headers()
                    self.wfile.write(answer.content)

            do_POST = do_GET

        super().__init__(Handler)
