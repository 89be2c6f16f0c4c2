"""For nodes whose calls a server's rules may decide, or ask anew, while the node is at work."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TypeVar

from sayso.errors import TurnChanged
from sayso.graph.checkpoints import Pause
from sayso.graph.definition import Step

T = TypeVar("T")

MAX_RETRIES = 10


async def retry_if_turn_changed(attempt: Callable[[Step], Awaitable[T]], step: Step) -> T | Pause:
    """Start the attempt again on what the store now holds. Calls that have an outcome there do not run again."""
    for _ in range(MAX_RETRIES):
        try:
            return await attempt(step)
        except TurnChanged:
            if (place := (await step.journal.reload()).find(step.checkpoint.id)) is None:
                raise
            if place.turn.pause and place.turn.pause.is_open:
                return place.turn.pause
            step = replace(step, turn=place.turn)
    return await attempt(step)
