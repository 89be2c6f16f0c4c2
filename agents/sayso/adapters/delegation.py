"""Keeps a gate over the agents that its own agent delegates to.

While any tool of a gated agent runs, a context variable holds that agent's gates. Each adapter looks there before it
lets a tool run, also in agents that were given no gate. So a child is covered however its caller starts it.
"""

import inspect
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from sayso.adapters import Gate
from sayso.contexts import ToolContext
from sayso.errors import InvalidDefinition
from sayso.frozen import copied
from sayso.messages import ToolCall
from sayso.react import delegation
from sayso.react.hooks import hook_for
from sayso.remote.gated_call import GatedCall
from sayso.remote.identity import Identity

T = TypeVar("T")

MAX_PURPOSE_CHARACTERS = 2000
SEARCH_DEPTH = 5


@dataclass(frozen=True, slots=True)
class RunGate:
    """A gate in one run. `context` is the framework's run context, in the agent that was given the gate."""

    gate: Gate
    context: object
    thread_id: Callable[[], str]


@dataclass(frozen=True, slots=True, kw_only=True)
class Scope:
    """One tool call, and the gates over it: its agent's own first, and then those of its callers.

    `key` tells the call from any other. `relays_pause` is whether the framework can pause a child through this tool.
    `asks_later` leaves the asking to an inner layer of the adapter.
    """

    framework: str
    key: object
    agent: str
    tool: str
    own: Sequence[RunGate] = ()
    relays_pause: bool = False
    caller: "Scope | None" = None
    asks_later: bool = False
    is_asked_already: bool = False

    @classmethod
    def of(cls, *, key: object, own: Iterable[RunGate], **fields: Any) -> "Scope":
        """For a call that is about to run here."""
        around = current()
        # A gate that the caller has too stays the caller's, with the caller's thread and identity.
        own = [each for each in own if not is_inherited(each.gate)]
        if around and around.key == key:
            # One call may pass several layers of an adapter, and is asked about in the first that gates it.
            is_asked = around.is_gated and not around.asks_later
            return replace(around, own=[*around.own, *own], asks_later=False, is_asked_already=is_asked)
        return cls(key=key, own=own, caller=around, **fields)

    @property
    def gates(self) -> list[RunGate]:
        """The nearest first."""
        return [*self.own, *(self.caller.gates if self.caller else ())]

    @property
    def is_gated(self) -> bool:
        """Whether any gate covers its tool."""
        return any(self.tool in each.gate for each in self.gates)

    def needs_review(self) -> bool:
        """Whether to ask now. Raises for a call that only a caller's `HumanInTheLoopHook` gates, which cannot ask."""
        if not self.is_gated:
            delegation.refuse_if_gated_by_caller(self.agent, self.tool)
        return self.is_gated and not (self.is_asked_already or self.asks_later)

    @property
    def asking(self) -> RunGate:
        """The one gate that asks about a gated call."""
        hook = hook_for(self.tool, [each.gate.hook for each in self.gates])
        return next(each for each in self.gates if each.gate.hook is hook)

    @property
    def pauses(self) -> bool:
        """Whether a gated call stops the run in its framework's way. Otherwise it waits where it is."""
        asking, callers = self.asking, self._callers()
        # A resumed run starts its callers' tools again, and a gated one has spent its approval.
        if any(caller.is_gated for caller in callers):
            return False
        on_the_way = [caller for caller in callers if any(each is asking for each in caller.gates)]
        return asking.gate.pauses and all(each.relays_pause and each.framework == self.framework for each in on_the_way)

    def _callers(self) -> list["Scope"]:
        return [self.caller, *self.caller._callers()] if self.caller else []

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Around the tool."""
        token = _current.set(self)
        try:
            with delegation.guarding([each.gate.hook for each in self.own]):
                yield
        finally:
            _current.reset(token)

    async def gated_call(
        self, call: ToolCall, schema: Mapping[str, Any], purpose: str | None, **fields: Any
    ) -> GatedCall:
        """The way through for a gated call. `purpose` is the tool's own description."""
        gate, thread_id = self.asking.gate, self.asking.thread_id()
        identity = await self._identity()
        context = ToolContext(thread_id=thread_id, metadata=copied(identity.metadata), step=call.name)
        card = await gate.hook.card(call, context, schema, (purpose or "")[:MAX_PURPOSE_CHARACTERS])
        return GatedCall(
            client=gate.client,
            call=replace(card, id=call.id or "call"),
            thread_id=thread_id,
            agent=self.agent,
            metadata=identity.metadata,
            requested_by=identity.requested_by,
            timeout_seconds=gate.timeout_seconds,
            **fields,
        )

    async def _identity(self) -> Identity:
        """The outermost gate's word stands, or a child's own gate would let the requester approve."""
        identity = Identity()
        for each in self.gates:
            found = await Identity.of(each.gate.metadata, each.gate.requested_by, each.context)
            identity = found.over(identity)
        return identity


_current: ContextVar[Scope | None] = ContextVar("sayso_scope", default=None)


def current() -> Scope | None:
    """The call whose tool this code runs in, if its agent is under a gate."""
    return _current.get()


def is_inherited(gate: Gate) -> bool:
    """Whether this code runs in a tool of an agent that is under this gate."""
    around = current()
    return around is not None and any(each.gate is gate for each in around.gates)


def refuse_unreachable(tools: Iterable[str], own: Collection[Gate], reason: str) -> None:
    """Raises if a gate covers one of these tools, whose calls no adapter can hold back."""
    for name in tools:
        if delegation.is_gated_by_caller(name) or any(name in gate for gate in own):
            raise InvalidDefinition(
                f'"{name}" cannot be gated: {reason}. Replace it with a function tool or, '
                f'to let it run unasked, add "{name}": False to the gated tools.'
            )


def agents_in(holder: object, kind: type[T], depth: int = SEARCH_DEPTH) -> Iterator[T]:
    """The agents that a tool's function refers to.

    This is only to tell a child's tool from a misspelt name. An agent that it misses is gated all the same.
    """
    if isinstance(holder, kind):
        yield holder
    elif depth:
        for each in _held_by(holder):
            yield from agents_in(each, kind, depth - 1)


def _held_by(holder: object) -> Iterable[object]:
    if isinstance(holder, dict):
        return list(holder.values())
    if isinstance(holder, list | tuple):
        return holder
    if isinstance(holder, partial):
        return [holder.func, holder.args, holder.keywords]
    if inspect.ismethod(holder):
        return [holder.__func__, getattr(holder.__self__, "__dict__", None)]
    if inspect.isfunction(holder):
        with suppress(ValueError):  # A variable that it refers to has no value yet.
            variables = inspect.getclosurevars(holder)
            return [*variables.nonlocals.values(), *variables.globals.values()]
    return ()
