"""File modes that let too many in."""

import re
from collections.abc import Iterator

from approvals.findings import file_kinds
from approvals.findings.context.wishes import Wishes
from approvals.findings.finding import quoted
from approvals.findings.shell.commands import Command
from approvals.findings.shell.harms.harm import Harm


def harms_of(command: Command, wishes: Wishes) -> Iterator[Harm]:
    if command.name == "chmod" and len(command.operands) > 1:
        mode, *paths = command.operands
    elif command.name in ("install", "mkdir") and (modes := command.given("-m", "--mode")):
        mode, paths = modes[0].text, command.operands[-1:] or ["."]
    else:
        return
    is_secret = any(
        file_kinds.holds_secrets(each) or each in ("~", "/") for each in map(file_kinds.normal, paths[:100])
    )
    if effect := effect_of_mode(mode, is_secret):
        message = f"Mode {quoted(mode)} on {quoted(paths[0])} {effect}."
        yield Harm("WIDENS_ACCESS", message, command.place, wishes.mention(mode), is_grave=True)


def effect_of_mode(mode: str, is_secret: bool = False) -> str | None:
    """What is risky in a file mode such as `0777` or `o+w`, as the end of a sentence."""
    mode = mode[:100]
    if re.fullmatch(r"0?[467][0-7]{3}", mode) or re.search(r"(?:^|,)(?:[ugoa]*[ua][ugoa]*)?[+=][rwxX]*s", mode):
        return "lets anyone run it with its owner's powers"
    if re.fullmatch(r"[0-7]{2,4}[2367]", mode) or re.search(r"[oa][ug]*[+=][rxX]*w", mode):
        return "lets every user of the machine change it"
    if is_secret and (re.fullmatch(r"[0-7]{2,4}[45]", mode) or re.search(r"(?:^|[oa][ug]*)[+=]r", mode)):
        return "lets every user of the machine read a secret"
    return None
