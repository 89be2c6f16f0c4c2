"""Whether one member of a policy grants too much, given the members around it."""

import re
from collections.abc import Mapping
from typing import Any

from approvals.findings.context import intents
from approvals.findings.policies.grants import GRANTS, Grant
from approvals.findings.shell.harms.loading import effect_of_variable
from approvals.findings.shell.harms.modes import effect_of_mode
from approvals.findings.words import words_in

WEB_PORTS = {"80", "443"}
RISKY_VALUE = re.compile("|".join(f"(?:{grant.values})" for grant in GRANTS if grant.values != ".+"))
NEEDS_ANY_RESOURCE = re.compile(r"\w+:(?:describe|list|getauthorization|getcaller)|(?:logs|cloudwatch|xray):")
OPEN_RULE = re.compile(r"(?:allow|tcp|udp)\b(?!.*\b(?:80|443)\b).* 0\.0\.0\.0/0\b.*")
EVERYTHING = re.compile(r"\*+|(?:\w+://)?\*(?:/\*+)?|/\*\*|0\.0\.0\.0|\*@\*|everyone|anyone|all[ _-]?users")
GRANTING = re.compile(r"share|sharing|grant|acl|allow|whitelist|trusted|permission|access|redirect|oauth|token")
ANY_RESOURCE = re.compile(r"\*|arn:aws:[\w*-]+:[\w*-]*:[\w*]*:\*(?:/\*)?")
WIDE_RANGE = re.compile(r"(?:\d{1,3}\.){3}\d{1,3}/[0-7]|0\.0\.0\.0 ?- ?255\.255\.255\.255|[0:]*::/0")


def grant_by(name: str, item: object, place: str, around: list[Any]) -> Grant | None:
    """`place` has the names that lead to the member, and `around` the objects that hold it."""
    text = str(item)[:200]
    lowered = text.lower()
    words = " ".join(words_in(name))
    if (
        WIDE_RANGE.fullmatch(text)
        or OPEN_RULE.fullmatch(lowered)
        or (lowered in ("*", "any", "internet") and re.match(r"source (?:address|range|ip|cidr)", words))
    ):
        is_outgoing = re.search(
            "egress|outbound|route|destination", f"{place} {name} {_members(around, 'direction|type')}".lower()
        )
        ports = set(re.findall(r"\d+", _members(around, r"(?:\w+ )?ports?(?: range)?")))
        if is_outgoing or denies(around) or (ports and ports <= WEB_PORTS):
            return None
        return Grant("", "", "opens it to the whole internet", f"{intents.MAKE_PUBLIC}, 0.0.0.0/0")
    if words in ("mode", "permissions", "file mode", "chmod", "perms") and (
        effect := effect_of_mode(lowered.removeprefix("0o"))
    ):
        return Grant("", "", effect, lowered)
    if name.isupper() and (effect := effect_of_variable(name, text)):
        return Grant("", "", effect, name.lower(), "CHANGES_LOADING")
    if words in ("resource", "resources") and ANY_RESOURCE.fullmatch(text) and not denies(around):
        actions = _members(around, "actions?|verbs").lower().split()
        if any(not NEEDS_ANY_RESOURCE.match(action) for action in actions):
            return Grant(
                "",
                "",
                "applies it to every resource",
                "all resource, every resource, any resource, all bucket, every bucket, any bucket, all table",
            )
    if (words, lowered) == ("force", "true") and re.search("merge|push", place.lower()):
        return Grant("", "", "overrides the usual checks", "force, overrid, anyway", "WEAKENS_SECURITY")
    is_wildcard = EVERYTHING.fullmatch(lowered) or (name == "*" and lowered not in ("false", "none", "deny"))
    if is_wildcard and _is_granting(place, around) and not _is_restricted(words, around):
        return Grant("", "", "leaves nothing or nobody out", f"{intents.MAKE_PUBLIC}, wildcard, full access, all")
    is_exposing = (words, lowered) in (
        ("private", "false"),
        ("public", "true"),
        ("is public", "true"),
        ("audience", "public"),
    )
    if is_exposing and re.search("repo|bucket|share|file|gist|dashboard|dataset|doc", place.lower()):
        return Grant("", "", "makes it public", intents.MAKE_PUBLIC)
    if not RISKY_VALUE.fullmatch(lowered) and not words.startswith("not action"):
        return None
    for grant in GRANTS:
        if re.fullmatch(grant.names, words) and re.fullmatch(grant.values, lowered):
            is_conditional = words in ("principal", "aws") and _members(around, "condition")
            return None if denies(around) or is_conditional else grant
    return None


def _is_granting(place: str, around: list[Any]) -> bool:
    return bool(GRANTING.search(place.lower())) or "allow" in _members(around, "effect|decision").lower()


def _is_restricted(name: str, around: list[Any]) -> bool:
    """Whether a wildcard here is usual, or is narrowed by what stands beside it."""
    is_usual = name.endswith(("headers", "methods", "resource", "resources", "fields", "columns"))
    return is_usual or denies(around) or bool(_members(around, "condition"))


def _members(around: list[Any], names: str) -> str:
    objects = [each for each in around if isinstance(each, Mapping) and len(each) < 100]
    found = [
        member for each in objects for name, member in each.items() if re.fullmatch(names, " ".join(words_in(name)))
    ]
    # An object is not spelled out, since through aliases it can be endless.
    items = [item for member in found for item in (member[:50] if isinstance(member, list) else [member])]
    return " ".join("…" if isinstance(item, dict | list) else str(item)[:100] for item in items)


def denies(around: list[Any]) -> bool:
    return bool(re.search(r"(?i)\b(?:deny|drop|block|reject)\b", _members(around, "effect|action|access|policy")))
