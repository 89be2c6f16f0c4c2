"""What the rules would do with a gateway's tool, before there is a call whose arguments or owner they could read."""

from collections.abc import Sequence
from dataclasses import dataclass

from approvals.review.calls import READ_ONLY_RULE
from approvals.rules.format import Rule


@dataclass(frozen=True, slots=True)
class Step:
    """One rule that may match. `rule` is empty where none is left, and `only_if` is empty for the last step."""

    effect: str
    rule: str = ""
    only_if: str = ""


def outlook(rules: Sequence[Rule], server: str, tool: str, *, runs_unasked: bool) -> list[Step]:
    """In the order in which they are tried. `runs_unasked` is for a read-only tool under `allowReadOnly`."""
    steps = []
    for rule in rules:
        for_tool, for_agent, _ = rule.patterns
        if not (for_tool.match(tool) and for_agent.match(server)):
            continue
        conditions = [rule.when] if rule.when else []
        if rule.budget:
            conditions.append("its budget has room")
        if rule.owner not in (None, "*"):
            conditions.insert(0, f"the owner is {rule.owner}")
        steps.append(Step(rule.effect, rule.name, " and ".join(conditions)))
        if not conditions:
            return steps
    return [*steps, Step("allow", READ_ONLY_RULE) if runs_unasked else Step("review")]
