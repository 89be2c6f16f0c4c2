"""Runs a LangGraph graph to its end, with each of its interrupts in the inbox.

A process holds the thread's lease while it reads the state and invokes the graph, and not while it waits for people.
So of two that wait, one resumes the graph, and the other then finds that it has moved on.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from enum import Enum, auto
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.pregel import Pregel
from langgraph.types import Command, StateSnapshot

from sayso import blocking
from sayso.adapters.langgraph.interrupts import SchemaFor
from sayso.adapters.langgraph.reviewed_thread import ReviewedThread, waiting_in
from sayso.errors import InvalidDefinition, SaysoError
from sayso.remote.blocking_client import Client, as_async
from sayso.remote.client import AsyncClient
from sayso.remote.gated_call import as_name
from sayso.remote.identity import Identity, Metadata, RequestedBy
from sayso.remote.thread_lease import ThreadLease
from sayso.tracing import spans


def run_with_review(
    graph: Pregel[Any, Any, Any, Any],
    input: Any,
    config: RunnableConfig,
    *,
    agent: str | None = None,
    metadata: Metadata = None,
    requested_by: RequestedBy = None,
    client: Client | AsyncClient | None = None,
    timeout_seconds: float | None = None,
    lease_seconds: float = 20,
    response_schema: Callable[[Any], Any] | None = None,
    **options: Any,
) -> Any:
    """Invoke the graph, put each `interrupt()` in the inbox, resume it, and return what its last `invoke` gives.

    With `None` for the input, it takes the thread up where it stands. `options`, such as `context`, go to `invoke`.
    `metadata` and `requested_by` are values, or functions of the config. A process that is silent for `lease_seconds`
    while the graph runs is taken for dead. `response_schema` is a function from an interrupt's value to the type or
    JSON schema of its answer, for interrupts that name none.

    Raises `Rejected` if a question is declined, `Cancelled` if a card is, and `Expired` after waiting for
    `timeout_seconds`. The graph then stays where it is.
    """
    identity = blocking.run(Identity.of(metadata, requested_by, config))
    run = _Run(graph, input, config, agent, identity, as_async(client), lease_seconds, response_schema)
    with closing(run), spans.agent(run.agent, run.thread_id):
        while True:
            try:
                blocking.run(run.take_lease())
                while invocation := blocking.run(run.next_invocation(graph.get_state(run.head))):
                    with run.invoking():
                        run.output = graph.invoke(*invocation, **options)
            finally:
                blocking.run(run.lease.give_up())
            if not waiting_in(run.state):
                return run.output
            blocking.run(run.wait(timeout_seconds))


async def arun_with_review(
    graph: Pregel[Any, Any, Any, Any],
    input: Any,
    config: RunnableConfig,
    *,
    agent: str | None = None,
    metadata: Metadata = None,
    requested_by: RequestedBy = None,
    client: Client | AsyncClient | None = None,
    timeout_seconds: float | None = None,
    lease_seconds: float = 20,
    response_schema: Callable[[Any], Any] | None = None,
    **options: Any,
) -> Any:
    """As `run_with_review`, with `ainvoke`."""
    identity = await Identity.of(metadata, requested_by, config)
    run = _Run(graph, input, config, agent, identity, as_async(client), lease_seconds, response_schema)
    with closing(run), spans.agent(run.agent, run.thread_id):
        while True:
            try:
                await run.take_lease()
                while invocation := await run.next_invocation(await graph.aget_state(run.head)):
                    with run.invoking():
                        run.output = await graph.ainvoke(*invocation, **options)
            finally:
                await run.lease.give_up()
            if not waiting_in(run.state):
                return run.output
            await run.wait(timeout_seconds)


class _Stage(Enum):
    """What this process did last."""

    NOTHING = auto()
    INVOKED = auto()
    WAITED = auto()


class _Run:
    """Says what to invoke the graph with next. `head` is the config of the thread's latest checkpoint."""

    state: StateSnapshot

    def __init__(
        self,
        graph: Pregel[Any, Any, Any, Any],
        input: Any,
        config: RunnableConfig,
        agent: str | None,
        identity: Identity,
        client: AsyncClient,
        lease_seconds: float,
        schema_for: SchemaFor | None,
    ) -> None:
        settings = dict((config or {}).get("configurable", {}))
        if not graph.checkpointer or settings.get("thread_id") in (None, ""):
            raise InvalidDefinition(
                'A graph needs a checkpointer to wait, and a config such as {"configurable": {"thread_id": "order-7"}}.'
            )
        thread_id, client = as_name(settings["thread_id"]), client.pinned()
        self.thread_id, self.agent = thread_id, agent or graph.get_name()
        self._goes_back = settings.pop("checkpoint_id", None) is not None
        self.head: RunnableConfig = {**config, "configurable": settings}
        self.output: Any = None
        self.lease = ThreadLease(client.connection, thread_id, lease_seconds)
        self._graph, self._input, self._config = graph, input, config
        self._thread = ReviewedThread(
            client,
            graph,
            thread_id,
            self.agent,
            identity,
            lease_seconds,
            schema_for or (lambda value: None),
            is_branch=self._goes_back,
        )
        self._stage = _Stage.NOTHING
        self._was_cut_off = False
        self._errors_before_waiting: set[str] = set()

    def close(self) -> None:
        self._thread.tools.let_go()

    async def take_lease(self) -> None:
        self._was_cut_off = await self.lease.take()

    async def wait(self, timeout_seconds: float | None) -> None:
        await self._thread.wait_for_answers(self.state, timeout_seconds)
        self._stage, self._errors_before_waiting = _Stage.WAITED, _errors_in(self.state)

    @contextmanager
    def invoking(self) -> Iterator[None]:
        try:
            with self._thread.tools.guarding():
                yield
        except Exception as error:
            if not self._thread.takes_refusal(error):
                raise

    async def next_invocation(self, state: StateSnapshot) -> tuple[Any, RunnableConfig] | None:
        """The input and config for `invoke`; or `None`, if the graph has ended or must wait for people."""
        self.state, before, self._stage = state, self._stage, _Stage.INVOKED
        if before is _Stage.NOTHING and (self._input is not None or self._goes_back):
            if self._input is None or isinstance(self._input, Command):
                await self._thread.expect_tools()
            elif waiting_in(state):
                await self._thread.withdraw_all(state)
            return self._input, self._config
        if before in (_Stage.NOTHING, _Stage.WAITED) and self._must_run_on(before):
            await self._thread.expect_tools()
            return None, self.head
        if waiting_in(state) and self._thread.has_answers_for(state):
            await self._thread.expect_tools()
            return self._thread.command(state), self.head
        await self._thread.withdraw_outdated(state)
        return None

    def _must_run_on(self, before: _Stage) -> bool:
        """For a thread that another process may have left: whether to invoke it with no input."""
        state, errors = self.state, _errors_in(self.state)
        # Its checkpoints may still show an interrupt that has had its answer. Running on brings them up to date.
        if self._was_cut_off or (before is _Stage.NOTHING and errors):
            return True
        if new_errors := errors - self._errors_before_waiting:
            raise SaysoError(
                f"Another process resumed this thread, and it failed: {min(new_errors)}", code="NODE_FAILED"
            )
        if waiting_in(state):
            return False
        if before is _Stage.WAITED and state.next and _has_breakpoints(self._graph):
            self.output = state.values  # The other process has stopped at one, and to run on would pass it.
            return False
        return True


def _errors_in(state: StateSnapshot) -> set[str]:
    """A task keeps its last error until it has ended, also when it has gone on to another interrupt."""
    return {f"{task.name}: {task.error}" for task in state.tasks if task.error and task.result is None}


def _has_breakpoints(graph: Pregel[Any, Any, Any, Any]) -> bool:
    graphs = [graph, *(inner for _, inner in graph.get_subgraphs(recurse=True))]
    return any(getattr(each, f"interrupt_{side}_nodes", ()) for each in graphs for side in ("before", "after"))
