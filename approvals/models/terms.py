"""What a rule asks of a review. Each gated call stores the terms that it was asked under."""

import re
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
)

from approvals.validators import InLowerCase, InUpperCase

DAY_SECONDS = 86_400
YEAR_SECONDS = 366 * DAY_SECONDS

# Python does not call these printable, but each is part of something that shows.
_SHOWN = re.compile(
    r"""
    (?<=[^\x00-\x7f]) [\u200c\u200d] (?=[^\x00-\x7f])       # A joiner in an emoji, or in a script such as Persian
    | \U0001f3f4 [\U000e0061-\U000e007a]{4,6} \U000e007f    # A region's flag, such as Scotland's
    | [\U0001f000-\U0001faff]                               # An emoji that is newer than this Python
    """,
    re.VERBOSE,
)


def _visible(text: str) -> str:
    if odd := next((each for each in _SHOWN.sub("", text) if not each.isprintable()), None):
        raise ValueError(f"It has the invisible character {odd!a}")
    return text


Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=150), AfterValidator(_visible)]
OneOrMore = BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
Words = Annotated[list[Word], OneOrMore]
Result = Annotated[Literal["APPROVED", "REJECTED", "EDITED", "ANSWERED"], InUpperCase]
Cel = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
Seconds = Annotated[float, Field(ge=1, le=YEAR_SECONDS)]


class Terms(BaseModel):
    """What a review asks for. The defaults are those of a call that no rule matches."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    when: Cel | None = None
    groups: Words = []
    approvals: Annotated[int, Field(ge=1, le=100)] = 1
    four_eyes: bool = False
    expires_seconds: Seconds | None = None
    on_expiry: Annotated[Literal["reject", "cancel", "escalate"], InLowerCase] = "reject"
    escalate_to: Words = []
    use_within_seconds: Seconds | None = None
    allowed_results: Annotated[list[Result], Field(min_length=1), OneOrMore] | None = None
    remember_seconds: Annotated[float, Field(ge=0, le=YEAR_SECONDS)] = DAY_SECONDS

    @property
    def longest_standing_seconds(self) -> float:
        """A yes that is given ahead goes stale as soon as any other would."""
        return min(self.remember_seconds, self.use_within_seconds or self.remember_seconds)
