"""Token counts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens spent. `native_usage` is the provider's own report of one call; a sum has none."""

    prompt_tokens: int = 0
    completion_tokens: int = 0
    total_tokens: int = 0
    native_usage: Mapping[str, Any] | None = field(default=None, compare=False, repr=False)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.prompt_tokens + other.prompt_tokens,
            self.completion_tokens + other.completion_tokens,
            self.total_tokens + other.total_tokens,
        )
