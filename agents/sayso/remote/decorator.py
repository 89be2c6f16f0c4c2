"""Gates a function, wherever it is called from."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, wraps
from typing import Any, TypeVar, cast, overload

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from sayso import blocking
from sayso.callables import is_context
from sayso.config import new_id
from sayso.contexts import ToolContext
from sayso.errors import Cancelled, Expired, InvalidDefinition, Rejected, SaysoError
from sayso.feedback import Execution, Review
from sayso.frozen import copied
from sayso.messages import ToolCall
from sayso.react.hooks import Describer, HumanInTheLoopHook
from sayso.remote.blocking_client import Client, as_async
from sayso.remote.client import AsyncClient
from sayso.remote.gated_call import GatedCall, NotRun, digest
from sayso.remote.identity import Identity, Metadata, RequestedBy
from sayso.remote.permits import Permit
from sayso.tools import Tool, as_text

F = TypeVar("F", bound=Callable[..., Any])
Naming = str | Callable[[dict[str, Any]], str] | None
"""A text, or a function from the call's arguments to one."""

_ERRORS = {kind.code: kind for kind in (Rejected, Cancelled, Expired)}


@overload
def gate(function: F, /) -> F: ...
@overload
def gate(
    review: str | Review | None = None,
    /,
    *,
    describe: Describer | None = None,
    client: Client | AsyncClient | None = None,
    agent: str = "agent",
    metadata: Metadata = None,
    requested_by: RequestedBy = None,
    thread_id: Naming = None,
    replay_key: Naming = None,
    timeout_seconds: float | None = None,
    lease_seconds: float = 60,
    hidden: Iterable[str] = (),
    for_model: bool = False,
) -> Callable[[F], F]: ...
def gate(review: Any = None, /, **options: Any) -> Any:
    """Make each call of a plain or async function wait for a reviewer, and then run with the approved arguments.

    A call that is not run raises `Rejected`, `Cancelled` or `Expired`. With `for_model`, it returns what a model should
    be told instead, as does a call that was edited. `hidden` names parameters that are passed on unseen, as `self` is.

    If its `Review` allows `ANSWERED` and a person answers, the function does not run, and their response is returned.
    `metadata` and `requested_by` are values, or functions of the arguments, with those named in `hidden`.
    """
    if callable(review):
        return _Gated(review, _Options()).wrapper()
    return lambda function: _Gated(function, _Options(review=review or "", **options)).wrapper()


@dataclass(frozen=True, slots=True, kw_only=True)
class _Options:
    review: str | Review = ""
    describe: Describer | None = None
    client: Client | AsyncClient | None = None
    agent: str = "agent"
    metadata: Metadata = None
    requested_by: RequestedBy = None
    thread_id: Naming = None
    replay_key: Naming = None
    timeout_seconds: float | None = None
    lease_seconds: float = 60
    hidden: Iterable[str] = ()
    for_model: bool = False


