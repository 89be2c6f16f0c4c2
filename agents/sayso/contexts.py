"""What a tool, node or hook can ask for by annotating a parameter."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any


def _unheard(message: str) -> None:
    """Progress with no listener goes nowhere."""


@dataclass(frozen=True, slots=True, kw_only=True)
class NodeContext:
    """The run around a node or hook. `progress(message)` sends a streaming output, from any thread."""

    thread_id: str = ""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    progress: Callable[[str], None] = field(default=_unheard, repr=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class ToolContext(NodeContext):
    """The run around a tool. `idempotency_key` is the same each time that one call is repeated."""

    idempotency_key: str = ""
