"""Other frameworks' tools behind Sayso's gate.

The gate is around the tool itself, and asks the server each time. So nothing in a framework's own saved state, or in
what it is resumed with, can approve a call or run it twice.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from sayso.contexts import ToolContext
from sayso.errors import InvalidDefinition
from sayso.feedback import ToolFeedback
from sayso.messages import ToolCall
from sayso.react.hooks import Describer, HumanInTheLoopHook
from sayso.remote.blocking_client import Client, as_async
from sayso.remote.client import AsyncClient
from sayso.remote.gating import Passage

Reviews = Mapping[str, str | Describer]
"""Each gated tool's name, with a description for the reviewer or a function that gives a `Review`."""


@contextmanager
def extra(name: str, packages: str) -> Iterator[None]:
    """Around an adapter's imports of its framework."""
    try:
        yield
    except ImportError as error:
        advice = f"Install Sayso with it, or run: pip install --upgrade {packages}"
        raise ImportError(f"This adapter needs the extra sayso[{name}] ({error}). {advice}") from error


class Gate:
    """What the adapters share: which tools are gated, how each is shown, and where it is asked."""

    def __init__(
        self,
        tools: Reviews,
        client: Client | AsyncClient | None,
        timeout_seconds: float | None,
        optional: Collection[str] = (),
    ) -> None:
        self._hook = HumanInTheLoopHook(tools)
        self._client = as_async(client)
        self._timeout_seconds = timeout_seconds
        self._optional = optional

    def __contains__(self, name: str) -> bool:
        return name in self._hook.tools

    def check_names(self, tools: Collection[str]) -> None:
        """A wrong name would leave its tool open."""
        if missing := sorted(self._hook.tools.keys() - {*tools, *self._optional}):
            raise InvalidDefinition(
                f'"{missing[0]}" is gated, but the tools are: {", ".join(tools) or "none"}. '
                "If it is only sometimes there, list it in optional=."
            )

    async def passage(
        self, call: ToolCall, schema: Mapping[str, Any], purpose: str | None, thread_id: str, **fields: Any
    ) -> Passage:
        """The way through for one call. `purpose` is the tool's own description."""
        description, facts = await self._hook.review(call, ToolContext(thread_id=thread_id, step=call.name))
        shown = ToolFeedback(
            call.id or "call",
            call.name,
            call.arguments,
            description=description or (purpose or "")[:2000],
            facts=facts,
            schema=schema,
        )
        return Passage(
            client=self._client, call=shown, thread_id=thread_id, timeout_seconds=self._timeout_seconds, **fields
        )
