"""Calls users' functions, plain or async, without blocking the event loop."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar, get_args

from sayso.contexts import NodeContext

T = TypeVar("T")

_background: set[asyncio.Task[Any]] = set()


def spawn(work: Coroutine[Any, Any, T], name: str | None = None) -> asyncio.Task[T]:
    """Start a task that outlives its caller. The loop alone would let it be collected."""
    task = asyncio.create_task(work, name=name)
    _background.add(task)
    task.add_done_callback(_background.discard)
    return task


async def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Await an async function, or run a plain one on a thread."""
    try:
        if inspect.iscoroutinefunction(function):
            return await function(*args, **kwargs)
        value, error = await _on_own_thread(partial(function, *args, **kwargs))
        if error is not None:
            raise error
        return await value if inspect.isawaitable(value) else value
    except SystemExit as exit:
        # Let through, it would stop the event loop, and every other run with it.
        raise RuntimeError(f"It called sys.exit({exit.code!r}).") from exit


def _on_own_thread(work: Callable[[], Any]) -> asyncio.Future[tuple[Any, BaseException | None]]:
    # Not a pool: tools that hang would fill it, and would keep the process from exiting.
    future: Future[tuple[Any, BaseException | None]] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        # An error travels as a value, since asyncio's futures refuse some, such as StopIteration.
        try:
            future.set_result((work(), None))
        except BaseException as error:
            future.set_result((None, error))

    threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()
    return asyncio.wrap_future(future)


def is_context(annotation: object) -> bool:
    """Whether an annotation asks for a context. It may be optional, or still a string."""
    if isinstance(annotation, str):
        return "NodeContext" in annotation or "ToolContext" in annotation
    if isinstance(annotation, type) and issubclass(annotation, NodeContext):
        return True
    return any(is_context(member) for member in get_args(annotation) if isinstance(member, type))


class StateFunction:
    """A node, hook or edge: it takes the state, and a `NodeContext` if it has a parameter of that type."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        parameters = inspect.signature(function).parameters
        self._context_name = next((name for name, each in parameters.items() if is_context(each.annotation)), None)
        self._state_name = next((name for name in parameters if name != self._context_name), None)
        self._context_first = self._context_name is not None and self._context_name == next(iter(parameters))

    async def __call__(self, state: object, context: NodeContext) -> Any:
        named: dict[str, object] = {self._context_name: context} if self._context_name else {}
        if not self._context_first:
            return await call(self._function, state, **named)
        return await call(self._function, **named, **({self._state_name: state} if self._state_name else {}))
