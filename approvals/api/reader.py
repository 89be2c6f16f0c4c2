"""The client at the other end of one request."""

from collections.abc import Callable, MutableMapping
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest


@dataclass
class Reader:
    """`on_leaving` is run on the database's thread when the request is over, unless the server cut it short."""

    on_leaving: Callable[[], None] | None = None
    was_dropped: bool = False

    @classmethod
    def in_scope(cls, scope: MutableMapping[str, Any]) -> "Reader":
        reader: Reader = scope.setdefault("sayso.reader", cls())
        return reader

    @classmethod
    def of(cls, request: HttpRequest) -> "Reader":
        return cls.in_scope(request.scope)  # type: ignore[attr-defined]
