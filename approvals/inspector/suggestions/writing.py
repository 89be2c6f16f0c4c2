"""Writes suggested rules as TOML, and into the text that is in force. All else in that text stays as it is."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import tomlkit
from tomlkit.items import Array, Table


@dataclass(frozen=True, slots=True)
class Suggestion:
    """`saved` of the `asked` calls to its tool would have needed nobody. `free` are arguments that it leaves open.

    `kept` counts the calls to its tool that were rejected, edited, answered or warned. It allows none of them.
    `before` names the rule that it must come before, and is empty for the end.
    """

    keys: dict[str, Any]
    before: str
    saved: int
    asked: int
    kept: int
    free: list[str]

    @property
    def text(self) -> str:
        return as_toml(self.keys)

    @property
    def id(self) -> str:
        """It changes with the rule, so an admin never opens another than the one that they read."""
        return hashlib.sha256(ascii([self.keys, self.before]).encode()).hexdigest()[:16]


def added_to(text: str, added: Sequence[Suggestion]) -> str:
    """The whole text, as a draft."""
    document = tomlkit.parse(text)
    if isinstance(document.get("rule"), Array):  # Written as `rule = [{…}]`, which no `[[rule]]` may follow.
        document = tomlkit.parse("\n\n".join(map(as_toml, document.unwrap()["rule"])))
    rules = document.get("rule")
    for each in added:
        if each.before and rules is not None:
            names = [table["name"].strip() for table in rules]
            rules.insert(names.index(each.before), _table(each.keys).add(tomlkit.nl()))
    at_the_end = [as_toml(each.keys) for each in added if not each.before]
    return "\n\n".join(filter(None, [tomlkit.dumps(document).strip(), *at_the_end])) + "\n"


def as_toml(keys: Mapping[str, Any]) -> str:
    """One rule."""
    return f"[[rule]]\n{_table(keys).as_string()}".strip()


def _table(keys: Mapping[str, Any]) -> Table:
    table = tomlkit.table()
    for key, value in keys.items():
        if isinstance(value, dict):
            table[key] = tomlkit.inline_table()
            table[key].update(value)
        elif not isinstance(value, str):
            table[key] = value
        else:
            # In single quotes, a condition's own quotes need no backslashes.
            table[key] = tomlkit.string(value, literal='"' in value and "'" not in value and value.isprintable())
    return table