class _Gated:
    def __init__(self, function: Callable[..., Any], options: _Options) -> None:
        self._function, self._options = function, options
        self._signature = inspect.signature(function)
        parameters = self._signature.parameters
        self._contexts = [name for name, each in parameters.items() if is_context(each.annotation)]
        self._named_hidden = set(options.hidden)
        self._hidden = {*self._named_hidden, *self._contexts, *({"self", "cls"} & set(list(parameters)[:1]))}
        try:
            self._tool = Tool(_shown(function, self._hidden))
        except InvalidDefinition as error:
            raise InvalidDefinition(f"{error} If a parameter is a framework's context, name it in hidden=.") from error
        if options.describe and isinstance(options.review, Review):
            raise InvalidDefinition("Give @gate a Review, or describe= with a function that gives one, but not both.")
        self._purpose = (options.review if isinstance(options.review, str) else "") or self._tool.description
        self._hook = HumanInTheLoopHook({self._tool.name: options.describe or options.review})
        self._client: AsyncClient | None = None

    def wrapper(self) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            bound = self._signature.bind_partial(*args, **kwargs)
            gated_call = blocking.run(self._gated_call(bound))
            permits: list[Permit] = []
            return self._answer(gated_call.run(partial(self._run, bound, gated_call, permits)), permits)

        async def acall(*args: Any, **kwargs: Any) -> Any:
            bound = self._signature.bind_partial(*args, **kwargs)
            gated_call = await self._gated_call(bound)
            permits: list[Permit] = []
            return self._answer(await gated_call.arun(partial(self._run, bound, gated_call, permits)), permits)

        return wraps(self._function)(acall if inspect.iscoroutinefunction(self._function) else call)

    async def _gated_call(self, bound: inspect.BoundArguments) -> GatedCall:
        options, tool = self._options, self._tool
        call = ToolCall(tool.name, tool.signature.normalise(self._given(bound)), "call")
        key, thread_id = (
            each(call.arguments) if callable(each) else each for each in (options.replay_key, options.thread_id)
        )
        thread_id = thread_id or (f"{tool.name}-{digest(key)[:16]}" if key else new_id())
        # Who asked is often in a hidden parameter, since a model must not be the one to say it.
        unseen = {name: value for name, value in bound.arguments.items() if name in self._named_hidden}
        identity = await Identity.of(options.metadata, options.requested_by, copied(call.arguments) | unseen)
        context = ToolContext(thread_id=thread_id, metadata=copied(identity.metadata), step=tool.name)
        card = await self._hook.card(call, context, tool.schema, self._purpose)
        # Made at the first call, so that a module can be imported before its settings are there.
        self._client = self._client or as_async(options.client)
        return GatedCall(
            client=self._client,
            call=card,
            thread_id=thread_id,
            agent=options.agent,
            metadata=identity.metadata,
            requested_by=identity.requested_by,
            replay_key=digest(tool.name, key) if key else None,
            timeout_seconds=options.timeout_seconds,
            lease_seconds=options.lease_seconds,
            check_edit=tool.signature.normalise_edit,
        )

    def _given(self, bound: inspect.BoundArguments) -> dict[str, Any]:
        return {name: value for name, value in bound.arguments.items() if name not in self._hidden}

    def _run(self, called: inspect.BoundArguments, gated_call: GatedCall, permits: list[Permit], permit: Permit) -> Any:
        permits.append(permit)
        # A copy, since a call that is found not to have run may be approved and run anew.
        bound = self._signature.bind_partial()
        bound.arguments.update(called.arguments | self._tool.signature.bind(permit.arguments, self._given(called)))
        for name in self._contexts:
            context = bound.arguments.get(name) or ToolContext(
                thread_id=gated_call.thread_id, metadata=gated_call.metadata or {}, step=self._tool.name
            )
            bound.arguments[name] = replace(context, idempotency_key=permit.claim.idempotency_key)
        bound.apply_defaults()
        result = self._function(*bound.args, **bound.kwargs)
        if inspect.iscoroutine(result) and not inspect.iscoroutinefunction(self._function):
            # It would run after its outcome had been reported.
            result.close()
            raise InvalidDefinition(
                f'"{self._tool.name}" returned a coroutine. Put @gate on the async function itself.'
            )
        return result

    def _answer(self, result: Any, permits: list[Permit]) -> Any:
        if not isinstance(result, NotRun):
            return permits[-1].told(as_text(result)) if self._options.for_model and permits[-1].edit_note else result
        if self._options.for_model:
            return result.text
        kind = inspect.signature(self._tool.function).return_annotation
        if result.call and result.call.is_answered:
            return _typed(result.call.response, kind)
        if not (result.execution and result.has_succeeded):
            raise _ERRORS.get(result.code, SaysoError)(result.text, code=result.code)
        # It ran before, so only the text of its result is left. A person who settled it wrote their own.
        return _rebuilt(result.execution, kind)


def _typed(response: Any, kind: Any) -> Any:
    """A person's response as the function's result, as far as its annotation allows."""
    if kind is not inspect.Signature.empty:
        with suppress(ValidationError, PydanticUserError):
            return TypeAdapter(kind).validate_python(response)
    return response


def _rebuilt(execution: Execution, kind: Any) -> Any:
    """A result from its stored text, as far as its annotation allows."""
    if kind is None:
        return None
    if kind not in (str, Any, inspect.Signature.empty) and not execution.settled_by:
        with suppress(ValidationError, PydanticUserError):
            return TypeAdapter(kind).validate_json("null" if execution.output == as_text(None) else execution.output)
    return execution.output


def _shown(function: Callable[..., Any], hidden: set[str]) -> Callable[..., Any]:
    """A stand-in whose signature has what a reviewer sees, all by name: `*args` as a list, `**kwargs` as a dict."""
    signature = inspect.signature(function, eval_str=True)

    def by_name(parameter: inspect.Parameter) -> inspect.Parameter:
        kind: Any = Any if parameter.annotation is parameter.empty else parameter.annotation
        gathered: Mapping[Any, dict[str, Any]] = {
            parameter.VAR_POSITIONAL: {"annotation": tuple[kind, ...], "default": ()},
            parameter.VAR_KEYWORD: {"annotation": dict[str, kind], "default": {}},
        }
        return parameter.replace(kind=parameter.KEYWORD_ONLY, **gathered.get(parameter.kind, {}))

    # Left for `Tool` to refuse: its body would run after the outcome had been reported.
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        return function
    stand_in = cast(Any, wraps(function)(lambda: None))
    parameters = [by_name(each) for name, each in signature.parameters.items() if name not in hidden]
    stand_in.__signature__ = signature.replace(parameters=parameters)
    return cast(Callable[..., Any], stand_in)
