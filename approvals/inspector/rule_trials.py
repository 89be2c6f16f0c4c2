"""Tries draft rules on a call that an admin has made up. Nothing is changed."""

from dataclasses import dataclass
from typing import Any, Literal

from django.conf import settings

from approvals.findings import Call, registry, runner
from approvals.findings.examination import Examination
from approvals.rules import judging, spending
from approvals.rules.rulebook import Rulebook


@dataclass(frozen=True, kw_only=True, slots=True)
class Trial:
    """`kind` says whose call it is: a hosted agent's, with or without a hook for the tool, or an external agent's."""

    tool: str
    arguments: dict[str, Any]
    agent: str
    owner: str
    metadata: dict[str, Any]
    kind: Literal["gated", "ungated", "external"]

    def under(self, draft: Rulebook) -> tuple[judging.Ruling, Examination]:
        """What the rules make of the call, and what their conditions saw of it."""
        examination = runner.examine(Call(self.tool, self.arguments), registry.chosen(settings.SAYSO.finders))
        call = judging.Call(
            tool=self.tool,
            arguments=self.arguments,
            owner=self.owner,
            metadata=self.metadata,
            path=[self.agent],
            is_external=self.kind == "external",
            is_gated=self.kind != "ungated",
            stored_examination=examination.stored(),
        )
        return draft.judge(call, spending.spent), call.examination
