"""Where notices arrive: an HTTP server and an SMTP server on loopback."""

import email
import email.policy

from aiosmtpd.controller import Controller

from tests.support.loopback import Loopback, QuietHandler
from tests.support.services import free_port


class HttpReceiver(Loopback):
    """Keeps each request as `(path, headers, body)`. It answers with `statuses` in turn, and then with 200."""

    def __init__(self):
        self.requests, self.statuses = [], []
        receiver = self

        class Handler(QuietHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"])).decode()
                self.send_response(receiver.statuses.pop(0) if receiver.statuses else 200)
                self.send_header("Location", "/moved")
                self.end_headers()
                receiver.requests.append((self.path, dict(self.headers), body))

        super().__init__(Handler)


class MailReceiver:
    """Keeps each message as `(recipients, message)`."""

    def __init__(self):
        self.messages = []
        port = free_port()
        self._controller = Controller(self, hostname="127.0.0.1", port=port, server_hostname="localhost")
        self._controller.start()
        self.url = f"smtp://127.0.0.1:{port}"

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(
            (envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default))
        )
        return "250 OK"

    def close(self):
        self._controller.stop()
