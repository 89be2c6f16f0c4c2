"""Joins a call and its `Review` into what a reviewer is shown."""

from collections.abc import Mapping
from typing import Any, get_args

from sayso import exactjson, responses
from sayso.errors import InvalidDefinition, InvalidRequest
from sayso.feedback import DEFAULT_RESULTS, Fact, FactKind, FeedbackResult, Review, ToolFeedback, read_results
from sayso.messages import ToolCall


def checked(review: Review) -> Review:
    """The review in its normal form, which can be used any number of times. Raises `InvalidDefinition`."""
    try:
        allowed = DEFAULT_RESULTS if review.allowed_results is None else read_results(review.allowed_results)
    except InvalidRequest as error:
        raise InvalidDefinition(f"allowed_results: {error}") from None
    if review.response_schema is None:
        return Review(_text(review.description), _facts(review), allowed)
    if FeedbackResult.ANSWERED not in allowed:
        raise InvalidDefinition('A response_schema needs "ANSWERED" among allowed_results.')
    return Review(_text(review.description), _facts(review), allowed, responses.schema_of(review.response_schema))


def of(call: ToolCall, review: Review, schema: Mapping[str, Any]) -> ToolFeedback:
    """The undecided call. `schema` is that of its arguments."""
    review = checked(review)
    return ToolFeedback(
        call.id,
        call.name,
        call.arguments,
        description=review.description,
        facts=_facts(review),
        schema=schema,
        allowed_results=read_results(review.allowed_results or DEFAULT_RESULTS),
        response_schema=review.response_schema,
    )


def _facts(review: Review) -> tuple[Fact, ...]:
    given = review.facts.items() if isinstance(review.facts, Mapping) else review.facts
    return tuple(map(_fact, given))


def _fact(given: Any) -> Fact:
    if isinstance(given, Mapping):
        given = Fact(**given)
    elif not isinstance(given, Fact):
        given = Fact(*given)
    if given.kind not in (None, *get_args(FactKind)):
        raise InvalidDefinition(f"A fact's kind is one of {', '.join(get_args(FactKind))}, not {given.kind!r}.")
    return Fact(_text(given.label), _text(given.value), _text(given.url) if given.url else None, given.kind)


def _text(value: object) -> str:
    return exactjson.storable(str(value))
