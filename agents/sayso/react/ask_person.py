"""The ready tool with which a model asks a person."""

from typing import Annotated, Any

from pydantic import Field

from sayso.contexts import ToolContext
from sayso.errors import InvalidDefinition
from sayso.feedback import QUESTION_RESULTS, QUESTION_TOOL, Review
from sayso.questions import one_of
from sayso.tools import Tool

MAX_OPTIONS = 50


class QuestionTool(Tool):
    """It never runs: a person answers in its place. A `ReactAgent` gates it by itself.

    Another framework takes its `function` as a tool, and its adapter takes `review` as the entry for that tool.
    """

    @staticmethod
    def review(arguments: dict[str, Any], context: ToolContext | None = None) -> Review:
        """The card of a call with these arguments."""
        options = arguments.get("options")
        schema = one_of(options) if isinstance(options, list) and options else None
        return Review(str(arguments.get("question", "")), allowed_results=QUESTION_RESULTS, response_schema=schema)


def _ask(
    question: Annotated[str, Field(pattern=r"\S")],
    options: Annotated[list[str], Field(max_length=MAX_OPTIONS)] | None = None,
) -> str:
    """Ask a person, and wait for their answer. Use it for what you need and cannot find out yourself.

    Args:
        question: One question, with all that it takes to answer it.
        options: The answers to choose from, if there are only a few.
    """
    raise InvalidDefinition(
        f'Nobody was asked. Add "{QUESTION_TOOL}": ask_person.review to the gated tools, or use Client().ask().'
    )


# Frameworks name a tool after its function.
_ask.__name__ = _ask.__qualname__ = QUESTION_TOOL
ask_person = QuestionTool(_ask)
