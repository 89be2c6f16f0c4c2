"""The one thread on which the API, the sockets and the runner use the database.

SQLite's writers stall one another for seconds when they compete, and do not when they queue. A request that
waits holds neither a thread nor a connection.
"""

import asyncio
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import ParamSpec, TypeVar

from django.db import OperationalError, connection, transaction

from sayso.errors import Unavailable

logger = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

_thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="sayso-database")


async def call(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Run a function on the database's thread. Once started it runs to its end, even if the caller is cancelled."""
    return await asyncio.wrap_future(_thread.submit(_visit, partial(function, *args, **kwargs)))


@contextmanager
def apart(failure: str) -> Iterator[None]:
    """One row's part of a sweep, in a transaction of its own. Its fault is logged, and holds up no other row."""
    try:
        with transaction.atomic():
            yield
    except OperationalError:
        raise
    except Exception:
        logger.exception(failure)


def _visit(work: Callable[[], T]) -> T:
    try:
        return work()
    except OperationalError as error:
        connection.close()
        raise Unavailable(f"The store cannot be used just now: {error}.") from error
