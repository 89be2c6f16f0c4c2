"""What the checks of a statement give, and share."""

import re
from typing import Literal

from approvals.findings.finding import quoted

Level = Literal["warning", "info"]
Verdict = tuple[str, Level, str]
MAX_LISTED = 8
_SCRATCH = re.compile(r"(?:^|[._])(?:tmp|temp|scratch)(?:$|[._\d])|^#")


def is_scratch(table: str) -> bool:
    """Whether its name says that nothing in it is meant to last."""
    return bool(_SCRATCH.search(table.lower()))


def listed(names: list[str]) -> str:
    more = f" and {len(names) - MAX_LISTED} more" if len(names) > MAX_LISTED else ""
    return ", ".join(map(quoted, names[:MAX_LISTED])) + more


def level_of(is_expected: object) -> Level:
    return "info" if is_expected else "warning"
