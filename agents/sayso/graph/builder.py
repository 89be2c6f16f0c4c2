"""Builds a graph of plain functions."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

from sayso import conversation
from sayso.callables import StateFunction
from sayso.contexts import NodeContext
from sayso.errors import InvalidDefinition, InvalidRequest, InvalidState
from sayso.graph.asking import Asker, Unanswered
from sayso.graph.checkpoints import END, START, Pause
from sayso.graph.children import UNNAMED, ChildNode, named, sharing
from sayso.graph.definition import Edge, Graph, Node, NodeResult, Step
from sayso.graph.retry import retry_if_turn_changed
from sayso.graph.runnable import Runnable
from sayso.graph.saver import Saver
from sayso.graph.state import KeyStrategy, OverAllState, Strategies
from sayso.messages import Message, UserMessage


class FunctionNode:
    """A node or hook that takes the state and returns an update, or `None`."""

    def __init__(self, name: str, function: Callable[..., Any], *, costly: bool) -> None:
        self._name = name
        self._function = StateFunction(function)
        self.costly = costly

    async def run(self, step: Step) -> NodeResult | Pause:
        """See `Node`."""
        return await retry_if_turn_changed(self._attempt, step)

    async def _attempt(self, step: Step) -> NodeResult | Pause:
        asker, update = Asker(step), None
        try:
            update = await self._function(step.checkpoint.state, replace(step.context, asker=asker.ask))
        except (Unanswered, BaseExceptionGroup, Exception):
            if not asker.unanswered:
                raise
        # Also if the node has caught `Unanswered` and gone on: what it did then rests on no answer.
        if asker.unanswered:
            return await asker.pause()
        # Handing the state back means "no change". Taken as an update, it would double every appended list.
        if update is None or update is step.checkpoint.state:
            return NodeResult({})
        if not isinstance(update, Mapping):
            raise InvalidState(f'"{self._name}" returned {type(update).__name__}. Return a dict of updates, or None.')
        added = update.get("messages")
        last = added[-1] if isinstance(added, list | tuple) and added else added
        return NodeResult(update, (last,) if isinstance(last, Message) else (), origin_data=update)


class CompiledGraph(Runnable):
    """A `StateGraph` that can be run or hosted."""


class StateGraph:
    """Nodes, and the edges between them. A key with no strategy is replaced."""

    def __init__(self, key_strategies: Strategies | None = None) -> None:
        self._strategies = dict(key_strategies or {})
        self._nodes: dict[str, Node] = {}
        self._edges: dict[str, Edge] = {}
        for key, strategy in self._strategies.items():
            if not isinstance(strategy, KeyStrategy) and not callable(strategy):
                raise InvalidDefinition(f'The strategy of "{key}" must be a KeyStrategy or an (old, new) function.')

    def add_node(self, name: str, fn: Callable[..., Any] | Runnable) -> Self:
        """Add a plain or async function from the state to an update; or an agent or compiled graph, which shares it."""
        if name in self._nodes:
            raise InvalidDefinition(f'The graph already has a node "{name}".')
        if not name or name.startswith(("__", "_AGENT_")):
            raise InvalidDefinition(f'"{name}" cannot name a node. Names that start with __ or _AGENT_ are reserved.')
        if isinstance(fn, Runnable):
            self._nodes[name] = ChildNode(named(fn.graph, name))
        elif callable(fn):
            self._nodes[name] = FunctionNode(name, fn, costly=True)
        else:
            raise InvalidDefinition(
                f'Node "{name}" must be a function, an agent or a compiled graph, not {type(fn).__name__}.'
            )
        return self

    def add_edge(self, a: str | Iterable[str], b: str) -> Self:
        """After `a`, run `b`. Edges from one node fan out; a node that several branches lead to waits for all."""
        for source in [a] if isinstance(a, str) else a:
            earlier = self._edges.get(source, Edge.to())
            if earlier.choose:
                raise _two_kinds(source)
            self._edges[source] = Edge.to(*earlier.targets or (), b)
        return self

    def add_conditional_edges(
        self, a: str, fn: Callable[..., Any], paths: Mapping[Any, str] | Iterable[str] | None = None
    ) -> Self:
        """After `a`, run the node that `fn(state)` names, or each in a list that it gives.

        `paths` lists the nodes that it may name, or maps its answers to nodes.
        """
        if a in self._edges:
            raise _two_kinds(a)
        ask = StateFunction(fn)
        known = paths if paths is None or isinstance(paths, Mapping) else {name: name for name in paths}

        async def choose(state: OverAllState, context: NodeContext) -> list[str]:
            given = await ask(state, context)
            choices = known or {name: name for name in (*self._nodes, END)}
            is_one = not isinstance(given, list | tuple | set) or (isinstance(given, tuple) and given in list(choices))
            answers = [given] if is_one else given
            for answer in answers:
                if not isinstance(answer, Hashable) or answer not in choices:
                    raise InvalidDefinition(
                        f'The edge from "{a}" chose {answer!r}. Its choices are: {_listed(choices)}.'
                    )
            return [node for answer, node in choices.items() if answer in answers]

        self._edges[a] = Edge(tuple(known.values()) if known else None, choose)
        return self

    def compile(
        self,
        saver: Saver | None = None,
        interrupt_before: Iterable[str] = (),
        interrupt_after: Iterable[str] = (),
        *,
        name: str = UNNAMED,
        description: str = "",
        max_steps: int = 1000,
    ) -> CompiledGraph:
        """Check the graph and make it runnable. A run fails after `max_steps` nodes without a pause."""
        before, after = _names(interrupt_before), _names(interrupt_after)
        self._check(before | after)
        graph = Graph(
            name=name,
            nodes=dict(self._nodes),
            edges=dict(self._edges),
            key_strategies=self._strategies,
            read_input=partial(_read_input, takes_messages="messages" in self._strategies),
            max_steps=max_steps,
            interrupt_before=before,
            interrupt_after=after,
        )
        graph = sharing(graph)
        if any(child.read_edit is conversation.read_edit for child in graph.children.values()):
            graph = replace(graph, read_input=conversation.read_input, read_edit=conversation.read_edit)
        return CompiledGraph(graph, saver, description)

    def _check(self, breakpoints: frozenset[str]) -> None:
        targets = {target for edge in self._edges.values() for target in edge.targets or ()}
        if unknown := sorted(({*self._edges, *targets} - {START, END} | breakpoints) - self._nodes.keys()):
            raise InvalidDefinition(f'The graph names "{unknown[0]}", but its nodes are: {_listed(self._nodes)}.')
        if END in self._edges or START in targets:
            raise InvalidDefinition("No edge may leave END or lead to START.")
        if stranded := [node for node in (START, *self._nodes) if node not in self._edges]:
            raise InvalidDefinition(f'No edge leaves "{stranded[0]}". Add one, to END if it is the last.')


def _two_kinds(source: str) -> InvalidDefinition:
    return InvalidDefinition(
        f'"{source}" can have one conditional edge, or plain ones. To run several nodes, have it return a list.'
    )


def _read_input(given: object, *, takes_messages: bool) -> Mapping[str, Any]:
    if isinstance(given, str):
        return {"input": given, "messages": [UserMessage(given)]} if takes_messages else {"input": given}
    if given is None or isinstance(given, Mapping):
        return given or {}
    raise InvalidRequest(f"A graph's input is a text or a dict of state, not {type(given).__name__}.")


def _names(given: Iterable[str] | None) -> frozenset[str]:
    return frozenset([given] if isinstance(given, str) else given or ())


def _listed(names: Iterable[object]) -> str:
    return ", ".join(map(str, names)) or "none"
