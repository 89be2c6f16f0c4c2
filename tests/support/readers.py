"""Readers that stop reading, and what a server's process holds for them."""

import json
import socket

import psutil


def stalled_reader(client, method, path, body=None):
    """A connection that asks for a stream, and then reads nothing."""
    reader = socket.socket()
    reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    reader.connect(("127.0.0.1", client.http.base_url.port))
    content = json.dumps(body) if body else ""
    head = [
        f"{method} /api/v1{path} HTTP/1.1",
        "Host: localhost",
        f"Authorization: Bearer {client.key}",
        "Accept: text/event-stream",
    ]
    reader.sendall("\r\n".join([*head, f"Content-Length: {len(content)}", "", content]).encode())
    return reader


def is_connected(server, reader):
    """Whether the server still has its end open."""
    return any(each.raddr == reader.getsockname() for each in psutil.Process(server.process.pid).net_connections())


def megabytes(server):
    return psutil.Process(server.process.pid).memory_info().rss / 2**20
