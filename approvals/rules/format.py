"""Reads a rules file. Any fault refuses all of it."""

import difflib
import fnmatch
import re
import tomllib
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    ValidationError,
    model_validator,
)

from approvals.models.terms import Terms, Word
from approvals.rules.budgets import Budget
from approvals.rules.conditions import Expression
from approvals.validators import InLowerCase
from sayso.errors import InvalidRequest

MAX_CHARACTERS = 1_000_000


def _one_glob(text: str) -> str:
    # As one name, a list would match nothing, and the rule would quietly never apply.
    if set(text) & set(",|{}"):
        raise ValueError("It is one pattern, with * and ? as wildcards. For several, write a rule for each")
    return text


Glob = Annotated[Word, AfterValidator(_one_glob)]


class Rule(Terms):
    name: Word
    tool: Glob = "*"
    agent: Glob = "*"
    owner: Glob | None = None
    effect: Annotated[Literal["allow", "deny", "review"], InLowerCase]
    budget: Budget | None = None

    @model_validator(mode="after")
    def _means_what_it_says(self) -> Self:
        given = self.model_fields_set
        if self.effect != "review" and (idle := sorted(given & Terms.model_fields.keys() - {"when"})):
            raise ValueError(f'{idle[0]} goes only with effect = "review"')
        if self.budget and self.effect != "allow":
            raise ValueError('budget goes only with effect = "allow"')
        if "on_expiry" in given and not self.expires_seconds:
            raise ValueError("on_expiry needs expires_seconds")
        if (self.on_expiry == "escalate") != bool(self.escalate_to):
            raise ValueError('on_expiry = "escalate" and escalate_to go together')
        return self

    @cached_property
    def condition(self) -> Expression | None:
        return Expression(self.when) if self.when else None

    @cached_property
    def expressions(self) -> dict[str, Expression]:
        """Its condition and those of its budget, by key."""
        found = {"when": self.condition} if self.condition else {}
        if self.budget:
            found |= {f"budget.{key}": each for key, each in self.budget.expressions.items()}
        return found

    @property
    def reads_findings(self) -> bool:
        """Whether it needs the call to have been examined."""
        return any(each.reads_from_finders for each in self.expressions.values())

    @property
    def reads_metadata(self) -> bool:
        return any(each.reads_metadata for each in self.expressions.values())

    @cached_property
    def patterns(self) -> list[re.Pattern[str]]:
        """For the tool, the agent and the owner."""
        return [
            re.compile(fnmatch.translate(each or "*"), re.IGNORECASE) for each in (self.tool, self.agent, self.owner)
        ]

    @property
    def terms(self) -> Terms:
        return Terms(**{name: getattr(self, name) for name in Terms.model_fields})


def read(text: str, *, is_stored: bool = False) -> list[Rule]:
    """Raises `InvalidRequest`, naming the rule and the cause.

    Stored rules must open though an earlier release let a faulty condition in. That condition then fails on every call.
    """
    if len(text) > MAX_CHARACTERS:
        raise InvalidRequest(f"The rules are longer than the limit of {MAX_CHARACTERS:,} characters.")
    try:
        document = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InvalidRequest(f"The rules are not valid TOML: {error}.{_line_at(error, text)}") from None
    tables = document.pop("rule", [])
    if document or not (isinstance(tables, list) and all(isinstance(each, dict) for each in tables)):
        stray = f'There is no key "{next(iter(document))}" outside a rule. ' if document else ""
        raise InvalidRequest(f"{stray}Begin each rule with the line [[rule]].")
    rules: dict[str, Rule] = {}
    for number, table in enumerate(tables, 1):
        called = f'Rule {number}, "{table["name"]}"' if "name" in table else f"Rule {number}"
        try:
            rule = Rule.model_validate(table)
        except ValidationError as error:
            raise InvalidRequest(f"{called}: {'; '.join(map(_cause, error.errors()))}.") from None
        for key, expression in rule.expressions.items():
            if expression.fault and not is_stored:
                raise InvalidRequest(f"{called}: {key}: {expression.fault}.")
        if rules.setdefault(rule.name.casefold(), rule) is not rule:
            raise InvalidRequest(f"{called}: An earlier rule has this name. Each needs its own.")
    return list(rules.values())


def _line_at(error: Exception, text: str) -> str:
    """The line itself, so that a curly quote or an odd space can be seen."""
    if not (place := re.search(r"at line (\d+)", str(error))):
        return ""
    line = text.split("\n")[int(place[1]) - 1].strip("\r ")[:200]
    advice = " Outside quotes, use only plain quotes, spaces and letters." if not line.isascii() else ""
    return f" That line is {line!r}.{advice}"


def _cause(fault: Mapping[str, Any]) -> str:
    names = [each for each in fault["loc"] if isinstance(each, str)]
    key = ".".join(names)
    if key == "budget" and fault["type"] == "model_type":
        return "budget: Write it as { limit = 500, seconds = 86400 }"
    if fault["type"] == "extra_forbidden":
        known = Budget.model_fields if len(names) > 1 else Rule.model_fields
        alike = difflib.get_close_matches(names[-1].strip().lower(), known, n=1)
        return f'There is no key "{key}"' + (f": write {alike[0]}" if alike else "")
    said = "It is required" if fault["type"] == "missing" else fault["msg"].removeprefix("Value error, ")
    return f"{key}: {said}" if key else said
