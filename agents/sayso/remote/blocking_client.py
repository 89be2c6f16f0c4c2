"""The REST API, as blocking calls."""

from collections.abc import Callable, Coroutine, Iterator
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from sayso import blocking
from sayso.remote.client import AsyncClient
from sayso.remote.records import Event

P = ParamSpec("P")
T = TypeVar("T")


def _twin(
    method: Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Client", P], T]:
    @wraps(method)
    def call(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return blocking.run(method(self.twin, *args, **kwargs))

    return call


class Client:
    """As `AsyncClient`, with calls that block. Any number of threads may share one."""

    def __init__(self, url: str | None = None, key: str | None = None, *, retry_seconds: float = 60) -> None:
        self.twin = AsyncClient(url, key, retry_seconds=retry_seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    close = _twin(AsyncClient.close)
    submit = _twin(AsyncClient.submit)
    ask = _twin(AsyncClient.ask)
    get_interruption = _twin(AsyncClient.get_interruption)
    list_interruptions = _twin(AsyncClient.list_interruptions)
    wait = _twin(AsyncClient.wait)
    resume = _twin(AsyncClient.resume)
    cancel = _twin(AsyncClient.cancel)
    claim = _twin(AsyncClient.claim)
    renew = _twin(AsyncClient.renew)
    report = _twin(AsyncClient.report)
    decide = _twin(AsyncClient.decide)
    start_run = _twin(AsyncClient.start_run)
    read_attachment = _twin(AsyncClient.read_attachment)
    get_run = _twin(AsyncClient.get_run)
    wait_for_run = _twin(AsyncClient.wait_for_run)
    cancel_run = _twin(AsyncClient.cancel_run)
    retry_run = _twin(AsyncClient.retry_run)

    def events(self, run_id: str, after: int = 0) -> Iterator[Event]:
        """As `AsyncClient.events`."""
        return blocking.iterate(self.twin.events(run_id, after))


def as_async(client: Client | AsyncClient | None) -> AsyncClient:
    """Either kind of client or, for none, one from the environment."""
    return client.twin if isinstance(client, Client) else client or AsyncClient.by_default()
