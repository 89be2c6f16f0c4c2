"""What work that is under way can say before it is done."""

from dataclasses import dataclass
from typing import Any

from sayso.errors import SaysoError


@dataclass(frozen=True, slots=True)
class Progress:
    """How far one step of the work is."""

    step: str
    message: str
    percent: float | None = None


class Reporter:
    """Hears nothing. A subclass overrides what it wants to hear. A `response_id` names one attempt of a model's."""

    def text(self, response_id: str, piece: str, origin_data: Any) -> None:
        """New text, with the provider's data that it came in."""

    def item(self, response_id: str, index: int, data: Any) -> None:
        """One whole and valid member of a list."""

    def warning(self, response_id: str, error: SaysoError) -> None:
        """This attempt is void, and another follows."""

    def validating(self, is_validating: bool) -> None:
        """A whole answer is being checked, or no longer is."""

    def progress(self, progress: Progress) -> None:
        """Alone among these, it may be called from any thread."""
