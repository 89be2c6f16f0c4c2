"""A question to a person. It is a call that can only be answered or declined, under the same rules as any other."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from pydantic import TypeAdapter, ValidationError

from sayso import cards, exactjson, model_feedback
from sayso.errors import Expired, InvalidArguments, InvalidDefinition, Rejected
from sayso.feedback import QUESTION_RESULTS, QUESTION_TOOL, DecisionSource, Fact, Review, ToolFeedback
from sayso.messages import ToolCall
from sayso.signatures import faults_of

REFUSED = "The last answer was refused"


@dataclass(frozen=True, slots=True)
class Question:
    """`answer_type` is a type or a JSON schema. `card` is what the person is shown."""

    card: ToolFeedback
    answer_type: Any

    @classmethod
    def of(cls, text: str, answer_type: Any = str, options: Iterable[Any] | None = None, facts: Any = ()) -> Self:
        """Raises `InvalidDefinition` for one that nobody could answer."""
        if not (isinstance(text, str) and text.strip()):
            raise InvalidDefinition("A question is a text that is not empty.")
        if isinstance(options, str) or isinstance(answer_type, list | tuple):
            raise InvalidDefinition('Give the options as a list, by name: options=["Lyon", "Paris"].')
        arguments: dict[str, Any] = {"question": exactjson.storable(text)}
        schema = None if answer_type is str else answer_type
        if choices := exactjson.plain(list(options or ())):
            arguments["options"] = choices
            schema = one_of(choices)
            # Options that are numbers, say, come back as they were given.
            answer_type = Any if answer_type is str else answer_type
        review = Review(text, facts, QUESTION_RESULTS, schema)
        return cls(cards.of(ToolCall(QUESTION_TOOL, arguments, "question"), review, {}), answer_type)

    def read(self, decided: ToolFeedback) -> Any:
        """The typed answer. Raises `Rejected`, `Expired` or, if the type's validators refuse it, `InvalidArguments`."""
        response = response_to(decided)
        if isinstance(self.answer_type, Mapping):
            return response
        adapter = TypeAdapter(self.answer_type)
        # pydantic's JSON reader rounds numbers, but a strict type takes a date from text only there.
        with suppress(ValidationError):
            return adapter.validate_python(response)
        try:
            return adapter.validate_json(exactjson.dumps(response))
        except ValidationError as error:
            raise refusal(error) from None

    def again(self, decided: ToolFeedback, fault: InvalidArguments) -> Self:
        """The same question, with what was wrong with the last answer."""
        kept = [fact for fact in self.card.facts if fact.label != REFUSED]
        cause = Fact(REFUSED, exactjson.storable(f"{fault}. It was {exactjson.dumps(decided.response)}"))
        return replace(self, card=replace(self.card, facts=(cause, *kept)))


def refusal(error: ValidationError) -> InvalidArguments:
    """pydantic's faults in an answer, in words for the person who gave it."""
    faults = {path: fault.removeprefix("Value error, ") for path, fault in faults_of(error).items()}
    return InvalidArguments(faults, whole="The answer")


def one_of(options: Iterable[Any]) -> dict[str, Any]:
    """The schema of a choice, which the card shows as buttons."""
    distinct = list({exactjson.dumps(each): each for each in options}.values())
    if all(isinstance(each, str) for each in distinct):
        return {"type": "string", "enum": distinct}
    return {"enum": distinct}


def response_to(decided: ToolFeedback) -> Any:
    """A copy of the person's response. Raises `Rejected` or `Expired` if there is none."""
    if decided.is_answered:
        return exactjson.loads(exactjson.dumps(decided.response))
    error = Expired if decided.source is DecisionSource.EXPIRY else Rejected
    raise error(model_feedback.decision(decided) or "This question was not answered.")
