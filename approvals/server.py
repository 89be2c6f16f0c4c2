"""Runs the application on Daphne."""

import asyncio
import gc
import socket
from collections.abc import Awaitable, Callable
from typing import Any

from daphne.server import twisted_loop
from django.conf import settings
from twisted.internet import reactor

from approvals import background
from approvals.application import Application
from approvals.connections import BoundedServer
from sayso.errors import Unavailable


def listen(host: str, port: int) -> socket.socket:
    """A listening socket. Port 0 takes any that is free."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family, backlog=1024)
    except OSError as error:
        raise Unavailable(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --host or --port.") from None
    listener.setblocking(False)
    # Daphne writes the head and the body apart. Accepted sockets inherit this, and save 40 ms on each answer.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # The kernel would otherwise hold megabytes for each reader that has stopped.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, 64 * 1024)
    return listener


def run(listener: socket.socket, when_started: Callable[[], Awaitable[None]]) -> None:
    """Serve until SIGTERM or Ctrl-C. `when_started` runs with the runner at work, before the first request."""
    application = Application()
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    server = _Server(
        application, listener, signal_handlers=False, websocket_max_message_size=limit, websocket_max_frame_size=limit
    )

    async def start() -> asyncio.Task[None]:
        work = application.start()
        await when_started()
        return work

    work = twisted_loop.run_until_complete(start())
    # Requests are answered until the started tools have reported.
    work.add_done_callback(lambda _: server.stop())
    background.stop_on_signals(work)
    # What is loaded by now stays for good. Each full collection would otherwise stop the server to walk it all.
    gc.freeze()
    server.run()
    if not work.cancelled():
        work.result()


class _Server(BoundedServer):
    """Daphne on a socket that is already open, so that a port in use is an error before anything starts."""

    def __init__(self, application: Application, listener: socket.socket, **options: Any) -> None:
        super().__init__(application, endpoints=["adopted"], ready_callable=self._adopt, **options)
        self.endpoints: list[str] = []
        self._listener = listener

    def _adopt(self) -> None:
        self.bound_requests()
        reactor.adoptStreamPort(self._listener.fileno(), self._listener.family, self.http_factory)
