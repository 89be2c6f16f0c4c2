"""An agent that asks before it guesses: its model has the tool `ask_person`."""

from sayso import Message, ReactAgent, ToolCall, ToolMessage, ask_person
from sayso.examples import setup

REQUEST = "The desk lamp that office@example.org ordered is sold out. Sort it out."

_QUESTION = "The desk lamp is sold out until March. What should we offer office@example.org?"
_OPTIONS = ["The larger lamp, at the same price", "Wait until March, with 10% off", "A full refund"]


def script(messages: list[Message]) -> str | ToolCall:
    """Stands in for a model."""
    last = messages[-1]
    if not isinstance(last, ToolMessage):
        return ToolCall("ask_person", {"question": _QUESTION, "options": _OPTIONS})
    if last.text.startswith("A person answered: "):
        return f"We will offer this: {last.text.removeprefix('A person answered: ')}"
    return f"I have offered nothing yet. {last.text}"


agent = ReactAgent(
    name="replacements",
    description=setup.described("Asks you what to offer for a sold-out item.", "The desk lamp is sold out"),
    model=setup.model(script),
    instruction="An item is sold out. Ask a person what to offer, with three options. Then say so in one sentence.",
    tools=[ask_person],
)
