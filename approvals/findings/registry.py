"""Which finders run: those that come with Sayso, and a user's own."""

import inspect
import math
import pkgutil
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path

from approvals.findings import finders
from approvals.findings.call import Call, CannotCheck
from approvals.findings.finding import Finding
from sayso.errors import InvalidDefinition, describe

OWN_FINDER_SECONDS = 1
MAX_HUNG = 3

Finder = Callable[[Call], Iterable[Finding]]


@cache
def built_in() -> dict[str, Finder]:
    """By name."""
    names = sorted(module.name for module in pkgutil.iter_modules(finders.__path__))
    return {name: import_module(f"{finders.__name__}.{name}").find for name in names}


@cache
def chosen(setting: str) -> dict[str, Finder]:
    """The finders that `SAYSO_FINDERS` leaves in or adds. Raises `InvalidDefinition`."""
    found = dict(built_in())
    for entry in filter(None, map(str.strip, setting.split(","))):
        name = entry.removeprefix("-").strip().lower()
        if not entry.startswith("-"):
            found[entry] = _OwnFinder(_load(entry))
        elif name in built_in():
            found.pop(name, None)
        else:
            raise InvalidDefinition(f'SAYSO_FINDERS turns off "{name}", but the finders are: {", ".join(built_in())}.')
    return found


def _load(reference: str) -> Finder:
    module, _, function = (part.strip() for part in reference.partition(":"))
    if not function:
        raise InvalidDefinition(f'SAYSO_FINDERS takes module:function, or -name to turn one off, not "{reference}".')
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    try:
        finder: Finder = pkgutil.resolve_name(f"{module}:{function}")
    except Exception as error:
        raise InvalidDefinition(f'"{reference}" in SAYSO_FINDERS cannot be loaded. {describe(error)}') from error
    if not callable(finder) or inspect.iscoroutinefunction(finder) or inspect.isasyncgenfunction(finder):
        raise InvalidDefinition(f'"{reference}" in SAYSO_FINDERS must be a plain function that takes a call.')
    return finder


class _OwnFinder:
    """A user's finder may never look at the clock. So it gets a thread, which is left behind if it hangs."""

    def __init__(self, find: Finder) -> None:
        self._find = find
        self._left_behind: list[threading.Thread] = []

    def __call__(self, call: Call) -> Iterator[Finding]:
        self._left_behind = [each for each in self._left_behind if each.is_alive()]
        if len(self._left_behind) >= MAX_HUNG:
            raise CannotCheck("it still hangs on earlier calls")
        found: Future[list[Finding]] = Future()
        # A copy, since `call` gets the next finder's deadline.
        own = replace(call, deadline=time.monotonic() + OWN_FINDER_SECONDS, cpu_deadline=-math.inf)
        thread = threading.Thread(target=self._run, args=[own, found], daemon=True)
        thread.start()
        thread.join(OWN_FINDER_SECONDS)
        if not found.done():
            self._left_behind.append(thread)
            raise CannotCheck("it took too long")
        return iter(found.result())

    def _run(self, call: Call, found: Future[list[Finding]]) -> None:
        try:
            found.set_result(list(self._find(call) or ()))
        except Exception as error:
            found.set_exception(error)
