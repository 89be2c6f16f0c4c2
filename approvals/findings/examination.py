"""All that the finders made of one version of a call. It is stored with the call, for its card and for rules."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from approvals.findings.finding import Finding

UNCHECKED = "UNCHECKED"

_FIELDS = [each.name for each in fields(Finding)]


@dataclass(frozen=True, slots=True)
class Examination:
    """`programs` and `statements` are `None` if the call has no such text, or if that was not fully understood."""

    findings: tuple[Finding, ...] = ()
    programs: list[str] | None = None
    statements: list[str] | None = None

    @property
    def codes(self) -> list[str]:
        """Each once."""
        return list(dict.fromkeys(each.code for each in self.findings))

    @property
    def is_warned(self) -> bool:
        """A call that could not be checked is warned too."""
        return any(each.level == "warning" for each in self.findings)

    @property
    def is_complete(self) -> bool:
        """Whether every finder read all of the call."""
        return UNCHECKED not in self.codes

    def stored(self) -> dict[str, Any]:
        """As JSON."""
        findings = [{name: getattr(each, name) for name in _FIELDS} for each in self.findings]
        return {"findings": findings, "programs": self.programs, "statements": self.statements}

    @classmethod
    def read(cls, stored: dict[str, Any] | None) -> Self:
        """A call that has none stored was never examined."""
        if stored is None:
            return cls((Finding(UNCHECKED, "warning", "", "This call could not be checked for dangers."),))
        findings = (Finding(**each | {"span": each["span"] and tuple(each["span"])}) for each in stored["findings"])
        return cls(tuple(findings), stored["programs"], stored["statements"])


Examined = Mapping[str, Examination]
"""By call id."""
