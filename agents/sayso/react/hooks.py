"""Hooks: code that runs around an agent and its model, and the hook that gates tools."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, Literal, Protocol, runtime_checkable

from sayso import callables, cards, exactjson, masking
from sayso.contexts import ToolContext
from sayso.errors import InvalidDefinition, describe
from sayso.feedback import Fact, Review, ToolFeedback
from sayso.graph.state import OverAllState, copied
from sayso.messages import ToolCall

logger = logging.getLogger(__name__)

REVIEW_SECONDS = 30
EVERY_TOOL = "*"
FACTS_FAILED = "Facts could not be loaded"

Update = Mapping[str, Any] | None
Describer = Callable[[dict[str, Any], ToolContext], Review | str | Awaitable[Review | str]]
Reviews = Mapping[str, str | Review | Describer | Literal[False]]
"""Each gated tool's name, with a description for the reviewer, a `Review`, or a function that gives either.

`"*"` stands for every tool that has no entry of its own, and `False` leaves a tool out.
"""

_described: ContextVar[tuple[ToolCall, ToolFeedback]] = ContextVar("sayso_described")


class Hook:
    """Override any of the four methods, plain or async. Each becomes a node, and may return a state update.

    To get the run's metadata or to report progress, add a parameter annotated `NodeContext`.
    """

    name: str = ""
    """The `<name>` in this hook's nodes, `_AGENT_HOOK_<name>.<method>`. If it is empty, the class's name serves."""

    def before_agent(self, state: OverAllState, *args: Any, **kwargs: Any) -> Update | Awaitable[Update]:
        """Runs once, at the start of a run."""
        return None

    def before_model(self, state: OverAllState, *args: Any, **kwargs: Any) -> Update | Awaitable[Update]:
        """Runs before each model call."""
        return None

    def after_model(self, state: OverAllState, *args: Any, **kwargs: Any) -> Update | Awaitable[Update]:
        """Runs after each model call, before its tool calls are gated."""
        return None

    def after_agent(self, state: OverAllState, *args: Any, **kwargs: Any) -> Update | Awaitable[Update]:
        """Runs once, after the model's last answer."""
        return None


class HumanInTheLoopHook(Hook):
    """Pauses the run until a person has decided each call to the listed tools.

    Each tool's name maps to a description, a `Review`, or a function `(arguments, ctx)` that gives either.
    `"*"` stands for every other tool, and `False` leaves one out.

    The gate stands at the tools themselves, so no other hook can add or change a call behind it. It also covers the
    agents that its own uses as tools, at any depth.
    """

    def __init__(self, tools: Reviews) -> None:
        if not isinstance(tools, Mapping):
            raise InvalidDefinition('HumanInTheLoopHook takes a dict, such as {"refund": "Money leaves the company"}.')
        for name, description in tools.items():
            if not (isinstance(description, str | Review) or callable(description) or description is False):
                raise InvalidDefinition(
                    f'The gate on "{name}" needs a description, a Review, or a function that gives one. '
                    "False leaves the tool out."
                )
        self.tools = {name: cards.checked(each) if isinstance(each, Review) else each for name, each in tools.items()}

    def gates(self, name: str) -> bool:
        """Whether calls to this tool go to a reviewer."""
        return self._entry(name) is not False

    def missing_from(self, tools: Collection[str]) -> list[str]:
        """The names that it gates and that are not among these. A misspelt one would leave its tool open."""
        return [name for name in self.tools if name != EVERY_TOOL and self.gates(name) and name not in tools]

    def _entry(self, name: str) -> str | Review | Describer | Literal[False]:
        return self.tools.get(name, self.tools.get(EVERY_TOOL, False))

    async def card(
        self, call: ToolCall, context: ToolContext, schema: Mapping[str, Any], purpose: str = ""
    ) -> ToolFeedback:
        """A gated call as it is put to a reviewer. `purpose` describes it if the gate does not."""
        card = cards.of(call, await self._review(call, context), schema)
        # A subclass may have its own `review`. If that calls this one, the describer must not run a second time.
        token = _described.set((call, card))
        try:
            description, facts = await self.review(call, context)
        finally:
            _described.reset(token)
        card = replace(card, description=description, facts=facts)
        return card if card.description else replace(card, description=purpose)

    async def review(self, call: ToolCall, context: ToolContext) -> tuple[str, tuple[Fact, ...]]:
        """The description and facts of a gated call."""
        described, card = _described.get((None, None))
        if card is None or described is not call:
            card = cards.of(call, await self._review(call, context), {})
        return card.description, card.facts

    async def _review(self, call: ToolCall, context: ToolContext) -> Review:
        describer = self._entry(call.name) or ""
        if isinstance(describer, str):
            return Review(describer)
        if isinstance(describer, Review):
            return describer
        try:
            async with asyncio.timeout(REVIEW_SECONDS):
                review = await callables.call(describer, copied(call.arguments), context)
            return cards.checked(review if isinstance(review, Review) else Review(review or ""))
        except Exception as error:
            # A look-up that is down, or hangs, must neither open the gate nor stop a person from deciding.
            logger.warning(
                "The review of %s could not be prepared\n%s", call.name, masking.trace(error, call.arguments)
            )
            return Review(facts=[Fact(FACTS_FAILED, exactjson.storable(describe(error)))])


@runtime_checkable
class HasGates(Protocol):
    """A node that puts calls to a reviewer."""

    gates: dict[str, HumanInTheLoopHook]
    """The hook that describes each gated call, by its name."""


def hook_for(name: str, hooks: Sequence[HumanInTheLoopHook]) -> HumanInTheLoopHook | None:
    """The one hook that asks about a tool, if any gates it: the first that names it, or else the first with `"*"`.

    So a child's `False` does not open what its caller gates.
    """
    gating = [hook for hook in hooks if hook.gates(name)]
    naming = [hook for hook in gating if name in hook.tools]
    return next(iter(naming or gating), None)
