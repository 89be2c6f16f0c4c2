"""Turns a function into a tool that a model can call."""

import asyncio
import inspect
import logging
import re
from collections.abc import Callable, Mapping
from functools import partial, update_wrapper
from typing import Any, overload

import docstring_parser

from sayso import attachments, callables, exactjson, masking
from sayso.attachments import Attachment
from sayso.contexts import ToolContext
from sayso.errors import InvalidDefinition, OutcomeUnknown, describe
from sayso.feedback import Execution, ExecutionStatus
from sayso.signatures import Signature

logger = logging.getLogger(__name__)

DEFAULT_TIMEOUT_SECONDS = 300.0


class Tool:
    """A function, with the name, description and JSON schema that a model is given. It can still be called."""

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        name: str | None = None,
        description: str | None = None,
        idempotent: bool = False,
        timeout_seconds: float | None = DEFAULT_TIMEOUT_SECONDS,
    ) -> None:
        update_wrapper(self, function)
        self.name: str = name or getattr(function, "__name__", "")
        if not re.fullmatch(r"[\w-]{1,64}", self.name):
            raise InvalidDefinition(
                f'"{self.name}" cannot name a tool. Pass name=, of up to 64 letters, digits, _ or -.'
            )
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise InvalidDefinition(f'Tool "{self.name}" yields. Return its result, and use ctx.progress() on the way.')
        if timeout_seconds is not None and timeout_seconds <= 0:
            raise InvalidDefinition(f'The timeout of tool "{self.name}" must be above zero, or None.')
        docstring = docstring_parser.parse(inspect.getdoc(function) or "")
        self.function = function
        self.description = description or (docstring.description or "").strip()
        self.idempotent = idempotent
        self.timeout_seconds = timeout_seconds
        self.signature = Signature(function, self.name, {each.arg_name: each.description for each in docstring.params})
        self.schema = self.signature.schema

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"Tool({self.name})"

    async def run(self, arguments: Mapping[str, Any], context: ToolContext) -> Execution:
        """Call the function once. Whatever it does is an outcome, not an error."""
        try:
            values = self.signature.bind(arguments) | dict.fromkeys(self.signature.context_names, context)
            return succeeded(await callables.call(self.function, **values))
        except (OutcomeUnknown, asyncio.CancelledError) as error:
            status, output = ExecutionStatus.UNKNOWN, describe(error)
        except BaseException as error:
            logger.warning(
                "Tool %s failed in thread %r\n%s", self.name, context.thread_id, masking.trace(error, arguments)
            )
            status, output = ExecutionStatus.FAILED, describe(error)
        return Execution(status, exactjson.storable(output))


def succeeded(result: object) -> Execution:
    """The outcome of a tool that returned this. An `Attachment` may be the result, or a member of its list or tuple."""
    members = result if isinstance(result, list | tuple) else [result]
    given = [each for each in members if isinstance(each, Attachment)]
    if given:
        said = "\n".join(as_text(each) for each in members if not isinstance(each, Attachment))
        output, kept = attachments.fitted(said, given)
        output = output or f"Attached: {', '.join(each.name for each in kept)}"
    else:
        output, kept = as_text(result), ()
    return Execution(ExecutionStatus.SUCCEEDED, exactjson.storable(output), attachments=kept)


def as_text(result: object) -> str:
    """A tool's result, as a model is told it."""
    if result is None:
        return "Done."
    if isinstance(result, str):
        return result
    # The tool has succeeded, so no fault in its result may turn that into a failure.
    for spell in (lambda value: exactjson.dumps(exactjson.plain(value)), str):
        try:
            return spell(result)
        except Exception:
            logger.debug("A tool's result could not be written", exc_info=True)
    return object.__repr__(result)


@overload
def tool(function: Callable[..., Any], /) -> Tool: ...
@overload
def tool(
    *,
    name: str | None = None,
    description: str | None = None,
    idempotent: bool = False,
    timeout_seconds: float | None = DEFAULT_TIMEOUT_SECONDS,
) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Any) -> Tool | Callable[..., Tool]:
    """Make a tool of a plain or async function. Its schema comes from the signature and docstring.

    Only an `idempotent` tool is run again after a crash. One that passes `timeout_seconds` is not
    stopped, since that could leave it half done; its outcome is unknown until it ends.
    """
    return partial(Tool, **options) if function is None else Tool(function, **options)
