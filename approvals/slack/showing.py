"""What one channel may be shown of a call, and whether that is enough to say yes to it.

What was shown is what runs. A message gets its buttons from `obstacle`, and each click is checked against it again.
"""

import re
from functools import cached_property

from approvals.models import Destination, Feedback, McpCall
from approvals.notifications import outbox
from approvals.review.cards import RESTORED
from approvals.slack import blocks
from sayso import exactjson
from sayso.masking import Masker

MAX_ARGUMENT_CHARACTERS = 2500
MAX_ARGUMENT_LINES = 30
MAX_DESCRIPTION_CHARACTERS = 1000
MAX_MASKED_CHARACTERS = 20_000

_PLAIN_KEY = re.compile(r"[\w-]+", re.ASCII)


class Showing:
    """One call, as it stands, in one destination."""

    def __init__(self, row: Feedback, destination: Destination) -> None:
        self.row = row
        self.destination = destination
        # The request may quote a secret that an edit has since taken out.
        self._masker = Masker({"now": row.arguments, "before": row.original_arguments})

    @property
    def has_details(self) -> bool:
        """An edit or a new rule may have moved the call to other people, and this channel then loses sight of it."""
        return self.destination.shows_details and outbox.is_for(self.destination, self.row)

    @cached_property
    def obstacle(self) -> str | None:
        """Why it cannot be approved or answered from this channel, if it cannot."""
        if not self.destination.shows_details:
            return "This channel is not shown what calls contain."
        if not self.has_details:
            return "It has moved to other reviewers."
        if self.row.is_warned or self.row.asked_anew.startswith(RESTORED):
            return "It has a warning."
        # Starting it would accept the tool's new definition, which only the card shows beside the old one.
        if self.row.asked_anew and McpCall.objects.filter(interruption=self.row.interruption_id).exists():
            return "Its tool may have changed."
        if self._is_too_long or self.arguments != "\n".join(self._argument_lines):
            return "Its arguments are too long to show here."
        if self.may_hold_secrets:
            return "Part of its arguments is hidden here."
        if self.row.is_question and self.description != blocks.spelt(" ".join(self.row.description.split())):
            return "Its question cannot be shown whole here."
        return None

    @property
    def may_hold_secrets(self) -> bool:
        return self._is_too_long or self._masked_arguments != self.row.arguments

    @cached_property
    def arguments(self) -> str:
        """One on each line, as JSON. It is empty if there are none."""
        if self._is_too_long:
            return "…"
        whole = "\n".join(self._argument_lines)
        shown = "\n".join(self._argument_lines[:MAX_ARGUMENT_LINES])[:MAX_ARGUMENT_CHARACTERS]
        return shown if shown == whole else f"{shown}…"

    @property
    def description(self) -> str:
        return self.line(self.row.description, MAX_DESCRIPTION_CHARACTERS)

    def line(self, text: str, limit: int) -> str:
        """Any text about the call. It is masked before it is cut, since half a secret would not be recognised."""
        return blocks.line(self._masker.text(text[:MAX_MASKED_CHARACTERS]), limit)

    def exactly(self, text: str) -> str | None:
        """A text that must be shown whole or not at all."""
        if len(text) > MAX_MASKED_CHARACTERS or self._masker.text(text) != text:
            return None
        return blocks.spelt(text)

    @cached_property
    def _is_too_long(self) -> bool:
        return len(exactjson.dumps(self.row.arguments)) > MAX_MASKED_CHARACTERS

    @cached_property
    def _masked_arguments(self) -> dict[str, object]:
        masked: dict[str, object] = self._masker.value(self.row.arguments)
        return masked

    @cached_property
    def _argument_lines(self) -> list[str]:
        lines = []
        for key, value in self._masked_arguments.items():
            if not self._is_shown_elsewhere(key, value):
                name = key if _PLAIN_KEY.fullmatch(key) else exactjson.dumps(key)
                lines.append(blocks.spelt(f"{name}: {exactjson.dumps(value)}"))
        return lines

    def _is_shown_elsewhere(self, key: str, value: object) -> bool:
        if not self.row.is_question:
            return False
        if key == "options":
            return value == (self.row.response_schema or {}).get("enum")
        return key == "question" and value == self.row.description
