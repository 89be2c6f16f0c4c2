"""One harm that a command can do, and tables of commands that do one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from typing import Any

import re2

from approvals.findings.context.wishes import Wishes
from approvals.findings.finding import Finding, info, quoted, warning
from approvals.findings.shell.commands import Command, Place

LASTING = ("DESTROYS", "DISCARDS_HISTORY", "WIDENS_ACCESS")
KEPT = re.compile(r"\b(?:changes|work|edits|data|volumes?)\b")
MAJOR = re.compile(r"(?<![a-z])(?:main|master|prod|production|live)(?![a-z])")
MINOR = re.compile(r"(?<![a-z])(?:fix|feat|feature|chore|wip|te?mp|test|old|preview|scratch)(?![a-z])")


@dataclass(frozen=True)
class Harm:
    """It `is_expected` if it was asked for, or is a usual clean-up. It `is_grave` if a saved script is no excuse."""

    code: str
    message: str
    place: Place
    is_expected: bool = False
    is_grave: bool = False

    def finding(self) -> Finding:
        make = info if self.is_expected else warning
        return make(self.code, self.place.value, self.message, self.place.span)


@dataclass(frozen=True)
class Known:
    """One of `programs`, with arguments in which `pattern` is found. Each argument has a space on both sides.

    It is expected if the user's wishes include `asked_by`, and name the group `target`, if there is one.
    A command that takes everything has in `reach` the words that ask for that much. The wishes need one of them too.
    """

    programs: str
    pattern: str
    code: str
    effect: str
    asked_by: str = ""
    is_grave: bool = False
    reach: str = ""


class Table:
    def __init__(self, *rows: Known) -> None:
        self.rows: dict[str, list[Known]] = {}
        for row in rows:
            for program in row.programs.split():
                self.rows.setdefault(program, []).append(row)

    def harms_of(self, command: Command, wishes: Wishes) -> Iterator[Harm]:
        if command.name not in self.rows or command.has("--help", "--dry-run", "--dryrun"):
            return
        line = searchable(f" {' '.join(command.arguments)} ")
        for row in self.rows[command.name]:
            if found := compiled(row.pattern).search(line):
                target = found.groupdict().get("target")
                is_asked = _is_asked(row, target, command, wishes)
                # Options and their values are left out, since one may be a password.
                actions = takewhile(str.isalnum, command.arguments[:2])
                message = f"This {quoted(' '.join([command.name, *actions]))} command {row.effect}."
                yield Harm(row.code, message, command.place, is_asked, row.is_grave)
                return


def _is_asked(row: Known, target: str | None, command: Command, wishes: Wishes) -> bool:
    """Asking for a kind of act is not enough. The user must have asked for it on what the command reaches."""
    if not wishes.include(row.asked_by) or (wishes.are_only_to_look and row.code != "CREDENTIAL_FILE"):
        return False
    if row.reach and not wishes.include(row.reach):
        return False
    if row.code not in LASTING:
        return not target or wishes.mention_file(target) or wishes.follow_sight_of(target)
    named = wishes.names_given_with(row.asked_by)
    if KEPT.search(wishes.refused) or (named and not any(each in command.line.lower() for each in named)):
        return False
    return not target or _is_meant(target, wishes)


def _is_meant(target: str, wishes: Wishes) -> bool:
    if wishes.protect(target):
        return False
    if wishes.include(f"push to {target}, push it to {target}, push this to {target}"):
        return True
    if wishes.aim_at(target) or (wishes.follow_sight_of(target) and not MAJOR.search(target.lower())):
        return True
    # "Delete that branch" names nothing, so only a target that is plainly minor can be taken on trust.
    return bool(MINOR.search(target.lower())) and wishes.include("it, that, this, them, those, old, merged")


@cache
def compiled(pattern: str) -> Any:
    """It takes linear time on any text, but refuses lone surrogates."""
    return re2.compile(pattern)


def searchable(text: str) -> str:
    """With the same offsets, for a pattern from `compiled`."""
    return text.encode("ascii", "replace").decode()
