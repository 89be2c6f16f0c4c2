"""Where notices arrive: an HTTP server and an SMTP server on loopback."""

import email
import email.policy
import ssl
import threading

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.loopback import Loopback, QuietHandler
from tests.support.services import free_port


class HttpReceiver(Loopback):
    """Keeps each request as `(path, headers, body)`. It answers with `statuses` in turn, and then with 200.

    Each answer has the `headers`, and waits until `may_answer` is set, as it is at first.
    """

    def __init__(self):
        self.requests, self.statuses, self.headers = [], [], {"Location": "/moved"}
        self.may_answer = threading.Event()
        self.may_answer.set()
        receiver = self

        class Handler(QuietHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"])).decode()
                receiver.may_answer.wait()
                self.send_response(receiver.statuses.pop(0) if receiver.statuses else 200)
                for name, value in receiver.headers.items():
                    self.send_header(name, value)
                self.end_headers()
                receiver.requests.append((self.path, dict(self.headers), body))

        super().__init__(Handler)


class MailReceiver:
    """Keeps each message as `(recipients, message)`, and each login that was tried as `(name, password)`.

    With a trustme `certificate` it insists on TLS: by STARTTLS for "smtp", and from the start for "smtps".
    With a `password` it takes mail only after a login.
    """

    def __init__(self, scheme="smtp", certificate=None, password=None):
        self.messages, self.logins, self._password = [], [], password
        # aiosmtpd does not count TLS from the start as TLS. And a login in the clear must be possible, to be seen.
        options = {"authenticator": self._log_in, "auth_require_tls": False}
        if certificate:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            certificate.configure_cert(context)
            starttls = {"tls_context": context, "require_starttls": True}
            options |= starttls if scheme == "smtp" else {"ssl_context": context}
        port = free_port()
        self._controller = Controller(self, hostname="127.0.0.1", port=port, server_hostname="localhost", **options)
        self._controller.start()
        self.url = f"{scheme}://127.0.0.1:{port}"

    def _log_in(self, server, session, envelope, mechanism, given):
        self.logins.append((given.login.decode(), given.password.decode()))
        return AuthResult(success=given.password.decode() == self._password, handled=False)

    async def handle_DATA(self, server, session, envelope):
        if self._password and not session.authenticated:
            return "530 Authentication required"
        self.messages.append(
            (envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default))
        )
        return "250 OK"

    def close(self):
        self._controller.stop()
