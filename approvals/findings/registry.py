"""Which finders run: those that come with Sayso, and a user's own."""

import pkgutil
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module

from approvals.findings import finders
from approvals.findings.call import Call
from approvals.findings.finding import Finding

Finder = Callable[[Call], Iterable[Finding]]


@cache
def built_in() -> dict[str, Finder]:
    """By name."""
    names = sorted(module.name for module in pkgutil.iter_modules(finders.__path__))
    return {name: import_module(f"{finders.__name__}.{name}").find for name in names}
