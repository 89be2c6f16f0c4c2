"""Finds what is allowed in a rules file, but is most likely a slip that would deny calls or let them through."""

import difflib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from approvals.hosted import registry
from approvals.models import Feedback
from approvals.rules import rulebook
from approvals.rules.format import Rule
from sayso import InvalidDefinition
from sayso.graph.definition import Graph

CALLS_LOOKED_AT = 200


def slips(rules: Sequence[Rule]) -> list[str]:
    """A sentence on each. Ask before these rules are put in force."""
    in_force = rulebook.current().rules
    if in_force and not rules:
        return [f"There are no rules here, so all that are in force ({len(in_force)}) would be removed."]
    conditions = [(rule, each) for rule in rules for each in rule.expressions.values() if not each.fault]
    known = _known_arguments() if conditions else {}
    found = list(_refilled_budgets(in_force, rules))
    for rule, condition in conditions:
        if condition is rule.condition and condition.is_constant:
            advice = "Write one such as args.amount > 500."
            found.append(f'The condition of rule "{rule.name}" reads nothing of the call. {advice}')
        names = {name for tool, its_names in known.items() if rule.patterns[0].match(tool) for name in its_names}
        for unknown in sorted(condition.argument_names - names) if names else ():
            alike = difflib.get_close_matches(unknown, names, n=1)
            advice = f" Did you mean args.{alike[0]}?" if alike else ""
            found.append(f'Rule "{rule.name}" reads args.{unknown}, which none of its tools is known to have.{advice}')
    return found


def _refilled_budgets(in_force: Sequence[Rule], rules: Sequence[Rule]) -> Iterator[str]:
    """What was spent is known by its rule's name and its key."""
    before, after = (
        {(rule.name.casefold(), rule.budget.per): rule for rule in each if rule.budget} for each in (in_force, rules)
    )
    for old in (before[key] for key in before if key not in after):
        for new in (after[key] for key in after if key not in before and after[key].tool == old.tool):
            yield f'The budget of "{new.name}" starts empty: it has another name or per than that of "{old.name}".'


def _known_arguments() -> dict[str, set[str]]:
    """By tool: those of hosted agents' tools, and those that the latest calls have had."""
    known: defaultdict[str, set[str]] = defaultdict(set)
    with suppress(InvalidDefinition):  # A command may be run where the agents' code is not.
        for agent in registry.hosted().values():
            for tool, names in _forms_in(agent.graph):
                known[tool] |= names
    latest = Feedback.objects.order_by("-pk").values_list("name", "arguments", "schema")[:CALLS_LOOKED_AT]
    for tool, arguments, schema in latest.iterator(chunk_size=10):
        properties = schema.get("properties") if isinstance(schema, dict) else None
        known[tool] |= {*arguments, *(properties if isinstance(properties, dict) else ())}
    return known


def _forms_in(graph: Graph) -> Iterator[tuple[str, set[str]]]:
    for tool, form in graph.forms.items():
        yield tool, form.names
    for child in graph.children.values():
        yield from _forms_in(child)
