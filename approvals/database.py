"""The one thread on which the API, the sockets and the runner use the database.

SQLite's writers stall one another for seconds when they compete, and do not when they queue. A request that
waits holds neither a thread nor a connection.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

from django.db import OperationalError, connection

from sayso.errors import Unavailable

P = ParamSpec("P")
T = TypeVar("T")

_thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="sayso-database")


async def call(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Run a function on the database's thread. Once started it runs to its end, even if the caller is cancelled."""
    return await asyncio.wrap_future(_thread.submit(_visit, partial(function, *args, **kwargs)))


def _visit(work: Callable[[], T]) -> T:
    try:
        return work()
    except OperationalError as error:
        connection.close()
        raise Unavailable(f"The store cannot be used just now: {error}.") from error
