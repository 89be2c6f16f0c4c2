"""Runs the async core for blocking callers.

One loop lives on a background thread. It works where the caller has a loop of its own, as a notebook does,
and a tool that passed its timeout can still report between two calls.
"""

import asyncio
import os
import threading
from collections.abc import AsyncGenerator, Coroutine, Iterator
from concurrent.futures import Future
from functools import cache
from typing import Any, TypeVar

from sayso.errors import SaysoError

T = TypeVar("T")

_THREAD_NAME = "sayso-loop"
_starting = threading.Lock()


@cache
def _loop_of(process_id: int) -> asyncio.AbstractEventLoop:
    # Keyed by process, because a forked child does not inherit the thread.
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=_THREAD_NAME, daemon=True).start()
    return loop


def start(work: Coroutine[Any, Any, T]) -> Future[T]:
    """Begin a coroutine on the library's loop, from any thread."""
    with _starting:
        loop = _loop_of(os.getpid())
    return asyncio.run_coroutine_threadsafe(work, loop)


async def aside(work: Coroutine[Any, Any, T]) -> T:
    """Await a coroutine on the library's loop, from any loop."""
    return await (work if threading.current_thread().name == _THREAD_NAME else asyncio.wrap_future(start(work)))


async def advance(source: AsyncGenerator[T, None]) -> T | None:
    """The next item, as a coroutine."""
    return await anext(source, None)


def run(work: Coroutine[Any, Any, T]) -> T:
    """Wait for a coroutine. Ctrl-C cancels it."""
    if threading.current_thread().name == _THREAD_NAME:
        work.close()
        raise SaysoError("An async tool or node cannot make a blocking call. Await its twin, such as `ainvoke`.")
    future = start(work)
    try:
        return future.result()
    finally:
        future.cancel()


def iterate(source: AsyncGenerator[T, None]) -> Iterator[T]:
    """Iterate an async generator, and close it if the caller stops early."""

    async def close() -> None:
        await source.aclose()

    while (item := run(advance(source))) is not None:
        try:
            yield item
        except GeneratorExit:
            # At the interpreter's exit the loop's thread is frozen, and waiting for it would hang.
            if threading.main_thread().is_alive():
                run(close())
            raise
