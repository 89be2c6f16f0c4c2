"""Asks a model until its answer is valid, or its repairs are used up."""

from dataclasses import dataclass, replace
from typing import Any

from sayso.contexts import NodeContext
from sayso.errors import SaysoError, SchemaValidationFailed
from sayso.messages import SystemMessage, UserMessage
from sayso.models.calling import Response, call_model
from sayso.models.protocol import ChatModel, ModelRequest
from sayso.reporting import Reporter
from sayso.structured.reading import Unfit
from sayso.structured.scanner import Scanner
from sayso.structured.spec import Structured
from sayso.usage import Usage


@dataclass(frozen=True, slots=True)
class Answered:
    """The last response, with the usage of all. There is no `value` if it calls tools."""

    response: Response
    value: Any = None


async def ask(model: ChatModel, request: ModelRequest, spec: Structured, context: NodeContext) -> Answered:
    """Raises `SchemaValidationFailed`. Failed answers are shown to the model, and stay out of the conversation."""
    request = _asking_for(spec, request)
    failed: list[str] = []
    spent: Usage | None = None
    while True:
        context.progress("Asking the model again" if failed else "Asking the model", step="model")
        listener = _Listener(spec, context.reporter)
        response = await call_model(model, request, listener)
        spent = spent + response.usage if spent and response.usage else spent or response.usage
        response = replace(response, usage=spent)
        if response.message.tool_calls:
            return Answered(response)
        try:
            return Answered(response, await _checked(listener.scanner, spec, context))
        except Unfit as fault:
            failed.append(response.message.text)
            error = SchemaValidationFailed(f"The model's answer is not valid. {fault}", failed, spent)
            if len(failed) > spec.max_repairs:
                raise error from None
            context.reporter.warning(response.id, error)
            request = _repairing(spec, request, response, fault)


async def _checked(scanner: Scanner, spec: Structured, context: NodeContext) -> Any:
    context.reporter.validating(True)
    context.progress("Checking the answer", step="validation")
    try:
        value = spec.shape.read(scanner.finish())
        await spec.check_rules(value, replace(context, step="validation"))
    finally:
        context.reporter.validating(False)
    return value


def _asking_for(spec: Structured, request: ModelRequest) -> ModelRequest:
    # One system message, since many chat templates allow no more. It has the schema in provider mode too:
    # a provider that only constrains tokens never shows the model what the fields mean.
    messages, prompt = list(request.messages), spec.prompt(has_tools=bool(request.tools))
    if messages and isinstance(messages[0], SystemMessage):
        prompt = f"{messages.pop(0).text}\n\n{prompt}"
    # Given both, llama.cpp holds the answer to the schema, and the model can never call a tool.
    schema = spec.shape.object_schema if spec.provider_mode and not request.tools else None
    return ModelRequest([SystemMessage(prompt), *messages], request.tools, schema)


def _repairing(spec: Structured, request: ModelRequest, response: Response, fault: Unfit) -> ModelRequest:
    complaint = UserMessage(
        f"That answer is not valid. {fault}\nGive the whole answer again, corrected.", automatic=True
    )
    messages = [*request.messages, response.message, complaint]
    return (
        ModelRequest(messages, (), spec.shape.object_schema)
        if spec.provider_mode
        else replace(request, messages=messages)
    )


class _Listener(Reporter):
    """Stands between the model and the run's readers, who get whole members, and text only if that was asked for."""

    def __init__(self, spec: Structured, readers: Reporter) -> None:
        self._spec = spec
        self._readers = readers
        self._begin("")

    def _begin(self, response_id: str) -> None:
        self._response_id, self._next_index = response_id, 0
        self.scanner = Scanner(self._on_member if self._spec.shape.is_list else None)

    def text(self, response_id: str, piece: str, origin_data: Any) -> None:
        if response_id != self._response_id:
            self._begin(response_id)
        if self._spec.stream_text:
            self._readers.text(response_id, piece, origin_data)
        self.scanner.feed(piece)

    def warning(self, response_id: str, error: SaysoError) -> None:
        self._readers.warning(response_id, error)

    def _on_member(self, index: int, text: str) -> None:
        # After a member that is not valid the whole answer is void, so no later one is sent.
        if index == self._next_index:
            try:
                member = self._spec.shape.read_member(text)
            except Unfit:
                return
            self._next_index += 1
            self._readers.item(self._response_id, index, member)
