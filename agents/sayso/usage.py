"""Token counts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens spent. `native_usage` is the provider's own report of one call; a sum has none.

    `cached_tokens` are those of the `prompt_tokens` that the provider read from its cache.
    """

    prompt_tokens: int = 0
    completion_tokens: int = 0
    total_tokens: int = 0
    native_usage: Mapping[str, Any] | None = field(default=None, compare=False, repr=False)
    cached_tokens: int = field(default=0, kw_only=True, compare=False, repr=False)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.prompt_tokens + other.prompt_tokens,
            self.completion_tokens + other.completion_tokens,
            self.total_tokens + other.total_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
        )
