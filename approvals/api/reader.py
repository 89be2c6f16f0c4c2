"""The client at the other end of one request."""

from collections.abc import Callable, MutableMapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from django.http import HttpRequest


@dataclass
class Reader:
    """`on_leaving` is run on the database's thread when the request is over, unless the server cut it short.

    What is `held` is let go then too.
    """

    on_leaving: Callable[[], None] | None = None
    was_dropped: bool = False
    held: ExitStack = field(default_factory=ExitStack)

    @classmethod
    def in_scope(cls, scope: MutableMapping[str, Any]) -> "Reader":
        reader: Reader = scope.setdefault("sayso.reader", cls())
        return reader

    @classmethod
    def of(cls, request: HttpRequest) -> "Reader":
        return cls.in_scope(request.scope)  # type: ignore[attr-defined]
